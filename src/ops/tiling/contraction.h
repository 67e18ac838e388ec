/* A matrix product or a convolution as a nest of loops, which is the form in which it is divided among tiles.
 * A product is a convolution with no spatial dimension. */
#ifndef AB_OPS_TILING_CONTRACTION_H
#define AB_OPS_TILING_CONTRACTION_H

#include "ops/tiling/range.h"
#include "ops/window.h"

#include <abele/kernel.h>

/* Rows are a convolution's batch, columns its output channels and depth its input channels. Each spatial
 * dimension then has a loop over the output and one over the taps. */
enum { AB_LOOP_GROUPS, AB_LOOP_ROWS, AB_LOOP_COLUMNS, AB_LOOP_DEPTH, AB_PLAIN_LOOPS };
#define AB_OUTPUT_LOOP(dim) (AB_PLAIN_LOOPS + 2 * (size_t)(dim))
#define AB_TAP_LOOP(dim) (AB_OUTPUT_LOOP(dim) + 1)
#define AB_MAX_LOOPS AB_OUTPUT_LOOP(ABELE_MAX_FIELD_RANK)

/* In the order of the kernels' operands. The left factor is a convolution's input. */
typedef enum ab_role { AB_RESULT, AB_LEFT, AB_RIGHT, AB_ROLES } ab_role;

/* The dimensions of an operand before the spatial ones. */
#define AB_LEADING_DIMS 3

typedef struct ab_contraction {
    abele_type input_type, partials_type, output_type;
    size_t rank; /* spatial */
    size_t extents[AB_MAX_LOOPS];
    size_t field[ABELE_MAX_FIELD_RANK]; /* of the input, once it is truncated */
    ab_slide slides[ABELE_MAX_FIELD_RANK];
    uint8_t orders[AB_ROLES][AB_LEADING_DIMS]; /* the loop along each leading dimension */
} ab_contraction;

/* The sizes of {groups, rows, depth} times {groups, depth, columns}, by loop. Half partials count only where
 * all the operands are halves. */
ab_contraction ab_contraction_of_product(abele_type input, abele_type output, bool has_half_partials,
                                         const size_t extents[AB_PLAIN_LOOPS]);

/* Makes that a convolution of {batch, groups * in} with {groups, out, in}, and adds a spatial dimension, of
 * which the sizes are those before the window's transforms. Fails as abele_window_measure does. */
void ab_contraction_order_as_convolution(ab_contraction *self);
bool ab_contraction_add_window(ab_contraction *self, const abele_window *window, size_t input, size_t taps);

/* Whether a call that its kernel has accepted is of a product or a convolution, and if so, which. */
bool ab_contraction_of_call(const char *kernel, const abele_kernel_call *call, ab_contraction *found);

static inline size_t ab_contraction_loops(const ab_contraction *self)
{
    return AB_OUTPUT_LOOP(self->rank);
}

/* Whether it has nothing to multiply. */
bool ab_contraction_is_empty(const ab_contraction *self);

/* Whether an operand's elements change along a loop. */
bool ab_role_has_loop(ab_role role, size_t loop);

/* All of an operand, with the groups as a dimension of their own. */
ab_range ab_contraction_operand(const ab_contraction *self, ab_role role);

/* The least box of an operand that holds what iterations [begin, end) of each loop touch. */
ab_range ab_contraction_touched(const ab_contraction *self, ab_role role, const size_t *begin,
                                const size_t *end);

/* How many entries of the input so many consecutive outputs and taps meet along a spatial dimension. */
size_t ab_contraction_reach(const ab_contraction *self, size_t dim, size_t outputs, size_t taps);

#endif
