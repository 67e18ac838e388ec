/* The tiles and the memory that a kernel step may use on an IPU. */
#include "base/error.h"
#include "graph/program.h"

#include <abele/tiling.h>
#include <math.h>

static const ab_allowance *allowance_of(const abele_graph *graph, double memory_proportion)
{
    const uint32_t tiles = (uint32_t)graph->target.values[ABELE_TARGET_TILES];
    AB_ARRAY(ab_tile_run) runs = {0};
    for (uint32_t local = 0; local < tiles; local++) {
        const uint32_t tile = graph->root_tiles ? graph->root_tiles[local] : local;
        if (runs.count == 0 || runs.items[runs.count - 1].end != tile)
            AB_PUSH(&runs, (ab_tile_run){tile, tile});
        runs.items[runs.count - 1].end++;
    }
    ab_arena *arena = &graph->contents->space.arena;
    const ab_allowance made = {(uint32_t)lround(AB_MIN(memory_proportion, 1) * AB_WHOLE_TILE), runs.count,
                               AB_ARENA_COPY(arena, runs.items, runs.count)};
    free(runs.items);
    return AB_ARENA_COPY(arena, &made, 1);
}

static bool allow(void *allowance, const abele_program *step, bool is_first_visit)
{
    if (is_first_visit && step->kind == AB_STEP_KERNEL)
        ((ab_kernel_details *)step->details)->allowance = allowance;
    return true;
}

abele_program *abele_program_allow_tiles(abele_program *steps, abele_graph *graph, double memory_proportion)
{
    if (!ab_given(steps) || !ab_given(graph) || !ab_graph_owns_programs("allow tiles", graph, 1, &steps))
        return ab_program_discard(steps);
    if (!(memory_proportion >= 0)) {
        ab_program_discard(steps);
        return ab_fail(ABELE_ERROR_ARGUMENT, "the proportion of memory is %g, but must be 0 or more",
                       memory_proportion);
    }
    ab_programs_walk(1, &steps, allow, (void *)allowance_of(graph, memory_proportion));
    return ab_program_join_graph(steps, graph->root);
}
