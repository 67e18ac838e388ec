#include "codelet/types/layout.h"

#include "tensor/type.h"

void ab_type_refuse(ab_codelet_type *type, abele_error_code code, const char *problem)
{
    if (type->problem_code == ABELE_OK) {
        type->problem_code = code;
        type->problem = problem;
    }
}

size_t ab_alignment_for_size(size_t size)
{
    return size ? AB_MIN(size & -size, AB_CACHE_LINE) : 1;
}

static bool is_valid_alignment(size_t alignment)
{
    return alignment > 0 && alignment <= AB_CACHE_LINE && (alignment & (alignment - 1)) == 0;
}

static size_t field_bytes(const abele_field *field)
{
    return ab_field_is_inline(field)          ? abele_type_size(field->type)
           : field->form == ABELE_FORM_SCALAR ? sizeof(void *)
           : field->form == ABELE_FORM_VECTOR ? sizeof(abele_vector_layout)
                                              : sizeof(abele_rows_layout);
}

static const char *field_fault(ab_arena *arena, const ab_vertex_type *type, const abele_field *field)
{
    if (!abele_type_size(field->type))
        return "has no element type";
    if ((unsigned)field->role > ABELE_INOUT || (unsigned)field->form > ABELE_FORM_ROWS)
        return "has an unknown role or form";
    if (field->role == ABELE_STATE && field->form == ABELE_FORM_ROWS)
        return "is state with rows; state is a number or one vector";
    if (!is_valid_alignment(field->alignment) || field->alignment < abele_type_size(field->type))
        return ab_arena_format(arena, "asks for an alignment of %zu bytes; use a power of two up to 64",
                               field->alignment);

    const size_t bytes = field_bytes(field), step = AB_MIN(bytes, sizeof(void *));
    if (field->offset > type->size || bytes > type->size - field->offset)
        return ab_arena_format(arena, "takes %zu bytes at offset %zu, outside the struct's %zu", bytes,
                               field->offset, type->size);
    if (field->offset % step != 0 || type->alignment < step)
        return ab_arena_format(arena, "is not aligned to %zu bytes; do not pack the struct", step);

    for (const abele_field *other = type->fields; other < field; other++) {
        if (ab_same(other->name, field->name))
            return "is declared twice";
        if (other->offset < field->offset + bytes && field->offset < other->offset + field_bytes(other))
            return ab_arena_format(arena, "overlaps field '%s'", other->name);
    }
    return NULL;
}

const char *ab_layout_fault(ab_arena *arena, const ab_vertex_type *type)
{
    if (type->size > AB_MAX_VERTEX_BYTES || type->field_count > AB_MAX_FIELDS)
        return ab_arena_format(arena, "it has %zu bytes and %zu fields, and the limits are %d and %d",
                               type->size, type->field_count, AB_MAX_VERTEX_BYTES, AB_MAX_FIELDS);
    if (!is_valid_alignment(type->alignment))
        return ab_arena_format(arena, "it needs an alignment of %zu bytes, and the limit is 64",
                               type->alignment);
    for (size_t i = 0; i < type->field_count; i++) {
        const abele_field *field = &type->fields[i];
        if (!*field->name)
            return ab_arena_format(arena, "field %zu has no name", i);
        const char *fault = field_fault(arena, type, field);
        if (fault)
            return ab_arena_format(arena, "field '%s' %s", field->name, fault);
    }
    return NULL;
}

size_t ab_layout_gap(const ab_vertex_type *type)
{
    for (size_t word = 0; word + sizeof(void *) <= type->size; word += sizeof(void *)) {
        bool is_used = false;
        for (size_t i = 0; i < type->field_count && !is_used; i++) {
            const abele_field *field = &type->fields[i];
            is_used = field->offset < word + sizeof(void *) && word < field->offset + field_bytes(field);
        }
        if (!is_used)
            return word;
    }
    return type->size;
}

bool ab_same_layout(const ab_vertex_type *a, const ab_vertex_type *b)
{
    const unsigned kinds = AB_TRAIT_MULTI | AB_TRAIT_SUPERVISOR;
    bool same =
        a->size == b->size && a->field_count == b->field_count && (a->traits & kinds) == (b->traits & kinds);
    for (size_t i = 0; same && i < a->field_count; i++) {
        const abele_field *x = &a->fields[i], *y = &b->fields[i];
        same = ab_same(x->name, y->name) && x->role == y->role && x->form == y->form && x->type == y->type &&
               x->offset == y->offset && x->alignment == y->alignment;
    }
    return same;
}

ab_codelet_type *ab_types_find(const ab_codelet_types *types, const char *name)
{
    for (size_t i = 0; i < types->count; i++)
        if (ab_same(types->items[i].public.name, name))
            return &types->items[i];
    return NULL;
}

ab_codelet_type *ab_types_find_twin(const ab_codelet_types *types, const ab_codelet_type *type)
{
    for (size_t i = 0; i < types->count; i++)
        if (types->items[i].is_alternative != type->is_alternative &&
            ab_same(types->items[i].public.name, type->public.name))
            return &types->items[i];
    return NULL;
}

bool ab_type_is_surplus(const ab_codelet_types *types, const ab_codelet_type *type)
{
    const ab_codelet_type *portable = type->is_alternative ? ab_types_find_twin(types, type) : NULL;
    return portable && portable->problem_code == ABELE_OK && !portable->is_idle;
}

void ab_layout_archive(ab_archive *archive, ab_vertex_type *type)
{
    ab_archive_string(archive, &type->name);
    AB_ARCHIVE(archive, type->version, UINT32_MAX);
    AB_ARCHIVE(archive, type->traits, AB_ALL_TRAITS);
    AB_ARCHIVE(archive, type->size, AB_MAX_VERTEX_BYTES);
    AB_ARCHIVE(archive, type->alignment, AB_CACHE_LINE);

    AB_ARCHIVE_ARRAY(archive, type->fields, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        abele_field *field = (abele_field *)&type->fields[i];
        ab_archive_string(archive, &field->name);
        AB_ARCHIVE(archive, field->role, ABELE_INOUT);
        AB_ARCHIVE(archive, field->form, ABELE_FORM_ROWS);
        AB_ARCHIVE(archive, field->type, AB_LAST_TYPE);
        AB_ARCHIVE(archive, field->offset, AB_MAX_VERTEX_BYTES);
        AB_ARCHIVE(archive, field->alignment, AB_CACHE_LINE);
    }
    if (archive->reading && !archive->fault)
        ab_archive_require(archive, !ab_layout_fault(archive->arena, type),
                           "a vertex's fields do not fit it");

    AB_ARCHIVE_ARRAY(archive, type->constraints, type->constraint_count);
    for (size_t i = 0; i < type->constraint_count; i++) {
        ab_constraint *constraint = (ab_constraint *)&type->constraints[i];
        AB_ARCHIVE(archive, constraint->first, AB_MAX_FIELDS);
        AB_ARCHIVE(archive, constraint->second, AB_MAX_FIELDS);
        AB_ARCHIVE(archive, constraint->is_region, 1);
        ab_archive_require(archive, AB_MAX(constraint->first, constraint->second) < type->field_count,
                           "a constraint names no field");
    }
}

static void archive_flags(ab_archive *archive, const bool **flags, size_t field_count)
{
    size_t count = field_count;
    AB_ARCHIVE_ARRAY(archive, *flags, count);
    ab_archive_require(archive, count == field_count, "a vertex's fields do not agree");
    for (size_t f = 0; *flags && f < count; f++)
        AB_ARCHIVE(archive, ((bool *)*flags)[f], 1);
}

static void archive_initial_state(ab_archive *archive, ab_codelet_type *type)
{
    enum { HAS_VALUES = 1, HAS_NEEDS = 2 };
    const uint64_t parts = ab_archive_number(
        archive, (type->public.initial ? HAS_VALUES : 0u) | (type->needs_value ? HAS_NEEDS : 0u),
        HAS_VALUES | HAS_NEEDS);
    if (parts & HAS_VALUES)
        AB_ARCHIVE_SET(archive, type->public.initial,
                       ab_archive_bytes(archive, type->public.initial, type->public.size));
    if (parts & HAS_NEEDS)
        archive_flags(archive, &type->needs_value, type->public.field_count);
}

static void archive_deciders(ab_archive *archive, ab_vertex_type *type)
{
    size_t count = type->field_count;
    AB_ARCHIVE_ARRAY(archive, type->deciders, count);
    ab_archive_require(archive, count == type->field_count && count <= AB_MOST_DECIDERS,
                       "a vertex's fields do not agree");
    for (size_t f = 0; type->deciders && f < count; f++)
        AB_ARCHIVE(archive, ((uint64_t *)type->deciders)[f], UINT64_MAX);
}

static void archive_findings(ab_archive *archive, ab_codelet_type *type)
{
    AB_ARCHIVE(archive, type->is_alternative, 1);
    AB_ARCHIVE(archive, type->is_external, 1);
    AB_ARCHIVE(archive, type->is_idle, 1);
    AB_ARCHIVE(archive, type->public.ignores_alignment, 1);
    AB_ARCHIVE(archive, type->public.keeps_pointers, 1);
    enum { HAS_WRITES = 1, HAS_DECIDERS = 2 };
    const uint64_t parts = ab_archive_number(
        archive, (type->public.writes ? HAS_WRITES : 0u) | (type->public.deciders ? HAS_DECIDERS : 0u),
        HAS_WRITES | HAS_DECIDERS);
    if (parts & HAS_WRITES)
        archive_flags(archive, &type->public.writes, type->public.field_count);
    if (parts & HAS_DECIDERS)
        archive_deciders(archive, &type->public);
}

void ab_types_archive(ab_archive *archive, ab_codelet_types *types, bool is_first)
{
    AB_ARCHIVE_ARRAY(archive, types->items, types->count);
    for (size_t i = 0; i < types->count && !archive->fault; i++) {
        ab_codelet_type *type = &types->items[i];
        ab_layout_archive(archive, &type->public);
        ab_archive_string(archive, &type->spelling);
        AB_ARCHIVE(archive, type->source, SIZE_MAX);
        archive_initial_state(archive, type);
        AB_ARCHIVE(archive, type->is_base, 1);
        AB_ARCHIVE(archive, type->has_mutable_state, 1);
        ab_archive_number(archive, 0, 1); /* unused */
        AB_ARCHIVE(archive, type->uses_context, 1);
        AB_ARCHIVE(archive, type->problem_code, ABELE_ERROR_UNSUPPORTED);
        if (type->problem_code != ABELE_OK)
            ab_archive_string(archive, &type->problem);
        if (!is_first)
            archive_findings(archive, type);
    }
}
