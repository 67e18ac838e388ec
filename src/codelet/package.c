#include "codelet/package.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "codelet/traits.h"
#include "codelet/unit.h"

#include <stdio.h>
#include <sys/stat.h>

const ab_archive_format ab_package_format = {"ABELE.GP", 1, "codelet file"};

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

ab_module *ab_module_open(const char *name, const char *text, size_t flag_count, const char *const *flags,
                          size_t workers)
{
    if (!text && is_package(name)) {
        ab_module *stored = ab_package_read(name);
        if (!stored || stored->workers == workers || !stored->linked.depends_on_workers)
            return stored;
        ab_module *fresh = ab_module_rebuild(stored, workers);
        ab_module_release(stored);
        return fresh;
    }

    ab_module *module = ab_module_create(workers);
    ab_options options;
    if (ab_options_parse(&module->arena, flag_count, flags, &options) &&
        add_source(module, name, text, &options))
        return ab_module_build(module);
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

/* Returns what -S or --emit-llvm asks for, and puts the other flags in `rest`. */
static ab_compile_purpose take_listing_flags(ab_arena *arena, size_t count, const char *const *flags,
                                             ab_words *rest)
{
    ab_compile_purpose purpose = AB_COMPILE_TO_RUN;
    for (size_t i = 0; i < count; i++)
        if (flags[i] && ab_is_listed(flags[i], "--emit-llvm -emit-llvm"))
            purpose = AB_COMPILE_TO_IR;
        else if (!flags[i] || !ab_same(flags[i], "-S"))
            AB_APPEND(arena, rest, flags[i]);
        else if (purpose == AB_COMPILE_TO_RUN)
            purpose = AB_COMPILE_TO_ASSEMBLY;
    return purpose;
}

static bool write_listing(const char *path, const ab_module *module, ab_compile_purpose purpose)
{
    if (module->sources.count != 1)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "-S and --emit-llvm list one source at a time, and there are %zu",
                       module->sources.count);
    ab_workspace *workspace = ab_workspace_create();
    ab_bytes text = {0};
    const bool written = workspace &&
                         ab_unit_list(workspace, module->sources.items, module->workers, purpose, &text) &&
                         ab_file_write(path, text.data, text.size);
    ab_workspace_destroy(workspace);
    return written;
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
    ab_words rest = {0};
    const ab_compile_purpose purpose = take_listing_flags(&module->arena, flag_count, flags, &rest);
    bool ok = ab_options_parse(&module->arena, rest.count, rest.items, &options);
    for (size_t i = 0; ok && i < input_count; i++)
        ok = add_input(module, inputs[i], output, &options);
    if (ok && purpose == AB_COMPILE_TO_RUN) {
        module = ab_module_build(module);
        if (module)
            warn_of_unusable_types(module);
        ok = module && ab_package_write(output, module);
    } else if (ok) {
        ok = write_listing(output, module, purpose);
    }
    ab_module_release(module);
    return ok;
}
