/* The spaces and regions that many kernels have. */
#ifndef AB_OPS_BOX_H
#define AB_OPS_BOX_H

#include "ops/common.h"

/* A point for each element of an output, in row-major order. No cut falls within a cache line of a contiguous
 * one. */
static inline abele_space ab_flat_space(const abele_array *output, double operations)
{
    return (abele_space){
        output->count > 0, {output->count}, {AB_CACHE_LINE / abele_type_size(output->type)}, operations};
}

/* Visits columns [left, right) of rows [top, bottom) of an operand, taken as a matrix of `rows` rows. */
static inline void ab_touch_matrix(const abele_kernel_call *call, size_t operand, size_t rows, size_t top,
                                   size_t bottom, size_t left, size_t right, abele_region_visitor *visit,
                                   void *context)
{
    const size_t shape[] = {rows, call->operands[operand].count / rows};
    visit(context, &(abele_region){operand, 2, shape, (size_t[]){top, left},
                                   (size_t[]){bottom, AB_MIN(right, shape[1])}});
}

/* Visits elements [begin, end) of an operand, in row-major order. */
static inline void ab_touch_range(const abele_kernel_call *call, size_t operand, size_t begin, size_t end,
                                  abele_region_visitor *visit, void *context)
{
    visit(context, &(abele_region){operand, 1, &call->operands[operand].count, &begin, &end});
}

/* A `touch` for a kernel whose operands all have one row for each point along the first dimension. */
static inline void ab_touch_each_row(const abele_kernel_call *call, size_t rows, const abele_box *box,
                                     abele_region_visitor *visit, void *context)
{
    for (size_t operand = 0; operand < call->operand_count; operand++)
        ab_touch_matrix(call, operand, rows, box->begin[0], box->end[0], 0, SIZE_MAX, visit, context);
}

#endif
