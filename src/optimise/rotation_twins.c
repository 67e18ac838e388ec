#include "optimise/rotation_twins.h"

#include "executable/field_layout.h"
#include "executable/footprint.h"
#include "optimise/relocate_kernel.h"
#include "tensor/cover.h"

/* One move of the loop, as it goes from a variable that may be bare to a partner. */
typedef struct pairing {
    ab_move move;
    uint32_t is_turned; /* the loop copies the other way */
    size_t order, step;
} pairing;

typedef struct twinner {
    ab_optimised *program;
    ab_twins *made;
    ab_arena arena;
    AB_ARRAY(pairing) pairings;
    ab_table roles;          /* by variable */
    ab_table covered, twins; /* by partner and `is_turned` */
    ab_move_list homes;
    ab_relocation *relocation;
} twinner;

enum { BARE, PARTNER };

static const ab_variable *variable_at(const ab_optimised *program, uint32_t variable)
{
    return &program->executable.variables.items[variable];
}

static bool joins_like_variables(const ab_optimised *program, const ab_move *move)
{
    const ab_variable *from = variable_at(program, move->source.variable),
                      *to = variable_at(program, move->destination);
    return from != to && from->kind == AB_VARIABLE_PLAIN && to->kind == AB_VARIABLE_PLAIN &&
           from->type == to->type;
}

bool ab_move_keeps_offsets(const ab_optimised *program, const ab_move *move)
{
    bool is_kept =
        joins_like_variables(program, move) && move->source.offset == move->source.place &&
        variable_at(program, move->source.variable)->count == variable_at(program, move->destination)->count;
    for (uint32_t d = 0; d < move->source.rank; d++)
        is_kept &= move->source.axes[d].stride == move->source.axes[d].place_stride;
    return is_kept;
}

/* ---- Choosing ---- */

static size_t *role_of(twinner *self, uint32_t variable)
{
    return ab_table_slot(&self->roles, &variable, sizeof variable);
}

static size_t *slot_for_partner(ab_table *table, const pairing *of)
{
    const uint32_t key[] = {of->move.destination, of->is_turned};
    return ab_table_slot(table, key, sizeof key);
}

static bool has_plain_rows(const ab_block *block)
{
    return block->rank > 0 && block->axes[block->rank - 1].stride == 1 &&
           block->axes[block->rank - 1].place_stride == 1;
}

static int compare_pairings(const void *a, const void *b)
{
    const pairing *x = a, *y = b;
    if (x->is_turned != y->is_turned)
        return AB_COMPARE(x->is_turned, y->is_turned);
    return x->move.source.variable != y->move.source.variable
               ? AB_COMPARE(x->move.source.variable, y->move.source.variable)
               : AB_COMPARE(x->order, y->order);
}

static void list_pairings(twinner *self, const ab_stretch *loop)
{
    for (const size_t *number = loop->steps; number < loop->steps + loop->step_count; number++) {
        const ab_step *step = ab_step_at(self->program, *number);
        for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++) {
            const ab_move *move = &step->moves[m];
            if (ab_move_keeps_offsets(self->program, move)) {
                *role_of(self, move->source.variable) = PARTNER;
                *role_of(self, move->destination) = PARTNER;
            } else if (joins_like_variables(self->program, move) && has_plain_rows(&move->source)) {
                ab_axis axes[AB_MAX_AXES];
                const ab_block turned = ab_move_destination(move, axes);
                const size_t order = self->pairings.count;
                AB_PUSH(&self->pairings, (pairing){*move, false, order, *number});
                AB_PUSH(
                    &self->pairings,
                    (pairing){
                        {ab_block_keep(&turned, &self->arena), move->source.variable}, true, order, *number});
            }
        }
    }
    AB_SORT(self->pairings.items, self->pairings.count, compare_pairings);
}

/* The end of the pairings that have the same variable and direction as the one at `first`. */
static size_t end_of_variable(const twinner *self, size_t first)
{
    const pairing *all = self->pairings.items;
    size_t end = first;
    while (end < self->pairings.count && all[end].is_turned == all[first].is_turned &&
           all[end].move.source.variable == all[first].move.source.variable)
        end++;
    return end;
}

/* How many of a variable's first pairings make it bare, or 0. */
static size_t count_covering(twinner *self, const pairing *first, size_t most)
{
    const uint32_t variable = first->move.source.variable;
    const int64_t wanted = (int64_t)variable_at(self->program, variable)->count;
    ab_regions regions = {0};
    bool is_free = *role_of(self, variable) == AB_ABSENT;
    size_t count = 0;
    for (int64_t found = 0; is_free && count < most && found < wanted; count++) {
        found += ab_block_count(&first[count].move.source);
        is_free = *role_of(self, first[count].move.destination) != BARE &&
                  ab_block_region_count(&first[count].move.source) == 1 &&
                  ab_regions_add(&regions, &self->arena, &first[count].move.source, 0);
    }
    is_free = is_free && ab_regions_cover_exactly(&regions, wanted);
    free(regions.items);
    return is_free ? count : 0;
}

static void keep_covering_pairings(twinner *self)
{
    pairing *all = self->pairings.items;
    size_t kept = 0;
    for (size_t first = 0, end; first < self->pairings.count; first = end) {
        end = end_of_variable(self, first);
        const size_t count = count_covering(self, all + first, end - first);
        for (size_t p = first; p < first + count; p++) {
            *role_of(self, all[p].move.source.variable) = BARE;
            *role_of(self, all[p].move.destination) = PARTNER;
            size_t *covered = slot_for_partner(&self->covered, &all[p]);
            *covered = (*covered == AB_ABSENT ? 0 : *covered) + (size_t)ab_block_count(&all[p].move.source);
            all[kept++] = all[p];
        }
    }
    self->pairings.count = kept;
}

static uint32_t twin_for(twinner *self, const pairing *of)
{
    size_t *twin = slot_for_partner(&self->twins, of);
    if (*twin == AB_ABSENT) {
        const size_t count = variable_at(self->program, of->move.destination)->count;
        const ab_variable bare = *variable_at(self->program, of->move.source.variable),
                          partner = *variable_at(self->program, of->move.destination);
        *twin = ab_add_private_variable(self->program, bare.name, bare.type, count, 0);
        ab_variable *added = &self->program->executable.variables.items[*twin];
        added->rank = partner.rank;
        added->shape = partner.shape;
        AB_PUSH(&self->made->twins, *twin);
    }
    return (uint32_t)*twin;
}

/* Gives homes to a bare variable, unless less than half of some twin would be used. */
static void add_homes(twinner *self, const pairing *first, size_t count)
{
    for (const pairing *at = first; at < first + count; at++)
        if (2 * *slot_for_partner(&self->covered, at) <
            variable_at(self->program, at->move.destination)->count)
            return;
    ab_arena *arena = &self->program->executable.arena;
    ab_move *there = AB_ARENA_NEW(&self->arena, ab_move, count),
            *back = AB_ARENA_NEW(&self->arena, ab_move, count);
    for (size_t p = 0; p < count; p++) {
        there[p] = (ab_move){ab_block_keep(&first[p].move.source, arena), twin_for(self, &first[p])};
        back[p] = (ab_move){ab_move_destination(&there[p], AB_ARENA_NEW(arena, ab_axis, AB_MAX_AXES)),
                            there[p].source.variable};
        AB_PUSH(&self->homes, there[p]);
    }
    AB_PUSH(&self->made->bare, there->source.variable);
    AB_PUSH(&self->made->entry, ab_replace_by_copy(self->program, first->step, count, there));
    AB_PUSH(&self->made->exit, ab_replace_by_copy(self->program, first->step, count, back));
}

static bool homes_overlap(twinner *self)
{
    ab_block *homes = AB_ARENA_NEW(&self->arena, ab_block, self->homes.count);
    for (size_t h = 0; h < self->homes.count; h++)
        homes[h] =
            ab_move_destination(&self->homes.items[h], AB_ARENA_NEW(&self->arena, ab_axis, AB_MAX_AXES));
    return ab_view_has_aliases(&(ab_view){.block_count = self->homes.count, .blocks = homes}, NULL);
}

/* ---- Rewriting; each returns AB_ABSENT if a twin would be harder to use ---- */

static int64_t count_runs(const ab_view *view)
{
    int64_t count = 0;
    for (size_t b = 0; b < view->block_count; b++)
        count += ab_block_run_count(&view->blocks[b]);
    return count;
}

/* Rows that lie end to end must stay so, since a vertex may walk from one into the next. */
static size_t move_set(twinner *self, size_t number)
{
    abele_executable *executable = &self->program->executable;
    const ab_compute_set set = executable->sets.items[ab_step_at(self->program, number)->index];
    ab_vertex *vertices = AB_ARENA_COPY(&executable->arena, set.vertices, set.vertex_count);
    for (ab_vertex *vertex = vertices; vertex < vertices + set.vertex_count; vertex++) {
        const ab_vertex_type *type = &executable->vertex_types.items[vertex->type];
        ab_field *fields = AB_ARENA_COPY(&executable->arena, vertex->fields, type->field_count);
        vertex->fields = fields;
        for (size_t f = 0; f < type->field_count; f++) {
            if (!ab_is_view_relocated(self->relocation, &fields[f].view))
                continue;
            const int64_t runs = count_runs(&fields[f].view);
            fields[f].view = ab_relocate_view(self->relocation, &fields[f].view, false, &executable->arena);
            const ab_field_layout layout = ab_field_layout_of(&fields[f], ab_type_alignment_needed(type, f));
            free(layout.starts);
            if (fields[f].binding == AB_BIND_SHARED || layout.spacing == AB_ROWS_SCATTERED ||
                count_runs(&fields[f].view) > runs)
                return AB_ABSENT;
        }
    }
    return ab_replace_by_set(self->program, number, set.vertex_count, vertices);
}

static size_t move_kernel(twinner *self, size_t number)
{
    const ab_kernel_step *kernel = ab_step_at(self->program, number)->kernel;
    for (size_t o = 0; o < kernel->operand_count && !self->program->notes.items[number].is_pointwise; o++)
        if (kernel->operands[o].use & ABELE_OPERAND_WRITE &&
            ab_is_view_relocated(self->relocation, &kernel->operands[o].view))
            return AB_ABSENT;
    return ab_relocate_kernel(self->program, self->relocation, number);
}

static size_t move_copy(twinner *self, size_t number)
{
    const ab_step *step = ab_step_at(self->program, number);
    ab_move_sink sink = {.arena = &self->program->executable.arena};
    for (size_t m = 0; m < step->move_count; m++)
        ab_relocate_move(self->relocation, &step->moves[m], &sink);
    number = ab_replace_by_copy(self->program, number, sink.moves.count, sink.moves.items);
    free(sink.moves.items);
    return number;
}

static bool add_to_body(twinner *self, size_t number)
{
    const ab_variable_uses uses = ab_uses_of(self->program, number);
    const ab_step_kind kind = ab_step_at(self->program, number)->kind;
    bool is_moved = false;
    for (size_t u = 0; u < uses.count; u++)
        is_moved |= ab_is_relocated(self->relocation, uses.items[u].variable);
    if (is_moved && kind == AB_STEP_WRITE_UNDEF)
        return true;
    if (is_moved)
        number = (kind == AB_STEP_COPY     ? move_copy
                  : kind == AB_STEP_KERNEL ? move_kernel
                                           : move_set)(self, number);
    AB_PUSH(&self->made->body, number);
    return number != AB_ABSENT;
}

bool ab_twins_make(ab_optimised *program, const ab_stretch *loop, ab_twins *made)
{
    *made = (ab_twins){0};
    twinner self = {program, .made = made};
    list_pairings(&self, loop);
    keep_covering_pairings(&self);
    for (size_t first = 0, end; first < self.pairings.count; first = end) {
        end = end_of_variable(&self, first);
        add_homes(&self, self.pairings.items + first, end - first);
    }
    bool is_made = self.homes.count && !homes_overlap(&self);
    if (is_made)
        self.relocation =
            ab_relocation_create(program->executable.variables.count, &self.homes, &(ab_move_list){0});
    for (size_t s = 0; s < loop->step_count && is_made; s++)
        is_made = add_to_body(&self, loop->steps[s]);
    ab_relocation_destroy(self.relocation);
    free(self.homes.items);
    free(self.pairings.items);
    ab_table_free(&self.roles);
    ab_table_free(&self.covered);
    ab_table_free(&self.twins);
    ab_arena_free(&self.arena);
    return is_made;
}

void ab_twins_free(ab_twins *twins)
{
    free(twins->bare.items);
    free(twins->twins.items);
    free(twins->entry.items);
    free(twins->body.items);
    free(twins->exit.items);
}
