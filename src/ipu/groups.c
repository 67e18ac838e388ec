/* Merging adjacent copies. A copy joins the group before it unless it reads an element that the group writes,
 * or writes one that the group reads or writes. Copies never change places.
 *
 * Region indexes are fixed once made, so a group is sought in windows of growing length. That keeps the time
 * near linear both for one group of 10^5 copies and for 10^5 groups of one. */
#include "ipu/planner.h"
#include "runtime/copy.h"
#include "tensor/region.h"

enum { FIRST_WINDOW = 2, WINDOW_GROWTH = 4 };

/* A region's owner counts copies back from the window's last, since a search can leave out low owners. */
typedef struct window {
    const abele_executable *executable;
    const size_t *steps;
    size_t count;
    ab_region_index *reads, *writes;

    const ab_block *block; /* being searched for */
    ab_ipu_split *split;
} window;

static const ab_step *copy_at(const window *self, size_t position)
{
    return &self->executable->steps.items[self->steps[position]];
}

static ab_region_index *index_side(const window *self, bool written, ab_arena *arena)
{
    ab_regions regions = {0};
    for (size_t c = 0; c + 1 < self->count; c++) {
        const ab_step *copy = copy_at(self, c);
        for (const ab_move *move = copy->moves; move < copy->moves + copy->move_count; move++) {
            ab_axis axes[AB_MAX_AXES];
            const ab_block block =
                written ? ab_block_turn_round(&move->source, move->destination, axes) : move->source;
            ab_regions_add(&regions, arena, &block, self->count - 1 - c);
        }
    }
    ab_region_index *index = ab_region_index_create(regions.items, regions.count);
    free(regions.items);
    return index;
}

static bool note_hazard(void *context, const ab_region *region)
{
    const window *self = context;
    self->split->earlier = self->steps[self->count - 1 - region->owner];
    ab_block_overlaps(self->block, &region->block, &self->split->element);
    return false;
}

static bool meets_earlier(window *self, size_t position, const ab_block *block, const ab_region_index *index,
                          ab_ipu_hazard hazard)
{
    self->block = block;
    if (ab_region_index_search(index, block, self->count - position, note_hazard, self))
        return false;
    self->split->hazard = hazard;
    self->split->later = self->steps[position];
    return true;
}

static bool has_hazard(window *self, size_t position)
{
    const ab_step *copy = copy_at(self, position);
    for (const ab_move *move = copy->moves; move < copy->moves + copy->move_count; move++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block written = ab_block_turn_round(&move->source, move->destination, axes);
        if (meets_earlier(self, position, &move->source, self->writes, AB_HAZARD_READS_WRITTEN) ||
            meets_earlier(self, position, &written, self->reads, AB_HAZARD_WRITES_READ) ||
            meets_earlier(self, position, &written, self->writes, AB_HAZARD_WRITES_WRITTEN))
            return true;
    }
    return false;
}

size_t ab_copy_group_length(const abele_executable *executable, size_t count, const size_t *steps,
                            ab_ipu_split *split)
{
    *split = (ab_ipu_split){0};
    size_t length = 1;
    for (size_t size = FIRST_WINDOW; length < count && !split->hazard; size *= WINDOW_GROWTH) {
        ab_arena arena = {0};
        window self = {
            .executable = executable, .steps = steps, .count = AB_MIN(size, count), .split = split};
        self.reads = index_side(&self, false, &arena);
        self.writes = index_side(&self, true, &arena);
        while (length < self.count && !has_hazard(&self, length))
            length++;
        ab_region_index_destroy(self.reads);
        ab_region_index_destroy(self.writes);
        ab_arena_free(&arena);
    }
    return length;
}
