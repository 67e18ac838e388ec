/* Removes a copy of one whole variable to another, if nothing needs the first afterwards. The steps that made
 * and used its value use the second instead, which none of them, and no step between them, touches. So each
 * computes with the same values as before. A framework's functions leave their results in that way. */
#include "optimise/failures.h"
#include "optimise/renaming.h"

/* So many steps are searched for the one that began the value, and so many blocks of each may be changed. */
enum { MOST_STEPS = 128, MOST_BLOCKS = 64 };

static bool is_whole_copy(const ab_optimised *program, const ab_step *step)
{
    if (step->kind != AB_STEP_COPY || step->move_count != 1)
        return false;
    const ab_block *source = &step->moves->source;
    const ab_variable *from = &program->executable.variables.items[source->variable],
                      *to = &program->executable.variables.items[step->moves->destination];
    return from != to && from->type == to->type && from->count == to->count &&
           ab_block_is_contiguous(source) && (size_t)ab_block_count(source) == from->count;
}

static ab_variable_use use_of(ab_optimised *program, size_t step, uint32_t variable)
{
    const ab_variable_uses uses = ab_uses_of(program, step);
    for (size_t u = 0; u < uses.count; u++)
        if (uses.items[u].variable == variable)
            return uses.items[u];
    return (ab_variable_use){variable, false, false};
}

/* How many of the variable's elements a step overwrites, or AB_ABSENT if the step cannot be changed. */
static size_t overwritten(const ab_step *step, uint32_t variable)
{
    size_t count = 0, blocks = step->move_count;
    for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++)
        count += step->moves[m].destination == variable ? (size_t)ab_block_count(&step->moves[m].source) : 0;
    for (size_t o = 0; step->kind == AB_STEP_KERNEL && o < step->kernel->operand_count; o++) {
        const ab_kernel_operand *operand = &step->kernel->operands[o];
        blocks += operand->view.block_count;
        for (size_t b = 0; operand->use == ABELE_OPERAND_WRITE && b < operand->view.block_count; b++)
            count += operand->view.blocks[b].variable == variable
                         ? (size_t)ab_block_count(&operand->view.blocks[b])
                         : 0;
    }
    return (step->kind == AB_STEP_COPY || step->kind == AB_STEP_KERNEL) && blocks <= MOST_BLOCKS ? count
                                                                                                 : AB_ABSENT;
}

/* The place of the step that began the value of `from`, or AB_ABSENT. */
static size_t find_beginning(ab_optimised *program, const ab_step_list *steps, uint32_t from, uint32_t to)
{
    for (size_t at = steps->count; at-- > steps->count - AB_MIN(steps->count, MOST_STEPS);) {
        if (ab_uses_of(program, steps->items[at]).count > MOST_BLOCKS)
            break;
        const ab_variable_use source = use_of(program, steps->items[at], from),
                              destination = use_of(program, steps->items[at], to);
        const size_t count = source.is_read || source.is_written
                                 ? overwritten(ab_step_at(program, steps->items[at]), from)
                                 : 0;
        if (destination.is_read || destination.is_written || count == AB_ABSENT)
            break;
        if (ab_step_may_fail(program, steps->items[at]) &&
            (ab_variable_lasts(program, from) || ab_variable_lasts(program, to)))
            break;
        if (!source.is_read && count == program->executable.variables.items[from].count)
            return at;
    }
    return AB_ABSENT;
}

static uint32_t name_after(const void *copy, uint32_t variable)
{
    const ab_move *move = copy;
    return variable == move->source.variable ? move->destination : variable;
}

static bool remove_copy(ab_optimised *program, size_t copy, ab_step_list *before)
{
    if (!is_whole_copy(program, ab_step_at(program, copy)))
        return false;
    const ab_move move = *ab_step_at(program, copy)->moves;
    const uint32_t from = move.source.variable;
    const size_t first = find_beginning(program, before, from, move.destination);
    if (first == AB_ABSENT || ab_is_block_live_after(ab_liveness_of(program), copy, &move.source))
        return false;
    for (size_t *step = before->items + first; step < before->items + before->count; step++)
        *step = ab_step_renamed(program, *step, (ab_renaming){name_after, &move});
    return true;
}

static void rename_in_stretch(void *program, const ab_stretch *stretch, ab_step_list *result)
{
    for (size_t s = 0; s < stretch->step_count; s++)
        if (!remove_copy(program, stretch->steps[s], result))
            AB_PUSH(result, stretch->steps[s]);
}

void ab_rename_copied(ab_optimised *program)
{
    ab_rewrite_stretches(program, rename_in_stretch, program);
}
