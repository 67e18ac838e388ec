/* See row.h. */
#include "ops/row.h"

#include <string.h>

/* A few buffers of this many floats stay in the first-level cache. */
#define CHUNK_ELEMENTS 2048

ab_rows ab_rows_of(const abele_array *operand)
{
    ab_rows rows = {.type = ab_working_type(operand->type),
                    .length =
                        operand->rank > 0 && operand->count > 0 ? operand->shape[operand->rank - 1] : 1};
    rows.size = abele_type_size(rows.type);
    rows.count = operand->count / rows.length;
    rows.per_chunk = AB_MAX(CHUNK_ELEMENTS / rows.length, 1);
    rows.chunks = ab_divide_up(rows.count, rows.per_chunk);
    rows.buffer_bytes = ab_round_up(rows.per_chunk * rows.length * rows.size, AB_CACHE_LINE);
    return rows;
}

void ab_rows_load(const ab_rows *rows, size_t chunk, const abele_array *from, void *to)
{
    ab_convert(rows->type, to, from->type, ab_element_at(from, chunk * rows->per_chunk * rows->length),
               ab_rows_in(rows, chunk) * rows->length);
}

void ab_rows_store(const ab_rows *rows, size_t chunk, const void *from, const abele_array *to)
{
    ab_convert(to->type, ab_element_at(to, chunk * rows->per_chunk * rows->length), rows->type, from,
               ab_rows_in(rows, chunk) * rows->length);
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
