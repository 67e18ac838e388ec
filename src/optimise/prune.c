/* Removes work whose results are dead: moves, and results of the built-in pointwise kernels.
 *
 * Liveness says that no step and no host read can see those values, so the program is the same without them.
 * Vertices and other kernels stay, since they may print or fail. Where the program counts its own cycles,
 * each kernel keeps a result: it means that work to be done. */
#include "executable/footprint.h"
#include "executable/kernel_registry.h"
#include "optimise/map_builder.h"

#define REMOVED (AB_ABSENT - 1)

typedef struct pruner {
    ab_optimised *program;
    bool keeps_kernels;
    size_t *fates; /* for each step: its replacement, REMOVED, or 0 while it is undecided, all plus 1 */
} pruner;

static size_t prune_copy(ab_optimised *program, size_t number)
{
    const ab_step *step = ab_step_at(program, number);
    AB_ARRAY(ab_move) kept = {0};
    for (const ab_move *move = step->moves; move < step->moves + step->move_count; move++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block destination = ab_move_destination(move, axes);
        if (ab_is_block_live_after(ab_liveness_of(program), number, &destination))
            AB_PUSH(&kept, *move);
    }
    const size_t fate = kept.count == step->move_count ? number
                        : kept.count == 0              ? REMOVED
                                          : ab_replace_by_copy(program, number, kept.count, kept.items);
    free(kept.items);
    return fate;
}

static size_t prune_kernel(const pruner *self, size_t number)
{
    ab_optimised *program = self->program;
    const ab_kernel_step *kernel = ab_step_at(program, number)->kernel;
    bool *is_wanted = AB_NEW(bool, kernel->operand_count + 1);
    size_t results = 0, wanted = 0;
    for (size_t o = 0; o < kernel->operand_count; o++) {
        if (!(kernel->operands[o].use & ABELE_OPERAND_WRITE))
            continue;
        is_wanted[o] = ab_is_view_live_after(ab_liveness_of(program), number, &kernel->operands[o].view);
        results++;
        wanted += is_wanted[o];
    }
    const bool is_map = program->notes.items[number].is_map;
    if (wanted == 0 && self->keeps_kernels) {
        wanted = is_map ? 1 : results;
        is_wanted[AB_MAX(results, 1) - 1] = true;
    }
    const size_t fate = wanted == results ? number
                        : wanted == 0     ? REMOVED
                        : is_map          ? ab_map_keep_results(program, number, is_wanted)
                                          : number;
    free(is_wanted);
    return fate;
}

static size_t fate_of(const pruner *self, size_t number)
{
    const ab_step *step = ab_step_at(self->program, number);
    if (step->kind == AB_STEP_COPY)
        return prune_copy(self->program, number);
    const bool is_built_in = self->program->notes.items[number].is_pointwise &&
                             !ab_step_may_fail(self->program, number) &&
                             ab_kernel_is_built_in(step->kernel->name);
    return is_built_in ? prune_kernel(self, number) : number;
}

static void prune_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    pruner *self = context;
    for (const size_t *step = stretch->steps; step < stretch->steps + stretch->step_count; step++) {
        if (!self->fates[*step])
            self->fates[*step] = fate_of(self, *step) + 1;
        if (self->fates[*step] - 1 != REMOVED)
            AB_PUSH(result, self->fates[*step] - 1);
    }
}

void ab_prune_dead_steps(ab_optimised *program)
{
    pruner self = {program, .fates = AB_NEW(size_t, program->executable.steps.count)};
    for (size_t n = 0; n < program->outline.nodes.count; n++) {
        const ab_step *step = program->outline.nodes.items[n]->step;
        self.keeps_kernels |=
            step && (step->kind == AB_STEP_COUNT_CYCLES || step->kind == AB_STEP_CYCLE_STAMP);
    }
    ab_rewrite_stretches(program, prune_stretch, &self);
    free(self.fates);
}
