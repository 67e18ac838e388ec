/* Random tensors, from the counter-based generator Philox4x32-10.
 *
 * Each element is made from 32 bits that depend on the seed and on the element's row-major place, and on
 * nothing else: not on the mapping, the target or the number of threads. They are not an IPU's numbers. */
#ifndef ABELE_OPS_RANDOM_H
#define ABELE_OPS_RANDOM_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* With the same seed an operator gives the same numbers each time. Given a NULL seed it gives new ones, from
 * the part of abele_graph_random_state on its graph's first tile. That starts the same in each replica and at
 * each load. */
typedef struct abele_seed {
    const abele_tensor *words; /* two int32 or uint32, read when the step runs */
    uint32_t modifier;         /* each value gives numbers unrelated to the others' */
} abele_seed;

typedef enum abele_distribution_kind {
    ABELE_UNIFORM,          /* within [low, high]; for an integer type, up to 2^32 whole numbers */
    ABELE_LOG_UNIFORM,      /* the same, but the logarithm is uniform; low is positive */
    ABELE_NORMAL,           /* of a floating type; it reaches 5.4 deviations */
    ABELE_TRUNCATED_NORMAL, /* the same, without what is more than `limit` deviations from the mean */
    ABELE_BERNOULLI         /* 1 with this probability, and otherwise 0 */
} abele_distribution_kind;

/* Each kind reads only its own members: {ABELE_NORMAL, .deviation = 2}. */
typedef struct abele_distribution {
    abele_distribution_kind kind;
    double low, high;
    double mean, deviation, limit;
    double probability;
} abele_distribution;

/* A new tensor of `type`, shaped and laid out like `like`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_random(abele_graph *graph, const char *name,
                                                             abele_type type, const abele_tensor *like,
                                                             abele_distribution distribution,
                                                             const abele_seed *seed, abele_program **steps);

/* A new tensor in which each element of the floating `tensor` is multiplied by `scale` with probability
 * `keep`, and is otherwise zero. One choice is made for each element of `like`, and broadcast. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_dropout(abele_graph *graph, const char *name, const abele_tensor *tensor, const abele_tensor *like,
                 double keep, double scale, const abele_seed *seed, abele_program **steps);

/* Sets all of abele_graph_random_state, for operators without a seed and for codelets' random builtins. The
 * next draw without a seed on the whole graph gives the numbers that `seed` itself would. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_set_seed(abele_graph *graph, abele_seed seed);

ABELE_END_DECLARATIONS

#endif
