/* Entry points with shapes as constants. */
#include "codelet/entry.h"
#include "codelet/loader.h"
#include "codelet/recompile.h"

static const char *symbol_of(ab_arena *arena, size_t specialisation)
{
    return ab_arena_format(arena, "abele_run_%zu", specialisation);
}

static void write_entries(FILE *out, const ab_recompilation *request, size_t source)
{
    const ab_module *module = request->module;
    const ab_specialisation *specialisations = request->context;
    for (size_t i = 0; i < request->exports.count; i++) {
        const ab_codelet_type *type = &module->linked.types.items[specialisations[i].type_index];
        if (type->source == source)
            ab_entry_write(out, &(ab_entry_request){.type = type,
                                                    .symbol = symbol_of(request->arena, i),
                                                    .is_c = module->sources.items[source].is_c,
                                                    .workers = module->workers,
                                                    .specialisation = &specialisations[i]});
    }
}

ab_library *ab_library_specialise(ab_module *module, size_t count, const ab_specialisation *specialisations)
{
    ab_arena arena = {0};
    ab_recompilation request = {
        .module = module, .arena = &arena, .write_entries = write_entries, .context = specialisations};
    for (size_t i = 0; i < count; i++) {
        const ab_specialisation *known = &specialisations[i];
        const ab_codelet_type *type = &module->linked.types.items[known->type_index];
        AB_APPEND(&arena, &request.exports, ab_entry_export(&arena, type, symbol_of(&arena, i)));
        ab_digest_add_string(&request.key, type->public.name);
        ab_digest_add(&request.key, &known->fields_are_disjoint, sizeof known->fields_are_disjoint);
        ab_digest_add(&request.key, known->fields, type->public.field_count * sizeof *known->fields);
    }

    ab_bytes shared_object = {0};
    ab_library *library = count == 0 || ab_recompile(&request, &shared_object)
                              ? ab_library_open(shared_object, &request.exports)
                              : NULL;
    ab_arena_free(&arena);
    return library;
}
