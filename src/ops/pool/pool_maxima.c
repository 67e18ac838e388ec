/* Every window is taken to be 3 x 3. One that is smaller, or meets the padding, repeats its last row or
 * column, which changes no maximum. As in a strip, columns are folded first. */
#include "ops/pool/pool_maxima.h"

#include "ops/pool/pool_strips.h"
#include "ops/vector/versions.h"

enum { SIDE = 3, LEAST_CHANNELS = 16 };

/* AB_LARGER with no branch, so that several in a row are vectorised. */
AB_INLINED float larger(float a, float b)
{
    typedef union {
        float value;
        uint32_t bits;
    } word;
    const uint32_t takes_b = -(uint32_t)(b > a) | -(uint32_t)(__builtin_isnan(a) != 0);
    return (word){.bits = ((word){b}.bits & takes_b) | ((word){a}.bits & ~takes_b)}.value;
}

AB_INLINED float largest_of_column(const float *top, const ptrdiff_t *rows)
{
    return larger(larger(top[rows[0]], top[rows[1]]), top[rows[2]]);
}

static ab_pool_range held_by(const abele_kernel_call *call, size_t dim, size_t output)
{
    const ab_pool_parameters *how = call->parameters;
    return ab_pool_held(&how->windows[dim - 2], call->operands[INPUT].shape[dim],
                        (ab_pool_range){(int64_t)output, (int64_t)output + 1});
}

AB_INLINED void find_offsets(const abele_kernel_call *call, size_t dim, size_t output, ptrdiff_t *offsets)
{
    const ab_pool_range held = held_by(call, dim, output);
    for (int64_t tap = 0; tap < SIDE; tap++)
        offsets[tap] = AB_MIN(held.begin + tap, held.end - 1) * call->operands[INPUT].strides[dim];
}

AB_INLINED void pool_row(const abele_kernel_call *call, float *to, const float *image, size_t y,
                         size_t channels)
{
    const abele_array *result = &call->operands[RESULT];
    ptrdiff_t rows[SIDE], columns[SIDE];
    find_offsets(call, 2, y, rows);
    for (size_t x = 0; x < result->shape[3]; x++, to += result->strides[3]) {
        find_offsets(call, 3, x, columns);
#pragma omp simd
        for (size_t c = 0; c < channels; c++)
            to[c] = larger(larger(largest_of_column(image + columns[0] + c, rows),
                                  largest_of_column(image + columns[1] + c, rows)),
                           largest_of_column(image + columns[2] + c, rows));
    }
}

AB_VERSIONS(run_row, (call, to, image, y, channels), pool_row(call, to, image, y, channels),
            const abele_kernel_call *call, float *to, const float *image, size_t y, size_t channels)

static bool suits(const abele_kernel_call *call)
{
    const ab_pool_parameters *how = call->parameters;
    const abele_array *result = &call->operands[RESULT];
    bool fits = how->task == AB_POOL_MAX && result->rank == 4 && result->shape[1] >= LEAST_CHANNELS;
    for (size_t o = RESULT; fits && o <= INPUT; o++)
        fits = call->operands[o].type == ABELE_FLOAT && call->operands[o].strides[1] == 1;
    for (size_t dim = 2; fits && dim < 4; dim++) {
        const ab_pool_range first = held_by(call, dim, 0), last = held_by(call, dim, result->shape[dim] - 1);
        fits = how->windows[dim - 2].size <= SIDE && first.begin < first.end && last.begin < last.end;
    }
    return fits;
}

bool ab_pool_try_small_maxima(const abele_kernel_call *call, const abele_box *box)
{
    if (!suits(call))
        return false;
    const abele_array *result = &call->operands[RESULT], *input = &call->operands[INPUT];
    for (size_t sample = box->begin[0]; sample < box->end[0]; sample++) {
        float *to = (float *)result->data + (ptrdiff_t)sample * result->strides[0] + box->begin[1];
        const float *image = (float *)input->data + (ptrdiff_t)sample * input->strides[0] + box->begin[1];
        for (size_t y = box->begin[2]; y < box->end[2]; y++)
            run_row(call, to + (ptrdiff_t)y * result->strides[2], image, y, box->end[1] - box->begin[1]);
    }
    return true;
}
