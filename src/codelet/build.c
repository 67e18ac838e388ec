#include "codelet/build.h"

#include "base/error.h"
#include "codelet/compiler.h"
#include "codelet/entry.h"
#include "codelet/traits.h"
#include "codelet/unit.h"

/* A header may give two sources the same type; the linker keeps the first one's entry point. */
static bool gather_types(ab_module *module, const ab_unit *units)
{
    ab_linked *linked = &module->linked;
    for (size_t source = 0; source < module->sources.count; source++) {
        const ab_unit *unit = &units[source];
        AB_APPEND(&module->arena, &linked->dialects, unit->dialect);
        linked->depends_on_workers |= unit->depends_on_workers;
        for (size_t i = 0; i < unit->types.count; i++) {
            ab_codelet_type type = unit->types.items[i];
            const ab_codelet_type *first = ab_types_find(&linked->types, type.public.name);
            type.source = source;
            if (!first)
                AB_APPEND(&module->arena, &linked->types, type);
            else if (!ab_same_layout(&first->public, &type.public))
                return ab_fail(ABELE_ERROR_LINK,
                               "'%s' and '%s' define different vertex types named '%s'; rename one",
                               module->sources.items[first->source].name, module->sources.items[source].name,
                               type.public.name);
        }
    }
    return true;
}

static bool link_units(ab_workspace *workspace, ab_module *module, const ab_unit *units)
{
    ab_arena *scratch = workspace->arena;
    ab_linked *linked = &module->linked;
    ab_words objects = {0}, exports = {0};
    bool has_outer_assembly = false;
    for (size_t i = 0; i < module->sources.count; i++) {
        const char *path = ab_workspace_write(workspace, ".o", units[i].object.data, units[i].object.size);
        if (!path)
            return false;
        AB_APPEND(scratch, &objects, path);
        has_outer_assembly |= units[i].has_outer_assembly;
    }

    ab_reach_graph *graph = gather_types(module, units) ? ab_reach_graph_create(scratch, &objects) : NULL;
    if (!graph)
        return false;
    linked->machine = ab_machine_digest();
    linked->symbols = ab_reach_symbols(graph, &module->arena);
    ab_find_traits(graph, has_outer_assembly, &module->arena, &linked->types);
    ab_reach_graph_destroy(graph);

    for (size_t i = 0; i < linked->types.count; i++) {
        const ab_codelet_type *type = &linked->types.items[i];
        if (type->problem_code == ABELE_OK)
            AB_APPEND(scratch, &exports, ab_entry_export(scratch, type, ab_entry_symbol(scratch, type)));
    }
    return exports.count == 0 || ab_link(workspace, ab_module_is_c(module), &objects, &exports,
                                         &module->arena, &linked->shared_object);
}

static bool build(ab_workspace *workspace, ab_module *module)
{
    ab_unit *units = AB_ARENA_NEW(workspace->arena, ab_unit, module->sources.count);
    ab_digest key = {0};
    for (size_t i = 0; i < module->sources.count; i++) {
        if (!ab_unit_build(workspace, &module->arena, &module->sources.items[i], module->workers, &units[i]))
            return false;
        ab_digest_add(&key, &units[i].key, sizeof units[i].key);
    }
    if (!ab_cache_get(key, ab_linked_archive, &module->linked, sizeof module->linked, &module->arena)) {
        if (!link_units(workspace, module, units))
            return false;
        ab_cache_put(key, ab_linked_archive, &module->linked);
    }
    ab_module_adopt_types(module);
    return true;
}

ab_module *ab_module_build(ab_module *module)
{
    ab_workspace *workspace = ab_workspace_create();
    const bool built = workspace && build(workspace, module);
    ab_workspace_destroy(workspace);
    if (built)
        return module;
    ab_module_release(module);
    return NULL;
}

ab_module *ab_module_rebuild(const ab_module *module, size_t workers)
{
    ab_module *fresh = ab_module_create(workers);
    ab_module_add_sources(fresh, module);
    return ab_module_build(fresh);
}
