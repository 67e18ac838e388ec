/* One step back through PopLibs' plain recurrent layer. */
#include "ops/common.h"

#include <abele/popnn_recurrent.h>
#include <abele/popops.h>

static const float one = 1;
static const abele_expr unscaled = {ABELE_OP_NUMBER, .number = {ABELE_FLOAT, 1, &one}};

const abele_tensor *abele_popnn_step_back(abele_graph *graph, const char *name, abele_activation activation,
                                          const abele_tensor *output, const abele_tensor *at_output,
                                          const abele_tensor *at_next_sums, const abele_tensor *feedback,
                                          const abele_poplin_options *options, abele_program **steps)
{
    const abele_tensor *backwards = abele_tensor_transpose(feedback);
    const abele_tensor *total = abele_poplin_create_product(graph, name, abele_tensor_type(at_next_sums),
                                                            at_next_sums, backwards, options);
    if (!total ||
        !ab_add_named(steps, name, abele_poplin_multiply(graph, total, at_next_sums, backwards, options)) ||
        !ab_add_named(steps, name,
                      abele_popops_scaled_add(total, at_output, (abele_popops_scales){.of_b = &unscaled})))
        return NULL;
    if (output && abele_tensor_count(output) == abele_tensor_count(total))
        total = abele_tensor_reshape(total, abele_tensor_rank(output), abele_tensor_shape(output));
    return abele_op_activation_gradient(
        graph, name, activation == ABELE_SCALED_SOFTMAX ? ABELE_SOFTMAX : activation, output, total, steps);
}

abele_program *abele_popnn_add_step_gradients(abele_graph *graph, abele_recurrent_weights totals,
                                              const abele_tensor *at_sums, const abele_tensor *input,
                                              const abele_tensor *output_before,
                                              const abele_poplin_options *options)
{
    const abele_reduce over_batch = {ABELE_REDUCE_ADD, ABELE_DIMS(0), NULL, true};
    abele_program *work = abele_poplin_multiply_add(graph, totals.input, &unscaled,
                                                    abele_tensor_transpose(input), at_sums, options);
    work = abele_program_append(work, abele_poplin_multiply_add(graph, totals.recurrent, &unscaled,
                                                                abele_tensor_transpose(output_before),
                                                                at_sums, options));
    return abele_program_append(
        work, abele_popops_reduce_into(graph, totals.biases, at_sums, over_batch, ABELE_FLOAT));
}
