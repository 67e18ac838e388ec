#include "host/tiling_wavefronts.h"

#include "base/integers.h"

#include <math.h>

enum {
    /* The flat top and bottom of a pass cost one reading of all the data. Over this many diamonds, that is an
     * eighth of what the diamonds themselves read. */
    DIAMONDS_IN_PASS = 4,
    MOST_ITERATIONS = 32,
    /* Items are run together, and then their moves, up to so many bytes: half of a first-level cache. */
    CELL_BYTES = 16 << 10,
    /* A task is about this many times what starting it costs, where threads share a column or do not. */
    SHARED_GRAIN = 40,
    PRIVATE_GRAIN = 400
};

/* ---- Choosing a shape ---- */

/* Diamonds run side by side, and also one above another, each a front's lean behind the last. In a ring the
 * first fronts of one need the last of those below. */
static double widest_for_teams(const ab_coordinates *coordinates, uint32_t teams)
{
    const ab_dimension *x = coordinates->dimensions, *y = x + 1;
    const double side_by_side = (double)y->extent / teams,
                 stacked = sqrt(side_by_side * x->extent * y->slope / x->slope);
    return floor(x->is_periodic ? side_by_side : fmin(fmax(side_by_side, stacked), y->extent));
}

double ab_wavefronts_choose(ab_wavefronts *shape, const ab_conflicts *conflicts,
                            const ab_coordinates *coordinates, uint64_t repeats, double cache_bytes)
{
    if (coordinates->rank == 0)
        return INFINITY;
    const ab_dimension *x = coordinates->dimensions, *y = x + 1, *z = x + 2;
    const uint32_t teams = shape->teams, deepest = ab_tiling_deepest(conflicts, repeats, MOST_ITERATIONS);
    const double fitting = cache_bytes / x->bytes / x->slope + 0.25; /* the cache's size is only a guess */
    double least = INFINITY;
    if (fitting >= 1) {
        *shape = (ab_wavefronts){ab_even_iterations(repeats, (uint32_t)fmin(fitting, deepest)), teams, {1}};
        /* Several teams would each take a band, and what lies between the bands would be read twice. */
        least = 1.0 / shape->iterations + 2 * x->slope * (teams - 1) / x->extent;
    }

    for (int32_t slabs = 1; coordinates->rank > 1; slabs *= 2) {
        const int32_t slab = slabs > 1 ? (z->extent - 1) / slabs + 1 : 0;
        /* A front holds D (1 + lean D / 2) groups, for a diamond that is D wide. */
        const double lean = x->slope / y->slope,
                     groups = cache_bytes / (slab ? fmin(z->bytes * slab, y->bytes) : y->bytes);
        const double widest = floor((sqrt(1 + 2 * lean * groups) - 1) / lean);
        const double width = fmin(widest, widest_for_teams(coordinates, teams)), height = width / y->slope;
        const uint32_t iterations =
            ab_even_iterations(repeats, (uint32_t)fmax(fmin((double)DIAMONDS_IN_PASS * height, deepest), 1));
        const double reads = 2 / height + 1.0 / iterations + (slab ? z->slope / slab : 0);
        if (reads < least) {
            *shape = (ab_wavefronts){iterations, teams, {1, (int32_t)width, slab}};
            least = reads;
        }
        if (coordinates->rank < 3 || 2 * slabs > z->extent)
            break;
    }
    return least;
}

/* ---- Ordering the instances ---- */

/* Fronts run in the order of these numbers. */
enum { ROW, DIAMOND, SLAB, FRONT, KEYS };

/* An instance that is not a move. */
typedef struct site {
    uint32_t keys[KEYS];
    ab_instance instance;
} site;

typedef AB_ARRAY(site) site_list;

/* Where an instance lies. No dependence points backwards along the sides of the diamonds; nor `across` within
 * a diamond, nor `ahead` within a slab. A move has no place of its own, and starts from nowhere. */
typedef struct position {
    int64_t rising, falling, across, ahead;
    int64_t keys[FRONT];
} position;

static const int64_t nowhere = -((int64_t)1 << 40);

typedef struct placer {
    const ab_conflicts *conflicts;
    const ab_coordinates *coordinates;
    const ab_wavefronts *shape;
    int64_t diamonds, period; /* there are so many in each so much of the second coordinate */
    position *latest;         /* of each item's latest instance */
} placer;

/* Leaning by itself, and not only by what it follows, a front stays thin at the far edge of the grid. */
static int64_t lean(const placer *self, size_t d, ab_instance instance, bool is_falling)
{
    if (self->conflicts->items[instance.item].kind == AB_ITEM_MOVE)
        return nowhere;
    const ab_dimension *dimension = &self->coordinates->dimensions[d];
    const int32_t at = dimension->of[instance.item];
    return (is_falling ? dimension->extent - 1 - at : at) +
           (int64_t)(dimension->slope * instance.iteration + 0.5);
}

/* An item's neighbours, and after them the item itself. */
static uint32_t predecessor(const ab_conflicts *conflicts, uint32_t item, uint32_t n)
{
    return n < conflicts->first[item + 1] ? conflicts->neighbours[n] : item;
}

static void find_diamond(const placer *self, ab_instance instance, position *at)
{
    const ab_conflicts *conflicts = self->conflicts;
    at->rising = lean(self, 1, instance, false);
    at->falling = lean(self, 1, instance, true);
    for (uint32_t n = conflicts->first[instance.item]; n <= conflicts->first[instance.item + 1]; n++) {
        const uint32_t other = predecessor(conflicts, instance.item, n);
        const int32_t wrap = ab_dimension_wrap(&self->coordinates->dimensions[1], instance.item, other);
        at->rising = AB_MAX(at->rising, self->latest[other].rising + wrap);
        at->falling = AB_MAX(at->falling, self->latest[other].falling - wrap);
    }
    const int64_t falling = ab_divide_down(at->falling * self->diamonds, self->period);
    at->keys[ROW] = ab_divide_down(at->rising * self->diamonds, self->period) + falling;
    at->keys[DIAMOND] = -falling - ab_divide_down(-falling, self->diamonds) * self->diamonds;
}

/* The furthest that the instance, or any that it follows with the same first `shared` keys, is along `d`. */
static int64_t find_reach(const placer *self, ab_instance instance, const position *at, size_t d, int shared)
{
    const ab_conflicts *conflicts = self->conflicts;
    int64_t reach = lean(self, d, instance, false);
    for (uint32_t n = conflicts->first[instance.item]; n <= conflicts->first[instance.item + 1]; n++) {
        const position *other = &self->latest[predecessor(conflicts, instance.item, n)];
        /* Those in the same row are in the same diamond. */
        if (other->keys[ROW] == at->keys[ROW] && (shared == SLAB || other->keys[SLAB] == at->keys[SLAB]))
            reach = AB_MAX(reach, d == 0 ? other->ahead : other->across);
    }
    return reach;
}

/* In program order. */
static site_list list_sites(const ab_conflicts *conflicts, const ab_coordinates *coordinates,
                            const ab_wavefronts *shape)
{
    placer self = {conflicts, coordinates, shape, .latest = AB_NEW(position, conflicts->count)};
    const int32_t width = shape->widths[1];
    if (width) {
        const ab_dimension *y = &coordinates->dimensions[1];
        self.diamonds = y->is_periodic ? AB_MAX((y->extent + width / 2) / width, 1) : y->extent / width + 2;
        self.period = y->is_periodic ? y->extent : self.diamonds * width;
    }
    for (uint32_t item = 0; item < conflicts->count; item++)
        self.latest[item] = (position){nowhere, nowhere, nowhere, nowhere, {0}};

    site_list sites = {0};
    for (ab_instance next = {0}; next.iteration < shape->iterations; next.iteration++)
        for (next.item = 0; next.item < conflicts->count; next.item++) {
            position at = {0};
            if (width)
                find_diamond(&self, next, &at);
            if (shape->widths[2]) {
                at.across = find_reach(&self, next, &at, 2, SLAB);
                at.keys[SLAB] = ab_divide_down(at.across, shape->widths[2]);
            }
            at.ahead = find_reach(&self, next, &at, 0, FRONT);
            self.latest[next.item] = at;
            if (conflicts->items[next.item].kind != AB_ITEM_MOVE)
                AB_PUSH(&sites, (site){{(uint32_t)at.keys[ROW], (uint32_t)at.keys[DIAMOND],
                                        (uint32_t)at.keys[SLAB], (uint32_t)(at.ahead / shape->widths[0])},
                                       next});
        }
    free(self.latest);
    return sites;
}

/* A radix sort, which keeps program order within each front. */
static void sort_sites(site_list *sites)
{
    site *spare = AB_NEW(site, sites->count);
    for (int key = KEYS - 1; key >= 0; key--) {
        uint32_t most = 0;
        for (size_t s = 0; s < sites->count; s++)
            most = AB_MAX(most, sites->items[s].keys[key]);
        if (most == 0)
            continue;
        size_t *next = AB_NEW(size_t, (size_t)most + 2);
        for (size_t s = 0; s < sites->count; s++)
            next[sites->items[s].keys[key] + 1]++;
        for (uint32_t at = 0; at < most; at++)
            next[at + 1] += next[at];
        for (size_t s = 0; s < sites->count; s++)
            spare[next[sites->items[s].keys[key]]++] = sites->items[s];
        free(next);
        site *sorted = spare;
        spare = sites->items;
        sites->items = sorted;
    }
    free(spare);
}

/* ---- Cutting them into tasks ---- */

typedef struct cutter {
    const ab_conflicts *conflicts;
    ab_cells cells; /* labelled by task */
    AB_ARRAY(uint32_t) task_columns;
    uint32_t columns;
    double grain_ns, task_ns, cell_bytes;
} cutter;

/* `before` is NULL for the first. */
static void place_site(cutter *self, const site *at, const site *before)
{
    const ab_item *items = self->conflicts->items, *item = &items[at->instance.item];
    int same_keys = 0;
    while (before && same_keys < KEYS && at->keys[same_keys] == before->keys[same_keys])
        same_keys++;
    self->columns += same_keys < FRONT;

    const bool is_same_step = same_keys == KEYS && at->instance.iteration == before->instance.iteration &&
                              item->step == items[before->instance.item].step;
    const bool begins_task = same_keys < FRONT || self->task_ns >= (is_same_step ? 2 : 0.5) * self->grain_ns;
    if (begins_task) {
        AB_PUSH(&self->task_columns, self->columns - 1);
        self->task_ns = 0;
    }
    if (begins_task || self->cell_bytes + item->bytes > (double)CELL_BYTES) {
        AB_PUSH(&self->cells.tasks, (uint32_t)self->task_columns.count - 1);
        self->cell_bytes = 0;
    }
    self->cells.of[(size_t)at->instance.iteration * self->conflicts->count + at->instance.item] =
        (uint32_t)self->cells.tasks.count - 1;
    self->cell_bytes += item->bytes;
    self->task_ns += item->cost_ns;
}

/* The last cell of the instances that one must follow, or the first of those that must follow it. */
static uint32_t bounding_cell(const ab_cells *cells, const ab_conflicts *conflicts, ab_instance instance,
                              bool is_latest)
{
    const uint32_t item = instance.item, count = conflicts->count;
    const uint32_t *now = cells->of + (size_t)instance.iteration * count;
    const bool has_more = is_latest ? instance.iteration + 1 < cells->iterations : instance.iteration > 0;
    const uint32_t *beyond = !has_more ? NULL : is_latest ? now + count : now - count;
    uint32_t bound = is_latest ? (uint32_t)cells->tasks.count - 1 : 0;
    for (uint32_t n = conflicts->first[item]; n <= conflicts->first[item + 1]; n++) {
        const uint32_t other = predecessor(conflicts, item, n);
        const uint32_t *of = (is_latest ? other > item : other < item) ? now : beyond;
        if (of)
            bound = is_latest ? AB_MIN(bound, of[other]) : AB_MAX(bound, of[other]);
    }
    return bound;
}

/* A move runs as soon as it can, while its source is in cache. One that follows nothing waits until it must.
 */
static void place_moves(ab_cells *cells, const ab_conflicts *conflicts)
{
    const uint32_t count = conflicts->count;
    for (uint32_t iteration = 0; iteration < cells->iterations; iteration++)
        for (uint32_t item = 0; item < count; item++)
            if (conflicts->items[item].kind == AB_ITEM_MOVE)
                cells->of[(size_t)iteration * count + item] =
                    bounding_cell(cells, conflicts, (ab_instance){item, iteration}, false);
    for (uint32_t item = count; item-- > 0;)
        if (conflicts->items[item].kind == AB_ITEM_MOVE && cells->of[item] == 0)
            cells->of[item] = bounding_cell(cells, conflicts, (ab_instance){item, 0}, true);
}

/* Each column goes to the team that has had least so far. */
static void deal_to_teams(ab_tiling *tiling, const ab_conflicts *conflicts, uint32_t teams)
{
    double *dealt_ns = AB_NEW(double, teams);
    uint32_t column = 0, team = 0;
    for (ab_tiled_task *task = tiling->tasks.items; task < tiling->tasks.items + tiling->tasks.count;
         task++) {
        for (uint32_t other = 0; task->queue != column && other < teams; other++)
            team = dealt_ns[other] < dealt_ns[team] ? other : team;
        column = task->queue;
        task->queue = team;
        for (uint32_t i = task->begin; i < task->end; i++)
            dealt_ns[team] += conflicts->items[tiling->instances[i].item].cost_ns;
    }
    tiling->queues = teams;
    tiling->dealing = AB_DEAL_TO_TEAMS;
    free(dealt_ns);
}

ab_tiling ab_tile_wavefronts(const ab_host *host, const ab_conflicts *conflicts,
                             const ab_coordinates *coordinates, ab_wavefronts shape)
{
    site_list sites = list_sites(conflicts, coordinates, &shape);
    sort_sites(&sites);
    const bool is_shared = shape.teams < host->options.threads;
    const size_t total = (size_t)shape.iterations * conflicts->count;
    cutter self = {conflicts,
                   {.iterations = shape.iterations, .of = AB_NEW(uint32_t, total)},
                   .grain_ns = (is_shared ? SHARED_GRAIN : PRIVATE_GRAIN) * host->tuning.task_ns};
    for (size_t s = 0; s < sites.count; s++)
        place_site(&self, &sites.items[s], s ? &sites.items[s - 1] : NULL);
    free(sites.items);
    place_moves(&self.cells, conflicts);

    ab_tiling tiling = ab_tiling_of_cells(&self.cells, conflicts);
    for (size_t t = 0; t < tiling.tasks.count; t++)
        tiling.tasks.items[t].queue = self.task_columns.items[tiling.tasks.items[t].queue];
    free(self.task_columns.items);
    tiling.queues = self.columns;
    tiling.dealing = AB_DEAL_IN_TURN;
    if (is_shared)
        deal_to_teams(&tiling, conflicts, shape.teams);
    return tiling;
}
