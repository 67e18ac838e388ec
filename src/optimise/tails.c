/* Puts a map on the end of the layer whose result it reads, as its tail: each cell goes through the map as
 * soon as it is made. If nothing else needs the layer's result, it goes where the map writes, or is held in a
 * thread's scratch memory.
 *
 * The layer is put off until the map, past steps that share no written variable with it. The map sees the
 * result through the layer's own view, and writes nothing that the layer reads, so cells are independent. */
#include "ops/layer/kernels.h"
#include "optimise/failures.h"
#include "tensor/view_index.h"

#include <string.h>

enum { MOST_STEPS_BETWEEN = 32 };

static bool conflict(ab_optimised *program, size_t a, size_t b)
{
    const ab_variable_uses first = ab_uses_of(program, a), second = ab_uses_of(program, b);
    for (const ab_variable_use *x = first.items; x < first.items + first.count; x++)
        for (const ab_variable_use *y = second.items; y < second.items + second.count; y++)
            if (x->variable == y->variable && (x->is_written || y->is_written))
                return true;
    return false;
}

static bool is_strided_like(const ab_kernel_operand *operand, const ab_kernel_operand *result)
{
    ab_element first;
    int64_t strides[AB_LAYER_RANK];
    return !operand->needs_copy && operand->view.count == result->view.count &&
           ab_view_is_strided(&operand->view, result->rank, result->shape, &first, strides);
}

/* An input that has to be gathered would be so again for each chunk of the output channels. */
static bool can_have_tail(const ab_step *step)
{
    if (step->kind != AB_STEP_KERNEL || strcmp(step->kernel->name, AB_LAYER_KERNEL) != 0)
        return false;
    const ab_kernel_operand *operands = step->kernel->operands;
    for (size_t o = 0; o < step->kernel->operand_count; o++)
        if (operands[o].needs_copy)
            return false;
    return ((const ab_layer *)step->kernel->parameters)->packed_floats &&
           is_strided_like(operands, operands) &&
           (operands[AB_WEIGHTS].shape[0] == 1 || ab_view_is_contiguous(&operands[AB_INPUT].view));
}

static bool is_tail_of(const ab_kernel_step *map, const ab_kernel_step *layer)
{
    const ab_kernel_operand *result = &layer->operands[AB_OUTPUT];
    bool reads_result = false;
    for (const ab_kernel_operand *operand = map->operands; operand < map->operands + map->operand_count;
         operand++) {
        const bool is_result =
            operand->view.type == result->view.type && ab_views_equal(&operand->view, &result->view);
        if (!is_strided_like(operand, result) ||
            (!is_result && ab_views_overlap(&operand->view, &result->view, NULL)))
            return false;
        for (size_t o = AB_INPUT; o < layer->operand_count && operand->use & ABELE_OPERAND_WRITE; o++)
            if (ab_views_overlap(&operand->view, &layer->operands[o].view, NULL))
                return false;
        reads_result |= is_result && operand->use & ABELE_OPERAND_READ;
    }
    return reads_result;
}

static bool is_result_spare(ab_optimised *program, size_t map, const ab_kernel_operand *result)
{
    if (result->use != ABELE_OPERAND_WRITE)
        return false;
    const ab_kernel_step *kernel = ab_step_at(program, map)->kernel;
    for (size_t o = 0; o < kernel->operand_count; o++)
        if (kernel->operands[o].use == ABELE_OPERAND_WRITE &&
            ab_views_equal(&kernel->operands[o].view, &result->view))
            return true;
    return !ab_is_view_live_after(ab_liveness_of(program), map, &result->view);
}

/* An output of the map that the layer can write first, or NULL. Its stores then wait for memory while the
 * layer computes, and not while the map has nothing else to do. Only whole rows of channels can be written in
 * place. */
static const ab_view *first_home(const ab_kernel_step *map, const ab_kernel_step *layer)
{
    const ab_view *result = &layer->operands[AB_OUTPUT].view, *home = &map->operands->view;
    if (layer->operands[AB_WEIGHTS].shape[0] > 1 || home->type != result->type ||
        !ab_view_is_contiguous(home))
        return NULL;
    for (const ab_kernel_operand *other = map->operands + 1; other < map->operands + map->operand_count;
         other++)
        if (ab_views_overlap(&other->view, home, NULL) &&
            !(other->use & ABELE_OPERAND_READ && ab_views_equal(&other->view, result)))
            return NULL;
    return home;
}

/* Gives the operands that the step reads or, if `is_read` is false, writes through one view another. */
static size_t redirected(ab_optimised *program, size_t step, bool is_read, const ab_view *old,
                         const ab_view *view)
{
    ab_kernel_step kernel = *ab_step_at(program, step)->kernel;
    ab_kernel_operand *operands =
        AB_ARENA_COPY(&program->executable.arena, kernel.operands, kernel.operand_count);
    for (size_t o = 0; o < kernel.operand_count; o++)
        if ((bool)(operands[o].use & ABELE_OPERAND_READ) == is_read && ab_views_equal(&operands[o].view, old))
            operands[o].view = *view;
    kernel.operands = operands;
    return ab_replace_by_kernel(program, 1, &step, kernel);
}

static size_t add_fused_step(ab_optimised *program, size_t layer, size_t map)
{
    ab_arena *arena = &program->executable.arena;
    const ab_kernel_operand *made = ab_step_at(program, layer)->kernel->operands;
    const bool is_spare = is_result_spare(program, map, made);
    const ab_view *home =
        is_spare ? first_home(ab_step_at(program, map)->kernel, ab_step_at(program, layer)->kernel) : NULL;
    if (home) {
        layer = redirected(program, layer, false, &made->view, home);
        map = redirected(program, map, true, &made->view, home);
    }
    const ab_kernel_step *head = ab_step_at(program, layer)->kernel, *tail = ab_step_at(program, map)->kernel;
    const ab_kernel_operand *result = &head->operands[AB_OUTPUT];
    const struct ab_fused_member members[] = {{.step = layer}, {.step = map}};
    const ab_fusion fusion = {.member_count = 2,
                              .members = AB_ARENA_COPY(arena, members + 0, 2),
                              .is_tail = true,
                              .holds_result = is_spare && !home};

    ab_kernel_operand *operands =
        AB_ARENA_NEW(arena, ab_kernel_operand, head->operand_count + tail->operand_count);
    size_t count = 0;
    for (size_t o = fusion.holds_result; o < head->operand_count; o++)
        operands[count++] = head->operands[o];
    for (const ab_kernel_operand *operand = tail->operands; operand < tail->operands + tail->operand_count;
         operand++)
        if (!ab_views_equal(&operand->view, &result->view) ||
            (fusion.holds_result && operand->use & ABELE_OPERAND_WRITE))
            operands[count++] = *operand;
    const size_t step =
        ab_replace_by_kernel(program, 2, (size_t[]){layer, map},
                             (ab_kernel_step){.name = "cells", .operand_count = count, .operands = operands});
    program->notes.items[step].fusion = AB_ARENA_COPY(arena, &fusion, 1);
    return step;
}

/* The place among the steps of the layer whose tail the map can be, or AB_ABSENT. */
static size_t find_head(ab_optimised *program, const ab_step_list *steps, size_t map)
{
    for (size_t at = steps->count; at-- > steps->count - AB_MIN(steps->count, MOST_STEPS_BETWEEN);) {
        const ab_step *step = ab_step_at(program, steps->items[at]);
        if (step->kind != AB_STEP_KERNEL || strcmp(step->kernel->name, AB_LAYER_KERNEL) != 0 ||
            !conflict(program, steps->items[at], map))
            continue;
        bool fits = can_have_tail(step) && is_tail_of(ab_step_at(program, map)->kernel, step->kernel);
        for (size_t between = at + 1; fits && between < steps->count; between++)
            fits = !conflict(program, steps->items[at], steps->items[between]) &&
                   !ab_failure_orders(program, steps->items[at], steps->items[between]);
        if (fits)
            return at;
    }
    return AB_ABSENT;
}

static void fuse_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    ab_optimised *program = context;
    for (size_t s = 0; s < stretch->step_count; s++) {
        size_t step = stretch->steps[s];
        const size_t head = program->notes.items[step].is_map ? find_head(program, result, step) : AB_ABSENT;
        if (head != AB_ABSENT) {
            step = add_fused_step(program, result->items[head], step);
            memmove(result->items + head, result->items + head + 1,
                    (--result->count - head) * sizeof *result->items);
        }
        AB_PUSH(result, step);
    }
}

void ab_fuse_tails(ab_optimised *program)
{
    if (program->has_layers)
        ab_rewrite_stretches(program, fuse_stretch, program);
}
