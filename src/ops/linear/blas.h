/* One matrix product on the calling thread, and what the operators that are made of them share. */
#ifndef AB_OPS_LINEAR_BLAS_H
#define AB_OPS_LINEAR_BLAS_H

#include "ops/product.h"

/* Any number of threads may call this at once. It starts none. It fails if the library is missing. */
bool ab_multiply(ab_product product);

/* Whether a product is of doubles, and large enough for the BLAS to pack its operands. Each sum then has an
 * order that the depth alone decides, so parts of the result that are multiplied with `is_packed` have the
 * bits of the whole, provided that they begin on multiples of the grains, which are the sides of the
 * micro-kernel's tile. Smaller products have many methods, and must be cut by their shape alone. */
bool ab_product_packs(const ab_product *whole, size_t *row_grain, size_t *column_grain);

/* Checks the types of a product's operands, and returns the one to compute in, or ABELE_NO_TYPE. */
abele_type ab_product_type(abele_type a, abele_type b, abele_type result);

/* Whether asking for `partials` gives sums that are halves. */
static inline bool ab_has_half_partials(abele_type partials, const abele_tensor *input,
                                        const abele_tensor *result)
{
    return partials == ABELE_HALF && abele_tensor_type(input) == ABELE_HALF &&
           abele_tensor_type(result) == ABELE_HALF;
}

/* Kernels are given floats for quarters. The steps that make them are added to `before`, which may be NULL.
 */
abele_type ab_factor_type(const abele_tensor *input);
const abele_tensor *ab_factor_of(const abele_tensor *input, abele_program **before);
abele_program *ab_after(abele_program *before, abele_program *step);

/* Inputs of another type than the one to compute in are widened into the workspace, in a stage of their own.
 * They are operands 1 and 2 of the call, which have one type, and the stage has a point for each element. */
void ab_widening_plan(const abele_kernel_call *call, abele_type type, abele_kernel_plan *plan, size_t stage);
void ab_widening_run(const abele_kernel_call *call, abele_type type, const abele_box *box);
void ab_widening_touch(const abele_kernel_call *call, const abele_box *box, abele_region_visitor *visit,
                       void *context);

/* Where a later stage finds an input's elements in that type. Its `touch` should name the input all the same,
 * so that cuts are judged by what each box reads. */
char *ab_widened(const abele_kernel_call *call, abele_type type, size_t operand);

/* Converts a block between matrices whose column strides are 1. */
bool ab_convert_block(abele_type to_type, ab_matrix to, abele_type from_type, ab_matrix from, size_t rows,
                      size_t columns);

#endif
