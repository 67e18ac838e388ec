/* Each dimension of the grid takes some of the lanes. Every way to spread them is priced by its idle lanes,
 * its ghosts and what it would fetch from memory, and the cheapest is taken. */
#include "optimise/gangs_grid.h"

#include "base/log.h"
#include "optimise/cuboid.h"

#include <assert.h>
#include <math.h>

typedef struct grid {
    ab_dims dims;
    ab_cuboid *boxes; /* by member */
    AB_ARRAY(ab_part) parts[AB_MAX_DIMS];
    double halos[AB_MAX_DIMS]; /* of both sides together, as a share of a part */
    bool has_halos;
    bool is_of_tiles; /* each member's box is that of its whole tile */
} grid;

/* Returns NULL unless the field is a box of one variable in every member. */
static ab_cuboid *boxes_of(const ab_gang_former *self, size_t field, ab_dims *dims)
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
static bool find_parts(const ab_gang_former *self, grid *found, uint32_t d, const ab_cuboid *inputs)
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
            const uint64_t kind = labs(margin) <= labs(halo) ? ab_mix_kind((uint64_t)margin, 1) : 0;
            *number = found->parts[d].count;
            AB_PUSH(&found->parts[d], (ab_part){.kind = halo ? ab_mix_kind(kind, (uint64_t)halo) : 0,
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

static uint32_t tile_of(const ab_gang_former *self, size_t member)
{
    return self->program->executable.sets.items[self->plan->set]
        .vertices[self->plan->family->members[member]]
        .tile;
}

static void widen_to_tiles(const ab_gang_former *self, ab_cuboid *boxes, uint32_t rank)
{
    ab_cuboid *hulls = AB_NEW(ab_cuboid, ab_executable_tiles(&self->program->executable));
    for (size_t m = 0; m < self->count; m++)
        ab_cuboid_include(&hulls[tile_of(self, m)], &boxes[m], rank);
    for (size_t m = 0; m < self->count; m++)
        boxes[m] = hulls[tile_of(self, m)];
    free(hulls);
}

static bool find_grid(const ab_gang_former *self, grid *found)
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

static double cost_of(const ab_gang_former *self, grid *found, const spread *tried)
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
static void search_spreads(const ab_gang_former *self, grid *found, spread tried, uint32_t d, unsigned width,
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
static void split_tile_teams(const ab_gang_former *self)
{
    size_t *counts = AB_NEW(size_t, ab_executable_tiles(&self->program->executable));
    for (ab_ticket *at = self->tickets; at < self->tickets + self->count; at++)
        at->team = at->team * self->count + counts[tile_of(self, at->member)]++;
    free(counts);
}

bool ab_queue_by_grid(const ab_gang_former *self, bool of_tiles)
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
        self->tickets[m] = (ab_ticket){.member = m};
    for (uint32_t d = 0; is_grid && d < found.dims.rank; d++) {
        const ab_fold fold = ab_fold_parts(found.parts[d].items, found.parts[d].count, best.widths[d],
                                           d == best.mixed, self->plan->has_halos);
        for (ab_ticket *at = self->tickets; at < self->tickets + self->count; at++) {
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
