/* See row.h. */
#include "ops/row.h"

#include <string.h>

/* A few buffers of this many floats stay in the first-level cache. */
#define BATCH_ELEMENTS 2048

ab_rows ab_rows_of(const abele_array *operand)
{
    ab_rows rows = {.type = ab_working_type(operand->type),
                    .length =
                        operand->rank > 0 && operand->count > 0 ? operand->shape[operand->rank - 1] : 1};
    rows.size = abele_type_size(rows.type);
    rows.count = operand->count / rows.length;
    rows.per_batch = AB_MAX(BATCH_ELEMENTS / rows.length, 1);
    rows.buffer_bytes = ab_round_up(rows.per_batch * rows.length * rows.size, AB_CACHE_LINE);
    return rows;
}

void ab_rows_touch(const ab_rows *rows, const abele_kernel_call *call, size_t operand, const abele_box *box,
                   abele_region_visitor *visit, void *context)
{
    const size_t count = call->operands[operand].count, share = count / AB_MAX(rows->count, 1);
    ab_touch_range(call, operand, box->begin[0] * share, share ? box->end[0] * share : count, visit, context);
}

void ab_rows_touch_all(const abele_kernel_call *call, size_t stage, const abele_box *box,
                       abele_region_visitor *visit, void *context)
{
    (void)stage;
    const ab_rows rows = ab_rows_of(&call->operands[0]);
    for (size_t operand = 0; operand < call->operand_count; operand++)
        ab_rows_touch(&rows, call, operand, box, visit, context);
}

bool ab_rows_next(const ab_rows *rows, const abele_box *box, ab_row_batch *batch)
{
    batch->first = batch->count ? batch->first + batch->count : box->begin[0];
    batch->count = AB_MIN(rows->per_batch, box->end[0] - batch->first);
    return batch->count > 0;
}

void ab_rows_load(const ab_rows *rows, ab_row_batch batch, const abele_array *from, void *to)
{
    ab_convert(rows->type, to, from->type, ab_element_at(from, batch.first * rows->length),
               batch.count * rows->length);
}

void ab_rows_store(const ab_rows *rows, ab_row_batch batch, const void *from, const abele_array *to)
{
    ab_convert(to->type, ab_element_at(to, batch.first * rows->length), rows->type, from,
               batch.count * rows->length);
}

void ab_row_fold(const ab_rows *rows, abele_operation operation, void *out, const void *row)
{
    ab_primitive *combine = ab_primitive_for(operation, rows->type);
    const size_t middle = rows->length / 2 * rows->size;
    /* The upper half is folded on to the lower. The middle one of an odd number waits for the next round. */
    memcpy((char *)out + middle, (const char *)row + middle, rows->size);
    for (size_t left = rows->length; left > 1; left -= left / 2, row = out)
        combine(out, row, (const char *)row + (left - left / 2) * rows->size, row, left / 2);
}

void ab_row_spread(const ab_rows *rows, void *row)
{
    const size_t bytes = rows->length * rows->size;
    for (size_t done = rows->size; done < bytes; done *= 2)
        memcpy((char *)row + done, row, AB_MIN(done, bytes - done));
}
