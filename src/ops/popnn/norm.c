/* popnn's norms, which are the steps of ops/norm/norm.h one at a time. */
#include "ops/norm/norm.h"

abele_statistics abele_popnn_statistics(abele_graph *graph, const char *name, abele_popnn_norm norm,
                                        const abele_tensor *tensor, size_t groups, double epsilon,
                                        bool is_unbiased, abele_program **steps)
{
    ab_norm self;
    return ab_norm_begin(&self, graph, name, tensor, steps) && ab_norm_choose(&self, norm, groups)
               ? ab_norm_statistics(&self, epsilon, is_unbiased)
               : (abele_statistics){0};
}

const abele_tensor *abele_popnn_whiten(abele_graph *graph, const char *name, abele_popnn_norm norm,
                                       const abele_tensor *tensor, abele_statistics statistics,
                                       abele_program **steps)
{
    ab_norm self;
    return ab_norm_begin(&self, graph, name, tensor, steps) && ab_norm_follow(&self, norm, statistics.mean)
               ? ab_norm_apply(&self, (ab_norm_terms){.statistics = &statistics})
               : NULL;
}

const abele_tensor *abele_popnn_scale_channels(abele_graph *graph, const char *name,
                                               const abele_tensor *tensor, const abele_tensor *scale,
                                               const abele_tensor *const *shift, abele_program **steps)
{
    ab_norm self;
    return ab_norm_begin(&self, graph, name, tensor, steps)
               ? ab_norm_apply(&self, (ab_norm_terms){.scale = &scale, .shift = shift})
               : NULL;
}

abele_norm_gradients abele_popnn_parameter_gradients(abele_graph *graph, const char *name,
                                                     const abele_tensor *whitened,
                                                     const abele_tensor *gradient, abele_program **steps)
{
    ab_norm self;
    return ab_norm_begin(&self, graph, name, whitened, steps)
               ? ab_norm_gradients(&self, (ab_norm_backward){gradient, .wants_parameters = true})
               : (abele_norm_gradients){0};
}

const abele_tensor *abele_popnn_input_gradient(abele_graph *graph, const char *name, abele_popnn_norm norm,
                                               const abele_tensor *whitened,
                                               const abele_tensor *inverse_deviation,
                                               const abele_tensor *const *scale, const abele_tensor *gradient,
                                               abele_program **steps)
{
    ab_norm self;
    const ab_norm_backward given = {gradient, .inverse_deviation = &inverse_deviation, .scale = scale};
    return ab_norm_begin(&self, graph, name, whitened, steps) &&
                   ab_norm_follow(&self, norm, inverse_deviation)
               ? ab_norm_gradients(&self, given).input
               : NULL;
}

const abele_tensor *abele_popnn_add_norm_parameter(abele_graph *graph, const char *name, abele_type type,
                                                   const abele_tensor *tensor)
{
    if (!ab_given(tensor))
        return NULL;
    if (abele_tensor_rank(tensor) < 2)
        return ab_fail(ABELE_ERROR_SHAPE, "norm of %s: it must be {batch, channels, field...}",
                       ab_operand_phrase(tensor).text);
    return ab_add_spread(graph, name, type, 1, abele_tensor_shape(tensor) + 1);
}

abele_norm_flops abele_popnn_norm_flops(uint64_t statistics, uint64_t activations)
{
    return (abele_norm_flops){.inference = 2 * activations,
                              .forward = 6 * activations + 5 * statistics,
                              .backward = 8 * activations + 2 * statistics,
                              .update = 3 * activations + 4 * statistics};
}
