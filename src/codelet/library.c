/* A module's general entry points, from its own object or from one built again for this machine. */
#include "base/error.h"
#include "codelet/build.h"
#include "codelet/compiler.h"
#include "codelet/entry.h"
#include "codelet/loader.h"

/* Vertices were laid out for `module`, and their code comes from `built`. */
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
            symbol = ab_entry_export(arena, found, ab_entry_symbol(arena, found));
        }
        AB_APPEND(arena, symbols, symbol);
    }
    return true;
}

ab_library *ab_library_load(ab_module *module)
{
    const bool suits = ab_digest_equal(module->linked.machine, ab_machine_digest());
    ab_module *built = suits ? ab_module_retain(module) : ab_module_rebuild(module, module->workers);
    if (!built) {
        ab_error_prefix("the codelets were built for another machine or version, and must be built again");
        return NULL;
    }
    ab_arena arena = {0};
    ab_words symbols = {0};
    ab_library *library = list_entries(&arena, module, built, &symbols)
                              ? ab_library_open(built->linked.shared_object, &symbols)
                              : NULL;
    ab_arena_free(&arena);
    ab_module_release(built);
    return library;
}
