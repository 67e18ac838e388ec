#include "codelet/building/build.h"

#include "base/error.h"
#include "base/log.h"
#include "codelet/building/manifest.h"
#include "codelet/building/unit.h"
#include "codelet/toolchain/programs.h"

#include <ctype.h>

static const char stand_in[] =
    "its compute() does nothing, and stands for IPU assembly, which cannot run on a CPU; "
    "give it a body in C++";

/* ---- Choosing each type from its builds ---- */

/* Macros often paste a routine's name together, so only the class's own name is looked for. */
static bool is_named_in(ab_bytes assembly, const char *name)
{
    const char *end = name + strcspn(name, "<"), *colon = memrchr(name, ':', (size_t)(end - name));
    name = colon ? colon + 1 : name;
    const size_t length = (size_t)(end - name);
    for (size_t at = 0; at + length <= assembly.size; at++)
        if (memcmp(assembly.data + at, name, length) == 0 &&
            (at == 0 || !isalnum((unsigned char)assembly.data[at - 1])) &&
            (at + length == assembly.size || !isalnum((unsigned char)assembly.data[at + length])))
            return true;
    return false;
}

void ab_refuse_stand_in(ab_codelet_type *type, ab_bytes assembly)
{
    if (type->is_idle && (type->is_external || is_named_in(assembly, type->public.name)))
        ab_type_refuse(type, ABELE_ERROR_UNSUPPORTED, stand_in);
}

/* Higher is better. Linking may yet cure a type that lacks a symbol. */
static int merit(const ab_codelet_type *type)
{
    return type->problem_code == ABELE_OK           ? 3 - type->is_idle * 2
           : type->problem_code == ABELE_ERROR_LINK ? 2
                                                    : 0;
}

/* `ipu` is the twin of a portable type, or NULL. */
static ab_codelet_type choose(ab_codelet_type portable, const ab_codelet_type *ipu, ab_bytes assembly)
{
    if (ipu && merit(ipu) > merit(&portable) && !ipu->is_idle)
        return *ipu;
    portable.is_external |= ipu && (ipu->is_external || ipu->problem_code == ABELE_ERROR_UNSUPPORTED);
    ab_refuse_stand_in(&portable, assembly);
    return portable;
}

/* ---- Linking ---- */

/* A header may give two sources the same type; the linker keeps the first one's entry point. */
static bool gather_types(ab_arena *arena, const ab_module *module, const ab_unit *unit,
                         ab_codelet_types *types)
{
    for (size_t i = 0; i < unit->types.count; i++) {
        ab_codelet_type type = unit->types.items[i], opposite = type;
        opposite.is_alternative = !type.is_alternative;
        type.source = unit->source;
        const ab_codelet_type *first = ab_types_find_twin(types, &opposite);
        if (!first)
            AB_APPEND(arena, types, type);
        else if (!ab_same_layout(&first->public, &type.public))
            return ab_fail(ABELE_ERROR_LINK,
                           "'%s' and '%s' define different vertex types named '%s'; rename one",
                           module->sources.items[first->source].name, module->sources.items[type.source].name,
                           type.public.name);
    }
    return true;
}

static void append_text(ab_arena *arena, ab_bytes *text, ab_bytes more)
{
    if (more.size)
        *text = ab_bytes_of(
            ab_arena_format(arena, "%.*s%s%.*s", (int)text->size, text->size ? text->data : "",
                            more.data[more.size - 1] == '\n' ? "" : "\n", (int)more.size, more.data));
}

static bool describe_task(ab_arena *scratch, ab_module *module, const ab_units *units, ab_ir_task *task)
{
    ab_linked *linked = &module->linked;
    ab_module_list_files(module, scratch, &task->files);
    for (const ab_source *source = module->sources.items;
         source < module->sources.items + module->sources.count; source++) {
        if (source->language == AB_ASSEMBLY)
            append_text(&module->arena, &linked->assembly, source->files.items[0].text);
        else if (source->options.is_unoptimised && task->effort == AB_IR_OPTIMISED)
            task->effort = AB_IR_UNOPTIMISED;
    }
    for (const ab_unit *unit = units->items; unit < units->items + units->count; unit++) {
        if (unit->is_alternative) {
            task->alternatives.items[task->inputs.count - 1] = unit->bitcode;
        } else {
            AB_APPEND(scratch, &task->inputs, unit->bitcode);
            AB_APPEND(scratch, &task->alternatives, ab_bytes_of(""));
        }
        append_text(&module->arena, &linked->assembly, unit->outer_assembly);
        linked->depends_on_workers |= unit->depends_on_workers;
        if (!gather_types(scratch, module, unit, &task->types))
            return false;
    }
    task->has_assembly = linked->assembly.size > 0;
    return true;
}

static bool link_units(ab_workspace *workspace, ab_job *tool, ab_module *module, const ab_units *units,
                       ab_build_mode mode)
{
    ab_linked *linked = &module->linked;
    ab_ir_task task = {.effort = mode.is_checked ? AB_IR_CHECKED : AB_IR_OPTIMISED,
                       .output = mode.output,
                       .saturates = module->saturates};
    if (!describe_task(workspace->arena, module, units, &task) ||
        (units->count && !ab_ir_finish(workspace, tool, &module->arena, &task)))
        return false;
    for (size_t i = 0; i < task.types.count; i++) {
        const ab_codelet_type *type = &task.types.items[i], *twin = ab_types_find_twin(&task.types, type);
        if (!type->is_alternative || !twin)
            AB_APPEND(&module->arena, &linked->types, choose(*type, twin, linked->assembly));
    }
    linked->overflow = !task.may_overflow_halves ? AB_NEVER_OVERFLOWS
                       : module->saturates       ? AB_OVERFLOW_SATURATES
                                                 : AB_OVERFLOWS_TO_INFINITY;
    linked->symbols = task.symbols;
    linked->code = task.code;
    linked->bitcode = task.bitcode;
    linked->warnings = ab_bytes_of(task.warnings ? task.warnings : "");
    return true;
}

/* ---- Building ---- */

static unsigned level_of(const ab_source *source, ab_build_mode mode)
{
    return mode.is_for_this_cpu ? AB_THIS_CPU : source->options.level;
}

/* A module needs all that any of its sources does. */
static unsigned module_level(const ab_module *module, ab_build_mode mode)
{
    unsigned level = AB_THIS_CPU;
    for (size_t i = 0; i < module->sources.count; i++) {
        const unsigned own = level_of(&module->sources.items[i], mode);
        if (own == AB_THIS_CPU && module->sources.items[i].language != AB_ASSEMBLY)
            return AB_THIS_CPU;
        level = AB_MAX(level, own);
    }
    return level;
}

/* `manifest->linked` begins as a digest of the mode. */
static bool build(ab_workspace *workspace, ab_module *module, ab_build_mode mode, ab_manifest *manifest)
{
    ab_job *tool = ab_ir_start(workspace);
    ab_units units = {0};
    for (size_t i = 0; tool && i < module->sources.count; i++) {
        ab_source *source = &module->sources.items[i];
        const ab_source given = *source;
        const ab_compilation compilation = {workspace, &given, module->workers, level_of(source, mode),
                                            .is_checked = mode.is_checked};
        const size_t first = units.count;
        if (source->language != AB_ASSEMBLY &&
            !ab_units_build(compilation, &units, &module->arena, source, manifest))
            return false;
        source->home = AB_SOURCE_STORED;
        ab_source_digest(source, &manifest->linked);
        for (size_t u = first; u < units.count; u++) {
            units.items[u].source = i;
            ab_digest_add(&manifest->linked, &units.items[u].key, sizeof(ab_digest));
        }
        if (units.count > first && given.home != AB_SOURCE_STORED)
            append_text(&module->arena, &manifest->warnings, units.items[first].warnings);
    }
    ab_linked *linked = &module->linked;
    if (!tool || ab_cache_get(manifest->linked, ab_linked_archive, linked, sizeof *linked, &module->arena))
        return tool != NULL;
    linked->level = module_level(module, mode);
    linked->machine = ab_machine_digest(linked->level);
    if (!link_units(workspace, tool, module, &units, mode))
        return false;
    ab_cache_put(manifest->linked, ab_linked_archive, linked);
    return true;
}

static void warn(const ab_module *module, ab_bytes warnings)
{
    if (warnings.size)
        ab_log(AB_LOG_WARN, "in codelet '%s'%s:\n%.*s", module->sources.items->name,
               module->sources.count > 1 ? " or those beside it" : "", (int)warnings.size - 1, warnings.data);
}

ab_module *ab_module_build(ab_module *module, ab_build_mode mode)
{
    ab_digest how = ab_machine_digest(AB_THIS_CPU);
    const size_t numbers[] = {module->workers, module->saturates, mode.is_for_this_cpu, mode.is_checked,
                              mode.output};
    ab_digest_add(&how, numbers, sizeof numbers);
    bool is_new = false;
    for (size_t i = 0; i < module->sources.count; i++)
        is_new |= module->sources.items[i].home != AB_SOURCE_STORED;

    ab_manifest manifest;
    const ab_manifest_query query = ab_manifest_ask(&module->arena, &module->sources, how);
    bool is_built = ab_manifest_get(&query, &manifest) &&
                    ab_cache_get(manifest.linked, ab_linked_archive, &module->linked, sizeof module->linked,
                                 &module->arena);
    if (is_built) {
        module->sources = manifest.sources;
    } else {
        manifest = (ab_manifest){.linked = how};
        ab_workspace *workspace = ab_workspace_create();
        is_built = workspace && build(workspace, module, mode, &manifest);
        manifest.sources = module->sources;
        if (is_built)
            ab_manifest_put(&query, &manifest);
        ab_workspace_destroy(workspace);
    }
    if (!is_built) {
        ab_module_release(module);
        return NULL;
    }
    warn(module, manifest.warnings);
    warn(module, is_new ? module->linked.warnings : (ab_bytes){0});
    ab_module_adopt_types(module);
    return module;
}

ab_module *ab_module_rebuild(const ab_module *module, size_t workers, ab_build_mode mode)
{
    ab_module *fresh = ab_module_create(workers);
    fresh->saturates = module->saturates;
    ab_module_add_sources(fresh, module);
    return ab_module_build(fresh, mode);
}

bool ab_module_fall_back(ab_module *module)
{
    if (!module->linked.code.size || !module->sources.count ||
        !ab_digest_equal(module->linked.machine, ab_first_machine_digest()))
        return false;
    abele_error cause;
    abele_error_take(&cause);
    if (!atomic_exchange(&module->uses_first_code, true))
        ab_log(
            AB_LOG_WARN,
            "codelet '%s' cannot be built again, so the code that an earlier version of Abele stored is run. "
            "That is slower, and needs this kind of CPU and this C library. The cause: %s",
            module->sources.items->name, cause.message);
    return true;
}

ab_module *ab_module_for_here(ab_module *module)
{
    if (module->uses_first_code)
        return ab_fail(ABELE_ERROR_CODELET,
                       "codelet '%s' is from an earlier version of Abele, and cannot be built again",
                       module->sources.items->name);
    ab_module *built = ab_module_suits(module) ? ab_module_retain(module)
                                               : ab_module_rebuild(module, module->workers,
                                                                   (ab_build_mode){.is_for_this_cpu = true});
    if (!built)
        ab_error_prefix("the codelets were built for another machine or version, and must be built again");
    return built;
}
