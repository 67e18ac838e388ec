/* poprand's reading of a distribution's parameters, and its dropout, in terms of abele_op_random. */
#include "ops/common.h"

#include <math.h>

/* An IPU compares 16 random bits with the probability. */
#define PROBABILITY_STEPS 65536

static abele_distribution range_of(abele_type type, abele_distribution range)
{
    if (ab_is_floating(type))
        return range.low > range.high ? (abele_distribution){range.kind, .low = range.high, .high = range.low}
                                      : range;
    if (range.kind == ABELE_LOG_UNIFORM)
        return (abele_distribution){range.kind, .low = range.low,
                                    .high = range.high - (range.high - range.low >= 1)};
    return (abele_distribution){range.kind, .low = trunc(range.low),
                                .high = trunc(range.low) + floor(range.high - range.low)};
}

static abele_distribution translated(abele_type type, abele_distribution given)
{
    if (given.kind == ABELE_UNIFORM || given.kind == ABELE_LOG_UNIFORM)
        return range_of(type, given);
    if (given.kind == ABELE_TRUNCATED_NORMAL && given.limit == 0)
        return (abele_distribution){ABELE_NORMAL, .mean = given.mean};
    given.deviation = fabs(given.deviation);
    given.probability =
        given.probability > 1 ? 1 : floor(given.probability * PROBABILITY_STEPS) / PROBABILITY_STEPS;
    return given;
}

const abele_tensor *abele_poprand_random(abele_graph *graph, const char *name, abele_type type,
                                         const abele_tensor *like, abele_distribution distribution,
                                         const abele_seed *seed, abele_program **steps)
{
    return abele_op_random(graph, name, type, like, translated(type, distribution), seed, steps);
}

const abele_tensor *abele_poprand_dropout(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                          const abele_tensor *like, double keep, double scale,
                                          const abele_seed *seed, abele_program **steps)
{
    if (!ab_given(tensor) || !ab_given(like))
        return NULL;
    const abele_type type = abele_tensor_type(tensor);
    const abele_tensor *both[] = {like, tensor};
    if (!((keep >= 0 && keep <= 1) ||
          ab_fail(ABELE_ERROR_ARGUMENT, "the probability %g must be from 0 to 1", keep)) ||
        !(ab_is_arithmetic(type) || ab_fail(ABELE_ERROR_TYPE, "such elements cannot be computed")) ||
        !abele_tensor_broadcast_together(AB_COUNT_OF(both), both)) {
        ab_error_prefix("dropout of %s like %s", ab_operand_phrase(tensor).text,
                        ab_operand_phrase(like).text);
        return NULL;
    }
    if (keep == 1)
        return abele_op_duplicate(graph, name, tensor, ABELE_CLONE_DEFAULT, steps);

    const abele_tensor *kept =
        abele_poprand_random(graph, name ? name : "dropout mask", ABELE_BOOL, like,
                             (abele_distribution){ABELE_BERNOULLI, .probability = keep}, seed, steps);
    const abele_tensor *result =
        kept ? abele_graph_add_like(graph, name ? name : "dropout", type, AB_COUNT_OF(both), both) : NULL;
    const abele_expr *mask =
        ABELE_APPLY(MULTIPLY, ABELE_CAST(type, ABELE_TENSOR(kept)), ABELE_CAST(type, ABELE_NUMBER(scale)));
    return result && ab_add_named(steps, name,
                                  abele_op_assign(result, ABELE_APPLY(MULTIPLY, ABELE_TENSOR(tensor), mask)))
               ? result
               : NULL;
}
