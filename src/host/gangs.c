#include "host/gangs.h"

#include "base/text.h"
#include "host/speculation.h"
#include "runtime/vertex_object.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* Widening a type takes several times as long as specialising it, so it needs that much more work. */
static const double slower_to_widen = 4;

/* The gangs of one type. */
typedef struct widening {
    const ab_vertex_type *type;
    size_t count;
    ab_gang_shape *shapes;
    ab_callee **callees;
} widening;

typedef struct known_callee {
    ab_callee *callee;
    double saved_ns; /* a guess at how much less its gangs take than their members would, in one run */
} known_callee;

struct ab_gang_binder {
    ab_host *host;
    AB_ARRAY(known_callee) callees;
};

static const ab_vertex_type *type_of(const ab_host *host, uint32_t type)
{
    return &host->executable->vertex_types.items[type];
}

static bool is_state_vector(const abele_field *field)
{
    return field->role == ABELE_STATE && field->form != ABELE_FORM_SCALAR;
}

ab_gang_binder *ab_gang_binder_create(ab_host *host)
{
    ab_gang_binder *binder = AB_NEW(ab_gang_binder, 1);
    binder->host = host;
    return binder;
}

static ab_families families_of(const ab_host *host, size_t set)
{
    return host->optimised && host->options.specialise ? ab_optimised_families(host->optimised, set)
                                                       : (ab_families){0};
}

static size_t usable_gangs(const ab_host *host, const ab_family *family)
{
    return ab_vertex_code_plain_entry(host->code, family->type) ? family->gang_count : 0;
}

size_t ab_gangs_find(const ab_gang_binder *binder, size_t set, bool *is_member)
{
    const ab_families families = families_of(binder->host, set);
    size_t count = 0;
    for (size_t f = 0; f < families.count; f++) {
        const ab_family *family = &families.items[f];
        const size_t gangs = usable_gangs(binder->host, family);
        for (size_t m = 0; gangs && m < family->member_count; m++)
            is_member[family->members[m]] = true;
        count += gangs;
    }
    return count;
}

/* ---- Callees ---- */

static bool same_number(ab_gang_number a, ab_gang_number b)
{
    return a.spread == b.spread && (a.spread != AB_SPREAD_CONSTANT || a.value == b.value);
}

static bool same_shape(const ab_gang_shape *a, const ab_gang_shape *b, size_t field_count)
{
    bool is_same = a->width == b->width && a->fields_are_disjoint == b->fields_are_disjoint &&
                   a->may_lack_lanes == b->may_lack_lanes;
    for (size_t f = 0; f < field_count && is_same; f++) {
        const ab_gang_field *x = &a->fields[f], *y = &b->fields[f];
        is_same = x->storage == y->storage && x->has_table == y->has_table && x->is_ragged == y->is_ragged &&
                  same_number(x->size, y->size) && same_number(x->row_size, y->row_size) &&
                  same_number(x->stride, y->stride) && same_number(x->state, y->state);
    }
    return is_same;
}

/* The result lasts until the next call. */
static known_callee *callee_for(ab_gang_binder *binder, const ab_family *family, size_t shape)
{
    ab_host *host = binder->host;
    const ab_vertex_type *type = type_of(host, family->type);
    const bool keeps_state = ab_gangs_keep_state(type, &family->verdicts[shape]),
               may_run_plain = !keeps_state && !family->is_interleaved;
    for (size_t c = 0; c < binder->callees.count; c++) {
        const ab_callee *callee = binder->callees.items[c].callee;
        if (callee->type == family->type && callee->may_run_plain == may_run_plain &&
            same_shape(callee->gang_shape, &family->shapes[shape], type->field_count))
            return &binder->callees.items[c];
    }
    ab_callee *callee = AB_ARENA_NEW(&host->arena, ab_callee, 1);
    *callee = (ab_callee){
        .type = family->type, .gang_shape = &family->shapes[shape], .may_run_plain = may_run_plain};
    if (!keeps_state)
        callee->speculation = ab_speculation_create(host, callee, NULL);
    AB_PUSH(&binder->callees, (known_callee){callee, 0});
    return &binder->callees.items[binder->callees.count - 1];
}

static ab_library *make_lanes(const ab_host *host, void *context)
{
    const widening *wanted = context;
    ab_library *library = ab_gangs_widen(wanted->type, wanted->count, wanted->shapes);
    for (size_t s = 0; library && s < wanted->count; s++)
        wanted->callees[s]->entry = ab_library_entry(library, s);
    ab_count_choice(&host->choices->widenings, library ? wanted->count : 0);
    return library;
}

/* For the type of callee `first`, which is the first of that type. */
static void add_build(const ab_gang_binder *binder, size_t first)
{
    ab_host *host = binder->host;
    const uint32_t type = binder->callees.items[first].callee->type;
    const size_t most = binder->callees.count - first;
    widening *wanted = AB_ARENA_NEW(&host->arena, widening, 1);
    *wanted = (widening){type_of(host, type), 0, AB_ARENA_NEW(&host->arena, ab_gang_shape, most),
                         AB_ARENA_NEW(&host->arena, ab_callee *, most)};
    ab_build *build =
        ab_build_add(host, make_lanes, wanted, ab_phrase_of("widen %s", wanted->type->name).text);
    for (size_t c = first; c < binder->callees.count; c++) {
        const known_callee *known = &binder->callees.items[c];
        ab_callee *callee = known->callee;
        if (callee->type != type)
            continue;
        callee->build = build;
        wanted->shapes[wanted->count] = *callee->gang_shape;
        wanted->callees[wanted->count++] = callee;
        build->guessed_ns += callee->may_run_plain ? AB_MAX(known->saved_ns, 0) / slower_to_widen : INFINITY;
    }
}

void ab_gang_binder_finish(ab_gang_binder *binder)
{
    for (size_t c = 0; c < binder->callees.count; c++)
        if (!binder->callees.items[c].callee->build)
            add_build(binder, c);
    free(binder->callees.items);
    free(binder);
}

/* ---- Fields ---- */

/* Finds where each lane's field begins, if those are all that gathering needs: every member has one run of
 * elements, with the same rows. An absent lane reads another's, but must not write it. */
static bool find_runs(const ab_host *host, const ab_bound_vertex *gang, size_t index, ab_staged_field *staged,
                      size_t *starts)
{
    const ab_running_gang *lanes = gang->lanes;
    const ab_field *first = &gang->members->vertex->fields[index];
    if (staged->is_written && gang->member_count < lanes->width)
        return false;
    for (unsigned lane = 0; lane < lanes->width; lane++) {
        const ab_field *field = lanes->members[lane] ? &lanes->members[lane]->fields[index] : first;
        if (field->view.block_count != 1 || !ab_block_is_contiguous(field->view.blocks) || field->row_ends ||
            field->view.count != first->view.count || field->row_count != first->row_count)
            return false;
        starts[lane] = ab_field_origin(host, field);
    }
    staged->runs =
        (ab_lane_runs){first->view.count, lanes->width, (uint32_t)abele_type_size(first->view.type)};
    return true;
}

/* The longest of the members' state vectors, in each lane. */
static ab_field wide_state(const ab_bound_vertex *gang, size_t index)
{
    ab_field wide = {.view = gang->members->vertex->fields[index].view, .row_count = 1};
    for (size_t m = 0; m < gang->member_count; m++)
        wide.view.count = AB_MAX(wide.view.count, gang->members[m].vertex->fields[index].view.count);
    wide.view.count *= gang->lanes->width;
    return wide;
}

/* Code that expects a table reads it even if no row has an element. */
static const ab_pattern *list_empty_rows(ab_host *host, const ab_bound_vertex *gang, size_t index)
{
    size_t row_count = 0;
    for (size_t m = 0; m < gang->member_count; m++)
        row_count = AB_MAX(row_count, gang->members[m].vertex->fields[index].row_count);
    const ab_pattern pattern = {.table = AB_ARENA_NEW(&host->arena, abele_row_entry, row_count + 1)};
    return AB_ARENA_COPY(&host->arena, &pattern, 1);
}

static ab_bound_field bind_wide_field(ab_host *host, const ab_bound_vertex *gang, size_t index,
                                      const ab_wide_field *wide, ab_stager *stager)
{
    const ab_vertex_type *type = type_of(host, gang->vertex->type);
    const abele_field *described = &type->fields[index];
    const ab_field *field = &gang->vertex->fields[index];
    const size_t size = abele_type_size(described->type);
    if (is_state_vector(described))
        return (ab_bound_field){.offset =
                                    ab_objects_reserve(host, 0, field->view.count * size, AB_CACHE_LINE)};
    const bool is_rows = described->form == ABELE_FORM_ROWS, is_gathered = wide->kind == AB_WIDE_GATHERED,
               has_table = is_rows && gang->lanes->fields[index].has_table;
    if (wide->kind == AB_WIDE_NONE)
        return (ab_bound_field){.pattern = has_table ? list_empty_rows(host, gang, index) : NULL};

    const ab_field_needs needs = {.alignment = (uint32_t)size,
                                  .lanes = wide->kind == AB_WIDE_SHARED ? 1 : gang->lanes->width,
                                  .must_stage = is_gathered,
                                  .must_list = has_table,
                                  .is_written = described->role != ABELE_INPUT};
    ab_staged_field staged = {.pointer = described->offset, .is_written = needs.is_written};
    const size_t origin = ab_field_origin(host, field);
    size_t starts[AB_MAX_LANES];
    const bool is_one_piece = field->view.block_count == 1 && ab_block_is_contiguous(field->view.blocks),
               has_runs = is_gathered && !is_one_piece && find_runs(host, gang, index, &staged, starts);
    const ab_pattern *pattern = has_runs && !is_rows ? NULL : ab_pattern_of(host, field, needs);
    assert(!pattern || (pattern->is_staged == is_gathered && (pattern->table != NULL) == needs.must_list));
    staged.pattern = has_runs ? NULL : pattern;
    if (is_gathered)
        ab_staging_add(stager, staged, has_runs ? starts : &origin);
    return (ab_bound_field){origin, pattern};
}

/* ---- Gangs ---- */

static void bind_members(ab_host *host, const ab_compute_set *set, const ab_gang *gang,
                         ab_bound_vertex *bound, ab_bound_vertex *members)
{
    const ab_gang_shape *shape = bound->callee->gang_shape;
    ab_running_gang *lanes = AB_ARENA_NEW(&host->arena, ab_running_gang, 1);
    *lanes = (ab_running_gang){.width = shape->width, .fields = shape->fields};
    for (unsigned lane = 0; lane < shape->width; lane++)
        if (gang->members[lane] != AB_NO_VERTEX) {
            ab_bound_vertex *member = &members[bound->member_count++];
            member->vertex = lanes->members[lane] = &set->vertices[gang->members[lane]];
            ab_bind_vertex(host, member);
        }
    bound->lanes = lanes;
    bound->members = members;
}

static void bind_gang(ab_gang_binder *binder, size_t set, const ab_family *family, const ab_gang *gang,
                      ab_bound_vertex *bound, ab_bound_vertex *members)
{
    ab_host *host = binder->host;
    const ab_vertex_type *type = type_of(host, family->type);
    const ab_gang_verdict *verdict = &family->verdicts[gang->shape];
    known_callee *known = callee_for(binder, family, gang->shape);
    bound->callee = known->callee;
    bind_members(host, &host->executable->sets.items[set], gang, bound, members);

    ab_field *wide = AB_ARENA_NEW(&host->arena, ab_field, type->field_count);
    ab_vertex *stand_in = AB_ARENA_NEW(&host->arena, ab_vertex, 1);
    *stand_in = (ab_vertex){.type = family->type, .tile = members->vertex->tile, .fields = wide};
    bound->vertex = stand_in;
    bound->object =
        ab_objects_reserve(host, sizeof(ab_vertex_header), ab_gang_bytes(type, bound->callee->gang_shape),
                           AB_MAX(type->alignment, _Alignof(ab_vertex_header)));

    ab_bound_field *fields = AB_ARENA_NEW(&host->arena, ab_bound_field, type->field_count);
    ab_stager stager = {0};
    for (size_t f = 0; f < type->field_count; f++) {
        wide[f] = is_state_vector(&type->fields[f])      ? wide_state(bound, f)
                  : gang->fields[f].kind == AB_WIDE_NONE ? members->vertex->fields[f]
                                                         : gang->fields[f].field;
        fields[f] = bind_wide_field(host, bound, f, &gang->fields[f], &stager);
        bound->bytes += wide[f].view.count * abele_type_size(type->fields[f].type);
    }
    bound->fields = fields;
    bound->staging = ab_staging_finish(host, &stager);
    bound->cost_ns =
        5 + AB_MAX(verdict->gang_cycles * AB_CYCLE_NS, (double)bound->bytes / 64) + stager.cost_ns;
    const double plain_ns = (double)bound->member_count * verdict->plain_cycles * AB_CYCLE_NS;
    known->saved_ns += host->sets[set].runs * (plain_ns - bound->cost_ns);
}

/* Families of one set often use the same data, so they take turns, each with gangs enough to warm its code.
 */
void ab_gangs_bind(ab_gang_binder *binder, size_t set, ab_bound_vertex *gangs, ab_bound_vertex *members)
{
    enum { GANGS_IN_TURN = 16 };
    const ab_families families = families_of(binder->host, set);
    size_t turns = 0;
    for (size_t f = 0; f < families.count; f++)
        turns = AB_MAX(turns, ab_divide_up(usable_gangs(binder->host, &families.items[f]), GANGS_IN_TURN));
    for (size_t turn = 0; turn < turns; turn++)
        for (const ab_family *family = families.items; family < families.items + families.count; family++) {
            const size_t count = usable_gangs(binder->host, family);
            for (size_t g = count * turn / turns; g < count * (turn + 1) / turns; g++) {
                bind_gang(binder, set, family, &family->gangs[g], gangs, members);
                members += gangs++->member_count;
            }
        }
}

/* ---- Objects ---- */

static void interleave_state(const ab_running_gang *lanes, size_t index, char *data)
{
    for (unsigned lane = 0; lane < lanes->width; lane++) {
        const ab_field *field = lanes->members[lane] ? &lanes->members[lane]->fields[index] : NULL;
        const size_t size = field ? abele_type_size(field->view.type) : 0;
        for (size_t i = 0; field && field->state && i < field->view.count; i++)
            memcpy(data + (i * lanes->width + lane) * size, (const char *)field->state + i * size, size);
    }
}

void ab_gang_write_object(const ab_host *host, const ab_bound_vertex *gang, size_t replica)
{
    const ab_vertex_type *type = type_of(host, gang->vertex->type);
    const ab_running_gang *lanes = gang->lanes;
    char *objects = ab_area_part(&host->objects, replica), *object = objects + gang->object;
    memcpy(object - sizeof(ab_vertex_header), objects + gang->members->object - sizeof(ab_vertex_header),
           sizeof(ab_vertex_header) + type->size);
    for (size_t f = 0; f < type->field_count; f++) {
        const abele_field *described = &type->fields[f];
        const ab_field *field = &gang->vertex->fields[f];
        const bool is_state = is_state_vector(described);
        if (!is_state && field->view.block_count == 0 && !gang->fields[f].pattern)
            continue;
        const bool is_shared = !is_state && lanes->fields[f].storage == AB_STORAGE_SHARED;
        abele_rows_layout layout =
            ab_bound_layout(described, field, &gang->fields[f], is_shared ? 1 : lanes->width);
        layout.data =
            (is_state ? objects : ab_storage_replica(&host->storage, replica)) + gang->fields[f].offset;
        ab_vertex_object_write_field(object, described, field, layout);
        if (is_state)
            interleave_state(lanes, f, layout.data);
    }
    const ab_bound_vertex *member = gang->members;
    for (unsigned lane = 0; lane < lanes->width; lane++)
        if (lanes->members[lane])
            ab_gang_set_lane(type, gang->callee->gang_shape, object, lane, objects + member++->object);
}
