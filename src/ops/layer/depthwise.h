/* The loops of depthwise layers, in which the groups lie next to each other and fill the vectors. They do so
 * little with each element that they widen and narrow halves in registers. A sum is made in floats, tap by
 * tap, and has the same bits whatever its lane and the types in which its terms are stored. */
#ifndef AB_OPS_LAYER_DEPTHWISE_H
#define AB_OPS_LAYER_DEPTHWISE_H

#include "ops/layer/dnn.h"

enum { AB_FEWEST_GROUPS = 16, AB_MOST_DEPTHWISE_TAPS = 1024 };

/* Halves are narrowed as by ab_convert. Both take a problem within those limits, of which a pad may be of any
 * size, or negative as a ptrdiff_t. Taps that meet padding are left out. */
typedef struct ab_depthwise_loops {
    bool takes_halves;

    /* The weights are {taps..., groups}. */
    void (*convolve)(const ab_dnn_problem *problem, const ab_strided *output, const ab_strided *input,
                     float *weights);

    /* Adds to the gradient at the weights, from that at the output, which has the input's type. The sums are
     * {taps..., groups rounded up to a multiple of AB_FEWEST_GROUPS}. If that adds any, the last
     * AB_FEWEST_GROUPS places are those of as many last groups. It prefetches `rows_ahead`, unless that is 0.
     */
    void (*correlate)(const ab_dnn_problem *problem, const ab_strided *output, const ab_strided *input,
                      float *sums, size_t rows_ahead);
} ab_depthwise_loops;

/* For one of ab_primitive_sets. */
const ab_depthwise_loops *ab_depthwise_loops_for(const ab_primitives *set);

static inline const ab_depthwise_loops *ab_best_depthwise_loops(void)
{
    return ab_depthwise_loops_for(ab_primitive_sets()[0]);
}

/* Whether the best loops can use an operand where it lies. */
static inline bool ab_depthwise_takes(const ab_strided *array)
{
    return array->strides[AB_GROUP] == 1 &&
           (array->type == ABELE_FLOAT || ab_best_depthwise_loops()->takes_halves);
}

#endif
