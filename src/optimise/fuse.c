/* Joins element-wise operators into one map, which reads each input once and keeps what lies between in
 * registers. Its results are all that the operators wrote, until the dead ones are pruned.
 *
 * Maps of as many elements are joined if, wherever one writes what another touches, they do so through equal
 * views of one type. Element i of each then depends on element i of the others alone, so doing all operators
 * for one element after another is the same as doing all elements for one operator after another. */
#include "ops/map/map_kernel.h"
#include "optimise/grouping.h"
#include "optimise/map_builder.h"

enum {
    /* Beyond these a map gains little more, while its registers outgrow the cache and it compiles slowly. */
    MOST_MEMBERS = 64,
    MOST_CODE_BYTES = 512 * sizeof(ab_instruction),

    /* Maps that only share an input save one pass over it, which must repay the added streams. */
    LEAST_SHARED_COUNT = 1024,
    MOST_SHARING_OPERANDS = 8
};

/* An operand of some member of a group. Views cannot overlap if the ranges of their variables are apart, or
 * those of their offsets. */
typedef struct touch {
    const ab_view *view;
    uint32_t lowest, highest;
    int64_t lowest_offset, highest_offset;
    bool is_written;
    bool is_broadcast; /* so that reading it costs next to nothing */
} touch;

/* What is known of a group of maps; all zero for any other. */
typedef struct joint {
    size_t count, code_bytes;
    AB_ARRAY(touch) touches; /* each view once */
} joint;

typedef struct fuser {
    ab_grouping grouping;
    AB_ARRAY(joint) joints; /* by group */
    joint own;              /* of the step in hand */
} fuser;

static bool is_same(const touch *a, const touch *b)
{
    return a->lowest == b->lowest && a->highest == b->highest && ab_views_hold_same_values(a->view, b->view);
}

static void add_touch(joint *self, touch added)
{
    for (touch *known = self->touches.items; known < self->touches.items + self->touches.count; known++)
        if (is_same(known, &added)) {
            known->is_written |= added.is_written;
            return;
        }
    AB_PUSH(&self->touches, added);
}

static void add_joint(joint *self, const joint *other)
{
    self->count = other->count;
    self->code_bytes += other->code_bytes;
    for (size_t t = 0; t < other->touches.count; t++)
        add_touch(self, other->touches.items[t]);
}

/* Leaves `self` empty if the step is no map that can be joined. */
static void describe(joint *self, const ab_optimised *program, size_t step)
{
    self->count = self->code_bytes = self->touches.count = 0;
    const ab_kernel_step *map = ab_step_at(program, step)->kernel;
    if (!program->notes.items[step].is_map || map->parameter_bytes > MOST_CODE_BYTES)
        return;
    for (size_t o = 0; o < map->operand_count; o++)
        if (map->operands[o].needs_copy)
            return;
    self->count = map->operands->view.count;
    self->code_bytes = map->parameter_bytes;
    for (const ab_kernel_operand *operand = map->operands; operand < map->operands + map->operand_count;
         operand++) {
        touch next = {&operand->view, UINT32_MAX, 0, INT64_MAX, 0, operand->use & ABELE_OPERAND_WRITE, false};
        for (size_t b = 0; b < operand->view.block_count; b++) {
            next.lowest = AB_MIN(next.lowest, operand->view.blocks[b].variable);
            next.highest = AB_MAX(next.highest, operand->view.blocks[b].variable);
            int64_t lowest, highest;
            ab_block_bounds(&operand->view.blocks[b], &lowest, &highest);
            next.lowest_offset = AB_MIN(next.lowest_offset, lowest);
            next.highest_offset = AB_MAX(next.highest_offset, highest);
        }
        for (uint32_t d = 0; d < operand->view.blocks->rank; d++)
            next.is_broadcast |= operand->view.blocks->axes[d].stride == 0;
        add_touch(self, next);
    }
}

typedef enum kinship { CLASHING, STRANGERS, SHARING_AN_INPUT, PASSING_A_VALUE } kinship;

static kinship kinship_of(const joint *earlier, const joint *later)
{
    if (earlier->count != later->count)
        return CLASHING;
    kinship found = STRANGERS;
    for (const touch *a = earlier->touches.items; a < earlier->touches.items + earlier->touches.count; a++)
        for (const touch *b = later->touches.items; b < later->touches.items + later->touches.count; b++) {
            if (a->highest < b->lowest || b->highest < a->lowest || a->highest_offset < b->lowest_offset ||
                b->highest_offset < a->lowest_offset)
                continue;
            if (is_same(a, b))
                found = AB_MAX(found, a->is_written || b->is_written ? PASSING_A_VALUE
                                      : a->is_broadcast              ? STRANGERS
                                                                     : SHARING_AN_INPUT);
            else if ((a->is_written || b->is_written) && ab_views_overlap(a->view, b->view, NULL))
                return CLASHING;
        }
    return found;
}

/* Whether the step in hand has room beside the steps of a group and those of `other`, which may be absent. */
static bool has_room(const fuser *self, size_t group, size_t other)
{
    size_t members = 1 + self->grouping.groups.items[group].steps.count;
    size_t bytes = self->own.code_bytes + self->joints.items[group].code_bytes;
    if (other != AB_ABSENT) {
        members += self->grouping.groups.items[other].steps.count;
        bytes += self->joints.items[other].code_bytes;
    }
    return members <= MOST_MEMBERS && bytes <= MOST_CODE_BYTES;
}

static bool is_worth_joining(const fuser *self, size_t group)
{
    const joint *known = &self->joints.items[group];
    if (!has_room(self, group, AB_ABSENT) || !ab_grouping_may_join(&self->grouping, group))
        return false;
    const kinship kin = kinship_of(known, &self->own);
    return kin == PASSING_A_VALUE ||
           (kin == SHARING_AN_INPUT && known->count >= LEAST_SHARED_COUNT &&
            known->touches.count + self->own.touches.count <= MOST_SHARING_OPERANDS);
}

/* The latest group that the step in hand needs and can join; or else one that reads what it does. */
static size_t choose_group(fuser *self)
{
    const ab_group *groups = self->grouping.groups.items;
    size_t best = AB_ABSENT;
    for (size_t n = 0; n < self->grouping.needed.count; n++) {
        const size_t group = self->grouping.needed.items[n];
        if ((best == AB_ABSENT || groups[group].turn > groups[best].turn) && is_worth_joining(self, group))
            best = group;
    }
    for (size_t t = 0; best == AB_ABSENT && t < self->own.touches.count; t++) {
        const size_t group = ab_grouping_reader(&self->grouping, self->own.touches.items[t].lowest);
        if (group != AB_ABSENT && is_worth_joining(self, group))
            best = group;
    }
    return best;
}

/* The maps that make the step's other inputs join too, if nothing else waits for them. */
static void absorb_producers(fuser *self, size_t group)
{
    const ab_group *groups = self->grouping.groups.items;
    for (size_t n = 0; n < self->grouping.needed.count; n++) {
        const size_t other = self->grouping.needed.items[n];
        if (groups[other].turn < groups[group].turn && !groups[other].has_dependents &&
            has_room(self, group, other) &&
            kinship_of(&self->joints.items[other], &self->own) == PASSING_A_VALUE) {
            ab_grouping_absorb(&self->grouping, group, other);
            add_joint(&self->joints.items[group], &self->joints.items[other]);
        }
    }
}

static void join_maps(ab_optimised *program, const ab_step_list *steps, ab_step_list *result)
{
    AB_PUSH(result, ab_maps_join(program, steps->count, steps->items));
}

static void fuse_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    fuser *self = context;
    for (const size_t *step = stretch->steps; step < stretch->steps + stretch->step_count; step++) {
        ab_grouping_consider(&self->grouping, *step);
        describe(&self->own, self->grouping.program, *step);
        size_t group = self->own.count ? choose_group(self) : AB_ABSENT;
        if (group == AB_ABSENT)
            AB_PUSH(&self->joints, (joint){0});
        else
            absorb_producers(self, group);
        group = ab_grouping_place(&self->grouping, group);
        add_joint(&self->joints.items[group], &self->own);
    }
    ab_grouping_finish(&self->grouping, join_maps, result);
    while (self->joints.count)
        free(self->joints.items[--self->joints.count].touches.items);
}

void ab_fuse_maps(ab_optimised *program)
{
    fuser self = {.grouping = ab_grouping_create(program)};
    ab_rewrite_stretches(program, fuse_stretch, &self);
    ab_grouping_destroy(&self.grouping);
    free(self.joints.items);
    free(self.own.touches.items);
}
