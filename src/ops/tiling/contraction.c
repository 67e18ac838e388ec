/* See contraction.h. */
#include "ops/tiling/contraction.h"

#include "base/memory.h"
#include "ops/linear/matmul.h"

#include <string.h>

enum { G = AB_LOOP_GROUPS, R = AB_LOOP_ROWS, C = AB_LOOP_COLUMNS, D = AB_LOOP_DEPTH };

ab_contraction ab_contraction_of_product(abele_type input, abele_type output, bool has_half_partials,
                                         const size_t extents[AB_PLAIN_LOOPS])
{
    ab_contraction made = {.input_type = input,
                           .partials_type = ABELE_FLOAT,
                           .output_type = output,
                           .orders = {{G, R, C}, {G, R, D}, {G, D, C}}};
    if (input == ABELE_DOUBLE || output == ABELE_DOUBLE)
        made.partials_type = ABELE_DOUBLE;
    else if (has_half_partials && abele_type_size(input) <= 2 && output == ABELE_HALF)
        made.partials_type = ABELE_HALF;
    memcpy(made.extents, extents, AB_PLAIN_LOOPS * sizeof *extents);
    return made;
}

void ab_contraction_order_as_convolution(ab_contraction *self)
{
    static const uint8_t orders[AB_ROLES][AB_LEADING_DIMS] = {{R, G, C}, {R, G, D}, {G, C, D}};
    memcpy(self->orders, orders, sizeof orders);
}

static void add_slide(ab_contraction *self, ab_slide slide, size_t inputs, size_t outputs, size_t taps)
{
    const size_t dim = self->rank++;
    self->slides[dim] = slide;
    self->field[dim] = inputs;
    self->extents[AB_OUTPUT_LOOP(dim)] = outputs;
    self->extents[AB_TAP_LOOP(dim)] = taps;
}

bool ab_contraction_add_window(ab_contraction *self, const abele_window *window, size_t input, size_t taps)
{
    abele_window_extents extents;
    if (!abele_window_measure(window, input, taps, &extents))
        return false;
    add_slide(self, ab_slide_of(window, &extents),
              input - window->input.truncate_lower - window->input.truncate_upper, extents.output,
              taps - window->weights.truncate_lower - window->weights.truncate_upper);
    return true;
}

static ab_contraction of_matmul(const abele_kernel_call *call)
{
    const ab_matmul_parameters *how = call->parameters;
    const abele_array *result = &call->operands[AB_RESULT], *left = &call->operands[AB_LEFT];
    const size_t extents[] = {result->shape[0], result->shape[1], result->shape[2],
                              left->shape[how->transposed_a ? 1 : 2]};
    ab_contraction made =
        ab_contraction_of_product(left->type, result->type, how->has_half_partials, extents);
    if (how->transposed_a)
        memcpy(made.orders[AB_LEFT], (uint8_t[]){G, D, R}, AB_LEADING_DIMS);
    if (how->transposed_b)
        memcpy(made.orders[AB_RIGHT], (uint8_t[]){G, C, D}, AB_LEADING_DIMS);
    return made;
}

static ab_contraction of_convolution(const abele_kernel_call *call)
{
    const abele_array *result = &call->operands[AB_RESULT], *input = &call->operands[AB_LEFT];
    const size_t *weights = call->operands[AB_RIGHT].shape;
    const size_t extents[] = {weights[0], result->shape[0], weights[1], weights[2]};
    ab_contraction made = ab_contraction_of_product(input->type, result->type,
                                                    call->parameter_bytes % sizeof(ab_slide) != 0, extents);
    ab_contraction_order_as_convolution(&made);
    for (size_t dim = 0; dim + 2 < result->rank; dim++)
        add_slide(&made, ((const ab_slide *)call->parameters)[dim], input->shape[2 + dim],
                  result->shape[2 + dim], weights[AB_LEADING_DIMS + dim]);
    return made;
}

bool ab_contraction_of_call(const char *kernel, const abele_kernel_call *call, ab_contraction *found)
{
    if (strcmp(kernel, "abele.matmul") == 0)
        *found = of_matmul(call);
    else if (strcmp(kernel, "abele.convolution") == 0)
        *found = of_convolution(call);
    else
        return false;
    return true;
}

bool ab_contraction_is_empty(const ab_contraction *self)
{
    bool is_empty = false;
    for (size_t loop = 0; loop < ab_contraction_loops(self); loop++)
        is_empty |= self->extents[loop] == 0;
    for (size_t dim = 0; dim < self->rank; dim++)
        is_empty |= self->field[dim] == 0;
    return is_empty;
}

bool ab_role_has_loop(ab_role role, size_t loop)
{
    static const size_t lacked[AB_ROLES] = {[AB_RESULT] = D, [AB_LEFT] = C, [AB_RIGHT] = R};
    if (loop < AB_PLAIN_LOOPS)
        return loop != lacked[role];
    const bool is_tap = (loop - AB_PLAIN_LOOPS) % 2 != 0;
    return role == AB_LEFT || is_tap == (role == AB_RIGHT);
}

ab_range ab_contraction_operand(const ab_contraction *self, ab_role role)
{
    ab_range whole = {.rank = AB_LEADING_DIMS + self->rank};
    for (size_t dim = 0; dim < AB_LEADING_DIMS; dim++)
        whole.end[dim] = self->extents[self->orders[role][dim]];
    for (size_t dim = 0; dim < self->rank; dim++)
        whole.end[AB_LEADING_DIMS + dim] =
            role == AB_LEFT ? self->field[dim]
                            : self->extents[role == AB_RESULT ? AB_OUTPUT_LOOP(dim) : AB_TAP_LOOP(dim)];
    return whole;
}

ab_range ab_contraction_touched(const ab_contraction *self, ab_role role, const size_t *begin,
                                const size_t *end)
{
    ab_range touched = {.rank = AB_LEADING_DIMS + self->rank};
    for (size_t dim = 0; dim < AB_LEADING_DIMS; dim++) {
        touched.begin[dim] = begin[self->orders[role][dim]];
        touched.end[dim] = end[self->orders[role][dim]];
    }
    for (size_t dim = 0; dim < self->rank; dim++) {
        const size_t outputs = AB_OUTPUT_LOOP(dim), taps = AB_TAP_LOOP(dim);
        const size_t loop = role == AB_RESULT ? outputs : taps;
        abele_span span = {.begin = begin[loop], .end = end[loop]};
        if (role == AB_LEFT) {
            ab_slide slide = self->slides[dim];
            slide.origin += (int64_t)begin[taps] * slide.per_tap;
            span = ab_slide_sources(&slide, self->field[dim], end[taps] - begin[taps], begin[outputs],
                                    end[outputs]);
        }
        touched.begin[AB_LEADING_DIMS + dim] = span.begin;
        touched.end[AB_LEADING_DIMS + dim] = span.end;
    }
    return touched;
}

size_t ab_contraction_reach(const ab_contraction *self, size_t dim, size_t outputs, size_t taps)
{
    const ab_slide *slide = &self->slides[dim];
    const size_t across =
        (outputs - 1) * (size_t)labs(slide->per_output) + (taps - 1) * (size_t)labs(slide->per_tap);
    const size_t spanned = slide->dilation == 1 ? across + 1 : across / (size_t)slide->dilation + 1;
    return AB_MIN(AB_MIN(spanned, outputs * taps), self->field[dim]);
}
