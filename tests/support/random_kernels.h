/* Each adds a random use of one family of operators, other than maps and reductions. */
#ifndef TESTS_RANDOM_KERNELS_H
#define TESTS_RANDOM_KERNELS_H

#include "support/random_writer.h"

void random_product(writer *self);
void random_convolution(writer *self);
void random_slice_or_update(writer *self);
void random_sort(writer *self);
void random_fill(writer *self);
void random_draw(writer *self);
void random_activation(writer *self);
void random_classifier(writer *self);

#endif
