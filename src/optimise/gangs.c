/* Which vertices share a gang. Any choice gives the same results; a good one has lanes of equal sizes, whose
 * neighbours lie in the same lanes of other gangs.
 *
 * Each member is given a ticket, which names a team and a lane, in one of three ways:
 * - from the member of an earlier family that uses the same data;
 * - from its place in a grid, if the members or at least their tiles cut an array along its dimensions;
 * - from its size and its order in the set.
 * The members of a team then form one gang, or several if they are unlike or want the same lane. */
#include "optimise/family_plan.h"

#include "optimise/gangs_grid.h"
#include "optimise/member_finder.h"

#include <assert.h>
#include <string.h>

typedef AB_ARRAY(ab_gang) gang_list; /* with members counted in the family, not in the set */

/* Lanes may differ in their outermost extent and in the length of their rows. Any other extent multiplies an
 * index, so that lanes which differed in it would need a gather for every load. */
static ab_part look_of(const ab_gang_former *self, size_t member)
{
    ab_part look = {.start = (int64_t)member, .size = 1, .number = member};
    for (size_t f = 0; f < self->plan->type->field_count; f++) {
        const ab_field *field = ab_member_field(self->program, self->plan, member, f);
        look.size += (int64_t)field->view.count;
        look.shape = ab_mix_kind(ab_mix_kind(look.shape, field->view.count), field->row_count);
        look.kind =
            ab_mix_kind(look.kind, self->is_ragged[f] ? ab_mix_kind(field->view.count, field->row_count)
                                                      : !field->view.count);
        for (size_t r = 0; field->row_ends && r < field->row_count; r++)
            look.kind = ab_mix_kind(look.kind, field->row_ends[r] + 1);
    }
    const ab_view *anchor = &ab_member_field(self->program, self->plan, member, self->anchor)->view;
    const uint32_t free_inner = self->plan->type->fields[self->anchor].form == ABELE_FORM_ROWS;
    const ab_block *block = anchor->block_count == 1 ? anchor->blocks : &(ab_block){0};
    for (uint32_t a = block->rank == self->rank; a + free_inner < block->rank; a++)
        look.kind = ab_mix_kind(look.kind, (uint64_t)block->axes[a].extent);
    return look;
}

/* ---- From tickets to gangs ---- */

static int compare_tickets(const void *a, const void *b)
{
    const ab_ticket *x = a, *y = b;
    return x->team != y->team ? AB_COMPARE(x->team, y->team) : AB_COMPARE(x->member, y->member);
}

static bool have_same_row_ends(const ab_gang_former *self, uint32_t a, uint32_t b)
{
    for (size_t f = 0; f < self->plan->type->field_count; f++) {
        const ab_field *x = ab_member_field(self->program, self->plan, a, f),
                       *y = ab_member_field(self->program, self->plan, b, f);
        if ((x->row_ends || y->row_ends) &&
            (!x->row_ends || !y->row_ends || x->row_count != y->row_count ||
             memcmp(x->row_ends, y->row_ends, x->row_count * sizeof *x->row_ends) != 0))
            return false;
    }
    return true;
}

static bool may_join(const ab_gang_former *self, const ab_gang *gang, const ab_ticket *comer)
{
    const uint32_t *first = gang->members;
    while (*first == AB_NO_VERTEX)
        first++;
    const ab_part *a = &self->looks[*first], *b = &self->looks[comer->member];
    return gang->members[comer->lane] == AB_NO_VERTEX && a->kind == b->kind &&
           ab_sizes_may_mix(a->size, b->size) && have_same_row_ends(self, *first, comer->member);
}

static gang_list seat_members(const ab_gang_former *self)
{
    enum { MOST_TRIES = 64 };
    AB_SORT(self->tickets, self->count, compare_tickets);
    gang_list gangs = {0};
    size_t open[AB_MAX_LANES] = {0}; /* for each lane, the first gang that may have room */
    for (const ab_ticket *comer = self->tickets; comer < self->tickets + self->count; comer++) {
        if (comer > self->tickets && comer->team != comer[-1].team)
            for (unsigned l = 0; l < self->plan->width; l++)
                open[l] = gangs.count;
        size_t *first = &open[comer->lane];
        while (*first < gangs.count && (gangs.items[*first].members[comer->lane] != AB_NO_VERTEX ||
                                        gangs.count - *first > MOST_TRIES))
            ++*first;
        size_t g = *first;
        while (g < gangs.count && !may_join(self, &gangs.items[g], comer))
            g++;
        if (g == gangs.count) {
            AB_PUSH(&gangs, (ab_gang){0});
            memset(gangs.items[g].members, 0xFF, sizeof gangs.items[g].members);
        }
        assert(gangs.items);
        gangs.items[g].members[comer->lane] = comer->member;
    }
    return gangs;
}

/* ---- By size and order ---- */

static void queue_by_size(const ab_gang_former *self)
{
    ab_fold_parts(self->looks, self->count, self->plan->width, true, self->plan->has_halos);
    for (uint32_t m = 0; m < self->count; m++)
        self->tickets[m] = (ab_ticket){self->looks[m].position, self->looks[m].lane, m};
}

/* ---- By an earlier family ---- */

/* The largest field of the earliest plan that uses a variable. */
typedef struct lead {
    const ab_family_plan *plan;
    size_t field;
} lead;

static bool queue_by_lead(const ab_gang_former *self, size_t field, lead leader)
{
    ab_member_finder finder = ab_member_finder_create(self->program, leader.plan, leader.field);
    size_t match = 0;
    for (uint32_t m = 0; m < self->count && match != AB_ABSENT; m++) {
        match = ab_member_find(&finder, &ab_member_field(self->program, self->plan, m, field)->view);
        if (match != AB_ABSENT)
            self->tickets[m] = (ab_ticket){leader.plan->seats[match].gang, leader.plan->seats[match].lane, m};
    }
    ab_member_finder_destroy(&finder);
    return match != AB_ABSENT;
}

/* The largest of the plan's fields whose data has a leader, or AB_ABSENT. */
static size_t find_led_field(const ab_optimised *program, const ab_family_plan *plan, const lead *leads,
                             lead *leader)
{
    size_t found = AB_ABSENT;
    for (size_t f = 0; f < plan->type->field_count; f++) {
        const ab_block *block = ab_main_block(&ab_member_field(program, plan, 0, f)->view);
        if (block && leads[block->variable].plan &&
            (found == AB_ABSENT || plan->elements[f] > plan->elements[found])) {
            found = f;
            *leader = leads[block->variable];
        }
    }
    return found;
}

/* ---- Choosing ---- */

static void keep_gangs(const ab_gang_former *self, const gang_list *gangs)
{
    ab_family_plan *plan = self->plan;
    plan->gang_count = gangs->count;
    plan->gangs =
        AB_ARENA_COPY(plan->width > 1 ? &self->program->executable.arena : &self->program->plans->arena,
                      gangs->items, gangs->count);
    plan->seats = AB_ARENA_NEW(&self->program->plans->arena, ab_seat, self->count);
    plan->seated = AB_ARENA_NEW(&self->program->plans->arena, uint32_t, gangs->count * plan->width);
    for (uint32_t g = 0; g < gangs->count; g++)
        for (uint32_t l = 0; l < plan->width; l++) {
            uint32_t *member = &plan->gangs[g].members[l];
            plan->seated[g * plan->width + l] = *member;
            if (*member != AB_NO_VERTEX) {
                plan->seats[*member] = (ab_seat){g, l};
                *member = plan->family->members[*member];
            }
        }
}

/* Seats the members by their tickets, and keeps that in `best` if it is the first way or takes clearly fewer
 * gangs. Returns whether it was kept. */
static bool try_tickets(const ab_gang_former *self, gang_list *best)
{
    gang_list gangs = seat_members(self);
    const bool is_better = best->count == 0 || gangs.count * 5 < best->count * 4;
    free(is_better ? best->items : gangs.items);
    if (is_better)
        *best = gangs;
    return is_better;
}

static bool is_full_enough(const ab_gang_former *self, const gang_list *gangs)
{
    return gangs->count && gangs->count * 4 <= ab_divide_up(self->count, self->plan->width) * 5;
}

static void form(ab_optimised *program, size_t number, const lead *leads)
{
    ab_family_plan *plan = &program->plans->list.items[number];
    const size_t count = plan->family->member_count, written = ab_largest_field(plan, true);
    ab_gang_former self = {program,
                           plan,
                           count,
                           written != AB_ABSENT ? written : ab_largest_field(plan, false),
                           AB_NEW(ab_part, count),
                           AB_NEW(ab_ticket, count),
                           .is_ragged = AB_NEW(bool, plan->type->field_count)};
    for (size_t m = 0; m < count; m++) {
        for (size_t f = 0; f < plan->type->field_count; f++)
            self.is_ragged[f] |= ab_member_field(program, plan, m, f)->row_ends != NULL;
        const ab_view *anchor = &ab_member_field(program, plan, m, self.anchor)->view;
        self.rank = AB_MAX(self.rank, anchor->block_count == 1 ? anchor->blocks->rank : 0);
    }
    for (size_t m = 0; m < count; m++)
        self.looks[m] = look_of(&self, m);

    gang_list best = {0};
    lead leader;
    const size_t led = find_led_field(program, plan, leads, &leader);
    plan->root = led != AB_ABSENT && queue_by_lead(&self, led, leader) && try_tickets(&self, &best)
                     ? leader.plan->root
                     : number;
    if (!is_full_enough(&self, &best) && plan->width > 1 &&
        (ab_queue_by_grid(&self, false) || ab_queue_by_grid(&self, true)) && try_tickets(&self, &best))
        plan->root = number;
    if (!is_full_enough(&self, &best)) {
        queue_by_size(&self);
        plan->root = try_tickets(&self, &best) ? number : plan->root;
    }
    keep_gangs(&self, &best);
    free(best.items);
    free(self.tickets);
    free(self.looks);
    free(self.is_ragged);
}

static void note_leads(const ab_optimised *program, const ab_family_plan *plan, lead *leads)
{
    const size_t count = plan->family->member_count;
    for (size_t f = 0; f < plan->type->field_count; f++) {
        const ab_block *first = ab_main_block(&ab_member_field(program, plan, 0, f)->view),
                       *last = ab_main_block(&ab_member_field(program, plan, count - 1, f)->view);
        if (first && last && ab_block_compare_elements(first, last) == 0)
            continue; /* what all members read tells none apart */
        for (size_t m = 0; m < count; m++) {
            const ab_block *block = ab_main_block(&ab_member_field(program, plan, m, f)->view);
            lead *known = block ? &leads[block->variable] : NULL;
            if (known &&
                (!known->plan || (known->plan == plan && plan->elements[f] > plan->elements[known->field])))
                *known = (lead){plan, f};
        }
    }
}

void ab_form_gangs(ab_optimised *program, unsigned width)
{
    ab_family_plan *plans = program->plans->list.items;
    const size_t count = program->plans->list.count;
    lead *leads = AB_NEW(lead, program->executable.variables.count), leader;
    for (size_t root = 0; root < count; root++)
        for (bool has_grown = !plans[root].gangs && plans[root].width == width; has_grown;) {
            has_grown = false;
            for (size_t p = root; p < count; p++)
                if (!plans[p].gangs && plans[p].width == width &&
                    (p == root || find_led_field(program, &plans[p], leads, &leader) != AB_ABSENT)) {
                    form(program, p, leads);
                    note_leads(program, &plans[p], leads);
                    has_grown = true;
                }
        }
    free(leads);
}
