/* See combine.h. */
#include "ops/slice/combine.h"

#include "base/arithmetic.h"
#include "ops/line.h"

/* Halves are widened this many at a time. */
#define HALF_BLOCK 128

#define LINE_PARAMETERS                                                                                      \
    void *restrict to, ptrdiff_t to_stride, const void *restrict from, ptrdiff_t from_stride, size_t count,  \
        const void *scale

#define DEFINE_REPLACE(bits)                                                                                 \
    static void replace##bits(LINE_PARAMETERS)                                                               \
    {                                                                                                        \
        (void)scale;                                                                                         \
        ab_copy_line(to, to_stride, from, from_stride, count, (bits) / 8);                                   \
    }
AB_EACH_WIDTH(DEFINE_REPLACE)

/* `result` is an expression in a (the old value), b (the update) and s (the scale). */
#define DEFINE_LINE(name, type, result)                                                                      \
    static inline type name##_of(type a, type b, type s)                                                     \
    {                                                                                                        \
        (void)s;                                                                                             \
        return (type)(result);                                                                               \
    }                                                                                                        \
    static void name(LINE_PARAMETERS)                                                                        \
    {                                                                                                        \
        type *out = to;                                                                                      \
        const type *in = from, factor = *(const type *)scale;                                                \
        if (to_stride == 1 && from_stride == 1) {                                                            \
            _Pragma("omp simd") for (size_t i = 0; i < count; i++) out[i] =                                  \
                name##_of(out[i], in[i], factor);                                                            \
        } else {                                                                                             \
            for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)                                                 \
                out[i * to_stride] = name##_of(out[i * to_stride], in[i * from_stride], factor);             \
        }                                                                                                    \
    }

#define DEFINE_LINES(name, type)                                                                             \
    DEFINE_LINE(add_##name, type, AB_PLUS(a, AB_TIMES(b, s)))                                                \
    DEFINE_LINE(multiply_##name, type, AB_TIMES(a, b))                                                       \
    DEFINE_LINE(min_##name, type, AB_SMALLER(a, b))                                                          \
    DEFINE_LINE(max_##name, type, AB_LARGER(a, b))
DEFINE_LINES(int8, int8_t)
DEFINE_LINES(uint8, uint8_t)
DEFINE_LINES(int16, int16_t)
DEFINE_LINES(uint16, uint16_t)
DEFINE_LINES(int32, int32_t)
DEFINE_LINES(uint32, uint32_t)
DEFINE_LINES(int64, int64_t)
DEFINE_LINES(uint64, uint64_t)
DEFINE_LINES(float, float)
DEFINE_LINES(double, double)

static void widen(float *to, const uint16_t *from, ptrdiff_t stride, size_t count)
{
    uint16_t packed[HALF_BLOCK];
    replace16(packed, 1, from, stride, count, NULL);
    ab_convert(ABELE_FLOAT, to, ABELE_HALF, packed, count);
}

static void through_float(ab_line_combiner *combine, LINE_PARAMETERS)
{
    for (size_t done = 0; done < count; done += HALF_BLOCK) {
        const size_t length = AB_MIN(count - done, HALF_BLOCK);
        uint16_t *out = (uint16_t *)to + (ptrdiff_t)done * to_stride, packed[HALF_BLOCK];
        float old[HALF_BLOCK], update[HALF_BLOCK];
        widen(old, out, to_stride, length);
        widen(update, (const uint16_t *)from + (ptrdiff_t)done * from_stride, from_stride, length);
        combine(old, 1, update, 1, length, scale);
        ab_convert(ABELE_HALF, packed, ABELE_FLOAT, old, length);
        replace16(out, to_stride, packed, 1, length, NULL);
    }
}

#define DEFINE_HALF(verb)                                                                                    \
    static void verb##_half(LINE_PARAMETERS)                                                                 \
    {                                                                                                        \
        through_float(verb##_float, to, to_stride, from, from_stride, count, scale);                         \
    }
DEFINE_HALF(add)
DEFINE_HALF(multiply)
DEFINE_HALF(min)
DEFINE_HALF(max)

#define ROW(bits, name)                                                                                      \
    {                                                                                                        \
        replace##bits, add_##name, multiply_##name, min_##name, max_##name                                   \
    }

static ab_line_combiner *const combiners[][ABELE_COMBINE_MAX + 1] = {
    [ABELE_BOOL] = {replace8},        [ABELE_QUARTER] = {replace8},     [ABELE_CHAR] = ROW(8, int8),
    [ABELE_INT8] = ROW(8, int8),      [ABELE_UINT8] = ROW(8, uint8),    [ABELE_INT16] = ROW(16, int16),
    [ABELE_UINT16] = ROW(16, uint16), [ABELE_INT32] = ROW(32, int32),   [ABELE_UINT32] = ROW(32, uint32),
    [ABELE_INT64] = ROW(64, int64),   [ABELE_UINT64] = ROW(64, uint64), [ABELE_HALF] = ROW(16, half),
    [ABELE_FLOAT] = ROW(32, float),   [ABELE_DOUBLE] = ROW(64, double)};

ab_line_combiner *ab_combiner_for(abele_type type, abele_combination combination)
{
    return (size_t)type < AB_COUNT_OF(combiners) && (size_t)combination < AB_COUNT_OF(*combiners)
               ? combiners[type][combination]
               : NULL;
}
