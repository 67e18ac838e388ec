#include "codelet/toolchain/options.h"

#include "base/error.h"
#include "codelet/toolchain/programs.h"

#include <abele/binding.h>
#include <unistd.h>

const char *ab_absolute_path(ab_arena *arena, const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    const char *part = ab_arena_format(arena, "%s/%s", here ? here : "", path);
    free(here);

    char *result = ab_arena_alloc(arena, strlen(part) + 1, 1);
    size_t size = 0;
    for (size_t length; *(part += strspn(part, "/")); part += length) {
        length = strcspn(part, "/");
        if (ab_is_among(part, length, "..")) {
            while (size > 0 && result[--size] != '/')
                continue;
        } else if (!ab_is_among(part, length, ".")) {
            result[size] = '/';
            memcpy(result + size + 1, part, length);
            size += length + 1;
        }
    }
    result[size] = '\0';
    return size ? result : "/";
}

static bool check_targets(ab_arena *arena, const char *list)
{
    ab_words targets = {0};
    ab_words_split(arena, &targets, ab_arena_replace(arena, list, "\"", ""), "[]', "); /* it may be JSON */
    for (size_t i = 0; i < targets.count; i++)
        if (!ab_is_listed(targets.items[i], "cpu ipu1 ipu2 ipu21"))
            return ab_fail(ABELE_ERROR_OPTION,
                           "unknown codelet target '%s'; the targets are cpu, ipu1, ipu2 and ipu21",
                           targets.items[i]);
    return true;
}

/* Flags whose value is joined to them or is the next argument. */
static const char *const valued_flags[] = {"-I",     "-isystem", "-iquote",  "-idirafter", "-include",
                                           "-D",     "-U",       "--target", "-target",    "-x",
                                           "-mllvm", "-Xclang",  "-MF",      "-MT",        "-MQ"};

static const char *const levels[] = {"-march=native", "-march=x86-64", "-march=x86-64-v2", "-march=x86-64-v3",
                                     "-march=x86-64-v4"};

/* They allow a compiler to change results, and oblige it to nothing. */
static const char loose_flags[] =
    "-Ofast -ffast-math -funsafe-math-optimizations -fassociative-math -freciprocal-math -ffinite-math-only "
    "-fno-signed-zeros -fapprox-func -fno-honor-* -ffp-model=fast -ffp-model=aggressive -ffp-contract=fast* "
    "-ffp-contract=on -fcx-limited-range";

/* These are about the files that a compiler or a linker makes, and how it tunes them. */
static const char idle_flags[] =
    "-X -c -pipe -Wl,* -Wa,* -mtune=* -mcpu=* -flto* -fno-lto -fuse-ld=* -fPIC -fpic -fno-pic "
    "-fvisibility* -fcolor-diagnostics -fdiagnostics-color* -MP";

static bool take_value(ab_arena *arena, ab_options *options, const char *flag, const char *value)
{
    if (ab_is_listed(flag, "-I -isystem -iquote -idirafter"))
        ab_words_add(arena, &options->directories, ab_absolute_path(arena, value));
    else if (ab_same(flag, "-include"))
        ab_words_add(arena, &options->first_files,
                     access(value, R_OK) == 0 ? ab_absolute_path(arena, value)
                                              : ab_arena_strdup(arena, value));
    else if (ab_is_listed(flag, "-D -U"))
        ab_words_add(arena, &options->macros, ab_arena_format(arena, "%s%s", flag, value));
    else if (ab_same(flag, "-x") && ab_is_listed(value, "c c++"))
        options->ending = ab_same(value, "c") ? ".c" : ".cpp";
    else if (ab_same(flag, "-x"))
        return ab_fail(ABELE_ERROR_OPTION, "unknown codelet language '%s'; -x takes c or c++", value);
    else if (ab_same(flag, "-Xclang"))
        ab_words_add(arena, &options->code, flag, ab_arena_strdup(arena, value));
    else if (ab_same(flag, "-MF"))
        options->rule_file = value;
    else if (ab_is_listed(flag, "-MT -MQ"))
        options->rule_target = value;
    else if (!ab_same(flag, "-mllvm")) /* which is for the IPU's code generator */
        return check_targets(arena, value + (*value == '='));
    return true;
}

static bool take_level(ab_options *options, const char *flag)
{
    for (options->level = 0; options->level <= AB_LAST_LEVEL; options->level++)
        if (ab_same(flag, levels[options->level]))
            return true;
    return ab_fail(
        ABELE_ERROR_OPTION,
        "unknown codelet flag '%s'; -march takes native, x86-64, x86-64-v2, x86-64-v3 or x86-64-v4", flag);
}

const char *ab_level_flag(unsigned level)
{
    return levels[level];
}

static bool take_flag(ab_arena *arena, ab_options *options, const char *flag)
{
    if (ab_is_listed(flag, "-O -O0 -O1 -O2 -O3 -Os -Oz -Og"))
        options->is_unoptimised = ab_same(flag, "-O0");
    else if (ab_starts_with(flag, "-g"))
        options->has_debug_info = !ab_same(flag, "-g0");
    else if (ab_is_listed(flag, "-std=* --std=*"))
        options->standard = ab_arena_strdup(arena, strchr(flag, '=') + 1);
    else if (ab_starts_with(flag, "-march="))
        return take_level(options, flag);
    else if (ab_is_listed(flag, "--emit-llvm -emit-llvm"))
        options->lists_ir = true;
    else if (ab_is_listed(flag, "-S --S"))
        options->lists_assembly = true;
    else if (ab_is_listed(flag, "-MD -MMD"))
        options->writes_rule = true;
    else if (ab_is_listed(flag, "-fsaturate-halves -fno-saturate-halves"))
        options->chooses_saturation = true, options->saturates = !ab_starts_with(flag, "-fno-");
    else if (ab_is_listed(flag, loose_flags))
        abele_warn_once("the codelet flag '%s' is ignored, so that results do not depend on the machine",
                        flag);
    else if (ab_is_listed(flag, idle_flags))
        return true;
    else if (ab_is_listed(flag, "-fsanitize* -fprofile* -fcoverage* -fplugin* -fpass-plugin*"))
        return ab_fail(ABELE_ERROR_OPTION,
                       "the codelet flag '%s' concerns the whole program; put it in ABELE_CODELET_FLAGS",
                       flag);
    else if (ab_is_listed(flag, "-W* -w -pedantic*") && !ab_starts_with(flag, "-Wp,"))
        ab_words_add(arena, &options->warnings, ab_arena_strdup(arena, flag));
    else if (ab_starts_with(flag, "-f") && !ab_same(flag, "-fsyntax-only"))
        ab_words_add(arena, &options->code, ab_arena_strdup(arena, flag));
    else
        return ab_fail(ABELE_ERROR_OPTION, "unknown codelet flag '%s'; popc --help lists the flags", flag);
    return true;
}

bool ab_options_parse(ab_arena *arena, size_t count, const char *const *flags, ab_options *options)
{
    *options = (ab_options){.standard = ""};
    for (size_t i = 0; i < count; i++) {
        const char *flag = flags[i], *name = NULL;
        if (!ab_given(flag))
            return false;
        for (size_t j = 0; j < AB_COUNT_OF(valued_flags); j++)
            if (ab_starts_with(flag, valued_flags[j]))
                name = valued_flags[j];

        /* -X passes on one word, so it comes again before a flag's value. */
        if (name && !flag[strlen(name)] && i + 2 < count && flags[i + 1] && ab_same(flags[i + 1], "-X"))
            i++;
        const char *value = !name                ? ""
                            : flag[strlen(name)] ? flag + strlen(name)
                            : ++i < count        ? flags[i]
                                                 : NULL;
        if (!value)
            return ab_fail(ABELE_ERROR_OPTION, "the codelet flag '%s' needs a value after it", flag);
        if (!(name ? take_value(arena, options, name, value) : take_flag(arena, options, flag)))
            return false;
    }
    options->is_unoptimised &= options->has_debug_info;
    return true;
}

void ab_options_archive(ab_archive *archive, ab_options *options)
{
    ab_words_archive(archive, &options->directories);
    ab_words_archive(archive, &options->first_files);
    ab_words_archive(archive, &options->macros);
    ab_words_archive(archive, &options->warnings);
    ab_words_archive(archive, &options->code);
    ab_archive_string(archive, &options->standard);
    AB_ARCHIVE(archive, options->has_debug_info, 1);
    AB_ARCHIVE(archive, options->is_unoptimised, 1);
}
