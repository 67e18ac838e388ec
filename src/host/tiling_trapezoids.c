#include "host/tiling_trapezoids.h"

#include "host/partition.h"

/* A grid of n dimensions takes about n + 1 rounds. The last has one part, which takes all that is left. */
enum { MOST_ROUNDS = 12 };

#define UNPLACED UINT32_MAX

typedef struct tiler {
    const ab_conflicts *conflicts;
    ab_trapezoids shape;
    uint32_t rounds;
    ab_cells cells;   /* labelled by part; both are numbered on through the rounds */
    uint32_t *placed; /* how many instances of each item have a cell */
} tiler;

/* The cell of instance (iteration, item), given its item's, or UNPLACED if it must wait for a later round.
 * Cells below `first_cell` are of earlier rounds. */
static uint32_t find_cell(const tiler *self, uint32_t iteration, uint32_t item, uint32_t cell,
                          uint32_t first_cell)
{
    const ab_conflicts *conflicts = self->conflicts;
    const uint32_t *parts = self->cells.tasks.items, part = parts[cell];
    const uint32_t *now = self->cells.of + (size_t)iteration * conflicts->count;
    const uint32_t *before = iteration ? now - conflicts->count : NULL;
    if (before)
        cell = AB_MAX(cell, before[item]);
    for (uint32_t n = conflicts->first[item]; n < conflicts->first[item + 1]; n++) {
        const uint32_t other = conflicts->neighbours[n];
        if (other >= item && !before)
            continue;
        const uint32_t needed = other < item ? now[other] : before[other];
        if (needed == UNPLACED || (needed >= first_cell && parts[needed] != part))
            return UNPLACED;
        cell = AB_MAX(cell, needed);
    }
    return cell;
}

/* Returns the number of instances that it placed. */
static size_t place_round(tiler *self, const ab_host *host)
{
    const ab_conflicts *conflicts = self->conflicts;
    float *weights = AB_NEW(float, conflicts->count);
    double left_ns = 0;
    for (uint32_t i = 0; i < conflicts->count; i++) {
        weights[i] = conflicts->items[i].cost_ns * (float)(self->shape.iterations - self->placed[i]);
        left_ns += weights[i];
    }

    /* Each round has half the parts of the one before, down to one per thread, so that the gaps close. */
    const size_t wanted =
        AB_MAX(self->shape.parts >> self->rounds, AB_MIN(self->shape.parts, host->options.threads));
    const double affordable = left_ns / (8 * host->tuning.task_ns);
    const uint32_t parts =
        self->rounds + 1 == MOST_ROUNDS ? 1 : (uint32_t)AB_MAX(AB_MIN((double)wanted, affordable), 1);
    ab_partition partition =
        ab_partition_items(conflicts, weights, parts, (double)self->shape.cell_bytes / conflicts->own_share);
    free(weights);

    const uint32_t first_cell = (uint32_t)self->cells.tasks.count,
                   first_part = self->rounds++ * self->shape.parts;
    AB_RESERVE(&self->cells.tasks, first_cell + partition.cell_parts.count);
    for (size_t c = 0; c < partition.cell_parts.count; c++)
        AB_PUSH(&self->cells.tasks, first_part + partition.cell_parts.items[c]);

    size_t count = 0;
    for (uint32_t iteration = 0; iteration < self->shape.iterations; iteration++)
        for (uint32_t item = 0; item < conflicts->count; item++) {
            if (self->placed[item] != iteration)
                continue;
            const uint32_t cell =
                find_cell(self, iteration, item, first_cell + partition.cells[item], first_cell);
            self->cells.of[(size_t)iteration * conflicts->count + item] = cell;
            self->placed[item] += cell != UNPLACED;
            count += cell != UNPLACED;
        }
    ab_partition_free(&partition);
    return count;
}

typedef struct bid {
    ab_tiled_task *task;
    uint32_t round;
    double cost_ns, home; /* the mean of its items' */
} bid;

static int compare_bids(const void *a, const void *b)
{
    const bid *x = a, *y = b;
    return x->round != y->round ? AB_COMPARE(x->round, y->round) : AB_COMPARE(x->home, y->home);
}

static void deal_to_threads(ab_tiling *tiling, const ab_conflicts *conflicts, uint32_t parts,
                            uint32_t threads)
{
    const size_t count = tiling->tasks.count;
    double round_ns[MOST_ROUNDS] = {0}, dealt_ns[MOST_ROUNDS] = {0};
    bid *bids = AB_NEW(bid, count);
    for (size_t t = 0; t < count; t++) {
        bid *own = &bids[t];
        *own = (bid){.task = &tiling->tasks.items[t], .round = tiling->tasks.items[t].queue / parts};
        for (size_t i = own->task->begin; i < own->task->end; i++) {
            const uint32_t item = tiling->instances[i].item;
            own->cost_ns += conflicts->items[item].cost_ns;
            own->home += (double)conflicts->homes[item] / (own->task->end - own->task->begin);
        }
        round_ns[own->round] += own->cost_ns;
    }
    AB_SORT(bids, count, compare_bids);
    for (const bid *own = bids; own < bids + count; own++) {
        const double middle = (dealt_ns[own->round] + own->cost_ns / 2) / round_ns[own->round];
        own->task->queue = AB_MIN((uint32_t)(middle * threads), threads - 1);
        dealt_ns[own->round] += own->cost_ns;
    }
    tiling->queues = threads;
    free(bids);
}

ab_tiling ab_tile_trapezoids(const ab_host *host, const ab_conflicts *conflicts, ab_trapezoids shape)
{
    const size_t total = (size_t)shape.iterations * conflicts->count;
    tiler self = {conflicts, shape, .cells = {.iterations = shape.iterations, .of = AB_NEW(uint32_t, total)},
                  .placed = AB_NEW(uint32_t, conflicts->count)};
    for (size_t i = 0; i < total; i++)
        self.cells.of[i] = UNPLACED;
    for (size_t placed = 0; placed < total;)
        placed += place_round(&self, host);
    free(self.placed);

    ab_tiling tiling = ab_tiling_of_cells(&self.cells, conflicts);
    deal_to_threads(&tiling, conflicts, shape.parts, (uint32_t)host->options.threads);
    return tiling;
}
