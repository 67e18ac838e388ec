#include "ipu/planner.h"

#include "base/error.h"
#include "base/headroom.h"

uint32_t ab_plan_allocation(ab_ipu_plan *plan, const char *name, ab_ipu_category category, uint32_t tile,
                            uint64_t bytes)
{
    AB_PUSH(&plan->allocations, (ab_ipu_allocation){.name = name,
                                                    .category = category,
                                                    .tile = tile,
                                                    .variable = AB_ABSENT,
                                                    .stage = AB_ABSENT,
                                                    .bytes = bytes,
                                                    .alignment = AB_LEAST_ALIGNMENT});
    return (uint32_t)plan->allocations.count - 1;
}

uint32_t ab_plan_temporary(ab_ipu_plan *plan, const char *name, uint32_t tile, uint64_t bytes)
{
    const uint32_t index = ab_plan_allocation(plan, name, AB_MEMORY_TEMPORARY, tile, bytes);
    plan->allocations.items[index].stage = plan->stages.count;
    return index;
}

bool ab_plan_claim(ab_planner *planner, size_t bytes)
{
    planner->claimed += bytes;
    if (planner->is_too_large || planner->claimed <= AB_MAX(planner->claim_checked_to, AB_HEADROOM_FROM))
        return !planner->is_too_large;
    planner->claim_checked_to = planner->claimed + planner->claimed / 8;
    planner->is_too_large = !ab_has_room(planner->claimed);
    return !planner->is_too_large ||
           ab_fail(ABELE_ERROR_MEMORY,
                   "the program has too many transfers to plan for an IPU: those up to stage %zu need over "
                   "%zu MiB, "
                   "which do not fit in memory. Move fewer and longer runs, or repeat steps in loops",
                   planner->plan->stages.count, planner->claimed >> 20);
}

void ab_plan_load(ab_planner *planner, uint32_t tile, uint64_t cycles)
{
    if (planner->tile_cycles[tile] == 0 && cycles > 0)
        AB_PUSH(&planner->loaded_tiles, tile);
    planner->tile_cycles[tile] += AB_MIN(cycles, UINT64_MAX - planner->tile_cycles[tile]);
}

static int compare_tiles(const void *a, const void *b)
{
    return AB_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void ab_sort_tiles(uint32_t *tiles, size_t count)
{
    AB_SORT(tiles, count, compare_tiles);
}

void ab_plan_phase(ab_planner *planner, ab_ipu_phase phase)
{
    ab_ipu_plan *plan = planner->plan;
    phase.load_count = planner->loaded_tiles.count;
    ab_sort_tiles(planner->loaded_tiles.items, phase.load_count);
    ab_ipu_load *loads = AB_ARENA_NEW(&plan->arena, ab_ipu_load, phase.load_count);
    for (size_t l = 0; l < phase.load_count; l++) {
        const uint32_t tile = planner->loaded_tiles.items[l];
        loads[l] = (ab_ipu_load){tile, planner->tile_cycles[tile]};
        phase.cycles = AB_MAX(phase.cycles, loads[l].cycles);
        planner->tile_cycles[tile] = 0;
        planner->code_bytes[tile] += plan->parameters.step_code_bytes;
    }
    planner->loaded_tiles.count = 0;
    phase.loads = loads;
    AB_PUSH(&planner->phases, phase);
}
