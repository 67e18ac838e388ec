/* Element types, and conversion between them.
 *
 * A conversion goes through the one of int64_t, uint64_t and double that holds the source exactly, so it
 * rounds only once. Elements move with memcpy, because the user's data need not be aligned. */
#include "tensor/type.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/saturation.h"

#include <abele/float_mode.h>
#include <math.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#include <pthread.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

typedef struct type_facts {
    const char *name;
    size_t size;
    int64_t lowest; /* of an integer type */
    uint64_t highest;
} type_facts;

static const type_facts types[AB_LAST_TYPE + 1] = {
    [ABELE_NO_TYPE] = {"no type", 0, 0, 0},
    [ABELE_BOOL] = {"bool", 1, 0, 1},
    [ABELE_CHAR] = {"char", 1, INT8_MIN, INT8_MAX},
    [ABELE_INT8] = {"signed char", 1, INT8_MIN, INT8_MAX},
    [ABELE_UINT8] = {"unsigned char", 1, 0, UINT8_MAX},
    [ABELE_INT16] = {"short", 2, INT16_MIN, INT16_MAX},
    [ABELE_UINT16] = {"unsigned short", 2, 0, UINT16_MAX},
    [ABELE_INT32] = {"int", 4, INT32_MIN, INT32_MAX},
    [ABELE_UINT32] = {"unsigned int", 4, 0, UINT32_MAX},
    [ABELE_INT64] = {"long long", 8, INT64_MIN, INT64_MAX},
    [ABELE_UINT64] = {"unsigned long long", 8, 0, UINT64_MAX},
    [ABELE_QUARTER] = {"quarter", 1, 0, 0},
    [ABELE_HALF] = {"half", 2, 0, 0},
    [ABELE_FLOAT] = {"float", 4, 0, 0},
    [ABELE_DOUBLE] = {"double", 8, 0, 0},
};

static const type_facts *facts(abele_type type)
{
    return &types[(unsigned)type <= AB_LAST_TYPE ? type : ABELE_NO_TYPE];
}

size_t abele_type_size(abele_type type)
{
    return facts(type)->size;
}

const char *abele_type_name(abele_type type)
{
    return facts(type)->name;
}

/* ---- Half. Like the hardware, both directions make a NaN quiet and keep the top of its payload. ---- */

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_QUIET = 0x200, HALF_FRACTION = 0x3ff };

float ab_half_to_float(uint16_t half)
{
    const uint32_t magnitude = half & (HALF_SIGN - 1);
    float value;
    if (magnitude <= HALF_FRACTION) {
        value = (float)magnitude * 0x1p-24F;
    } else {
        const uint32_t exponent_shift = magnitude < HALF_INFINITY ? 127 - 15 : 255 - 31;
        const uint32_t quiet = magnitude > HALF_INFINITY ? HALF_QUIET : 0;
        const uint32_t bits = ((magnitude | quiet) << 13) + (exponent_shift << 23);
        memcpy(&value, &bits, sizeof value);
    }
    return copysignf(value, half & HALF_SIGN ? -1.0F : 1.0F);
}

uint16_t ab_half_from_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t sign = bits >> 48 & HALF_SIGN, fraction = bits & ((UINT64_C(1) << 52) - 1);
    const int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    if (isnan(value))
        return (uint16_t)(sign | HALF_INFINITY | HALF_QUIET | fraction >> 42);
    if (exponent > 15)
        return (uint16_t)(sign | HALF_INFINITY);
    if (exponent < -25)
        return (uint16_t)sign;

    /* The leading one lands in the exponent field, as does any carry out of the rounding. */
    const int half_exponent = AB_MAX(exponent, -14), dropped = 42 + half_exponent - exponent;
    const uint64_t significand = fraction | UINT64_C(1) << 52;
    const uint64_t rounding = (UINT64_C(1) << (dropped - 1)) - 1 + (significand >> dropped & 1);
    return (uint16_t)(sign |
                      (((uint64_t)(half_exponent + 14) << 10) + ((significand + rounding) >> dropped)));
}

/* Converts as many whole vectors between half and float as there are, and returns how many elements. */
#if defined(__x86_64__)

static bool has_f16c;

static void detect_f16c(void)
{
    unsigned eax, ebx, ecx, edx;
    has_f16c = __builtin_cpu_supports("avx") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

__attribute__((target("avx"))) static __m256 saturated(__m256 floats)
{
    const __m256 size = _mm256_andnot_ps(_mm256_set1_ps(-0.0F), floats);
    const __m256 clamped =
        _mm256_max_ps(_mm256_min_ps(floats, _mm256_set1_ps(AB_HALF_MAX)), _mm256_set1_ps(-AB_HALF_MAX));
    const __m256 is_finite = _mm256_cmp_ps(size, _mm256_set1_ps(INFINITY), _CMP_LT_OQ);
    return _mm256_or_ps(_mm256_and_ps(is_finite, clamped), _mm256_andnot_ps(is_finite, floats));
}

static bool are_finite(__m128i halves)
{
    const __m128i exponent = _mm_set1_epi16(HALF_INFINITY);
    return !_mm_movemask_epi8(_mm_cmpeq_epi16(_mm_and_si128(halves, exponent), exponent));
}

__attribute__((target("avx,f16c"))) static size_t convert_with_f16c(bool to_half, bool saturates, char *to,
                                                                    const char *from, size_t count)
{
    const size_t whole = count - count % 8;
    if (to_half)
        for (size_t i = 0; i < whole; i += 8) {
            const __m256 floats = _mm256_loadu_ps((const void *)(from + 4 * i));
            __m128i halves = _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT);
            if (saturates && !are_finite(halves))
                halves = _mm256_cvtps_ph(saturated(floats), _MM_FROUND_TO_NEAREST_INT);
            _mm_storeu_si128((void *)(to + 2 * i), halves);
        }
    else
        for (size_t i = 0; i < whole; i += 8)
            _mm256_storeu_ps((void *)(to + 4 * i),
                             _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + 2 * i))));
    return whole;
}

static size_t convert_half_vectors(bool to_half, bool saturates, char *to, const char *from, size_t count)
{
    static pthread_once_t detected = PTHREAD_ONCE_INIT;
    pthread_once(&detected, detect_f16c);
    return has_f16c ? convert_with_f16c(to_half, saturates, to, from, count) : 0;
}

#elif defined(__aarch64__)

static size_t convert_half_vectors(bool to_half, bool saturates, char *to, const char *from, size_t count)
{
    const size_t whole = count - count % 4;
    for (size_t i = 0; i < whole; i += 4) {
        float16x4_t halves;
        float32x4_t floats;
        if (to_half) {
            memcpy(&floats, from + 4 * i, sizeof floats);
            if (saturates)
                floats = vbslq_f32(
                    vcaltq_f32(floats, vdupq_n_f32(INFINITY)),
                    vmaxq_f32(vminq_f32(floats, vdupq_n_f32(AB_HALF_MAX)), vdupq_n_f32(-AB_HALF_MAX)),
                    floats);
            halves = vcvt_f16_f32(floats);
            memcpy(to + 2 * i, &halves, sizeof halves);
        } else {
            memcpy(&halves, from + 2 * i, sizeof halves);
            floats = vcvt_f32_f16(halves);
            memcpy(to + 4 * i, &floats, sizeof floats);
        }
    }
    return whole;
}

#else

static size_t convert_half_vectors(bool to_half, bool saturates, char *to, const char *from, size_t count)
{
    (void)to_half, (void)saturates, (void)to, (void)from, (void)count;
    return 0;
}

#endif

/* ---- Any type to any other, a batch at a time ---- */

enum { BATCH = 256 };

typedef struct batch {
    enum { SIGNED, UNSIGNED, REAL } kind;
    size_t count;
    union {
        uint64_t integers[BATCH]; /* in two's complement */
        double reals[BATCH];
    };
} batch;

/* Sets each of `numbers->member` to `widened`, an expression of the `element` that was read. */
#define LOAD_EACH(type, member, widened)                                                                     \
    for (size_t i = 0; i < numbers->count; i++) {                                                            \
        type element;                                                                                        \
        memcpy(&element, from + i * sizeof element, sizeof element);                                         \
        numbers->member[i] = (__typeof__(*numbers->member))(widened);                                        \
    }

/* Stores `narrowed`, an expression of `i`, as each element. */
#define STORE_EACH(type, narrowed)                                                                           \
    for (size_t i = 0; i < numbers->count; i++) {                                                            \
        const type element = (type)(narrowed);                                                               \
        memcpy(to + i * sizeof element, &element, sizeof element);                                           \
    }

static void load(batch *numbers, abele_type type, const char *from)
{
    numbers->kind = !ab_type_is_integral(type) ? REAL : facts(type)->lowest < 0 ? SIGNED : UNSIGNED;
    /* clang-format off */
    switch (type) {
    case ABELE_BOOL:   LOAD_EACH(uint8_t, integers, element != 0) break;
    case ABELE_CHAR:
    case ABELE_INT8:   LOAD_EACH(int8_t, integers, (int64_t)element) break;
    case ABELE_UINT8:  LOAD_EACH(uint8_t, integers, element) break;
    case ABELE_INT16:  LOAD_EACH(int16_t, integers, element) break;
    case ABELE_UINT16: LOAD_EACH(uint16_t, integers, element) break;
    case ABELE_INT32:  LOAD_EACH(int32_t, integers, element) break;
    case ABELE_UINT32: LOAD_EACH(uint32_t, integers, element) break;
    case ABELE_HALF:   LOAD_EACH(uint16_t, reals, ab_half_to_float(element)) break;
    case ABELE_FLOAT:  LOAD_EACH(float, reals, element) break;
    default:           LOAD_EACH(uint64_t, integers, element) break; /* a double's bits, too */
    }
    /* clang-format on */
}

/* Truncates towards zero. NaN becomes 0. */
static uint64_t saturate(double value, const type_facts *type)
{
    if (isnan(value))
        return 0;
    if (value >= (double)type->highest)
        return type->highest;
    if (value <= (double)type->lowest)
        return (uint64_t)type->lowest;
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static void store_integers(batch *numbers, abele_type type, char *to)
{
    if (numbers->kind == REAL)
        for (size_t i = 0; i < numbers->count; i++)
            numbers->integers[i] =
                type == ABELE_BOOL ? numbers->reals[i] != 0 : saturate(numbers->reals[i], facts(type));

    /* clang-format off */
    switch (type == ABELE_BOOL ? 0 : facts(type)->size) {
    case 0:  STORE_EACH(uint8_t, numbers->integers[i] != 0) break;
    case 1:  STORE_EACH(uint8_t, numbers->integers[i]) break;
    case 2:  STORE_EACH(uint16_t, numbers->integers[i]) break;
    case 4:  STORE_EACH(uint32_t, numbers->integers[i]) break;
    default: STORE_EACH(uint64_t, numbers->integers[i]) break;
    }
    /* clang-format on */
}

/* Number `i` of the batch, cast straight to a floating type. */
#define AS(type, i)                                                                                          \
    (numbers->kind == REAL     ? (type)numbers->reals[i]                                                     \
     : numbers->kind == SIGNED ? (type)(int64_t)numbers->integers[i]                                         \
                               : (type)numbers->integers[i])

static uint16_t half_of(double value, bool saturates)
{
    const bool is_cut = saturates && fabs(value) > AB_HALF_MAX && isfinite(value);
    return ab_half_from_double(is_cut ? copysign(AB_HALF_MAX, value) : value);
}

static void store_reals(const batch *numbers, abele_type type, bool saturates, char *to)
{
    /* An integer that a double has to round is too large for a half either way. */
    /* clang-format off */
    switch (type) {
    case ABELE_HALF:  STORE_EACH(uint16_t, half_of(AS(double, i), saturates)) break;
    case ABELE_FLOAT: STORE_EACH(float, AS(float, i)) break;
    default:          STORE_EACH(double, AS(double, i)) break;
    }
    /* clang-format on */
}

static bool convert(abele_type to_type, void *to, abele_type from_type, const void *from, size_t count,
                    bool saturates)
{
    const size_t to_size = abele_type_size(to_type), from_size = abele_type_size(from_type);
    if (!to_size || !from_size)
        return ab_fail(ABELE_ERROR_TYPE, "cannot convert: %d is not an element type",
                       to_size ? from_type : to_type);
    if (to_type != from_type && (to_type == ABELE_QUARTER || from_type == ABELE_QUARTER))
        return ab_fail(
            ABELE_ERROR_UNSUPPORTED,
            "cannot convert %s to %s: quarter values need metadata; pass their bytes, or see abele/quarter.h",
            abele_type_name(from_type), abele_type_name(to_type));
    if (count == 0)
        return true;
    if (!ab_given(to) || !ab_given(from))
        return false;
    if (to_type == from_type) {
        memmove(to, from, count * to_size);
        return true;
    }

    size_t done = 0;
    if ((to_type == ABELE_HALF && from_type == ABELE_FLOAT) ||
        (to_type == ABELE_FLOAT && from_type == ABELE_HALF))
        done = convert_half_vectors(to_type == ABELE_HALF, saturates, to, from, count);
    for (batch numbers; done < count; done += numbers.count) {
        numbers.count = AB_MIN(count - done, BATCH);
        load(&numbers, from_type, (const char *)from + done * from_size);
        if (ab_type_is_integral(to_type))
            store_integers(&numbers, to_type, (char *)to + done * to_size);
        else
            store_reals(&numbers, to_type, saturates, (char *)to + done * to_size);
    }
    return true;
}

bool abele_type_convert(abele_type to_type, void *to, abele_type from_type, const void *from, size_t count)
{
    return convert(to_type, to, from_type, from, count, to_type == ABELE_HALF && ab_thread_saturates);
}

bool abele_type_convert_saturating(abele_type to_type, void *to, abele_type from_type, const void *from,
                                   size_t count)
{
    return convert(to_type, to, from_type, from, count, true);
}
