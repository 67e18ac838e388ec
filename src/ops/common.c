/* See common.h. */
#include "ops/common.h"

ab_phrase ab_operand_phrase(const abele_tensor *tensor)
{
    return ab_phrase_of("'%s' of %s %s", abele_tensor_name(tensor),
                        abele_type_name(abele_tensor_type(tensor)),
                        ab_shape_phrase(abele_tensor_rank(tensor), abele_tensor_shape(tensor)).text);
}

bool ab_has_shape(const abele_tensor *tensor, size_t rank, const size_t *shape)
{
    bool same = abele_tensor_rank(tensor) == rank;
    for (size_t dim = 0; same && dim < rank; dim++)
        same = abele_tensor_shape(tensor)[dim] == shape[dim];
    return same;
}

bool ab_expect(const char *call, const char *role, const abele_tensor *tensor, abele_type type, size_t rank,
               const size_t *shape)
{
    const bool types_agree = abele_tensor_type(tensor) == type;
    if (tensor && types_agree && ab_has_shape(tensor, rank, shape))
        return true;
    const abele_error_code code = types_agree ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE;
    return ab_fail(tensor ? code : ABELE_ERROR_ARGUMENT, "%s: %s must be %s %s, not %s", call, role,
                   abele_type_name(type), ab_shape_phrase(rank, shape).text,
                   tensor ? ab_operand_phrase(tensor).text : "null");
}

const abele_tensor *ab_add_spread(abele_graph *graph, const char *name, abele_type type, size_t rank,
                                  const size_t *shape)
{
    const abele_tensor *variable = abele_graph_add_variable(graph, name, type, rank, shape);
    return abele_graph_map_linearly(graph, variable, NULL) ? variable : NULL;
}

double ab_rounded_to(abele_type type, double value)
{
    uint64_t element;
    abele_type_convert(type, &element, ABELE_DOUBLE, &value, 1);
    abele_type_convert(ABELE_DOUBLE, &value, type, &element, 1);
    return value;
}

bool ab_convert_for(const abele_graph *graph, abele_type type, void *element, abele_values value)
{
    return (abele_graph_saturates_halves(graph) ? abele_type_convert_saturating : abele_type_convert)(
        type, element, value.type, value.data, 1);
}

bool ab_add_named(abele_program **steps, const char *name, abele_program *step)
{
    return abele_program_add(steps, abele_program_named(step, name));
}

static const abele_tensor *join_spans(const abele_tensor *tensor, size_t count, const abele_span *spans)
{
    const abele_tensor *flat = abele_tensor_flatten(tensor);
    const abele_tensor **parts = AB_NEW(const abele_tensor *, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = abele_tensor_slice(flat, 0, spans[i].begin, spans[i].end);
    const abele_tensor *joined = abele_tensor_concat(0, count, parts);
    free(parts);
    return joined;
}

bool ab_drop_aliases(size_t count, const abele_tensor **tensors)
{
    if (!abele_tensor_has_aliases(tensors[0]))
        return true;
    const abele_span whole = {.end = abele_tensor_count(tensors[0])};
    abele_span *spans = NULL;
    const ptrdiff_t span_count = abele_tensor_sort_spans(tensors[0], 1, &whole, true, &spans, NULL);
    bool ok = span_count >= 0;
    for (size_t i = 0; ok && i < count; i++) {
        tensors[i] = join_spans(tensors[i], (size_t)span_count, spans);
        ok = tensors[i] != NULL;
    }
    abele_free(spans);
    return ok;
}

size_t ab_target_size(const abele_graph *graph, abele_target_parameter parameter)
{
    return (size_t)abele_target_get(abele_graph_target(graph), parameter);
}
