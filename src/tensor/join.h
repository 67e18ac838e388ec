/* Making the joins of tensor.h, for concatenations and for reshapes that strides cannot express. */
#ifndef AB_TENSOR_JOIN_H
#define AB_TENSOR_JOIN_H

#include "tensor/tensor.h"

/* Empty parts are left out; at least one is not empty. */
const ab_join *ab_join_create(int64_t rows, size_t count, const abele_tensor *const *parts);

/* The join that `tensor` reads, if it has so many rows and is read whole and in order. Otherwise NULL. */
const ab_join *ab_whole_join_of(const abele_tensor *tensor, int64_t rows);

/* What a part adds to a join's `weight`, and to its `pieces`. A slice of a join counts as one, as it may lie
 * within one part. */
size_t ab_join_weight_of(const abele_tensor *tensor, int64_t rows);
size_t ab_join_pieces_of(const abele_tensor *tensor);

#endif
