#include "host/tiling.h"

/* Sorts the instances by cell, and replaces each one's cell by its task. */
static void gather_tasks(ab_tiling *tiling, ab_cells *cells, const ab_conflicts *conflicts)
{
    const size_t total = (size_t)cells->iterations * conflicts->count;
    uint32_t *next = AB_NEW(uint32_t, cells->tasks.count + 1);
    for (size_t i = 0; i < total; i++)
        next[cells->of[i] + 1]++;

    ab_tiled_task *task = NULL;
    for (size_t c = 0; c < cells->tasks.count; c++) {
        if (next[c + 1] && (!task || task->queue != cells->tasks.items[c])) {
            AB_PUSH(&tiling->tasks, (ab_tiled_task){.begin = next[c], .queue = cells->tasks.items[c]});
            task = &tiling->tasks.items[tiling->tasks.count - 1];
        }
        next[c + 1] += next[c];
        if (task)
            task->end = next[c + 1];
        cells->tasks.items[c] = (uint32_t)tiling->tasks.count - 1;
    }

    tiling->instances = AB_NEW(ab_instance, total);
    for (uint32_t iteration = 0; iteration < cells->iterations; iteration++)
        for (uint32_t i = 0; i < conflicts->count; i++) {
            uint32_t *cell = &cells->of[(size_t)iteration * conflicts->count + conflicts->order[i]];
            tiling->instances[next[*cell]++] = (ab_instance){conflicts->order[i], iteration};
            *cell = cells->tasks.items[*cell];
        }
    free(next);
}

/* `tasks` has that of each instance. */
static void link_tasks(ab_tiling *tiling, const uint32_t *tasks, const ab_conflicts *conflicts)
{
    const size_t count = conflicts->count;
    uint32_t *last_waiter = AB_NEW(uint32_t, 2 * tiling->tasks.count); /* plus 1 */
    for (uint32_t t = 0; t < tiling->tasks.count; t++) {
        ab_tiled_task *task = &tiling->tasks.items[t];
        task->first_wait = (uint32_t)tiling->waits.count;
        AB_PUSH(&tiling->waits, (ab_wait){t, true});
        last_waiter[2 * t] = last_waiter[2 * t + 1] = t + 1;

        for (size_t i = task->begin; i < task->end; i++) {
            const uint32_t item = tiling->instances[i].item, iteration = tiling->instances[i].iteration;
            const uint32_t *now = tasks + iteration * count,
                           *before = tasks + ((iteration ? iteration : tiling->iterations) - 1) * count;
            for (uint32_t n = conflicts->first[item]; n <= conflicts->first[item + 1]; n++) {
                const uint32_t other = n < conflicts->first[item + 1] ? conflicts->neighbours[n] : item;
                const uint32_t awaited = (other < item ? now : before)[other];
                const bool is_previous = other >= item && iteration == 0;
                if (last_waiter[2 * awaited + is_previous] != t + 1)
                    AB_PUSH(&tiling->waits, (ab_wait){awaited, is_previous});
                last_waiter[2 * awaited + is_previous] = t + 1;
            }
        }
        task->end_wait = (uint32_t)tiling->waits.count;
    }
    free(last_waiter);
}

ab_tiling ab_tiling_of_cells(ab_cells *cells, const ab_conflicts *conflicts)
{
    ab_tiling tiling = {.iterations = cells->iterations};
    gather_tasks(&tiling, cells, conflicts);
    link_tasks(&tiling, cells->of, conflicts);
    free(cells->of);
    free(cells->tasks.items);
    return tiling;
}

void ab_tiling_free(ab_tiling *tiling)
{
    free(tiling->instances);
    free(tiling->tasks.items);
    free(tiling->waits.items);
}

uint32_t ab_tiling_deepest(const ab_conflicts *conflicts, uint64_t repeats, size_t most)
{
    enum { MOST_INSTANCES = 1 << 19 };
    const uint64_t affordable = AB_MIN(most, MOST_INSTANCES / conflicts->count);
    return (uint32_t)AB_MAX(AB_MIN(affordable, repeats), 1);
}
