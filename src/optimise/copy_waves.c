#include "optimise/copy_waves.h"

#include "executable/footprint.h"

typedef struct waves {
    size_t *of_step; /* the first wave in which each may run */
    size_t current, budget;
} waves;

static bool put_off(void *context, const ab_region *region)
{
    waves *self = context;
    self->of_step[region->owner] = AB_MAX(self->of_step[region->owner], self->of_step[self->current] + 1);
    self->budget -= self->budget > 0;
    return self->budget > 0;
}

size_t *ab_find_copy_waves(const ab_optimised *program, const size_t *steps, size_t count)
{
    enum { CONFLICTS_PER_REGION = 32 };
    ab_arena arena = {0};
    ab_regions reads = {0}, writes = {0};
    for (size_t s = 0; s < count && count > 1; s++) {
        const ab_step *step = ab_step_at(program, steps[s]);
        for (const ab_move *move = step->moves; move < step->moves + step->move_count; move++) {
            ab_axis axes[AB_MAX_AXES];
            const ab_block destination = ab_move_destination(move, axes);
            ab_regions_add(&reads, &arena, &move->source, s);
            ab_regions_add(&writes, &arena, &destination, s);
        }
    }
    ab_region_index *read = ab_region_index_create(reads.items, reads.count),
                    *written = ab_region_index_create(writes.items, writes.count);
    waves found = {AB_NEW(size_t, count), 0, 1 + CONFLICTS_PER_REGION * (reads.count + writes.count)};
    for (size_t r = 0, w = 0; found.current < count && found.budget; found.current++) {
        for (; r < reads.count && reads.items[r].owner == found.current; r++)
            ab_region_index_search(written, &reads.items[r].block, found.current + 1, put_off, &found);
        for (; w < writes.count && writes.items[w].owner == found.current; w++) {
            ab_region_index_search(read, &writes.items[w].block, found.current + 1, put_off, &found);
            ab_region_index_search(written, &writes.items[w].block, found.current + 1, put_off, &found);
        }
    }
    for (size_t s = 0; s < count && found.budget == 0; s++)
        found.of_step[s] = s;
    ab_region_index_destroy(read);
    ab_region_index_destroy(written);
    free(reads.items);
    free(writes.items);
    ab_arena_free(&arena);
    return found.of_step;
}
