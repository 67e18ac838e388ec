/* See common.h. */
#include "ops/common.h"

ab_phrase ab_operand_phrase(const abele_tensor *tensor)
{
    return ab_phrase_of("'%s' of %s %s", abele_tensor_name(tensor),
                        abele_type_name(abele_tensor_type(tensor)),
                        ab_shape_phrase(abele_tensor_rank(tensor), abele_tensor_shape(tensor)).text);
}

const abele_tensor *ab_add_spread(abele_graph *graph, const char *name, abele_type type, size_t rank,
                                  const size_t *shape)
{
    const abele_tensor *variable = abele_graph_add_variable(graph, name, type, rank, shape);
    return abele_graph_map_linearly(graph, variable, NULL) ? variable : NULL;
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

void ab_array_each_line(const abele_array *array, size_t begin, size_t end, ab_line_visitor *visit,
                        const void *context)
{
    /* The line is the innermost dimensions, for as long as each carries on where those inside it stop. */
    size_t outer = array->rank, length = 1;
    ptrdiff_t stride = 1;
    for (; outer > 0; outer--) {
        const size_t extent = array->shape[outer - 1];
        if (length == 1)
            stride = array->strides[outer - 1];
        else if (extent > 1 && array->strides[outer - 1] != stride * (ptrdiff_t)length)
            break;
        length *= extent;
    }

    const ptrdiff_t element_bytes = (ptrdiff_t)abele_type_size(array->type);
    while (begin < end) {
        const size_t within = begin % length, count = AB_MIN(length - within, end - begin);
        ptrdiff_t offset = (ptrdiff_t)within * stride;
        for (size_t dim = outer, line = begin / length; dim-- > 0; line /= array->shape[dim])
            offset += (ptrdiff_t)(line % array->shape[dim]) * array->strides[dim];
        visit(context, (char *)array->data + offset * element_bytes, stride, count);
        begin += count;
    }
}
