/* Joins many small steps that run the same kernel with the same parameters into one, whose operands are
 * theirs laid end to end. It starts once rather than once for each, and threads can share it.
 *
 * That is the same program for a pointwise kernel, by its definition, and for a reduction, which folds each
 * table in an order that its own shape decides. The steps must be independent, which is checked exactly. */
#include "ops/reduce/reduce_kernel.h"
#include "optimise/grouping.h"
#include "tensor/tensor.h"
#include "tensor/view_index.h"

#include <string.h>

/* A larger step repays its own start. It is also far from the size at which a reduction cuts up its rows. */
enum { MOST_ELEMENTS = 8192 };

/* Fewer steps save too little to make up for operands in many pieces. */
enum { LEAST_STEPS = 4 };

typedef struct batcher {
    ab_grouping grouping;
    ab_table groups; /* the latest for each kind of step */
    AB_ARRAY(uint64_t) key;
} batcher;

static bool can_batch(const ab_optimised *program, size_t number)
{
    const ab_step *step = ab_step_at(program, number);
    if (step->kind != AB_STEP_KERNEL || ab_step_may_fail(program, number) ||
        !(program->notes.items[number].is_pointwise || strcmp(step->kernel->name, AB_REDUCE_KERNEL) == 0))
        return false;
    for (size_t o = 0; o < step->kernel->operand_count; o++)
        if (step->kernel->operands[o].needs_copy || step->kernel->operands[o].view.count > MOST_ELEMENTS)
            return false;
    return true;
}

static void add_bytes(batcher *self, const void *bytes, size_t count)
{
    AB_PUSH(&self->key, count);
    for (size_t at = 0; at < count; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, AB_MIN(count - at, sizeof word));
        AB_PUSH(&self->key, word);
    }
}

/* Where the latest group of steps like this one is noted. */
static size_t *latest_like(batcher *self, size_t number)
{
    const ab_optimised *program = self->grouping.program;
    const ab_kernel_step *kernel = ab_step_at(program, number)->kernel;
    self->key.count = 0;
    add_bytes(self, kernel->name, strlen(kernel->name));
    add_bytes(self, kernel->parameters, kernel->parameter_bytes);
    AB_PUSH(&self->key, kernel->version);
    for (size_t o = 0; o < kernel->operand_count; o++)
        AB_PUSH(&self->key, (uint64_t)kernel->operands[o].view.type << 8 | kernel->operands[o].use);
    if (!program->notes.items[number].is_pointwise)
        AB_PUSH(&self->key, kernel->operands[1].view.count / kernel->operands[0].view.count);
    return ab_table_slot(&self->groups, self->key.items, self->key.count * sizeof *self->key.items);
}

/* A step that only reads a variable which the group writes most likely reads the group's results. */
static bool seems_independent(ab_grouping *grouping, size_t group)
{
    const ab_variable_uses uses = ab_uses_of(grouping->program, grouping->step);
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++)
        if (!use->is_written && ab_grouping_writer(grouping, use->variable) == group)
            return false;
    return true;
}

static ab_kernel_operand stack_operand(ab_optimised *program, const ab_step_list *steps, size_t o)
{
    ab_arena *arena = &program->executable.arena;
    ab_kernel_operand stacked = ab_step_at(program, *steps->items)->kernel->operands[o];
    ab_blocks blocks = {0};
    stacked.view.count = 0;
    for (size_t s = 0; s < steps->count; s++) {
        const ab_view *view = &ab_step_at(program, steps->items[s])->kernel->operands[o].view;
        for (size_t b = 0; b < view->block_count; b++) {
            AB_PUSH(&blocks, view->blocks[b]);
            blocks.items[blocks.count - 1].place += (int64_t)stacked.view.count;
        }
        stacked.view.count += view->count;
    }
    stacked.view.block_count = ab_blocks_coalesce(blocks.items, blocks.count, arena);
    stacked.view.blocks = AB_ARENA_COPY(arena, blocks.items, stacked.view.block_count);
    free(blocks.items);
    stacked.rank = 1;
    size_t shape[AB_MAX_AXES] = {stacked.view.count};
    const ab_block *only = stacked.view.blocks;
    if (stacked.view.block_count == 1 && !program->notes.items[*steps->items].is_pointwise)
        for (stacked.rank = 0; stacked.rank < only->rank; stacked.rank++) /* in which it has strides */
            shape[stacked.rank] = (size_t)only->axes[stacked.rank].extent;
    stacked.shape = AB_ARENA_COPY(arena, shape, stacked.rank);
    return stacked;
}

static bool are_independent(const ab_kernel_operand *operands, size_t count, bool is_pointwise)
{
    for (const ab_kernel_operand *written = operands; written < operands + count; written++) {
        if (!(written->use & ABELE_OPERAND_WRITE))
            continue;
        if (ab_view_has_aliases(&written->view, NULL))
            return false;
        for (const ab_kernel_operand *other = operands; other < operands + count; other++)
            if (other != written &&
                !(is_pointwise && other->use & ABELE_OPERAND_ELEMENTWISE &&
                  ab_views_equal(&written->view, &other->view)) &&
                ab_views_overlap(&written->view, &other->view, NULL))
                return false;
    }
    return true;
}

static void stack_steps(ab_optimised *program, const ab_step_list *steps, ab_step_list *result)
{
    ab_kernel_step kernel = *ab_step_at(program, *steps->items)->kernel;
    if (steps->count >= LEAST_STEPS) {
        ab_kernel_operand *operands =
            AB_ARENA_NEW(&program->executable.arena, ab_kernel_operand, kernel.operand_count);
        for (size_t o = 0; o < kernel.operand_count; o++)
            operands[o] = stack_operand(program, steps, o);
        kernel.operands = operands;
        if (are_independent(operands, kernel.operand_count,
                            program->notes.items[*steps->items].is_pointwise)) {
            AB_PUSH(result, ab_replace_by_kernel(program, steps->count, steps->items, kernel));
            return;
        }
    }
    for (size_t s = 0; s < steps->count; s++)
        AB_PUSH(result, steps->items[s]);
}

static void batch_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    batcher *self = context;
    ab_grouping *grouping = &self->grouping;
    for (const size_t *step = stretch->steps; step < stretch->steps + stretch->step_count; step++) {
        ab_grouping_consider(grouping, *step);
        size_t *like = can_batch(grouping->program, *step) ? latest_like(self, *step) : &(size_t){AB_ABSENT};
        const bool joins =
            *like != AB_ABSENT && ab_grouping_may_join(grouping, *like) && seems_independent(grouping, *like);
        *like = ab_grouping_place(grouping, joins ? *like : AB_ABSENT);
    }
    ab_grouping_finish(grouping, stack_steps, result);
    ab_table_free(&self->groups);
}

void ab_batch_like_steps(ab_optimised *program)
{
    batcher self = {.grouping = ab_grouping_create(program)};
    ab_rewrite_stretches(program, batch_stretch, &self);
    ab_grouping_destroy(&self.grouping);
    free(self.key.items);
}
