/* Merging adjacent copies. A copy joins the group before it unless it reads an element that the group writes,
 * or writes one that the group reads or writes. Copies never change places. The kernel steps of one compute
 * set may, as far as the same hazards allow. */
#include "ipu/groups.h"

typedef struct group {
    ab_hazards hazards; /* whose owners are steps */
    size_t step;        /* in hand */
    const ab_block *block;
    ab_ipu_split *split;
} group;

static bool record(void *context, const ab_block *block, ab_use use)
{
    group *self = context;
    ab_hazards_record(&self->hazards, block, use, self->step);
    return true;
}

static bool note_split(void *context, ab_hazard_kind kind, const ab_region *earlier)
{
    const group *self = context;
    *self->split = (ab_ipu_split){.hazard = kind, .earlier = earlier->owner, .later = self->step};
    ab_block_overlaps(self->block, &earlier->block, &self->split->element);
    return false;
}

static bool may_join(void *context, const ab_block *block, ab_use use)
{
    group *self = context;
    self->block = block;
    return ab_hazards_search(&self->hazards, block, use, 0, note_split, self);
}

static bool visit_copy(const abele_executable *executable, size_t step, ab_use_visitor *visit, group *self)
{
    self->step = step;
    return ab_step_footprint(executable, &executable->steps.items[step], visit, self);
}

size_t ab_copy_group_length(const abele_executable *executable, size_t count, const size_t *steps,
                            ab_ipu_split *split)
{
    *split = (ab_ipu_split){0};
    group self = {.split = split};
    size_t length = 1;
    for (; length < count; length++) {
        visit_copy(executable, steps[length - 1], record, &self);
        if (!visit_copy(executable, steps[length], may_join, &self))
            break;
    }
    ab_hazards_free(&self.hazards);
    return length;
}

/* ---- Waves ---- */

typedef struct waves {
    ab_hazards hazards; /* whose owners are positions */
    ab_waved_step *steps;
    size_t position; /* in hand */
} waves;

static bool follow(void *context, ab_hazard_kind kind, const ab_region *earlier)
{
    (void)kind;
    const waves *self = context;
    ab_waved_step *later = &self->steps[self->position];
    later->wave = AB_MAX(later->wave, self->steps[earlier->owner].wave + 1);
    return true;
}

static bool follow_hazards(void *context, const ab_block *block, ab_use use)
{
    waves *self = context;
    return ab_hazards_search(&self->hazards, block, use, 0, follow, self);
}

static bool record_position(void *context, const ab_block *block, ab_use use)
{
    waves *self = context;
    ab_hazards_record(&self->hazards, block, use, self->position);
    return true;
}

static int compare_waves(const void *a, const void *b)
{
    const ab_waved_step *x = a, *y = b;
    return x->wave != y->wave ? AB_COMPARE(x->wave, y->wave) : AB_COMPARE(x->position, y->position);
}

ab_waved_step *ab_sort_into_waves(const abele_executable *executable, size_t count, const size_t *steps)
{
    waves self = {.steps = AB_NEW(ab_waved_step, count)};
    for (; self.position < count; self.position++) {
        const ab_step *step = &executable->steps.items[steps[self.position]];
        self.steps[self.position].position = self.position;
        ab_step_footprint(executable, step, follow_hazards, &self);
        ab_step_footprint(executable, step, record_position, &self);
    }
    ab_hazards_free(&self.hazards);
    AB_SORT(self.steps, count, compare_waves);
    return self.steps;
}
