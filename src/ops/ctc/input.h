/* The input that the CTC kernels share. Their space has a point for each batch entry. */
#ifndef AB_OPS_CTC_INPUT_H
#define AB_OPS_CTC_INPUT_H

#include "ops/common.h"

#include <abele/ops/ctc.h>
#include <math.h>

/* The first operands. */
enum { AB_CTC_SCORES, AB_CTC_LENGTHS, AB_CTC_OTHERS };

/* What a logarithm of a sum costs, in multiply-adds. */
#define AB_LOG_ADD_OPERATIONS 200

/* Checks the struct itself, and gives its `log_of_zero`. The kernels' plans check the tensors. */
bool ab_ctc_check(const char *what, const abele_ctc *ctc, abele_program **steps, double *log_of_zero);

/* Checks the first operands and the blank. */
bool ab_ctc_plan_input(const char *what, const abele_kernel_call *call, uint64_t blank);

/* Checks that an operand, which `role` describes, has this shape, and is floating or else of integers. */
bool ab_ctc_expect(const char *what, const char *role, const abele_array *array, bool is_floating,
                   size_t rank, const size_t *shape);

/* Reads one of the lengths, which must not pass `most`. */
bool ab_ctc_length(const char *what, const char *role, const abele_array *lengths, size_t entry, size_t most,
                   size_t *length);

/* Where the classes of one step and batch entry lie in an operand {steps, batch, classes}. */
static inline void *ab_ctc_row(const abele_array *array, size_t step, size_t entry)
{
    return ab_element_at(array, (step * array->shape[1] + entry) * array->shape[2]);
}

/* Visits a box's part of an operand whose dimension `dim` is the batch. */
void ab_ctc_touch(const abele_kernel_call *call, size_t operand, size_t dim, const abele_box *box,
                  abele_region_visitor *visit, void *context);

static inline double ab_log_add(double a, double b)
{
    if (a == -INFINITY || b == -INFINITY)
        return a == -INFINITY ? b : a;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

#endif
