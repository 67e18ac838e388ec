#include "host/tiling.h"

#include "host/partition.h"

/* A grid of n dimensions takes about n + 1 rounds. The last has one part, which takes all that is left. */
enum { MOST_ROUNDS = 12 };

#define UNPLACED UINT32_MAX

typedef struct tiler {
    const ab_conflicts *conflicts;
    ab_tiling *tiling;
    uint32_t *cells;  /* of each instance, by iteration and then item; numbered on through the rounds */
    uint32_t *placed; /* how many instances of each item have a cell */
    AB_ARRAY(uint32_t) cell_parts; /* numbered on through the rounds too */
} tiler;

/* The cell of instance (iteration, item), given its item's, or UNPLACED if it must wait for a later round.
 * Cells below `first_cell` are of earlier rounds. */
static uint32_t find_cell(const tiler *self, uint32_t iteration, uint32_t item, uint32_t cell,
                          uint32_t first_cell)
{
    const ab_conflicts *conflicts = self->conflicts;
    const uint32_t *parts = self->cell_parts.items, part = parts[cell];
    const uint32_t *now = self->cells + (size_t)iteration * conflicts->count;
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
static size_t place_round(tiler *self, const ab_host *host, double cell_bytes)
{
    const ab_conflicts *conflicts = self->conflicts;
    ab_tiling *tiling = self->tiling;
    float *weights = AB_NEW(float, conflicts->count);
    double left_ns = 0;
    for (uint32_t i = 0; i < conflicts->count; i++) {
        weights[i] = conflicts->items[i].cost_ns * (float)(tiling->iterations - self->placed[i]);
        left_ns += weights[i];
    }

    /* Each round has half the parts of the one before, down to one per thread, so that the gaps close. */
    const size_t wanted =
        AB_MAX(tiling->parts >> tiling->rounds, AB_MIN(tiling->parts, host->options.threads));
    const double affordable = left_ns / (8 * host->tuning.task_ns);
    const uint32_t parts =
        tiling->rounds + 1 == MOST_ROUNDS ? 1 : (uint32_t)AB_MAX(AB_MIN((double)wanted, affordable), 1);
    ab_partition partition = ab_partition_items(conflicts, weights, parts, cell_bytes);
    free(weights);

    const uint32_t first_cell = (uint32_t)self->cell_parts.count,
                   first_part = tiling->rounds++ * tiling->parts;
    AB_RESERVE(&self->cell_parts, first_cell + partition.cell_parts.count);
    for (size_t c = 0; c < partition.cell_parts.count; c++)
        AB_PUSH(&self->cell_parts, first_part + partition.cell_parts.items[c]);

    size_t count = 0;
    for (uint32_t iteration = 0; iteration < tiling->iterations; iteration++)
        for (uint32_t item = 0; item < conflicts->count; item++) {
            if (self->placed[item] != iteration)
                continue;
            const uint32_t cell =
                find_cell(self, iteration, item, first_cell + partition.cells[item], first_cell);
            self->cells[(size_t)iteration * conflicts->count + item] = cell;
            self->placed[item] += cell != UNPLACED;
            count += cell != UNPLACED;
        }
    ab_partition_free(&partition);
    return count;
}

/* Sorts the instances by cell, keeping them by iteration and level within each, and makes a task of each
 * part. Returns the task of each cell, and leaves `instances` as indices into `cells`. */
static uint32_t *gather_tasks(const tiler *self)
{
    const ab_conflicts *conflicts = self->conflicts;
    ab_tiling *tiling = self->tiling;
    const size_t total = (size_t)tiling->iterations * conflicts->count, cell_count = self->cell_parts.count;
    size_t *next = AB_NEW(size_t, cell_count + 1);
    for (size_t i = 0; i < total; i++)
        next[self->cells[i] + 1]++;

    uint32_t *cell_tasks = AB_NEW(uint32_t, cell_count), part = UNPLACED;
    for (size_t c = 0; c < cell_count; c++) {
        if (next[c + 1] && self->cell_parts.items[c] != part) {
            part = self->cell_parts.items[c];
            AB_PUSH(&tiling->tasks, (ab_tiled_task){.begin = next[c]});
        }
        next[c + 1] += next[c];
        if (tiling->tasks.count) {
            cell_tasks[c] = (uint32_t)tiling->tasks.count - 1;
            tiling->tasks.items[cell_tasks[c]].end = next[c + 1];
        }
    }

    tiling->instances = AB_NEW(uint32_t, total);
    for (uint32_t first = 0; first < total; first += conflicts->count)
        for (uint32_t i = 0; i < conflicts->count; i++)
            tiling->instances[next[self->cells[first + conflicts->order[i]]]++] = first + conflicts->order[i];
    free(next);
    return cell_tasks;
}

static void link_tasks(const tiler *self, const uint32_t *cell_tasks)
{
    const ab_conflicts *conflicts = self->conflicts;
    ab_tiling *tiling = self->tiling;
    const uint32_t count = conflicts->count;
    uint32_t *last_waiter = AB_NEW(uint32_t, 2 * tiling->tasks.count); /* plus 1 */
    for (uint32_t t = 0; t < tiling->tasks.count; t++) {
        ab_tiled_task *task = &tiling->tasks.items[t];
        task->first_wait = tiling->waits.count;
        AB_PUSH(&tiling->waits, (ab_wait){t, true});
        last_waiter[2 * t] = last_waiter[2 * t + 1] = t + 1;

        for (size_t i = task->begin; i < task->end; i++) {
            const uint32_t item = tiling->instances[i] % count, now = tiling->instances[i] - item;
            const uint32_t before = (now ? now : tiling->iterations * count) - count;
            for (uint32_t n = conflicts->first[item]; n <= conflicts->first[item + 1]; n++) {
                const uint32_t other = n < conflicts->first[item + 1] ? conflicts->neighbours[n] : item;
                const ab_wait wait = {cell_tasks[self->cells[(other < item ? now : before) + other]],
                                      other >= item && now == 0};
                if (last_waiter[2 * wait.task + wait.is_previous] != t + 1)
                    AB_PUSH(&tiling->waits, wait);
                last_waiter[2 * wait.task + wait.is_previous] = t + 1;
            }
            tiling->instances[i] = item;
        }
        task->end_wait = tiling->waits.count;
    }
    free(last_waiter);
}

void ab_tiling_make(ab_tiling *tiling, const ab_host *host, const ab_conflicts *conflicts,
                    uint32_t iterations, uint32_t parts)
{
    *tiling = (ab_tiling){.iterations = iterations, .parts = parts};
    const size_t total = (size_t)iterations * conflicts->count;
    tiler self = {conflicts, tiling, AB_NEW(uint32_t, total), AB_NEW(uint32_t, conflicts->count), {0}};
    for (size_t i = 0; i < total; i++)
        self.cells[i] = UNPLACED;

    const double cell_bytes = (double)host->tuning.private_cache / conflicts->own_share;
    for (size_t placed = 0; placed < total;)
        placed += place_round(&self, host, cell_bytes);

    uint32_t *cell_tasks = gather_tasks(&self);
    link_tasks(&self, cell_tasks);
    free(cell_tasks);
    free(self.cells);
    free(self.placed);
    free(self.cell_parts.items);
}

void ab_tiling_free(ab_tiling *tiling)
{
    free(tiling->instances);
    free(tiling->tasks.items);
    free(tiling->waits.items);
}
