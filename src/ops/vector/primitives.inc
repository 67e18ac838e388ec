/* Turns operations.def into one set of primitives. The includer defines:
 *
 *   PRIMITIVES                  the name of the set
 *   TARGET                      the attribute that selects the instruction set
 *   VECTOR_BYTES                the size of its vectors
 *   MORE_CASTS                  if it has any, entries for the table of casts
 *   SATURATE                    if it has one, the primitive of that name
 *   SLEEF_FLOAT, SLEEF_DOUBLE   SLEEF's name for a function on such vectors, good to one unit in the last place.
 *                               It must be a deterministic one (finz or cinz): in the others, one large
 *                               element changes how the rest of its vector is rounded.
 *   MULTIPLY_ADD                optional: a * b + c for vectors of floats, rounded once */
#include "base/memory.h"
#include "ops/vector/formulas.h"
#include "ops/vector/primitives.h"

#include <math.h>
#include <string.h>

typedef float float_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef double double_vector __attribute__((vector_size(VECTOR_BYTES)));

/* sleef.h declares only the functions for the instruction set that a whole file is compiled for. */
#define UNARY(name)                                                                                          \
    TARGET float_vector SLEEF_FLOAT(name)(float_vector);                                                     \
    TARGET double_vector SLEEF_DOUBLE(name)(double_vector);
#define BINARY(name)                                                                                         \
    TARGET float_vector SLEEF_FLOAT(name)(float_vector, float_vector);                                       \
    TARGET double_vector SLEEF_DOUBLE(name)(double_vector, double_vector);
UNARY(cbrt) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan)
UNARY(asin) UNARY(tanh) UNARY(erf) BINARY(pow) BINARY(atan2)

/* ---- What the formulas on whole vectors are written with ---- */

#define VECTOR(name) _Generic((T)0, float: SLEEF_FLOAT(name), double: SLEEF_DOUBLE(name))

/* For vectors, on which C has no `?:`. */
#define WHERE(mask, x, y) (V)(((mask) & (__typeof__(mask))(x)) | (~(mask) & (__typeof__(mask))(y)))

/* -|x - y|, which is 0 for equal infinities too. */
#define MINUS_GAP(x, y) WHERE((x) == (y), (V){0}, WHERE((x) > (y), (y) - (x), (x) - (y)))

/* SLEEF's takes several times as long, which shows in every GELU. This is x P(x^2) / Q(x^2), a minimax fit that
 * is within 1e-9 of erf up to 4, beyond which the nearest float is 1. It is computed in doubles. */
TARGET static inline float_vector erf_of_floats(float_vector a)
{
    typedef float_vector V;
    typedef double wide __attribute__((vector_size(2 * VECTOR_BYTES)));
    static const double p[] = {-0x1.811fded0d608fp-25, -0x1.350a9bf19d91ep-22, 0x1.40a00db13bd75p-12, 0x1.837850dbcf95fp-9,
                               0x1.a14aef5bde8bdp-5, 0x1.55d2f9552808ap-3, 0x1.20dd7508ab2d3p+0},
                        q[] = {-0x1.4cd95b821dcafp-21, 0x1.57f74069264b3p-15, 0x1.109b23cf44e2fp-10, 0x1.ba18ce12f1e70p-7,
                               0x1.b05fb9361b623p-4, 0x1.ecccdc9b64566p-2, 1};
    const V most = (V){0} + 4;
    const wide x = __builtin_convertvector(WHERE(a > most, most, WHERE(a < -most, -most, a)), wide), square = x * x;
    wide above = p[0] * square + p[1], below = q[0] * square + q[1];
    _Pragma("GCC unroll 8") for (size_t i = 2; i < AB_COUNT_OF(p); i++) {
        above = above * square + p[i];
        below = below * square + q[i];
    }
    return __builtin_convertvector(x * above / below, V);
}
#define ERF_OF(a) _Generic((T)0, float: erf_of_floats, double: SLEEF_DOUBLE(erf))(a)

#ifdef MULTIPLY_ADD
/* A call of SLEEF's for each vector costs more than the work. This is 2^n (1 + r + r^2 P(r)), with a minimax fit
 * that is within 4e-9, and is good to one unit in the last place. */
TARGET __attribute__((always_inline)) static inline float_vector exp_of_floats(float_vector a)
{
    typedef float_vector V;
    typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
    const V zero = {0}, least = zero - 104, most = zero + 89, x = WHERE(a > most, most, WHERE(a < least, least, a));

    /* The sum's last bits are n + 254, which is the sum of the exponent fields of two factors of 2^n. */
    const V rounder = zero + (0x1.8p23F + 254), sum = MULTIPLY_ADD(x, zero + (float)M_LOG2E, rounder), n = sum - rounder;
    const words both = (words)sum & 511, first = both >> 1;
    const V r = MULTIPLY_ADD(n, zero + 0x1.05c61p-29F, MULTIPLY_ADD(n, zero - 0x1.62e43p-1F, x));
    V p = MULTIPLY_ADD(r, zero + 0x1.6a23fp-10F, zero + 0x1.123a0ap-7F);
    p = MULTIPLY_ADD(r, p, zero + 0x1.5558f2p-5F);
    p = MULTIPLY_ADD(r, p, zero + 0x1.555492p-3F);
    p = MULTIPLY_ADD(r, p, zero + 0x1.fffffcp-2F);
    /* Some CPUs are slow to underflow, as every masked score of a softmax would. */
    return (MULTIPLY_ADD(r * r, p, r) + 1) * (V)(first << 23) * WHERE(a < least, zero, (V)((both - first) << 23));
}
#define EXP_OF(a) _Generic((T)0, float: exp_of_floats, double: SLEEF_DOUBLE(exp))(a)
#else
#define EXP_OF(a) VECTOR(exp)(a)
#endif

/* Frameworks write squares as powers, and their gradients as first powers. Both are correctly rounded, and a
 * vector of them needs no call. */
#define DEFINE_POWER(Type)                                                                                   \
    TARGET static inline Type##_vector power_of_##Type##s(Type##_vector a, Type##_vector b)                  \
    {                                                                                                        \
        typedef Type T;                                                                                      \
        typedef Type##_vector V;                                                                             \
        const V simple = WHERE(b == 1, a, a * a);                                                            \
        uint64_t gaps[sizeof(V) / sizeof(uint64_t)], any = 0;                                                \
        const __auto_type is_hard = (b != 1) & (b != 2);                                                     \
        memcpy(gaps, &is_hard, sizeof gaps);                                                                 \
        for (size_t i = 0; i < AB_COUNT_OF(gaps); i++)                                                       \
            any |= gaps[i];                                                                                  \
        return any ? WHERE(is_hard, VECTOR(pow)(a, b), simple) : simple;                                     \
    }
DEFINE_POWER(float)
DEFINE_POWER(double)
#define POWER_OF(a, b) _Generic((T)0, float: power_of_floats, double: power_of_doubles)(a, b)

static uint64_t whole_root(uint64_t value)
{
    const uint64_t root = AB_MIN((uint64_t)sqrt((double)value), UINT32_MAX);
    return root * root > value ? root - 1 : root;
}

static uint64_t whole_power(uint64_t base, uint64_t exponent)
{
    uint64_t power = 1;
    for (; exponent > 0; exponent /= 2, base *= base)
        power *= exponent % 2 ? base : 1;
    return power;
}

/* ---- The loops ---- */

#define LOOP(function, Out, Type, Third, formula)                                                            \
    TARGET static void function(void *out, const void *as, const void *bs, const void *cs, size_t count)     \
    {                                                                                                        \
        typedef Type T;                                                                                      \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++)                                               \
        {                                                                                                    \
            const T a = ((const T *)as)[i], b = ((const T *)bs)[i];                                          \
            const Third c = ((const Third *)cs)[i];                                                          \
            (void)b, (void)c;                                                                                \
            ((Out *)out)[i] = (Out)(formula);                                                                \
        }                                                                                                    \
    }

/* The last elements are padded to a vector, so that they are computed as all the others are. */
#define VECTOR_LOOP(function, Type, formula)                                                                 \
    TARGET static void function(void *out, const void *as, const void *bs, const void *cs, size_t count)     \
    {                                                                                                        \
        typedef Type T;                                                                                      \
        typedef Type##_vector V;                                                                             \
        (void)cs;                                                                                            \
        const size_t bytes = count * sizeof(T), whole = bytes - bytes % sizeof(V);                           \
        for (size_t at = 0; at < whole; at += sizeof(V)) {                                                   \
            V a, b;                                                                                          \
            memcpy(&a, (const char *)as + at, sizeof a);                                                     \
            memcpy(&b, (const char *)bs + at, sizeof b);                                                     \
            a = (formula);                                                                                   \
            memcpy((char *)out + at, &a, sizeof a);                                                          \
        }                                                                                                    \
        if (whole < bytes)                                                                                   \
            apply_padded(function, (char *)out + whole, (const char *)as + whole, (const char *)bs + whole,  \
                         bytes - whole, sizeof(V) / sizeof(T));                                              \
    }

__attribute__((noinline)) static void apply_padded(ab_primitive *primitive, void *out, const void *a,
                                                   const void *b, size_t bytes, size_t lanes)
{
    char padded[2][VECTOR_BYTES] = {0};
    memcpy(padded[0], a, bytes);
    memcpy(padded[1], b, bytes);
    primitive(padded[0], padded[0], padded[1], padded[0], lanes);
    memcpy(out, padded[0], bytes);
}

/* Each kind of row as its types. ONE makes a primitive, ONE_VECTOR too, and ALSO shares one. */
#define OPERATION(name, word, arity, cycles)
#define REAL(name, ...) ONE(name, FLOAT, float, float, float, __VA_ARGS__) \
                        ONE(name, DOUBLE, double, double, double, __VA_ARGS__)
#define SLEEF(name, ...) ONE_VECTOR(name, FLOAT, float, __VA_ARGS__) ONE_VECTOR(name, DOUBLE, double, __VA_ARGS__)
#define SIGNED(name, ...) ONE(name, INT32, int32_t, int32_t, int32_t, __VA_ARGS__) \
                          ONE(name, INT64, int64_t, int64_t, int64_t, __VA_ARGS__)
#define UNSIGNED(name, ...) ONE(name, UINT32, uint32_t, uint32_t, uint32_t, __VA_ARGS__) \
                            ONE(name, UINT64, uint64_t, uint64_t, uint64_t, __VA_ARGS__)
#define BITS(name, ...) UNSIGNED(name, __VA_ARGS__) ALSO(name, INT32, UINT32) ALSO(name, INT64, UINT64)
#define LOGIC(name, ...) ONE(name, BOOL, uint8_t, uint8_t, uint8_t, __VA_ARGS__)
#define CLASSIFY(name, ...) ONE(name, FLOAT, uint8_t, float, float, __VA_ARGS__) \
                            ONE(name, DOUBLE, uint8_t, double, double, __VA_ARGS__)
#define TEST(name, ...) CLASSIFY(name, __VA_ARGS__) \
                        ONE(name, INT32, uint8_t, int32_t, int32_t, __VA_ARGS__) \
                        ONE(name, INT64, uint8_t, int64_t, int64_t, __VA_ARGS__) \
                        ONE(name, UINT32, uint8_t, uint32_t, uint32_t, __VA_ARGS__) \
                        ONE(name, UINT64, uint8_t, uint64_t, uint64_t, __VA_ARGS__)
#define CHOOSE(name, ...) ONE(name, UINT8, uint8_t, uint8_t, uint8_t, __VA_ARGS__) \
                          ONE(name, UINT16, uint16_t, uint16_t, uint8_t, __VA_ARGS__) \
                          ONE(name, UINT32, uint32_t, uint32_t, uint8_t, __VA_ARGS__) \
                          ONE(name, UINT64, uint64_t, uint64_t, uint8_t, __VA_ARGS__) \
                          ALSO(name, BOOL, UINT8) ALSO(name, INT8, UINT8) ALSO(name, INT16, UINT16) \
                          ALSO(name, HALF, UINT16) ALSO(name, INT32, UINT32) ALSO(name, FLOAT, UINT32) \
                          ALSO(name, INT64, UINT64) ALSO(name, DOUBLE, UINT64)

/* The rules of base/arithmetic.h for whole vectors. Compilers fail to vectorise several of those in a row. */
#define PLUS_VECTORS(a, b) ((a) + (b))
#define SMALLER_VECTOR(a, b) WHERE(((b) < (a)) | ((a) != (a)), b, a)
#define LARGER_VECTOR(a, b) WHERE(((b) > (a)) | ((a) != (a)), b, a)

TARGET static inline float_vector load_floats(const float *from)
{
    float_vector loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

/* Three halvings at a time keep seven of eight results in registers. */
#define FOLD(name, f, on_vectors)                                                                            \
    TARGET static inline float_vector name##_pair(float_vector a, float_vector b)                            \
    {                                                                                                        \
        typedef float_vector V __attribute__((unused));                                                      \
        return on_vectors(a, b); /* NOLINT(misc-redundant-expression): only a NaN differs from itself */     \
    }                                                                                                        \
    TARGET static inline float_vector name##_four(const float *x, size_t gap)                                \
    {                                                                                                        \
        return name##_pair(name##_pair(load_floats(x), load_floats(x + 2 * gap)),                            \
                           name##_pair(load_floats(x + gap), load_floats(x + 3 * gap)));                     \
    }                                                                                                        \
    TARGET static void name##_fold(void *out, const void *as, const void *bs, const void *cs, size_t count)  \
    {                                                                                                        \
        (void)bs, (void)cs;                                                                                  \
        const size_t lanes = sizeof(float_vector) / sizeof(float);                                           \
        const float *x = as;                                                                                 \
        float *to = out;                                                                                     \
        for (; count % (8 * lanes) == 0; x = to) {                                                           \
            count /= 8;                                                                                      \
            for (size_t i = 0; i < count; i += lanes) {                                                      \
                const float_vector eight = name##_pair(name##_four(x + i, 2 * count), name##_four(x + i + count, 2 * count)); \
                memcpy(to + i, &eight, sizeof eight);                                                        \
            }                                                                                                \
        }                                                                                                    \
        for (; count > 1 || x != to; x = to) {                                                               \
            const size_t half = count / 2;                                                                   \
            count -= half;                                                                                   \
            _Pragma("omp simd") for (size_t i = 0; i < half; i++)                                            \
            {                                                                                                \
                const float a = x[i], b = x[i + count];                                                      \
                to[i] = f(a, b);                                                                             \
            }                                                                                                \
            if (count > half)                                                                                \
                to[half] = x[half];                                                                          \
        }                                                                                                    \
    }

#define ACCUMULATORS                                                                                         \
    ACCUMULATOR(ADD, AB_PLUS, PLUS_VECTORS) ACCUMULATOR(MIN, AB_SMALLER, SMALLER_VECTOR)                     \
    ACCUMULATOR(MAX, AB_LARGER, LARGER_VECTOR)

#define ACCUMULATOR(name, f, on_vectors)                                                                     \
    LOOP(name##_into_floats, float, float, float, f(((const T *)out)[i], f(f(a, b), c))) FOLD(name, f, on_vectors)
ACCUMULATORS
#undef ACCUMULATOR

#define ONE(name, TYPE, Out, Type, Third, ...) LOOP(name##_of_##TYPE, Out, Type, Third, __VA_ARGS__)
#define ONE_VECTOR(name, TYPE, Type, ...) VECTOR_LOOP(name##_of_##TYPE, Type, __VA_ARGS__)
#define ALSO(name, TYPE, SHARED)
#define CAST(TO, To, FROM, From, ...) LOOP(TO##_from_##FROM, To, From, From, __VA_ARGS__)
#include "ops/vector/operations.def"
CASTS
#undef ONE
#undef ONE_VECTOR
#undef ALSO
#undef CAST

#define ALSO(name, TYPE, SHARED) [ABELE_OP_##name][ABELE_##TYPE] = name##_of_##SHARED,
#define ONE(name, TYPE, ...) ALSO(name, TYPE, TYPE)
#define ONE_VECTOR(name, TYPE, ...) ALSO(name, TYPE, TYPE)
#define CAST(TO, To, FROM, ...) [ABELE_##TO][ABELE_##FROM] = TO##_from_##FROM,
#define ACCUMULATOR(name, ...) [ABELE_OP_##name][ABELE_FLOAT] = name##_into_floats,
#ifndef MORE_CASTS
#define MORE_CASTS
#endif
#ifndef SATURATE
#define SATURATE NULL
#endif
const ab_primitives PRIMITIVES = {
    .apply = {
#include "ops/vector/operations.def"
    },
    .cast = {MORE_CASTS CASTS},
    .saturate = SATURATE,
    .accumulate = {ACCUMULATORS},
#undef ACCUMULATOR
#define ACCUMULATOR(name, ...) [ABELE_OP_##name][ABELE_FLOAT] = name##_fold,
    .fold = {ACCUMULATORS}};
