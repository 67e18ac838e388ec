/* LU and QR in the forms that poplin gives them. */
#include "ops/common.h"

#include <abele/ops/solve.h>
#include <abele/poplin.h>

bool abele_poplin_lu(abele_graph *graph, const char *name, const abele_tensor *a,
                     const abele_tensor *factors[2], abele_program **steps)
{
    if (!ab_given(a) || !ab_given(factors))
        return false;
    if (abele_tensor_rank(a) != 2)
        return ab_fail(ABELE_ERROR_SHAPE, "LUFactorization takes one matrix, not %s",
                       ab_operand_phrase(a).text);
    const size_t *shape = abele_tensor_shape(a);
    const char *stem = name ? name : "lu";
    const abele_tensor *l =
        ab_add_spread(graph, ab_phrase_of("%s/L", stem).text, ABELE_FLOAT, ABELE_DIMS(shape[0], shape[0]));
    const abele_tensor *u = ab_add_spread(graph, ab_phrase_of("%s/U", stem).text, ABELE_FLOAT, 2, shape);
    factors[0] = l;
    factors[1] = u;
    if (abele_tensor_type(a) == ABELE_FLOAT)
        return ab_add_named(steps, name, abele_op_lu(l, u, a));
    return ab_add_named(steps, name, abele_op_convert(a, u)) &&
           ab_add_named(steps, name, abele_op_lu(l, u, u));
}

abele_program *abele_poplin_qr(abele_graph *graph, const char *name, const abele_tensor *a,
                               const abele_tensor *q)
{
    abele_poplin_options options = {.struct_size = sizeof options};
    if (!ab_given(a) || !ab_given(q) || !abele_poplin_options_read(ABELE_POPLIN_MATMUL, 0, NULL, &options))
        return NULL;
    const abele_tensor *factor =
        ab_add_spread(graph, ab_phrase_of("%s/reflections", name ? name : "qr").text, abele_tensor_type(q),
                      abele_tensor_rank(q), abele_tensor_shape(q));
    abele_program *work = abele_op_qr(factor, a, a);
    return work ? abele_program_append(work, abele_poplin_multiply(graph, q, q, factor, &options)) : NULL;
}
