#include "codelet/options.h"

#include "base/error.h"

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
    ab_words_split(arena, &targets, list, ",");
    for (size_t i = 0; i < targets.count; i++)
        if (!ab_is_listed(targets.items[i], "cpu ipu1 ipu2 ipu21"))
            return ab_fail(ABELE_ERROR_OPTION,
                           "unknown codelet target '%s'; the targets are cpu, ipu1, ipu2 and ipu21",
                           targets.items[i]);
    return true;
}

/* Flags whose value is joined to them or is the next argument. */
static const char *const valued_flags[] = {"-I", "-isystem", "-iquote", "-include", "-D",
                                           "-U", "--target", "-target", "-x"};

static bool take_value(ab_arena *arena, ab_options *options, const char *flag, const char *value)
{
    if (ab_is_listed(flag, "-I -isystem -iquote"))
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
    else
        return check_targets(arena, value + (*value == '='));
    return true;
}

static bool take_flag(ab_arena *arena, ab_options *options, const char *flag)
{
    if (ab_is_listed(flag, "-O -O0 -O1 -O2 -O3 -Os -Oz -Og"))
        options->is_unoptimised = ab_same(flag, "-O0");
    else if (ab_is_listed(flag, "-g -g0 -g1 -g2 -g3 -ggdb"))
        options->has_debug_info = !ab_same(flag, "-g0");
    else if (ab_is_listed(flag, "-std=* --std=*"))
        options->standard = ab_arena_strdup(arena, strchr(flag, '=') + 1);
    else if (ab_is_listed(flag, "-W* -w -pedantic") && !ab_is_listed(flag, "-Wl,* -Wa,* -Wp,*"))
        ab_words_add(arena, &options->warnings, ab_arena_strdup(arena, flag));
    else if (ab_is_listed(flag, "-fwrapv -funroll-loops -fno-unroll-loops -fno-builtin"))
        ab_words_add(arena, &options->code, ab_arena_strdup(arena, flag));
    else if (ab_is_listed(flag, "-ffast-math -Ofast -ffp-contract=fast -ffp-contract=on"))
        return ab_fail(ABELE_ERROR_UNSUPPORTED,
                       "the codelet flag '%s' would make results depend on the machine; leave it out", flag);
    else if (ab_is_listed(flag, "-S --emit-llvm -emit-llvm"))
        return ab_fail(ABELE_ERROR_OPTION,
                       "the codelet flag '%s' asks for a listing, which cannot be loaded; give it to popc",
                       flag);
    else if (!ab_is_listed(flag, "-X -fno-exceptions -fno-rtti -fno-strict-aliasing -ffp-contract=off"))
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
