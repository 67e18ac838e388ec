/* Element-wise code under the mode. Rounding, and looking for faults, are written as more values of the same
 * map, so they are fused and compiled with it. Each new value is chosen only if its bit of the mode is set.
 *
 * The random bits are one more input, with a word for each element. */
#include "base/saturation.h"
#include "ops/map/map_code.h"
#include "ops/mode/mode.h"

#include <math.h>

enum { HALF_FRACTION_BITS = 10, HALF_LEAST_EXPONENT = -14, HALF_GREATEST_EXPONENT = 15, NOISE_BITS = 24 };

/* A value's index. */
typedef uint32_t term;

typedef struct builder {
    const ab_mode_context *context;
    const abele_tensor *like; /* an output */
    ab_values values;
    ab_table known; /* equal values are kept once */
    AB_ARRAY(const abele_tensor *) inputs;
    term mode, noise;
    abele_program *before; /* draws the noise */
    uint32_t roundings;
} builder;

/* ---- Values ---- */

static term add(builder *b, ab_value value)
{
    size_t *index = ab_table_slot(&b->known, &value, sizeof value);
    if (*index == AB_ABSENT) {
        *index = b->values.count;
        AB_PUSH(&b->values, value);
    }
    return (term)*index;
}

static abele_type type_of(const builder *b, term value)
{
    return b->values.items[value].type;
}

static term input(builder *b, const abele_tensor *tensor, abele_type type)
{
    AB_PUSH(&b->inputs, tensor);
    return add(b, (ab_value){b->inputs.count - 1, .operation = ABELE_OP_TENSOR, .type = (uint8_t)type});
}

static term number(builder *b, abele_type type, double amount)
{
    ab_value value = {.operation = ABELE_OP_NUMBER, .type = (uint8_t)type};
    abele_type_convert(type, &value.bits, ABELE_DOUBLE, &amount, 1);
    return add(b, value);
}

static term apply3(builder *b, abele_operation operation, term x, term y, term z)
{
    const uint8_t type = (uint8_t)type_of(b, x);
    return add(
        b, (ab_value){0, {x, y, z}, (uint16_t)operation, type, ab_gives_bool(operation) ? ABELE_BOOL : type});
}

static term cast(builder *b, abele_type type, term x)
{
    const uint8_t from = (uint8_t)type_of(b, x);
    return from == type ? x : add(b, (ab_value){0, {x, x, x}, ABELE_OP_CAST, from, (uint8_t)type});
}

static term apply1(builder *b, abele_operation operation, term x)
{
    return apply3(b, operation, x, x, x);
}

static term apply2(builder *b, abele_operation operation, term x, term y)
{
    return apply3(b, operation, x, y, x);
}

static term with_number(builder *b, abele_operation operation, term x, double amount)
{
    return apply2(b, operation, x, number(b, type_of(b, x), amount));
}

static term choose(builder *b, term condition, term then, term otherwise)
{
    return apply3(b, ABELE_OP_SELECT, then, otherwise, condition);
}

/* A number of the same class as `x`. Halves are halved as floats, since LLVM would otherwise compare them as
 * halves, one lane at a time. */
static term to_compare(builder *b, term x)
{
    const ab_value value = b->values.items[x];
    const bool was_half =
        value.type == ABELE_HALF || (value.operation == ABELE_OP_CAST && value.argument_type == ABELE_HALF);
    x = cast(b, ab_working_type(value.type), x);
    return was_half ? with_number(b, ABELE_OP_MULTIPLY, x, 0.5) : x;
}

static term classify(builder *b, abele_operation test, term x)
{
    return apply1(b, test, to_compare(b, x));
}

static term has_bits(builder *b, term word, unsigned bits)
{
    return with_number(b, ABELE_OP_NOT_EQUAL, with_number(b, ABELE_OP_BIT_AND, word, bits), 0);
}

/* ---- Beginning and ending ---- */

static builder begin(const ab_mode_context *context, const abele_tensor *like)
{
    builder b = {context, like, .before = abele_program_sequence(0, NULL)};
    b.mode =
        input(&b, abele_tensor_broadcast_to(context->mode, abele_tensor_rank(like), abele_tensor_shape(like)),
              ABELE_UINT32);
    return b;
}

static abele_program *finish(builder *b, size_t count, const abele_tensor *const *to, size_t *results)
{
    size_t *kept = AB_NEW(size_t, b->inputs.count), bytes;
    const size_t inputs = ab_values_prune(&b->values, count, results, kept);
    abele_operand *operands = AB_NEW(abele_operand, count + inputs);
    for (size_t o = 0; o < count + inputs; o++)
        operands[o] = o < count ? (abele_operand){to[o], ABELE_OPERAND_WRITE}
                                : (abele_operand){b->inputs.items[kept[o - count]],
                                                  ABELE_OPERAND_READ | ABELE_OPERAND_ELEMENTWISE};
    ab_map_code *code =
        ab_map_code_generate(b->values.items, b->values.count, inputs, count, results, &bytes);
    abele_program *map = abele_program_kernel(AB_MAP_KERNEL, count + inputs, operands, code, bytes);
    free(code);
    free(operands);
    free(kept);
    free(b->values.items);
    free(b->inputs.items);
    ab_table_free(&b->known);
    return abele_program_append(b->before, map);
}

/* ---- Rounding ---- */

/* Uniform in [0, 1). After the first, each call hashes the element's word in another way. */
static term draw(builder *b)
{
    term word = b->noise;
    if (b->roundings++ == 0) {
        const abele_tensor *noise =
            abele_op_random(b->context->graph, "rounding noise", ABELE_UINT32, b->like,
                            (abele_distribution){ABELE_UNIFORM, .high = UINT32_MAX}, NULL, &b->before);
        word = b->noise = input(b, noise, ABELE_UINT32);
    } else {
        word = with_number(b, ABELE_OP_ADD, word, b->roundings * UINT32_C(0x9e3779b9));
        word = with_number(b, ABELE_OP_MULTIPLY, word, 0x7feb352d);
        word = apply2(b, ABELE_OP_BIT_XOR, word, with_number(b, ABELE_OP_SHIFT_RIGHT, word, 15));
        word = with_number(b, ABELE_OP_MULTIPLY, word, 0x846ca68b);
    }
    const term whole = cast(b, ABELE_INT32, with_number(b, ABELE_OP_SHIFT_RIGHT, word, 32 - NOISE_BITS));
    return with_number(b, ABELE_OP_MULTIPLY, cast(b, ABELE_FLOAT, whole), ldexp(1, -NOISE_BITS));
}

/* The greatest power of two that is no more than the magnitude of `x` when that is clamped to two such
 * powers. The method is that of Rump, "Ultimately fast accurate summation" (2009). */
static term leading_unit(builder *b, term x, term least, term greatest)
{
    const term clamped = apply3(b, ABELE_OP_CLAMP, apply1(b, ABELE_OP_ABS, x), least, greatest);
    const term spread = with_number(b, ABELE_OP_MULTIPLY, clamped, 0x1p23 + 1);
    return apply2(b, ABELE_OP_SUBTRACT, spread, with_number(b, ABELE_OP_MULTIPLY, spread, 1 - 0x1p-24));
}

/* One of the two multiples of `spacing`, a power of two, that the float `x` lies between. Their mean is x. */
static term round_to_multiple(builder *b, term x, term spacing)
{
    const term steps = apply2(b, ABELE_OP_DIVIDE, x, spacing), below = apply1(b, ABELE_OP_FLOOR, steps);
    const term goes_up = apply2(b, ABELE_OP_LESS, draw(b), apply2(b, ABELE_OP_SUBTRACT, steps, below));
    const term rounded =
        apply2(b, ABELE_OP_MULTIPLY, choose(b, goes_up, apply1(b, ABELE_OP_CEIL, steps), below), spacing);
    return choose(b, has_bits(b, b->mode, ABELE_ROUND_STOCHASTICALLY), rounded, x);
}

/* Whether no bit that may be set can stop a half from saturating. */
static bool always_saturates(const builder *b)
{
    return abele_graph_saturates_halves(b->context->graph) &&
           !(b->context->possible & (ABELE_NAN_ON_OVERFLOW | ABELE_TRAP_OVERFLOW));
}

/* Unless it always saturates, it overflows to infinity. */
static term narrow_to_half(builder *b, term x)
{
    return add(b,
               (ab_value){always_saturates(b), {x, x, x}, ABELE_OP_CAST, (uint8_t)type_of(b, x), ABELE_HALF});
}

static term round_to_half(builder *b, term x)
{
    if (!(b->context->possible & ABELE_ROUND_STOCHASTICALLY))
        return narrow_to_half(b, x);
    const term narrow = cast(b, ABELE_FLOAT, x),
               least = number(b, ABELE_FLOAT, ldexp(1, HALF_LEAST_EXPONENT));
    const term unit =
        leading_unit(b, narrow, least, number(b, ABELE_FLOAT, ldexp(1, HALF_GREATEST_EXPONENT)));
    const term spacing = with_number(b, ABELE_OP_MULTIPLY, unit, ldexp(1, -HALF_FRACTION_BITS));
    const term rounded = narrow_to_half(b, round_to_multiple(b, narrow, spacing));
    if (narrow == x)
        return rounded;
    const term nearest = narrow_to_half(b, x); /* of a double, which must not be rounded twice */
    const term fits = classify(b, ABELE_OP_IS_FINITE, narrow);
    return choose(b, apply2(b, ABELE_OP_AND, has_bits(b, b->mode, ABELE_ROUND_STOCHASTICALLY), fits), rounded,
                  nearest);
}

/* Whether the mode has these bits `set` among those of `mask`. */
static term mode_is(builder *b, unsigned mask, unsigned set)
{
    return with_number(b, ABELE_OP_EQUAL, with_number(b, ABELE_OP_BIT_AND, b->mode, mask), set);
}

/* `half` is what round_to_half gave for `x`. An overflow that is trapped stays infinite, so that it shows. */
static term replace_overflow(builder *b, term half, term x)
{
    const unsigned possible = b->context->possible,
                   needed = abele_graph_saturates_halves(b->context->graph) ? 0 : ABELE_SATURATE;
    const term is_infinite = classify(b, ABELE_OP_IS_INF, half);
    const term overflows = apply2(b, ABELE_OP_AND, is_infinite, classify(b, ABELE_OP_IS_FINITE, x));
    if ((possible & needed) == needed) {
        const term most = number(b, ABELE_FLOAT, AB_HALF_MAX), least = number(b, ABELE_FLOAT, -AB_HALF_MAX);
        const term largest =
            cast(b, ABELE_HALF, apply3(b, ABELE_OP_CLAMP, cast(b, ABELE_FLOAT, half), least, most));
        const term saturates = mode_is(b, needed | ABELE_TRAP_OVERFLOW, needed);
        half = choose(b, apply2(b, ABELE_OP_AND, overflows, saturates), largest, half);
    }
    if (!(possible & ABELE_NAN_ON_OVERFLOW))
        return half;
    const term is_replaced = apply2(b, ABELE_OP_AND, overflows, has_bits(b, b->mode, ABELE_NAN_ON_OVERFLOW));
    return choose(b, is_replaced, number(b, ABELE_HALF, NAN), half);
}

abele_program *ab_prepare_quarters(const ab_mode_context *context, const abele_tensor *to,
                                   const abele_tensor *from, const abele_tensor *metadata)
{
    builder built = begin(context, to), *b = &built;
    term x = input(b, from, ABELE_FLOAT);
    const term byte = cast(b, ABELE_INT32, input(b, metadata, ABELE_UINT8));
    const term is_f143 = has_bits(b, byte, 0x80), sign = with_number(b, ABELE_OP_BIT_AND, byte, 0x20);
    const term exponent = apply2(b, ABELE_OP_SUBTRACT, with_number(b, ABELE_OP_BIT_AND, byte, 0x1f), sign);
    const term scale = apply1(b, ABELE_OP_EXP2, cast(b, ABELE_FLOAT, exponent));

    /* By format, as abele/quarter.h has them. */
    enum { LEAST_NORMAL, GREATEST_UNIT, LARGEST, EPSILON, FACTS };
    static const double f143[] = {0x1p-7, 0x1p7, 240, 0x1p-3}, f152[] = {0x1p-15, 0x1p15, 57344, 0x1p-2};
    term facts[FACTS];
    for (size_t f = 0; f < FACTS; f++) {
        const term first = number(b, ABELE_FLOAT, f143[f]);
        facts[f] = choose(b, is_f143, first, number(b, ABELE_FLOAT, f152[f]));
        facts[f] = f == EPSILON ? facts[f] : apply2(b, ABELE_OP_MULTIPLY, facts[f], scale);
    }
    if (context->possible & ABELE_SATURATE) {
        const term is_finite = classify(b, ABELE_OP_IS_FINITE, x);
        const term clamped =
            apply3(b, ABELE_OP_CLAMP, x, apply1(b, ABELE_OP_NEGATE, facts[LARGEST]), facts[LARGEST]);
        x = choose(b,
                   apply2(b, ABELE_OP_AND, is_finite,
                          mode_is(b, ABELE_SATURATE | ABELE_NAN_ON_OVERFLOW, ABELE_SATURATE)),
                   clamped, x);
    }
    if (context->possible & ABELE_ROUND_STOCHASTICALLY) {
        const term unit = leading_unit(b, x, facts[LEAST_NORMAL], facts[GREATEST_UNIT]);
        x = round_to_multiple(b, x, apply2(b, ABELE_OP_MULTIPLY, unit, facts[EPSILON]));
    }
    return finish(b, 1, &to, &(size_t){x});
}

/* ---- Faults ---- */

static bool rounds_to_half(const ab_value *value)
{
    return value->operation == ABELE_OP_CAST && value->type == ABELE_HALF &&
           value->argument_type != ABELE_HALF;
}

static bool may_fault(const ab_value *value)
{
    if (!ab_is_computed(value) || !ab_is_floating(value->type) || !ab_is_floating(value->argument_type))
        return false;
    switch (value->operation) {
    case ABELE_OP_CAST:
        return abele_type_size(value->type) < abele_type_size(value->argument_type);
    case ABELE_OP_ABS:
    case ABELE_OP_NEGATE:
    case ABELE_OP_MIN:
    case ABELE_OP_MAX:
    case ABELE_OP_RELU:
    case ABELE_OP_CLAMP:
    case ABELE_OP_SELECT:
        return false;
    default:
        return true;
    }
}

static bool has_pole_at_zero(const ab_value *value)
{
    return value->operation == ABELE_OP_DIVIDE || value->operation == ABELE_OP_RECIPROCAL ||
           value->operation == ABELE_OP_RSQRT || value->operation == ABELE_OP_LOG ||
           value->operation == ABELE_OP_POWER || value->operation == ABELE_OP_INV_STD_DEV_TO_VARIANCE;
}

/* The bit of the trap that `value` springs in giving `result`, or 0. */
static term trap_of(builder *b, const ab_value *value, term result)
{
    const term x = value->arguments[0], y = value->arguments[1], none = number(b, ABELE_UINT32, 0);
    const term x_is_nan = classify(b, ABELE_OP_IS_NAN, x), x_is_finite = classify(b, ABELE_OP_IS_FINITE, x);
    const term had_nan = apply2(b, ABELE_OP_OR, x_is_nan, classify(b, ABELE_OP_IS_NAN, y));
    const term was_finite = apply2(b, ABELE_OP_AND, x_is_finite, classify(b, ABELE_OP_IS_FINITE, y));
    const term division = number(b, ABELE_UINT32, ABELE_TRAP_DIVISION);

    term infinite = number(b, ABELE_UINT32, ABELE_TRAP_OVERFLOW);
    if (value->operation == ABELE_OP_LOG1P || value->operation == ABELE_OP_VARIANCE_TO_INV_STD_DEV)
        infinite = division;
    else if (has_pole_at_zero(value))
        infinite = choose(
            b, with_number(b, ABELE_OP_EQUAL, to_compare(b, value->operation == ABELE_OP_DIVIDE ? y : x), 0),
            division, infinite);
    infinite =
        choose(b, apply2(b, ABELE_OP_AND, classify(b, ABELE_OP_IS_INF, result), was_finite), infinite, none);
    const term invalid = choose(b, had_nan, none, number(b, ABELE_UINT32, ABELE_TRAP_INVALID));
    return apply2(b, ABELE_OP_BIT_AND, choose(b, classify(b, ABELE_OP_IS_NAN, result), invalid, infinite),
                  b->mode);
}

/* The element's first fault, given those before this value. */
static term note_fault(builder *b, term earlier, const ab_value *value, term result)
{
    const term trap = trap_of(b, value, result);
    const term fault = with_number(b, ABELE_OP_BIT_OR, trap, value->operation << AB_FAULT_DETAIL_SHIFT);
    const term is_first = with_number(b, ABELE_OP_EQUAL, earlier, 0);
    return choose(b, apply2(b, ABELE_OP_AND, is_first, has_bits(b, trap, ABELE_TRAP_ALL)), fault, earlier);
}

/* Operators work out both sides of a choice, so a fault counts only where it shows in a result. */
static term fault_that_shows(builder *b, term fault, size_t count, const size_t *results)
{
    term shown = number(b, ABELE_UINT32, 0);
    for (size_t r = 0; r < count; r++)
        if (ab_is_floating(type_of(b, (term)results[r])))
            shown = choose(b, classify(b, ABELE_OP_IS_FINITE, (term)results[r]), shown, fault);
    return cast(b, ABELE_UINT16, shown);
}

/* ---- Whole maps ---- */

static abele_program *rebuild(const ab_mode_context *context, const ab_given_step *step,
                              const ab_values *given, size_t *results, bool traps)
{
    const size_t count = ((const ab_map_code *)step->parameters)->output_count;
    builder built = begin(context, step->operands->tensor), *b = &built;
    term *terms = AB_NEW(term, given->count), fault = number(b, ABELE_UINT32, 0);
    for (size_t v = 0; v < given->count; v++) {
        ab_value value = given->items[v];
        for (size_t a = 0; ab_is_computed(&value) && a < AB_COUNT_OF(value.arguments); a++)
            value.arguments[a] = terms[value.arguments[a]];
        terms[v] = value.operation == ABELE_OP_TENSOR
                       ? input(b, step->operands[value.bits].tensor, value.type)
                   : rounds_to_half(&value) ? round_to_half(b, value.arguments[0])
                                            : add(b, value);
        if (traps && may_fault(&value))
            fault = note_fault(b, fault, &value, terms[v]);
        if (rounds_to_half(&value) && !always_saturates(b))
            terms[v] = replace_overflow(b, terms[v], value.arguments[0]);
    }

    const abele_tensor **to = AB_NEW(const abele_tensor *, count + 1);
    for (size_t r = 0; r < count; r++) {
        to[r] = step->operands[r].tensor;
        results[r] = terms[results[r]];
    }
    if (traps) {
        results[count] = fault_that_shows(b, fault, count, results);
        to[count] = abele_graph_add_like(context->graph, "faults", ABELE_UINT16, 1, to);
    }
    abele_program *steps = finish(b, count + traps, to, results);
    if (traps)
        steps = abele_program_append(steps, ab_trap_map(context, to[count], to[0]));
    free(to);
    free(terms);
    return steps;
}

abele_program *ab_map_in_mode(const ab_mode_context *context, const ab_given_step *step)
{
    const ab_map_code *code = step->parameters;
    ab_values given = {0};
    size_t *registers = AB_NEW(size_t, code->register_count + 1);
    bool has_floating_result = false, rounds = false, traps = false;
    for (size_t o = 0; o < step->count; o++) {
        const abele_type type = abele_tensor_type(step->operands[o].tensor);
        if (o < code->output_count) {
            has_floating_result |= ab_is_floating(type);
        } else {
            registers[o] = given.count;
            AB_PUSH(&given, (ab_value){o, .operation = ABELE_OP_TENSOR, .type = (uint8_t)type});
        }
    }
    ab_map_code_lift(code, step->parameter_bytes, registers, &given);
    for (size_t v = 0; v < given.count; v++) {
        rounds |= ab_mode_affects_halves(context) && rounds_to_half(&given.items[v]);
        traps |= context->possible & ABELE_TRAP_ALL && has_floating_result && may_fault(&given.items[v]);
    }
    abele_program *steps = rounds || traps ? rebuild(context, step, &given, registers, traps) : NULL;
    free(given.items);
    free(registers);
    return steps;
}
