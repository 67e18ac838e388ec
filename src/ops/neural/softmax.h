/* The activations that work on rows: ABELE_SOFTMAX and those after it. */
#ifndef AB_OPS_NEURAL_SOFTMAX_H
#define AB_OPS_NEURAL_SOFTMAX_H

#include <abele/ops/neural.h>

/* The tensors have one shape and one floating type. `to` may be `from`. */
abele_program *ab_softmax(abele_activation activation, const abele_tensor *to, const abele_tensor *from);

abele_program *ab_softmax_gradient(abele_activation activation, const abele_tensor *to,
                                   const abele_tensor *output, const abele_tensor *gradient);

#endif
