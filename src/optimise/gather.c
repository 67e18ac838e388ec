/* Gathers an operand of several blocks in the order in which it is stored, for a kernel that follows strides.
 * The host would gather it row-major, which transposes a concatenation of images whose channels are last.
 *
 * The kernel reads the same values, from a variable that nothing else uses. */
#include "executable/kernel_call.h"
#include "optimise/program.h"
#include "tensor/tensor.h"

enum { LEAST_COUNT = 1024, MOST_BLOCKS = 256 };

/* The operand's dimension along which the block's elements are adjacent, or AB_ABSENT. */
static size_t adjacent_dim(const ab_kernel_operand *operand, const ab_block *block)
{
    int64_t place_stride = 1;
    for (size_t d = operand->rank; d-- > 0; place_stride *= (int64_t)operand->shape[d])
        for (uint32_t a = 0; a < block->rank && operand->shape[d] > 1; a++)
            if (block->axes[a].stride == 1 && block->axes[a].place_stride == place_stride)
                return d;
    return AB_ABSENT;
}

/* The dimension that is innermost in all the operand's blocks, if it is not so in the operand; or AB_ABSENT.
 */
static size_t stored_last(const ab_kernel_operand *operand)
{
    const ab_view *view = &operand->view;
    if (operand->use != ABELE_OPERAND_READ || operand->needs_copy || view->count < LEAST_COUNT ||
        view->block_count < 2 || view->block_count > MOST_BLOCKS)
        return AB_ABSENT;
    const size_t dim = adjacent_dim(operand, view->blocks);
    for (size_t b = 1; b < view->block_count; b++)
        if (adjacent_dim(operand, &view->blocks[b]) != dim)
            return AB_ABSENT;
    for (size_t d = operand->rank - 1; dim != AB_ABSENT && d > dim; d--)
        if (operand->shape[d] > 1)
            return dim;
    return AB_ABSENT;
}

/* The operand's places in one channel, and in the other those of an array that has `last` innermost. */
static ab_nest turned_places(const ab_kernel_operand *operand, size_t last, int own, int turned)
{
    int64_t inner = 1;
    for (size_t d = last + 1; d < operand->rank; d++)
        inner *= (int64_t)operand->shape[d];
    const int64_t extent = (int64_t)operand->shape[last],
                  outer = (int64_t)operand->view.count / extent / inner;
    const int64_t extents[] = {outer, extent, inner}, steps[] = {extent * inner, inner, 1},
                  turned_steps[] = {extent * inner, 1, extent};
    ab_nest places = {0};
    for (size_t d = outer == 1; d < AB_COUNT_OF(extents); d++, places.rank++) {
        places.loops[places.rank].extent = extents[d];
        places.loops[places.rank].step[own] = steps[d];
        places.loops[places.rank].step[turned] = turned_steps[d];
    }
    return places;
}

/* Appends the copy and changes the view, unless the copy would take too many moves. */
static bool gather(ab_optimised *program, size_t step, size_t last, ab_kernel_operand *operand,
                   ab_step_list *result)
{
    ab_arena *arena = &program->executable.arena;
    const ab_view old = operand->view;
    const ab_nest there = turned_places(operand, last, AB_POSITION, AB_TAG),
                  back = turned_places(operand, last, AB_TAG, AB_POSITION);
    ab_view sources;
    if (!ab_view_select(&old, &there, MOST_BLOCKS, arena, &sources))
        return false;
    const uint32_t variable = ab_add_private_variable(program, "gathered operand", old.type, old.count, 0);
    const ab_view whole = ab_view_of_range(arena, old.type, variable, 0, old.count);
    if (!ab_view_select(&whole, &back, 1, arena, &operand->view))
        return false;
    ab_move moves[MOST_BLOCKS];
    for (size_t b = 0; b < sources.block_count; b++)
        moves[b] = (ab_move){sources.blocks[b], variable};
    AB_PUSH(result, ab_add_copy_for(program, 1, &step, "gather", old.type, sources.block_count, moves));
    return true;
}

/* A kernel that indices steer may read little of an operand. */
static bool follows_strides(const ab_kernel_step *kernel, size_t operand)
{
    ab_arena arena = {0};
    ab_kernel_call call;
    const bool follows = ab_kernel_call_plan(&call, kernel, &arena) && !call.plan.is_pointwise &&
                         !call.plan.steering && ab_mask_has_operand(call.plan.strided, operand);
    ab_arena_free(&arena);
    return follows;
}

static void gather_for_step(ab_optimised *program, size_t step, ab_step_list *result)
{
    const ab_step *given = ab_step_at(program, step);
    const bool may_change = given->kind == AB_STEP_KERNEL && !program->notes.items[step].is_pointwise &&
                            !program->notes.items[step].is_kept;
    ab_kernel_step kernel = may_change ? *given->kernel : (ab_kernel_step){0};
    ab_kernel_operand *operands = NULL;
    bool has_changed = false;
    for (size_t o = 0; o < kernel.operand_count; o++) {
        const size_t last = stored_last(&kernel.operands[o]);
        if (last == AB_ABSENT || !follows_strides(&kernel, o))
            continue;
        if (!operands)
            operands = AB_ARENA_COPY(&program->executable.arena, kernel.operands, kernel.operand_count);
        has_changed |= gather(program, step, last, &operands[o], result);
    }
    kernel.operands = operands;
    step = has_changed ? ab_replace_by_kernel(program, 1, &step, kernel) : step;
    AB_PUSH(result, step);
}

static void gather_in_stretch(void *program, const ab_stretch *stretch, ab_step_list *result)
{
    for (size_t s = 0; s < stretch->step_count; s++)
        gather_for_step(program, stretch->steps[s], result);
}

void ab_gather_operands(ab_optimised *program)
{
    if (program->reordering)
        ab_rewrite_stretches(program, gather_in_stretch, program);
}
