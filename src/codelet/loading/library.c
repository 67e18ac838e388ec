/* A module's general entry points, from its own code or from code built again for this machine. */
#include "base/error.h"
#include "codelet/building/build.h"
#include "codelet/loading/loader.h"

static bool list_entries(ab_arena *arena, const ab_module *module, const ab_module *built, ab_words *symbols)
{
    for (size_t i = 0; i < module->linked.types.count; i++) {
        const ab_codelet_type *wanted = &module->linked.types.items[i];
        const ab_codelet_type *found = ab_types_find(&built->linked.types, wanted->public.name);
        const char *symbol = NULL;
        if (wanted->problem_code == ABELE_OK) {
            if (found && found->problem_code != ABELE_OK)
                return ab_fail(found->problem_code, "vertex type '%s' cannot run on this machine: %s",
                               wanted->public.name, found->problem);
            if (!found || !ab_same_layout(&wanted->public, &found->public) ||
                found->public.traits & ~wanted->public.traits & AB_TRAIT_RANDOM)
                return ab_fail(ABELE_ERROR_CODELET,
                               "vertex type '%s' is not the same when it is compiled on this machine; build "
                               "the .gp file or the executable again here",
                               wanted->public.name);
            symbol = ab_type_symbol(arena, found,
                                    built->uses_first_code && found->uses_context ? "_in_context" : "");
        }
        AB_APPEND(arena, symbols, symbol);
    }
    return true;
}

ab_library *ab_library_open_as(const ab_module *module, const ab_module *built, ab_bytes code)
{
    ab_arena arena = {0};
    ab_words symbols = {0};
    ab_library *library =
        list_entries(&arena, module, built, &symbols) ? ab_library_open(code, &symbols) : NULL;
    ab_arena_free(&arena);
    return library;
}

ab_library *ab_library_load(ab_module *module)
{
    if (module->uses_first_code)
        return ab_library_open_as(module, module, module->linked.code);
    ab_module *built = ab_module_for_here(module);
    if (!built && ab_module_fall_back(module))
        return ab_library_open_as(module, module, module->linked.code);
    ab_library *library = built ? ab_library_open_as(module, built, built->linked.code) : NULL;
    ab_module_release(built);
    return library;
}
