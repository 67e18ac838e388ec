/* An element-wise kernel that overwrites what it reads at other places, as a stencil does, must have those
 * operands copied before it begins. It writes a new variable instead, which is then copied over the result.
 * That is one copy in place of several, and one that a loop can be blocked across, or lose. */
#include "executable/footprint.h"
#include "optimise/program.h"

enum { LEAST_COUNT = 256 };

static bool gains_from_staging(const ab_optimised *program, size_t step)
{
    if (!program->notes.items[step].is_pointwise || ab_step_may_fail(program, step))
        return false;
    const ab_kernel_step *kernel = ab_step_at(program, step)->kernel;
    size_t copied = 0, written = 0;
    for (const ab_kernel_operand *at = kernel->operands; at < kernel->operands + kernel->operand_count;
         at++) {
        if (ab_operand_use(at->use) == AB_USE_UPDATE)
            return false;
        copied += at->needs_copy ? at->view.count : 0;
        written += at->use & ABELE_OPERAND_WRITE ? at->view.count : 0;
    }
    return written >= LEAST_COUNT && copied >= written;
}

/* Returns the copy that must follow. */
static size_t stage_result(ab_optimised *program, size_t step, ab_view *result)
{
    ab_arena *arena = &program->executable.arena;
    const uint32_t staged = ab_add_private_variable(program, "staged result", result->type, result->count, 0);
    ab_move *moves = AB_NEW(ab_move, result->block_count);
    for (size_t b = 0; b < result->block_count; b++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block source = ab_block_turn_round(&result->blocks[b], staged, axes);
        moves[b] = (ab_move){ab_block_keep(&source, arena), result->blocks[b].variable};
    }
    const size_t copy = ab_add_copy_for(program, 1, &step, "stage", result->type, result->block_count, moves);
    free(moves);
    *result = ab_view_of_range(arena, result->type, staged, 0, result->count);
    return copy;
}

static void stage_step(ab_optimised *program, size_t step, ab_step_list *result)
{
    const size_t place = result->count;
    AB_PUSH(result, step);
    if (!gains_from_staging(program, step))
        return;
    ab_kernel_step kernel = *ab_step_at(program, step)->kernel;
    ab_kernel_operand *operands =
        AB_ARENA_COPY(&program->executable.arena, kernel.operands, kernel.operand_count);
    for (ab_kernel_operand *at = operands; at < operands + kernel.operand_count; at++) {
        at->needs_copy = false;
        if (at->use & ABELE_OPERAND_WRITE && at->view.count)
            AB_PUSH(result, stage_result(program, step, &at->view));
    }
    kernel.operands = operands;
    result->items[place] = ab_replace_by_kernel(program, 1, &step, kernel);
}

static void stage_in_stretch(void *program, const ab_stretch *stretch, ab_step_list *result)
{
    for (size_t s = 0; s < stretch->step_count; s++)
        stage_step(program, stretch->steps[s], result);
}

void ab_stage_results(ab_optimised *program)
{
    ab_rewrite_stretches(program, stage_in_stretch, program);
}
