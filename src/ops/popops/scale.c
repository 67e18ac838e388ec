/* Scaled additions with the types that PopLibs gives their operands. It has vertices for a few mixtures of
 * half and float, and casts everything else to the type of the tensor that is written. */
#include "ops/popops/scale.h"

#include "ops/map/map.h"

#include <abele/popops.h>

#define KEEP(node) ab_keep_node(arena, node)

static const abele_expr *as_half(ab_arena *arena, const abele_expr *scale)
{
    return KEEP(ABELE_CAST(ABELE_FLOAT, KEEP(ABELE_CAST(ABELE_HALF, scale))));
}

void ab_narrow_scales(ab_arena *arena, size_t count, const abele_expr **scales, double tolerance)
{
    for (size_t i = 0; i < count; i++)
        scales[i] = KEEP(ABELE_CAST(ABELE_FLOAT, scales[i]));
    if (tolerance <= 0)
        return;
    const abele_expr *fraction = KEEP((&(abele_expr){
        .operation = ABELE_OP_NUMBER, .number = {ABELE_DOUBLE, 1, AB_ARENA_COPY(arena, &tolerance, 1)}}));
    const abele_expr *all_fit = NULL;
    for (size_t i = 0; i < count; i++) {
        const abele_expr *error = KEEP(ABELE_APPLY(SUBTRACT, as_half(arena, scales[i]), scales[i]));
        const abele_expr *bound = KEEP(ABELE_APPLY(MULTIPLY, KEEP(ABELE_APPLY(ABS, scales[i])), fraction));
        const abele_expr *fits = KEEP(ABELE_APPLY(LESS, KEEP(ABELE_APPLY(ABS, error)), bound));
        all_fit = all_fit ? KEEP(ABELE_APPLY(AND, all_fit, fits)) : fits;
    }
    for (size_t i = 0; i < count; i++)
        scales[i] = KEEP(ABELE_APPLY(SELECT, as_half(arena, scales[i]), scales[i], all_fit));
}

static bool is_float_tensor(const abele_expr *scale)
{
    return scale->operation == ABELE_OP_TENSOR && abele_tensor_type(scale->tensor) == ABELE_FLOAT;
}

typedef enum scale_cast { UNCHANGED, TO_TYPE_OF_A, TO_HALF_IF_CLOSE } scale_cast;

static scale_cast cast_of_scales(abele_type a, abele_type b, abele_popops_scales scales)
{
    const bool are_numbers = scales.of_b->operation == ABELE_OP_NUMBER;
    if (!ab_is_floating(a))
        return TO_TYPE_OF_A;
    if (a != ABELE_HALF)
        return a == ABELE_FLOAT && b == ABELE_HALF && are_numbers && !scales.of_a ? TO_HALF_IF_CLOSE
                                                                                  : UNCHANGED;
    if (are_numbers)
        return scales.complements ? TO_TYPE_OF_A : TO_HALF_IF_CLOSE;
    if (scales.of_a)
        return is_float_tensor(scales.of_a) || is_float_tensor(scales.of_b) ? TO_HALF_IF_CLOSE : TO_TYPE_OF_A;
    if (b == ABELE_HALF && is_float_tensor(scales.of_b))
        return TO_HALF_IF_CLOSE;
    return b == ABELE_FLOAT && !scales.subtracts ? UNCHANGED : TO_TYPE_OF_A;
}

/* A negative number wraps in an unsigned type, and so still subtracts. */
static const abele_expr *cast_scale(ab_arena *arena, const abele_expr *scale, abele_type type)
{
    const bool wraps = scale->operation == ABELE_OP_NUMBER && !ab_is_floating(type);
    return KEEP(ABELE_CAST(type, wraps ? KEEP(ABELE_CAST(ABELE_INT64, scale)) : scale));
}

abele_program *abele_popops_scaled_add(const abele_tensor *a, const abele_tensor *b,
                                       abele_popops_scales scales)
{
    if (!ab_given(a) || !ab_given(b) || !ab_given(scales.of_b))
        return NULL;
    const abele_type type = abele_tensor_type(a), b_type = abele_tensor_type(b);
    const bool keeps_b = b_type == ABELE_FLOAT && (scales.of_b->operation == ABELE_OP_NUMBER ||
                                                   (!scales.subtracts && !scales.complements));
    ab_arena nodes = {0}, *arena = &nodes;
    const abele_expr *factors[] = {scales.of_b, scales.of_a};
    const size_t count = scales.of_a ? 2 : 1;
    const scale_cast cast = cast_of_scales(type, b_type, scales);
    if (cast == TO_HALF_IF_CLOSE)
        ab_narrow_scales(arena, count, factors, scales.tolerance);
    for (size_t i = 0; cast == TO_TYPE_OF_A && i < count; i++)
        factors[i] = cast_scale(arena, factors[i], type);

    /* The difference is not a half, since one near 1 would lose a small scale. */
    const abele_expr *rest =
        ABELE_APPLY(SUBTRACT, ABELE_NUMBER(1), ABELE_CAST(ab_working_type(type), factors[1]));
    abele_program *step = ab_scaled_add(a, scales.complements ? rest : factors[1], scales.subtracts, b,
                                        keeps_b ? b_type : type, factors[0]);
    ab_arena_free(arena);
    return step;
}
