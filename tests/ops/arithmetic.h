/* Element-wise operations one element at a time, as plainly as they can be written, and random operands. */
#ifndef TESTS_OPS_ARITHMETIC_H
#define TESTS_OPS_ARITHMETIC_H

#include "ops/fixture.h"

#include <math.h>

/* Holds any element exactly. */
typedef long double number;

static inline bool is_real(abele_type type)
{
    return type >= ABELE_HALF;
}

static inline bool is_signed_integer(abele_type type)
{
    return type == ABELE_CHAR || type == ABELE_INT8 || type == ABELE_INT16 || type == ABELE_INT32 ||
           type == ABELE_INT64;
}

static inline abele_type random_type(generator *random)
{
    const abele_type type = (abele_type)(1 + random_below(random, ABELE_DOUBLE));
    return type == ABELE_QUARTER ? ABELE_FLOAT : type;
}

static inline size_t arity_of(abele_operation operation)
{
#define WITHIN(first, last) (operation >= ABELE_OP_##first && operation <= ABELE_OP_##last)
    if (WITHIN(CLAMP, SELECT))
        return 3;
    return 1U + (WITHIN(ADD, MAX) || WITHIN(POWER, INV_STD_DEV_TO_VARIANCE) ||
                 WITHIN(BIT_AND, SHIFT_RIGHT_SIGNED) || WITHIN(EQUAL, GREATER_EQUAL) || WITHIN(AND, OR));
}

static inline bool is_defined(abele_operation operation, abele_type type)
{
    if (operation == ABELE_OP_POWER)
        return true;
    if (WITHIN(CEIL, INV_STD_DEV_TO_VARIANCE) || WITHIN(IS_FINITE, IS_NAN))
        return is_real(type);
    if (WITHIN(BIT_AND, BIT_XOR) || operation == ABELE_OP_POPCOUNT)
        return !is_real(type);
    if (WITHIN(BIT_NOT, SHIFT_RIGHT_SIGNED))
        return !is_real(type) && type != ABELE_BOOL;
    return !WITHIN(NOT, OR) || type == ABELE_BOOL;
}

/* Whether the result is the exact one, rounded once. */
static inline bool is_exact(abele_operation operation)
{
    return !WITHIN(RSQRT, INV_STD_DEV_TO_VARIANCE);
#undef WITHIN
}

static inline number load_number(abele_type type, const void *elements, size_t index)
{
    const abele_type wide = is_real(type)             ? ABELE_DOUBLE
                            : is_signed_integer(type) ? ABELE_INT64
                                                      : ABELE_UINT64;
    union {
        double real;
        int64_t whole;
        uint64_t natural;
    } value = {0};
    abele_type_convert(wide, &value, type, (const char *)elements + index * abele_type_size(type), 1);
    return wide == ABELE_DOUBLE  ? value.real
           : wide == ABELE_INT64 ? (number)value.whole
                                 : (number)value.natural;
}

/* `value`, which is of type `from`, cast to `type`. */
static inline void store_number(abele_type type, void *elements, size_t index, abele_type from, number value)
{
    void *to = (char *)elements + index * abele_type_size(type);
    if (is_real(from))
        abele_type_convert(type, to, ABELE_DOUBLE, &(double){(double)value}, 1);
    else if (value < 0)
        abele_type_convert(type, to, ABELE_INT64, &(int64_t){(int64_t)value}, 1);
    else
        abele_type_convert(type, to, ABELE_UINT64, &(uint64_t){(uint64_t)value}, 1);
}

static inline number cast_number(abele_type type, abele_type from, number value)
{
    uint64_t element = 0;
    store_number(type, &element, 0, from, value);
    return load_number(type, &element, 0);
}

/* Small numbers, with the type's awkward ones among them. */
static inline number random_number(generator *random, abele_type type)
{
    static const double awkward[] = {0,    -0.0,  0.5,     -2.5,     0.49999997, 1e-40,
                                     3e38, -1e19, 8388609, INFINITY, -INFINITY,  NAN};
    const size_t kind = random_below(random, 8);
    if (kind == 0)
        return cast_number(type, ABELE_DOUBLE,
                           awkward[random_below(random, sizeof awkward / sizeof *awkward)]);
    if (is_real(type))
        return cast_number(type, ABELE_DOUBLE,
                           ((double)random_below(random, 1 << 20) - (1 << 19)) / (kind < 4 ? 499999 : 49999));
    return cast_number(type, ABELE_INT64,
                       kind < 3 ? (number)random_bits(random)
                                : (number)random_below(random, kind < 6 ? 5 : 70) - 2);
}

/* clang-format off */
static inline double real_result(abele_operation operation, double a, double b)
{
    switch (operation) {
    case ABELE_OP_ABS:        return fabs(a);
    case ABELE_OP_NEGATE:     return -a;
    case ABELE_OP_SQUARE:     return a * a;
    case ABELE_OP_SQRT:       return sqrt(a);
    case ABELE_OP_ADD:        return a + b;
    case ABELE_OP_SUBTRACT:   return a - b;
    case ABELE_OP_MULTIPLY:   return a * b;
    case ABELE_OP_DIVIDE:     return a / b;
    case ABELE_OP_REMAINDER:  return fmod(a, b);
    case ABELE_OP_CEIL:       return ceil(a);
    case ABELE_OP_FLOOR:      return floor(a);
    case ABELE_OP_TRUNC:      return trunc(a);
    case ABELE_OP_ROUND:      return round(a);
    case ABELE_OP_ROUND_EVEN: return nearbyint(a);
    case ABELE_OP_RECIPROCAL: return 1 / a;
    case ABELE_OP_RSQRT:      return 1 / sqrt(a);
    case ABELE_OP_CBRT:       return cbrt(a);
    case ABELE_OP_EXP:        return exp(a);
    case ABELE_OP_EXP2:       return exp2(a);
    case ABELE_OP_EXPM1:      return expm1(a);
    case ABELE_OP_LOG:        return log(a);
    case ABELE_OP_LOG1P:      return log1p(a);
    case ABELE_OP_SIN:        return sin(a);
    case ABELE_OP_COS:        return cos(a);
    case ABELE_OP_TAN:        return tan(a);
    case ABELE_OP_ASIN:       return asin(a);
    case ABELE_OP_TANH:       return tanh(a);
    case ABELE_OP_ERF:        return erf(a);
    case ABELE_OP_SIGMOID:    return (1 + tanh(a / 2)) / 2;
    case ABELE_OP_GELU:       return a * erfc(-a / sqrt(2)) / 2;
    case ABELE_OP_POWER:      return pow(a, b);
    case ABELE_OP_ATAN2:      return atan2(a, b);
    case ABELE_OP_LOG_ADD:    return a == b ? a + log(2) : fmax(a, b) + log1p(exp(-fabs(a - b)));
    case ABELE_OP_VARIANCE_TO_INV_STD_DEV: return 1 / sqrt(a + b);
    default:                  return 1 / (a * a) - b;
    }
}

static inline uint64_t wrapped_power(uint64_t base, uint64_t exponent)
{
    const uint64_t root = exponent > 1 ? wrapped_power(base, exponent / 2) : 1;
    return root * root * (exponent % 2 ? base : 1);
}

/* Before it is wrapped to the type, which has `width` bits. */
static inline uint64_t integer_result(abele_operation operation, __int128 a, __int128 b, int width)
{
    const uint64_t bits = (uint64_t)a & UINT64_MAX >> (64 - width);
    const int shift = b < 0 || b > width ? width : (int)b;
    uint64_t count = 0;
    switch (operation) {
    case ABELE_OP_ABS:         return (uint64_t)(a < 0 ? -a : a);
    case ABELE_OP_NEGATE:      return (uint64_t)-a;
    case ABELE_OP_SQUARE:      return (uint64_t)a * (uint64_t)a;
    case ABELE_OP_SQRT:        return a < 0 ? 0 : (uint64_t)sqrtl((number)a);
    case ABELE_OP_ADD:         return (uint64_t)(a + b);
    case ABELE_OP_SUBTRACT:    return (uint64_t)(a - b);
    case ABELE_OP_MULTIPLY:    return (uint64_t)a * (uint64_t)b;
    case ABELE_OP_DIVIDE:      return b ? (uint64_t)(a / b) : 0;
    case ABELE_OP_REMAINDER:   return (uint64_t)(b ? a % b : a);
    case ABELE_OP_POWER:       return b < 0 ? 0 : wrapped_power((uint64_t)a, (uint64_t)b);
    case ABELE_OP_BIT_NOT:     return ~bits;
    case ABELE_OP_BIT_AND:     return (uint64_t)(a & b);
    case ABELE_OP_BIT_OR:      return (uint64_t)(a | b);
    case ABELE_OP_BIT_XOR:     return (uint64_t)(a ^ b);
    case ABELE_OP_BIT_XNOR:    return (uint64_t)~(a ^ b);
    case ABELE_OP_SHIFT_LEFT:  return (uint64_t)((unsigned __int128)bits << shift);
    case ABELE_OP_SHIFT_RIGHT: return (uint64_t)((unsigned __int128)bits >> shift);
    case ABELE_OP_SHIFT_RIGHT_SIGNED: return (uint64_t)(a >> shift);
    default:
        for (int bit = 0; bit < width; bit++)
            count += operation == ABELE_OP_POPCOUNT ? (bits >> bit & 1) != 0 : bits >> bit == 0;
        return count;
    }
}

/* `type` is that of `a`. */
static inline number apply_to_numbers(abele_operation operation, abele_type type, number a, number b, number c)
{
    switch (operation) {
    case ABELE_OP_SIGN:          return (a > 0) - (a < 0);
    case ABELE_OP_RELU:          return a > 0 ? a : 0;
    case ABELE_OP_MIN:           return a == b ? a : fminl(a, b);
    case ABELE_OP_MAX:           return a == b ? a : fmaxl(a, b);
    case ABELE_OP_CLAMP:         a = a < b ? b : a; return a > c ? c : a;
    case ABELE_OP_SELECT:        return c != 0 ? a : b;
    case ABELE_OP_IS_FINITE:     return isfinite(a) != 0;
    case ABELE_OP_IS_INF:        return isinf(a) != 0;
    case ABELE_OP_IS_NAN:        return isnan(a) != 0;
    case ABELE_OP_EQUAL:         return a == b;
    case ABELE_OP_NOT_EQUAL:     return a != b;
    case ABELE_OP_LESS:          return a < b;
    case ABELE_OP_LESS_EQUAL:    return a <= b;
    case ABELE_OP_GREATER:       return a > b;
    case ABELE_OP_GREATER_EQUAL: return a >= b;
    case ABELE_OP_NOT:           return a == 0;
    case ABELE_OP_AND:           return a != 0 && b != 0;
    case ABELE_OP_OR:            return a != 0 || b != 0;
    default:
        if (is_real(type))
            return cast_number(type, type, real_result(operation, (double)a, (double)b));
        return cast_number(type, type, integer_result(operation, (__int128)a, (__int128)b, 8 * (int)abele_type_size(type)));
    }
}
/* clang-format on */

/* Whether the two are equal, both NaN, or within `tolerance` times the larger of `scale` and their size. */
static inline bool is_close(number found, number expected, double tolerance, number scale)
{
    return found == expected || (isnan(found) && isnan(expected)) ||
           (isfinite(expected) && fabsl(found - expected) <= tolerance * fmaxl(scale, fabsl(expected)));
}

static inline double epsilon_of(abele_type type)
{
    return type == ABELE_HALF ? 0x1p-10 : type == ABELE_FLOAT ? 0x1p-23 : type == ABELE_DOUBLE ? 0x1p-52 : 0;
}

/* A writable view of this shape: plain, or permuted, reversed, strided or joined, over new variables. */
static inline const abele_tensor *add_random_view(abele_graph *graph, generator *random, abele_type type,
                                                  size_t rank, const size_t *shape)
{
    size_t inner[ABELE_MAX_RANK], order[ABELE_MAX_RANK];
    for (size_t d = 0; d < rank; d++) {
        inner[d] = shape[d];
        order[d] = d;
    }
    const size_t kind = rank ? random_below(random, 8) : 7, dim = rank ? random_below(random, rank) : 0;
    if (kind == 0)
        return abele_tensor_reverse(add_random_view(graph, random, type, rank, shape), dim);
    if (kind == 1) {
        inner[dim] *= 2;
        const abele_tensor *wide = abele_graph_add_variable(graph, "wide", type, rank, inner);
        assert_ok(abele_graph_map_linearly(graph, wide, NULL));
        return random_below(random, 2) ? abele_tensor_subsample(wide, dim, 2)
                                       : abele_tensor_slice(wide, dim, 0, shape[dim]);
    }
    if (kind == 2) {
        inner[dim] = shape[rank - 1], inner[rank - 1] = shape[dim];
        order[dim] = rank - 1, order[rank - 1] = dim;
        return abele_tensor_permute(add_random_view(graph, random, type, rank, inner), rank, order);
    }
    if (kind == 3) {
        inner[dim] = shape[dim] / 2;
        const abele_tensor *first = add_random_view(graph, random, type, rank, inner);
        inner[dim] = shape[dim] - inner[dim];
        return abele_tensor_concat(dim,
                                   ABELE_TENSORS(first, add_random_view(graph, random, type, rank, inner)));
    }
    const abele_tensor *plain = abele_graph_add_variable(graph, "plain", type, rank, shape);
    assert_ok(abele_graph_map_linearly(graph, plain, NULL));
    return plain;
}

/* Makes `numbers` the tensor's values at load. */
static inline void set_numbers(abele_graph *graph, const abele_tensor *tensor, const number *numbers)
{
    const abele_type type = abele_tensor_type(tensor);
    const size_t count = abele_tensor_count(tensor);
    void *elements = calloc(count + 1, sizeof(uint64_t));
    for (size_t i = 0; i < count; i++)
        store_number(type, elements, i, type, numbers[i]);
    assert_ok(abele_graph_set_initial(graph, tensor, (abele_values){type, count, elements}));
    free(elements);
}

/* Runs the program, which it takes over, on `threads` threads. Saving waits for the disk, so only some runs
 * go by way of a file. Free the result. */
static inline void *elements_after(abele_graph *graph, abele_program *program, const abele_tensor *tensor,
                                   const char *threads)
{
    static unsigned reads;
    char name[32];
    snprintf(name, sizeof name, "elements %u", reads++);
    assert_ok(abele_graph_add_host_read(graph, name, tensor));
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    if (reads % 16 == 0) {
        const scratch_path saved = scratch_file("operators");
        assert_ok(abele_executable_save(executable, saved.text));
        abele_executable_release(executable);
        executable = abele_executable_load(saved.text);
    }

    const abele_settings settings = {sizeof settings, .option_count = 1,
                                     .options = &(abele_option){"abele.threads", threads}};
    abele_engine *engine = abele_engine_create(executable, &settings);
    const size_t bytes = abele_tensor_count(tensor) * abele_type_size(abele_tensor_type(tensor));
    void *elements = calloc(bytes + 1, 1);
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, name, elements, bytes));
    abele_engine_destroy(engine);
    return elements;
}

#endif
