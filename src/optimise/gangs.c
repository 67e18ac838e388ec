/* Which vertices share a gang. Any choice gives the same results; a good one has lanes of equal sizes, whose
 * neighbours lie in the same lanes of other gangs.
 *
 * Each member is given a ticket, which names a team and a lane, in one of three ways:
 * - from the member of an earlier family that uses the same data;
 * - from its place in a grid, if the members or at least their tiles cut an array along its dimensions;
 * - from its size and its order in the set.
 * The members of a team then form one gang, or several if they are unlike or want the same lane. */
#include "optimise/family_plan.h"

#include "base/log.h"
#include "optimise/cuboid.h"

#include <assert.h>
#include <math.h>
#include <string.h>

typedef struct ticket {
    size_t team;
    uint32_t lane, member;
} ticket;

typedef AB_ARRAY(ab_gang) gang_list; /* with members counted in the family, not in the set */

typedef struct former {
    ab_optimised *program;
    ab_family_plan *plan;
    size_t count, anchor; /* the members; the field that stands for each one's share of the work */
    ab_part *looks;       /* by member */
    ticket *tickets;
    bool *is_ragged; /* by field, in any member */
    uint32_t rank;   /* the greatest of the anchors' */
} former;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29;
}

/* Lanes may differ in their outermost extent and in the length of their rows. Any other extent multiplies an
 * index, so that lanes which differed in it would need a gather for every load. */
static ab_part look_of(const former *self, size_t member)
{
    ab_part look = {.start = (int64_t)member, .size = 1, .number = member};
    for (size_t f = 0; f < self->plan->type->field_count; f++) {
        const ab_field *field = ab_member_field(self->program, self->plan, member, f);
        look.size += (int64_t)field->view.count;
        look.shape = mix(mix(look.shape, field->view.count), field->row_count);
        look.kind = mix(look.kind,
                        self->is_ragged[f] ? mix(field->view.count, field->row_count) : !field->view.count);
        for (size_t r = 0; field->row_ends && r < field->row_count; r++)
            look.kind = mix(look.kind, field->row_ends[r] + 1);
    }
    const ab_view *anchor = &ab_member_field(self->program, self->plan, member, self->anchor)->view;
    const uint32_t free_inner = self->plan->type->fields[self->anchor].form == ABELE_FORM_ROWS;
    const ab_block *block = anchor->block_count == 1 ? anchor->blocks : &(ab_block){0};
    for (uint32_t a = block->rank == self->rank; a + free_inner < block->rank; a++)
        look.kind = mix(look.kind, (uint64_t)block->axes[a].extent);
    return look;
}

/* ---- From tickets to gangs ---- */

static int compare_tickets(const void *a, const void *b)
{
    const ticket *x = a, *y = b;
    return x->team != y->team ? AB_COMPARE(x->team, y->team) : AB_COMPARE(x->member, y->member);
}

static bool have_same_row_ends(const former *self, uint32_t a, uint32_t b)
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

static bool may_join(const former *self, const ab_gang *gang, const ticket *comer)
{
    const uint32_t *first = gang->members;
    while (*first == AB_NO_VERTEX)
        first++;
    const ab_part *a = &self->looks[*first], *b = &self->looks[comer->member];
    return gang->members[comer->lane] == AB_NO_VERTEX && a->kind == b->kind &&
           ab_sizes_may_mix(a->size, b->size) && have_same_row_ends(self, *first, comer->member);
}

static gang_list seat_members(const former *self)
{
    enum { MOST_TRIES = 64 };
    AB_SORT(self->tickets, self->count, compare_tickets);
    gang_list gangs = {0};
    size_t open[AB_MAX_LANES] = {0}; /* for each lane, the first gang that may have room */
    for (const ticket *comer = self->tickets; comer < self->tickets + self->count; comer++) {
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

static void queue_by_size(const former *self)
{
    ab_fold_parts(self->looks, self->count, self->plan->width, true, self->plan->has_halos);
    for (uint32_t m = 0; m < self->count; m++)
        self->tickets[m] = (ticket){self->looks[m].position, self->looks[m].lane, m};
}

/* ---- By place in a grid ---- */

typedef struct grid {
    ab_dims dims;
    ab_cuboid *boxes; /* by member */
    AB_ARRAY(ab_part) parts[AB_MAX_DIMS];
    double halos[AB_MAX_DIMS]; /* of both sides together, as a share of a part */
    bool has_halos;
    bool is_of_tiles; /* each member's box is that of its whole tile */
} grid;

/* Returns NULL unless the field is a box of one variable in every member. */
static ab_cuboid *boxes_of(const former *self, size_t field, ab_dims *dims)
{
    const ab_view *first = &ab_member_field(self->program, self->plan, 0, field)->view;
    if (first->block_count != 1)
        return NULL;
    *dims = ab_dims_of(&self->program->executable, first->blocks->variable);
    ab_cuboid *boxes = AB_NEW(ab_cuboid, self->count);
    bool fits = true;
    for (size_t m = 0; m < self->count && fits; m++)
        fits = ab_dims_admit(dims, &ab_member_field(self->program, self->plan, m, field)->view);
    for (size_t m = 0; m < self->count && fits; m++)
        fits = ab_cuboid_of(dims, &ab_member_field(self->program, self->plan, m, field)->view, &boxes[m]);
    if (fits)
        return boxes;
    free(boxes);
    return NULL;
}

static int compare_starts(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_part *)a)->start, ((const ab_part *)b)->start);
}

/* `inputs` are the boxes that the members read, or NULL. Returns false if like starts have unlike ends. */
static bool find_parts(const former *self, grid *found, uint32_t d, const ab_cuboid *inputs)
{
    ab_table known = {0};
    bool is_regular = true;
    for (size_t m = 0; m < self->count && is_regular; m++) {
        const ab_cuboid *box = &found->boxes[m];
        size_t *number = ab_table_slot(&known, &box->start[d], sizeof *box->start);
        if (*number == AB_ABSENT) {
            /* A part at the edge that lacks a halo indexes its input differently. */
            const int64_t margin = inputs ? box->start[d] - inputs[m].start[d] : 0,
                          halo = inputs ? inputs[m].extent[d] - box->extent[d] : 0;
            const uint64_t kind = labs(margin) <= labs(halo) ? mix((uint64_t)margin, 1) : 0;
            *number = found->parts[d].count;
            AB_PUSH(&found->parts[d], (ab_part){.kind = halo ? mix(kind, (uint64_t)halo) : 0,
                                                .start = box->start[d],
                                                .size = box->extent[d]});
            found->halos[d] = fmax(found->halos[d], (double)halo / (double)box->extent[d]);
        }
        is_regular = found->parts[d].items[*number].size == box->extent[d];
    }
    ab_table_free(&known);
    AB_SORT(found->parts[d].items, found->parts[d].count, compare_starts);
    for (size_t p = 0; p < found->parts[d].count; p++)
        found->parts[d].items[p].number = p;
    return is_regular;
}

static uint32_t tile_of(const former *self, size_t member)
{
    return self->program->executable.sets.items[self->plan->set]
        .vertices[self->plan->family->members[member]]
        .tile;
}

static void widen_to_tiles(const former *self, ab_cuboid *boxes, uint32_t rank)
{
    ab_cuboid *hulls = AB_NEW(ab_cuboid, ab_executable_tiles(&self->program->executable));
    for (size_t m = 0; m < self->count; m++)
        ab_cuboid_include(&hulls[tile_of(self, m)], &boxes[m], rank);
    for (size_t m = 0; m < self->count; m++)
        boxes[m] = hulls[tile_of(self, m)];
    free(hulls);
}

static bool find_grid(const former *self, grid *found)
{
    found->boxes = boxes_of(self, self->anchor, &found->dims);
    if (!found->boxes)
        return false;
    if (found->is_of_tiles)
        widen_to_tiles(self, found->boxes, found->dims.rank);
    const size_t input = ab_largest_field(self->plan, false);
    const double surplus =
        input == AB_ABSENT ? 0 : self->plan->elements[input] / self->plan->elements[self->anchor] - 1;
    found->has_halos = surplus > 0 && self->plan->has_halos;
    ab_dims input_dims;
    ab_cuboid *inputs = found->has_halos && !found->is_of_tiles ? boxes_of(self, input, &input_dims) : NULL;
    const bool is_matched = inputs && input_dims.rank == found->dims.rank;

    double cells = 1;
    bool is_regular = true;
    for (uint32_t d = 0; d < found->dims.rank && is_regular; d++) {
        is_regular = find_parts(self, found, d, is_matched ? inputs : NULL);
        cells *= (double)found->parts[d].count;
        if (!is_matched && found->has_halos)
            found->halos[d] = fmin(surplus, 1) / found->dims.rank;
    }
    free(inputs);
    return is_regular && cells <= 2 * (double)self->count;
}

/* How the lanes are spread over the dimensions. */
typedef struct spread {
    unsigned widths[AB_MAX_DIMS];
    uint32_t mixed; /* the one dimension in which sizes may differ, if it is below the rank */
    double cost;
} spread;

/* The share of its data that a tile of `room` gangs must fetch anew at each step, when time is blocked. It
 * leans by one gang in each dimension that it does not span. */
static double fresh_share(const size_t *positions, uint32_t rank, double room)
{
    double least = 1;
    for (unsigned spanned = 0; spanned < 1U << rank; spanned++) {
        double rest = room, open = 0;
        for (uint32_t d = 0; d < rank; d++) {
            rest /= spanned >> d & 1 ? (double)positions[d] : 1;
            open += !(spanned >> d & 1);
        }
        if (rest >= 1)
            least = fmin(least, open > 0 ? 1 - pow(1 - pow(rest, -1 / open), open) : 0);
    }
    return least;
}

static double cost_of(const former *self, grid *found, const spread *tried)
{
    /* Against the gangs' own work: refreshing and storing a ghost, and fetching everything from memory. */
    const double ghost_cost = 1.5, memory_cost = 0.7;
    const double cache = (double)self->program->aim.shared_cache_bytes;
    double work = 1, ghosts = 0, bytes = 0, stalls = 0;
    for (size_t f = 0; f < self->plan->type->field_count; f++)
        bytes += self->plan->elements[f] * (double)abele_type_size(self->plan->type->fields[f].type);
    size_t positions[AB_MAX_DIMS];
    for (uint32_t d = 0; d < found->dims.rank; d++) {
        ab_fold fold = ab_fold_parts(found->parts[d].items, found->parts[d].count, tried->widths[d],
                                     d == tried->mixed, self->plan->has_halos);
        assert(found->parts[d].items);
        const size_t run = (size_t)found->parts[d].items->size * self->plan->width *
                           abele_type_size(self->plan->type->fields[self->anchor].type);
        if (d > 0 && d + 1 == found->dims.rank && fold.positions > 1 && run < AB_SHORT_RUN && bytes > cache) {
            if (found->halos[d] <= AB_MOST_ROW_HALO)
                fold.seams = fold.positions;
            else
                stalls = 1;
        }
        positions[d] = fold.positions;
        work *= fold.work;
        ghosts += found->halos[d] * (double)fold.seams / (double)fold.positions;
    }
    const double room = cache * (double)self->count / self->plan->width / bytes,
                 fresh = found->has_halos ? fresh_share(positions, found->dims.rank, room) : 0;
    return work * (1 + ghost_cost * ghosts + memory_cost * (fresh + stalls));
}

/* Tries every way to spread `width` lanes over the dimensions from `d` on. */
static void search_spreads(const former *self, grid *found, spread tried, uint32_t d, unsigned width,
                           spread *best)
{
    const uint32_t last = found->dims.rank - 1;
    if (d < last) {
        for (tried.widths[d] = 1; tried.widths[d] <= width; tried.widths[d] *= 2)
            search_spreads(self, found, tried, d + 1, width / tried.widths[d], best);
        return;
    }
    tried.widths[last] = width;
    const bool has_rows = self->plan->type->fields[self->anchor].form == ABELE_FORM_ROWS;
    for (tried.mixed = last + 2; tried.mixed-- > 0;) {
        const bool may_mix = !found->is_of_tiles && (tried.mixed == 0 || (tried.mixed == last && has_rows));
        if (tried.mixed <= last && (!may_mix || tried.widths[tried.mixed] == 1))
            continue;
        tried.cost = cost_of(self, found, &tried);
        if (tried.cost < best->cost * 0.999)
            *best = tried;
    }
}

/* Tiles of one size divide their work alike, so the first vertices of each form a team, and so on. */
static void split_tile_teams(const former *self)
{
    size_t *counts = AB_NEW(size_t, ab_executable_tiles(&self->program->executable));
    for (ticket *at = self->tickets; at < self->tickets + self->count; at++)
        at->team = at->team * self->count + counts[tile_of(self, at->member)]++;
    free(counts);
}

static bool queue_by_grid(const former *self, bool of_tiles)
{
    grid found = {.is_of_tiles = of_tiles};
    const bool is_grid = find_grid(self, &found);
    spread best = {.cost = INFINITY};
    if (is_grid)
        search_spreads(self, &found, (spread){0}, 0, self->plan->width, &best);
    for (uint32_t d = 0; is_grid && d < found.dims.rank; d++)
        ab_log(AB_LOG_DEBUG, "%s cut dimension %u into %zu parts, which take %u lanes%s",
               ab_family_phrase(self->program, self->plan).text, d, found.parts[d].count, best.widths[d],
               d == best.mixed ? " whatever their sizes" : "");
    for (uint32_t m = 0; m < self->count; m++)
        self->tickets[m] = (ticket){.member = m};
    for (uint32_t d = 0; is_grid && d < found.dims.rank; d++) {
        const ab_fold fold = ab_fold_parts(found.parts[d].items, found.parts[d].count, best.widths[d],
                                           d == best.mixed, self->plan->has_halos);
        for (ticket *at = self->tickets; at < self->tickets + self->count; at++) {
            const ab_part *part =
                bsearch(&(ab_part){.start = found.boxes[at->member].start[d]}, found.parts[d].items,
                        found.parts[d].count, sizeof *part, compare_starts);
            at->team = at->team * fold.positions + part->position;
            at->lane = at->lane * best.widths[d] + part->lane;
        }
    }
    if (is_grid && of_tiles)
        split_tile_teams(self);
    for (uint32_t d = 0; d < AB_MAX_DIMS; d++)
        free(found.parts[d].items);
    free(found.boxes);
    return is_grid;
}

/* ---- By an earlier family ---- */

static int64_t middle_of(const ab_block *block)
{
    int64_t middle = block->offset;
    for (const ab_axis *axis = block->axes; axis < block->axes + block->rank; axis++)
        middle += axis->extent / 2 * axis->stride;
    return middle;
}

ab_member_finder ab_member_finder_create(const ab_optimised *program, const ab_family_plan *plan,
                                         size_t field)
{
    ab_member_finder finder = {.middles = AB_NEW(int64_t, plan->family->member_count)};
    ab_regions regions = {0};
    for (size_t m = 0; m < plan->family->member_count; m++) {
        const ab_block *block = ab_main_block(&ab_member_field(program, plan, m, field)->view);
        if (block) {
            finder.middles[m] = middle_of(block);
            ab_regions_add(&regions, &finder.arena, block, m);
        }
    }
    finder.index = ab_region_index_create(regions.items, regions.count);
    free(regions.items);
    return finder;
}

void ab_member_finder_destroy(ab_member_finder *finder)
{
    ab_region_index_destroy(finder->index);
    ab_arena_free(&finder->arena);
    free(finder->middles);
}

typedef struct member_search {
    const int64_t *middles;
    int64_t middle;
    size_t nearest, seen;
} member_search;

static bool note_member(void *context, const ab_region *region)
{
    enum { MOST_SEEN = 128 };
    member_search *self = context;
    if (self->nearest == AB_ABSENT ||
        labs(self->middles[region->owner] - self->middle) < labs(self->middles[self->nearest] - self->middle))
        self->nearest = region->owner;
    return self->middles[self->nearest] != self->middle && ++self->seen < MOST_SEEN;
}

size_t ab_member_find(const ab_member_finder *finder, const ab_view *view)
{
    const ab_block *block = ab_main_block(view);
    if (!block)
        return AB_ABSENT;
    member_search search = {finder->middles, middle_of(block), AB_ABSENT, 0};
    ab_region_index_search(finder->index, &(ab_block){.variable = block->variable, .offset = search.middle},
                           0, note_member, &search);
    if (search.nearest == AB_ABSENT) /* the middle of a contiguous block may be in the halo of its rows */
        ab_region_index_search(finder->index, block, 0, note_member, &search);
    return search.nearest;
}

/* The largest field of the earliest plan that uses a variable. */
typedef struct lead {
    const ab_family_plan *plan;
    size_t field;
} lead;

static bool queue_by_lead(const former *self, size_t field, lead leader)
{
    ab_member_finder finder = ab_member_finder_create(self->program, leader.plan, leader.field);
    size_t match = 0;
    for (uint32_t m = 0; m < self->count && match != AB_ABSENT; m++) {
        match = ab_member_find(&finder, &ab_member_field(self->program, self->plan, m, field)->view);
        if (match != AB_ABSENT)
            self->tickets[m] = (ticket){leader.plan->seats[match].gang, leader.plan->seats[match].lane, m};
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

static void keep_gangs(const former *self, const gang_list *gangs)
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
static bool try_tickets(const former *self, gang_list *best)
{
    gang_list gangs = seat_members(self);
    const bool is_better = best->count == 0 || gangs.count * 5 < best->count * 4;
    free(is_better ? best->items : gangs.items);
    if (is_better)
        *best = gangs;
    return is_better;
}

static bool is_full_enough(const former *self, const gang_list *gangs)
{
    return gangs->count && gangs->count * 4 <= ab_divide_up(self->count, self->plan->width) * 5;
}

static void form(ab_optimised *program, size_t number, const lead *leads)
{
    ab_family_plan *plan = &program->plans->list.items[number];
    const size_t count = plan->family->member_count, written = ab_largest_field(plan, true);
    former self = {program,
                   plan,
                   count,
                   written != AB_ABSENT ? written : ab_largest_field(plan, false),
                   AB_NEW(ab_part, count),
                   AB_NEW(ticket, count),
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
        (queue_by_grid(&self, false) || queue_by_grid(&self, true)) && try_tickets(&self, &best))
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
