#include "codelet/types/registry.h"

#include "base/error.h"
#include "base/process.h"
#include "codelet/types/layout.h"
#include "codelet/types/names.h"

/* Nothing is ever removed, so a type may be used without the process's lock. */
static struct {
    ab_arena arena;
    AB_ARRAY(const ab_vertex_type *) types;
} registry;

/* Call with the lock held. A NULL `version` asks for the highest. */
static const ab_vertex_type *search(const char *name, const uint32_t *version)
{
    const ab_vertex_type *found = NULL;
    for (size_t i = 0; i < registry.types.count; i++) {
        const ab_vertex_type *type = registry.types.items[i];
        if (ab_same(type->name, name) &&
            (version ? type->version == *version : !found || type->version > found->version))
            found = type;
    }
    return found;
}

static const ab_vertex_type *locked_search(const char *name, const uint32_t *version)
{
    ab_process_lock();
    const ab_vertex_type *type = search(name, version);
    ab_process_unlock();
    return type;
}

static ab_vertex_type *copy_type(ab_arena *arena, const abele_vertex_type *given)
{
    abele_field *fields = ab_arena_copy(arena, given->fields, given->field_count, sizeof *fields);
    for (size_t i = 0; i < given->field_count; i++) {
        fields[i].name = ab_arena_strdup(arena, fields[i].name);
        fields[i].alignment = AB_MAX(fields[i].alignment, abele_type_size(fields[i].type));
    }
    ab_vertex_type *type = AB_ARENA_NEW(arena, ab_vertex_type, 1);
    *type = (ab_vertex_type){.name = ab_canonical_name(arena, given->name),
                             .version = given->version,
                             .traits = given->in_order ? AB_TRAIT_IN_ORDER : 0,
                             .size = given->size,
                             .alignment = ab_alignment_for_size(given->size),
                             .field_count = given->field_count,
                             .fields = fields,
                             .compute = given->compute};
    return type;
}

/* `type` is a checked copy of `given`. Call with the lock held. */
static bool add(const ab_vertex_type *type, const abele_vertex_type *given)
{
    const ab_vertex_type *known = search(type->name, &type->version);
    if (!known) {
        const ab_vertex_type *kept = copy_type(&registry.arena, given);
        AB_APPEND(&registry.arena, &registry.types, kept);
        return true;
    }
    return (known->compute == type->compute && known->traits == type->traits &&
            ab_same_layout(known, type)) ||
           ab_fail(ABELE_ERROR_ARGUMENT,
                   "another vertex type is already registered as '%s', version %u; change the name or the "
                   "version",
                   type->name, type->version);
}

/* A field that is left out would be a null pointer when the vertex runs. */
static const char *omission(ab_arena *arena, const ab_vertex_type *type)
{
    const size_t first = ab_layout_gap(type);
    size_t end = type->size;
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].offset > first)
            end = AB_MIN(end, type->fields[i].offset);
    return first == type->size
               ? NULL
               : ab_arena_format(arena,
                                 "bytes %zu to %zu of its %zu are in no field; list every member of the "
                                 "struct, and do not pad it with _Alignas",
                                 first, end - 1, type->size);
}

bool abele_vertex_type_register(const abele_vertex_type *type)
{
    if (!ab_given(type))
        return false;
    if (type->struct_size != sizeof *type)
        return ab_fail(
            ABELE_ERROR_ARGUMENT,
            "cannot register a vertex type whose struct_size is %zu; set it to sizeof(abele_vertex_type)",
            type->struct_size);
    if (!type->name || !*type->name)
        return ab_fail(ABELE_ERROR_ARGUMENT, "cannot register a vertex type that has no name");
    if (!type->compute || (type->field_count && !type->fields))
        return ab_fail(ABELE_ERROR_ARGUMENT, "cannot register vertex type '%s': its `%s` is null", type->name,
                       type->compute ? "fields" : "compute");
    if (type->field_count > AB_MAX_FIELDS)
        return ab_fail(ABELE_ERROR_OVERFLOW,
                       "cannot register vertex type '%s': it has %zu fields, and the limit is %d", type->name,
                       type->field_count, AB_MAX_FIELDS);

    ab_arena arena = {0};
    const ab_vertex_type *copy = copy_type(&arena, type);
    const char *fault = ab_layout_fault(&arena, copy);
    if (!fault)
        fault = omission(&arena, copy);
    ab_process_lock();
    const bool added = fault ? ab_fail(ABELE_ERROR_ARGUMENT, "cannot register vertex type '%s': %s",
                                       type->name, fault) != NULL
                             : add(copy, type);
    ab_process_unlock();
    ab_arena_free(&arena);
    return added;
}

const ab_vertex_type *ab_registry_newest(const char *name)
{
    return locked_search(name, NULL);
}

const ab_vertex_type *ab_registry_find(const char *name, uint32_t version)
{
    const ab_vertex_type *type = locked_search(name, &version);
    if (type)
        return type;
    const ab_vertex_type *other = ab_registry_newest(name);
    if (other)
        return ab_fail(
            ABELE_ERROR_UNKNOWN_VERTEX,
            "version %u of vertex type '%s' is needed, but version %u is registered; compile the graph again",
            version, name, other->version);
    return ab_fail(ABELE_ERROR_UNKNOWN_VERTEX,
                   "vertex type '%s', version %u, is not registered; call abele_vertex_type_register first",
                   name, version);
}

void ab_registry_suggest(ab_suggestion *suggestion)
{
    ab_process_lock();
    for (size_t i = 0; i < registry.types.count; i++)
        if (!ab_starts_with(registry.types.items[i]->name, "abele_")) /* the operators' own */
            ab_suggestion_offer(suggestion, registry.types.items[i]->name);
    ab_process_unlock();
}
