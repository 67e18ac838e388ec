/* Gangs are sorted by which of their numbers differ among the lanes. Each sort is one shape, in which a
 * number is constant if all its gangs agree. */
#include "optimise/family_plan.h"

#include "tensor/view_index.h"

#include <assert.h>
#include <string.h>

/* Each shape is compiled. If there are more sorts, the rarest share the last shape. */
enum { MOST_SHAPES = 3 };

enum { SIZE, ROW_SIZE, STATE, NUMBERS };

static uint64_t number_of(const abele_field *described, const ab_field *field, int which)
{
    const bool has_rows = described->form == ABELE_FORM_ROWS;
    if (which == SIZE)
        return has_rows ? field->row_count : field->view.count;
    if (which == ROW_SIZE)
        return has_rows && !field->row_ends ? ab_row_size(field) : 0;
    uint64_t bits = 0;
    if (described->role == ABELE_STATE && described->form == ABELE_FORM_SCALAR && field->state)
        memcpy(&bits, field->state, abele_type_size(described->type));
    return bits;
}

static ab_gang_number *number_in(ab_gang_field *field, int which)
{
    return which == SIZE ? &field->size : which == ROW_SIZE ? &field->row_size : &field->state;
}

static uint32_t first_member(const ab_gang *gang)
{
    const uint32_t *member = gang->members;
    while (*member == AB_NO_VERTEX)
        member++;
    return *member;
}

static bool is_shared(const ab_optimised *program, const ab_family_plan *plan, size_t f)
{
    if (plan->type->fields[f].role != ABELE_INPUT || plan->gang_count == plan->family->member_count)
        return false;
    for (const ab_gang *gang = plan->gangs; gang < plan->gangs + plan->gang_count; gang++) {
        const ab_field *first = ab_vertex_field(program, plan, first_member(gang), f);
        if (first->row_ends || !ab_field_has_plain_rows(first))
            return false;
        for (unsigned l = 0; l < plan->width; l++) {
            const ab_field *field = gang->members[l] == AB_NO_VERTEX
                                        ? first
                                        : ab_vertex_field(program, plan, gang->members[l], f);
            if (field->binding != AB_BIND_ANY || field->row_count != first->row_count ||
                !ab_views_equal(&field->view, &first->view))
                return false;
        }
    }
    return true;
}

/* A gang's sort has a flag for each number of each field that differs by lane, then one for each field with
 * ragged rows, and one for absent lanes. `values` receives the greatest of each number. */
static void examine(const ab_optimised *program, const ab_family_plan *plan, const ab_gang *gang, bool *sort,
                    uint64_t *values)
{
    const size_t field_count = plan->type->field_count;
    memset(sort, 0, (NUMBERS + 1) * field_count + 1);
    bool is_first = true;
    for (unsigned l = 0; l < plan->width; l++) {
        if (gang->members[l] == AB_NO_VERTEX) {
            sort[(NUMBERS + 1) * field_count] = true;
            continue;
        }
        for (size_t f = 0; f < field_count; f++) {
            const ab_field *field = ab_vertex_field(program, plan, gang->members[l], f);
            sort[NUMBERS * field_count + f] = field->row_ends != NULL;
            for (int n = 0; n < NUMBERS; n++) {
                const uint64_t value = number_of(&plan->type->fields[f], field, n);
                uint64_t *greatest = &values[NUMBERS * f + (size_t)n];
                sort[NUMBERS * f + (size_t)n] |= !is_first && value != *greatest;
                *greatest = is_first ? value : AB_MAX(*greatest, value);
            }
        }
        is_first = false;
    }
}

void ab_gang_number_note(ab_gang_number *number, uint64_t value, bool is_first)
{
    if (is_first)
        *number = (ab_gang_number){AB_SPREAD_CONSTANT, value};
    else if (number->spread == AB_SPREAD_CONSTANT && number->value != value)
        number->spread = AB_SPREAD_UNIFORM;
}

static void begin_shape(ab_optimised *program, const ab_family_plan *plan, const ab_gang *gang,
                        ab_gang_shape *shape)
{
    ab_gang_field *fields = AB_ARENA_NEW(&program->executable.arena, ab_gang_field, plan->type->field_count);
    for (size_t f = 0; f < plan->type->field_count; f++) {
        const ab_field *field = ab_vertex_field(program, plan, first_member(gang), f);
        fields[f].storage = plan->is_shared[f] ? AB_STORAGE_SHARED : AB_STORAGE_OWNED;
        fields[f].stride =
            (ab_gang_number){AB_SPREAD_UNIFORM, number_of(&plan->type->fields[f], field, ROW_SIZE)};
    }
    *shape = (ab_gang_shape){plan->type->index, fields, plan->width, .fields_are_disjoint = true};
}

static void add_to_shape(ab_gang_shape *shape, size_t field_count, const bool *sort, const uint64_t *values,
                         bool is_first)
{
    ab_gang_field *fields = (ab_gang_field *)shape->fields;
    for (size_t f = 0; f < field_count; f++) {
        for (int n = 0; n < NUMBERS; n++) {
            ab_gang_number *number = number_in(&fields[f], n);
            ab_gang_number_note(number, values[NUMBERS * f + (size_t)n], is_first);
            number->spread = sort[NUMBERS * f + (size_t)n] ? AB_SPREAD_PER_LANE : number->spread;
        }
        fields[f].is_ragged |= sort[NUMBERS * field_count + f];
        fields[f].has_table = fields[f].is_ragged;
    }
    shape->may_lack_lanes |= sort[(NUMBERS + 1) * field_count];
}

typedef struct tally {
    size_t gangs, number;
} tally;

static int compare_tallies(const void *a, const void *b)
{
    const tally *x = a, *y = b;
    return x->gangs != y->gangs ? AB_COMPARE(y->gangs, x->gangs) : AB_COMPARE(x->number, y->number);
}

/* Numbers the gangs' shapes, the commonest first. */
static void sort_gangs(const ab_optimised *program, ab_family_plan *plan, bool *sort, uint64_t *values)
{
    ab_table known = {0};
    AB_ARRAY(tally) tallies = {0};
    for (ab_gang *gang = plan->gangs; gang < plan->gangs + plan->gang_count; gang++) {
        examine(program, plan, gang, sort, values);
        size_t *number = ab_table_slot(&known, sort, (NUMBERS + 1) * plan->type->field_count + 1);
        if (*number == AB_ABSENT) {
            *number = tallies.count;
            AB_PUSH(&tallies, (tally){0, *number});
        }
        assert(tallies.items);
        tallies.items[*number].gangs++;
        gang->shape = (uint32_t)*number;
    }
    AB_SORT(tallies.items, tallies.count, compare_tallies);
    uint32_t *shapes = AB_NEW(uint32_t, tallies.count);
    for (uint32_t t = 0; t < tallies.count; t++)
        shapes[tallies.items[t].number] = AB_MIN(t, MOST_SHAPES - 1);
    for (size_t g = 0; g < plan->gang_count; g++)
        plan->gangs[g].shape = shapes[plan->gangs[g].shape];
    plan->shape_count = AB_MIN(tallies.count, MOST_SHAPES);
    free(shapes);
    free(tallies.items);
    ab_table_free(&known);
}

void ab_find_gang_shapes(ab_optimised *program, ab_family_plan *plan, const bool *changes_state)
{
    const size_t field_count = plan->type->field_count;
    for (size_t f = 0; f < field_count; f++)
        plan->is_shared[f] = is_shared(program, plan, f);
    bool *sort = AB_NEW(bool, (NUMBERS + 1) * field_count + 1);
    uint64_t *values = AB_NEW(uint64_t, NUMBERS * field_count);
    sort_gangs(program, plan, sort, values);

    plan->shapes = AB_ARENA_NEW(&program->executable.arena, ab_gang_shape, plan->shape_count);
    for (const ab_gang *gang = plan->gangs; gang < plan->gangs + plan->gang_count; gang++) {
        ab_gang_shape *shape = &plan->shapes[gang->shape];
        const bool is_first = !shape->fields;
        if (is_first)
            begin_shape(program, plan, gang, shape);
        examine(program, plan, gang, sort, values);
        for (size_t f = 0; changes_state && f < field_count; f++)
            sort[NUMBERS * f + STATE] |= changes_state[f];
        add_to_shape(shape, field_count, sort, values, is_first);
    }
    free(values);
    free(sort);
}
