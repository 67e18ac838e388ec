#include "codelet/building/package.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/stat.h>

const ab_archive_format ab_package_format = {"ABELE.GP", 2, "codelet file"};

/* Every IPU has this many, so a .gp file is built for it. */
enum { IPU_WORKERS = 6 };

static bool is_package(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (dot && ab_is_listed(dot, ".gp .gpo"))
        return true;
    /* Builds call them other things too. Opening a pipe would wait for its writer. */
    struct stat status;
    char magic[8];
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    const bool has_magic = file && fread(magic, sizeof magic, 1, file) == 1 &&
                           memcmp(magic, ab_package_format.magic, sizeof magic) == 0;
    if (file)
        fclose(file);
    return has_magic;
}

ab_module *ab_package_read(const char *path)
{
    size_t size;
    char *file = ab_archive_read_file(&ab_package_format, path, &size);
    if (!file)
        return NULL;
    ab_archive archive;
    ab_module *module = NULL;
    if (ab_archive_open(&archive, &ab_package_format, NULL, file, size, NULL)) {
        module = ab_module_archive(&archive, NULL);
        if (!ab_archive_close(&archive)) {
            ab_module_release(module);
            module = NULL;
        }
    }
    free(file);
    if (!module)
        ab_error_prefix("'%s'", path);
    return module;
}

bool ab_package_write(const char *path, ab_module *module)
{
    ab_archive archive = ab_archive_begin(&ab_package_format);
    ab_module_archive(&archive, module);
    size_t size;
    void *file = ab_archive_finish(&archive, &size);
    const bool written = file && ab_file_write(path, file, size);
    free(file);
    return written;
}

static bool add_source(ab_module *module, const char *name, const char *text, const ab_options *options)
{
    ab_source source;
    if (!ab_source_open(&module->arena, name, text, options, &source))
        return false;
    AB_APPEND(&module->arena, &module->sources, source);
    return true;
}

/* For code that cannot be examined. Only code that is known to draw random numbers looks for their state. */
static void assume_the_worst(ab_module *module)
{
    for (size_t i = 0; i < module->linked.types.count; i++) {
        ab_vertex_type *type = &module->linked.types.items[i].public;
        type->traits |= AB_TRAIT_WRITES_INPUTS | AB_TRAIT_IN_ORDER | AB_TRAIT_GLOBALS | AB_TRAIT_PROCESS;
        type->keeps_pointers = true;
    }
}

ab_module *ab_module_open(const char *name, const char *text, size_t flag_count, const char *const *flags,
                          size_t workers, bool saturates)
{
    if (!text && is_package(name)) {
        ab_module *stored = ab_package_read(name);
        if (!stored)
            return NULL;
        const bool suits_halves =
            stored->saturates == saturates || stored->linked.overflow == AB_NEVER_OVERFLOWS;
        const bool suits_target =
            suits_halves && (stored->workers == workers || !stored->linked.depends_on_workers);
        stored->saturates = saturates;
        /* The first release's findings were guesses, and it kept no bitcode. */
        if (suits_target && (stored->linked.bitcode.size || !stored->linked.types.count))
            return stored;
        ab_module *fresh = ab_module_rebuild(stored, workers, (ab_build_mode){0});
        if (!fresh && suits_target && ab_module_fall_back(stored)) {
            assume_the_worst(stored);
            return stored;
        }
        ab_module_release(stored);
        if (!fresh && !suits_halves)
            ab_error_prefix("'%s' treats overflowing halves otherwise than the graph; build it with popc "
                            "-f%ssaturate-halves",
                            name, saturates ? "" : "no-");
        else if (!fresh)
            ab_error_prefix("'%s' was built for another target or version, and must be built again", name);
        return fresh;
    }

    ab_module *module = ab_module_create(workers);
    module->saturates = saturates;
    ab_options options;
    if (ab_options_parse(&module->arena, flag_count, flags, &options) &&
        (!(options.lists_assembly || options.lists_ir) ||
         ab_fail(ABELE_ERROR_OPTION,
                 "-S and --emit-llvm ask for a listing, which cannot be loaded; give them to popc")) &&
        (!options.chooses_saturation || options.saturates == saturates ||
         ab_fail(ABELE_ERROR_OPTION,
                 "the graph decides whether halves saturate; give -f%ssaturate-halves to popc",
                 saturates ? "no-" : "")) &&
        add_source(module, name, text, &options))
        return ab_module_build(module, (ab_build_mode){0});
    ab_module_release(module);
    return NULL;
}

static bool add_input(ab_module *module, const char *input, const char *output, const ab_options *options)
{
    if (!ab_given(input))
        return false;
    if (!is_package(input)) {
        if (ab_same(ab_absolute_path(&module->arena, input), ab_absolute_path(&module->arena, output)))
            return ab_fail(ABELE_ERROR_ARGUMENT, "the output '%s' would replace a source; name a .gp file",
                           output);
        return add_source(module, input, NULL, options);
    }
    ab_module *stored = ab_package_read(input);
    if (stored)
        ab_module_add_sources(module, stored);
    ab_module_release(stored);
    return stored != NULL;
}

static void write_rule_word(FILE *out, const char *path, const char *end)
{
    for (; *path; path++)
        fprintf(out, "%s%c", *path == '$' ? "$" : strchr(" #", *path) ? "\\" : "", *path);
    fputs(end, out);
}

/* Tells make which files the output depends on. One that has gone is no obstacle. */
static bool write_rule(ab_module *module, const char *output, const ab_options *options)
{
    const char *dot = strrchr(output, '.');
    const int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - output) : strlen(output));
    ab_text text;
    FILE *out = ab_text_open(&text);
    write_rule_word(out, options->rule_target ? options->rule_target : output, ":");
    for (int pass = 0; pass < 2; pass++) {
        for (const ab_source *source = module->sources.items;
             source < module->sources.items + module->sources.count; source++)
            for (size_t f = 0; f < source->files.count; f++) {
                fputs(pass ? "" : " ", out);
                write_rule_word(out, source->files.items[f].path, pass ? ":\n" : "");
            }
        fputc('\n', out);
    }
    const char *rule = ab_arena_adopt(&module->arena, ab_text_close(&text));
    return ab_file_write(options->rule_file ? options->rule_file
                                            : ab_arena_format(&module->arena, "%.*s.d", stem, output),
                         rule, strlen(rule));
}

/* A base need not be usable itself, and a missing symbol may come from another file. */
static void warn_of_unusable_types(const ab_module *module)
{
    for (size_t i = 0; i < module->linked.types.count; i++) {
        const ab_codelet_type *type = &module->linked.types.items[i];
        if (type->problem_code != ABELE_OK && !type->is_base && !strstr(type->problem, AB_LINK_ADVICE))
            ab_log(AB_LOG_WARN, "vertex type '%s' of '%s' cannot be used: %s", type->public.name,
                   module->sources.items[type->source].name, type->problem);
    }
}

/* C++ is most likely for a Poplar program, and C is not. */
static bool has_cpp(const ab_module *module)
{
    for (size_t i = 0; i < module->sources.count; i++)
        if (module->sources.items[i].language == AB_CPP)
            return true;
    return false;
}

bool abele_codelets_build(const char *output, size_t input_count, const char *const *inputs,
                          size_t flag_count, const char *const *flags)
{
    if (input_count == 0)
        return ab_fail(ABELE_ERROR_ARGUMENT, "there are no codelet files to build");
    if (!ab_given(output) || !ab_given(inputs) || (flag_count && !ab_given(flags)))
        return false;
    if (ab_is_source_name(output))
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the output '%s' is named like a source, and could replace one; name a .gp file",
                       output);

    ab_module *module = ab_module_create(IPU_WORKERS);
    ab_options options;
    bool ok = ab_options_parse(&module->arena, flag_count, flags, &options);
    for (size_t i = 0; ok && i < input_count; i++)
        ok = add_input(module, inputs[i], output, &options);
    module->saturates = options.chooses_saturation ? options.saturates : has_cpp(module);
    const ab_ir_output wanted = options.lists_ir         ? AB_IR_TEXT
                                : options.lists_assembly ? AB_IR_ASSEMBLY
                                                         : AB_IR_OBJECT;
    if (ok)
        ok = (module = ab_module_build(module, (ab_build_mode){.output = wanted})) != NULL;
    if (ok) {
        warn_of_unusable_types(module);
        ok = (wanted == AB_IR_OBJECT
                  ? ab_package_write(output, module)
                  : ab_file_write(output, module->linked.code.data, module->linked.code.size)) &&
             (!options.writes_rule || write_rule(module, output, &options));
    }
    ab_module_release(module);
    return ok;
}
