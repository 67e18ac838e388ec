/* The element-wise operators: from expressions to a step of the map kernel. */
#include "ops/map/map.h"

#include "ops/map/map_code.h"

#include <abele/quarter.h>

/* What messages call an expression: its operation if it is only one, and else "map". */
static const char *verb_of(const abele_expr *expr)
{
    const ab_operation_facts *facts = ab_operation(expr->operation);
    for (size_t i = 0; i < AB_COUNT_OF(expr->arguments); i++)
        if (expr->arguments[i] && ab_operation(expr->arguments[i]->operation)->arity > 0)
            return "map";
    return facts->arity > 0 ? facts->word : "map";
}

/* ---- New tensors ---- */

const abele_tensor *abele_graph_add_like(abele_graph *graph, const char *name, abele_type type, size_t count,
                                         const abele_tensor *const *tensors)
{
    if (!ab_given(graph) || (count > 0 && !ab_given(tensors)))
        return NULL;
    if (count == 0)
        return ab_add_spread(graph, name, type, 0, NULL);

    const abele_tensor **stretched = ab_duplicate(tensors, count * sizeof *tensors);
    bool ok = abele_tensor_broadcast_together(count, stretched);
    const abele_tensor *model = stretched[0];
    ptrdiff_t most_tiles = 0;
    for (size_t i = 0; ok && i < count; i++) {
        if (abele_tensor_count(tensors[i]) != abele_tensor_count(model) ||
            abele_tensor_has_aliases(tensors[i]))
            continue;
        const ptrdiff_t tiles = abele_graph_count_tiles(graph, tensors[i]);
        ok = tiles >= 0;
        if (tiles > most_tiles) {
            most_tiles = tiles;
            model = stretched[i];
        }
    }
    free(stretched);
    if (!ok)
        return NULL;
    return most_tiles ? abele_graph_clone(graph, name, type, model, ABELE_CLONE_ROW_MAJOR)
                      : ab_add_spread(graph, name, type, abele_tensor_rank(model), abele_tensor_shape(model));
}

/* ---- Steps ---- */

/* `tensor` in the shape of `to`. Leading dimensions of extent 1 may be dropped as well as added. */
static const abele_tensor *stretch(const char *verb, const abele_tensor *tensor, const abele_tensor *to)
{
    const size_t rank = abele_tensor_rank(to);
    const abele_tensor *view = tensor;
    while (abele_tensor_rank(view) > rank && abele_tensor_shape(view)[0] == 1)
        view = abele_tensor_index(view, 0);

    const size_t own_rank = abele_tensor_rank(view), *shape = abele_tensor_shape(to);
    bool fits = own_rank <= rank;
    for (size_t dim = 0; fits && dim < own_rank; dim++) {
        const size_t extent = abele_tensor_shape(view)[dim];
        fits = extent == 1 || extent == shape[rank - own_rank + dim];
    }
    return fits ? abele_tensor_broadcast_to(view, rank, shape)
                : ab_fail(ABELE_ERROR_SHAPE, "%s: %s cannot be broadcast to the output, %s", verb,
                          ab_operand_phrase(tensor).text, ab_operand_phrase(to).text);
}

static bool check_output(const abele_tensor *to, const abele_tensor *first, const abele_expr *expr,
                         abele_type type)
{
    const char *verb = verb_of(expr);
    if (type != abele_tensor_type(to))
        return ab_fail(ABELE_ERROR_TYPE, "%s: %s cannot be written to %s; cast it first", verb,
                       ab_expr_phrase(expr, type).text, ab_operand_phrase(to).text);
    if (abele_tensor_has_constants(to) || abele_tensor_has_aliases(to))
        return ab_fail(
            ABELE_ERROR_WRITE_CONFLICT, "%s: the output, %s, holds %s; write to a new tensor instead", verb,
            ab_operand_phrase(to).text, abele_tensor_has_constants(to) ? "a constant" : "an element twice");
    return ab_has_shape(to, abele_tensor_rank(first), abele_tensor_shape(first)) ||
           ab_fail(ABELE_ERROR_SHAPE, "%s: the outputs %s and %s differ in shape", verb,
                   ab_operand_phrase(first).text, ab_operand_phrase(to).text);
}

static abele_program *make_step(const char *verb, const ab_formula *formula, size_t count,
                                const abele_tensor *const *to, const size_t *results)
{
    const size_t operand_count = count + formula->inputs.count;
    abele_operand *operands = AB_NEW(abele_operand, operand_count);
    bool ok = true;
    for (size_t o = 0; ok && o < operand_count; o++) {
        operands[o] = o < count ? (abele_operand){to[o], ABELE_OPERAND_WRITE}
                                : (abele_operand){stretch(verb, formula->inputs.items[o - count], to[0]),
                                                  ABELE_OPERAND_READ | ABELE_OPERAND_ELEMENTWISE};
        ok = operands[o].tensor != NULL;
    }

    abele_program *step = NULL;
    if (ok && abele_tensor_count(to[0]) == 0) {
        step = abele_program_sequence(0, NULL);
    } else if (ok && count == 1 && formula->values.items[results[0]].operation == ABELE_OP_TENSOR) {
        step = abele_program_copy(operands[1].tensor, to[0]);
    } else if (ok) {
        size_t bytes;
        ab_map_code *code = ab_map_code_generate(formula->values.items, formula->values.count,
                                                 formula->inputs.count, count, results, &bytes);
        step = abele_program_kernel(AB_MAP_KERNEL, operand_count, operands, code, bytes);
        free(code);
    }
    free(operands);
    return step;
}

abele_program *ab_assign_all(size_t count, const abele_tensor *const *to, const abele_expr *const *exprs,
                             ab_number_rule numbers)
{
    if (count == 0)
        return abele_program_sequence(0, NULL);
    if (!ab_given(to) || !ab_given(exprs))
        return NULL;
    ab_formula formula = {.numbers = numbers,
                          .saturates = *to && abele_graph_saturates_halves(abele_tensor_graph(*to))};
    size_t *results = AB_NEW(size_t, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        results[i] =
            ab_given(to[i]) ? ab_formula_add(&formula, exprs[i], abele_tensor_type(to[i])) : AB_ABSENT;
        ok = results[i] != AB_ABSENT &&
             check_output(to[i], to[0], exprs[i], formula.values.items[results[i]].type);
    }
    abele_program *step =
        ok ? make_step(count == 1 ? verb_of(exprs[0]) : "map", &formula, count, to, results) : NULL;
    free(results);
    ab_formula_free(&formula);
    return step;
}

abele_program *abele_op_assign_all(size_t count, const abele_tensor *const *to,
                                   const abele_expr *const *exprs)
{
    return ab_assign_all(count, to, exprs, AB_NUMBERS_MUST_FIT);
}

abele_program *abele_op_assign(const abele_tensor *to, const abele_expr *expr)
{
    return abele_op_assign_all(1, &to, &expr);
}

bool ab_map_all(abele_graph *graph, const char *name, size_t count, const abele_expr *const *exprs,
                ab_number_rule numbers, const abele_tensor **results, abele_program **steps)
{
    if (count == 0)
        return true;
    if (!ab_given(graph) || !ab_given(exprs) || !ab_given(results))
        return false;
    ab_formula formula = {.numbers = numbers, .saturates = abele_graph_saturates_halves(graph)};
    size_t *values = AB_NEW(size_t, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        values[i] = ab_formula_add(&formula, exprs[i], ABELE_NO_TYPE);
        ok = values[i] != AB_ABSENT;
    }
    const char *verb = ok && count == 1 ? verb_of(exprs[0]) : "map";
    for (size_t i = 0; ok && i < count; i++) {
        results[i] =
            abele_graph_add_like(graph, name && *name ? name : verb, formula.values.items[values[i]].type,
                                 formula.inputs.count, formula.inputs.items);
        ok = results[i] != NULL;
        if (!ok)
            ab_error_prefix("%s", verb);
    }
    ok = ok && ab_add_named(steps, name, make_step(verb, &formula, count, results, values));
    free(values);
    ab_formula_free(&formula);
    return ok;
}

bool abele_op_map_all(abele_graph *graph, const char *name, size_t count, const abele_expr *const *exprs,
                      const abele_tensor **results, abele_program **steps)
{
    return ab_map_all(graph, name, count, exprs, AB_NUMBERS_MUST_FIT, results, steps);
}

const abele_tensor *abele_op_map(abele_graph *graph, const char *name, const abele_expr *expr,
                                 abele_program **steps)
{
    const abele_tensor *result = NULL;
    return abele_op_map_all(graph, name, 1, &expr, &result, steps) ? result : NULL;
}

abele_program *abele_op_convert(const abele_tensor *from, const abele_tensor *to)
{
    if (!ab_given(from) || !ab_given(to))
        return NULL;
    if (abele_tensor_count(from) != abele_tensor_count(to))
        return ab_fail(ABELE_ERROR_SHAPE, "cast: %s and the output, %s, differ in their numbers of elements",
                       ab_operand_phrase(from).text, ab_operand_phrase(to).text);
    if (abele_tensor_type(from) == abele_tensor_type(to))
        return abele_program_copy(from, to);
    if (abele_tensor_type(from) == ABELE_QUARTER || abele_tensor_type(to) == ABELE_QUARTER)
        return abele_op_convert_quarters(from, to, false);
    from = abele_tensor_reshape(from, abele_tensor_rank(to), abele_tensor_shape(to));
    return abele_op_assign(to, ABELE_CAST(abele_tensor_type(to), ABELE_TENSOR(from)));
}

/* A number needs no check here, because a formula refuses a fraction of integers. */
static bool check_scale(const char *verb, const abele_tensor *a, const abele_expr *scale)
{
    if (!scale || scale->operation == ABELE_OP_NUMBER || ab_is_floating(abele_tensor_type(a)))
        return true;
    ab_formula formula = {0};
    const size_t value = ab_formula_add(&formula, scale, ABELE_NO_TYPE);
    const abele_type type = value == AB_ABSENT ? ABELE_NO_TYPE : formula.values.items[value].type;
    ab_formula_free(&formula);
    return type != ABELE_NO_TYPE &&
           (!ab_is_floating(type) ||
            ab_fail(ABELE_ERROR_TYPE,
                    "%s: %s holds integers, so the scale, %s, would lose its fraction; cast one of them",
                    verb, ab_operand_phrase(a).text, ab_expr_phrase(scale, type).text));
}

abele_program *ab_scaled_add(const abele_tensor *a, const abele_expr *scale_a, bool subtract,
                             const abele_tensor *b, abele_type b_type, const abele_expr *scale_b)
{
    const char *verb = subtract ? "scaled subtract" : "scaled add";
    if (!ab_given(a) || !ab_given(b) || !stretch(verb, b, a) || !check_scale(verb, a, scale_a) ||
        !check_scale(verb, a, scale_b))
        return NULL;
    const abele_type type = abele_tensor_type(a), working = type == ABELE_HALF ? ABELE_FLOAT : type;
    const abele_expr *tensors[] = {ABELE_CAST(working, ABELE_TENSOR(a)),
                                   ABELE_CAST(working, ABELE_CAST(b_type, ABELE_TENSOR(b)))};
    const abele_expr *scales[] = {scale_a, scale_b};

    abele_expr casts[2], products[2];
    abele_expr sum = {.operation = subtract ? ABELE_OP_SUBTRACT : ABELE_OP_ADD};
    for (size_t i = 0; i < 2; i++) {
        /* A number is left to find its own type, so that a fraction of integers is refused. */
        const bool is_number = scales[i] && scales[i]->operation == ABELE_OP_NUMBER;
        casts[i] = *ABELE_CAST(working, scales[i]);
        products[i] = *ABELE_APPLY(MULTIPLY, is_number ? scales[i] : &casts[i], tensors[i]);
        sum.arguments[i] = scales[i] ? &products[i] : tensors[i];
    }
    return abele_op_assign(a, ABELE_CAST(type, &sum));
}

abele_program *abele_op_scaled_add(const abele_tensor *a, const abele_expr *scale_a, bool subtract,
                                   const abele_tensor *b, const abele_expr *scale_b)
{
    return ab_scaled_add(a, scale_a, subtract, b, abele_tensor_type(b), scale_b);
}
