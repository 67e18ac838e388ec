/* See partials.h. */
#include "ops/popops/partials.h"

static int compare_spans(const void *left, const void *right)
{
    const abele_span *a = left, *b = right;
    return AB_COMPARE(a->begin, b->begin);
}

static size_t length_of(abele_span span)
{
    return span.end - span.begin;
}

/* Neighbouring spans of one length are reduced by one step. */
static const abele_tensor *reduce_spans(abele_graph *graph, const abele_tensor *terms,
                                        abele_reduction reduction, size_t count, const abele_span *spans,
                                        abele_program **steps)
{
    const abele_tensor *partials = abele_graph_add_like(
        graph, "partials of a reduction", ABELE_HALF, ABELE_TENSORS(abele_tensor_slice(terms, 0, 0, count)));
    for (size_t first = 0, last = 0; partials && first < count; first = last) {
        while (last < count && length_of(spans[last]) == length_of(spans[first]))
            last++;
        const abele_tensor *alike =
            abele_tensor_reshape_dims(abele_tensor_slice(terms, 0, spans[first].begin, spans[last - 1].end),
                                      0, 1, ABELE_DIMS(last - first, length_of(spans[first])));
        const abele_reduce how = {reduction, .dim_count = ABELE_DIMS(1)};
        if (!abele_program_add(
                steps, abele_op_reduce_into(graph, abele_tensor_slice(partials, 0, first, last), alike, how)))
            return NULL;
    }
    return partials;
}

const abele_tensor *ab_half_partials(abele_graph *graph, const abele_tensor *terms, abele_reduction reduction,
                                     abele_program **steps)
{
    const abele_tensor *column = terms;
    for (size_t dim = 1; dim < abele_tensor_rank(terms); dim++)
        column = abele_tensor_slice(column, dim, 0, 1);
    abele_span *spans = NULL;
    bool is_mapped = false;
    const ptrdiff_t count = abele_graph_mapping(abele_graph_root(graph), column, &spans, &is_mapped);
    const abele_tensor *partials = count < 0 ? NULL : terms;
    if (is_mapped && count > 1 && (size_t)count < abele_tensor_count(column)) {
        qsort(spans, (size_t)count, sizeof *spans, compare_spans);
        partials = reduce_spans(graph, terms, reduction, (size_t)count, spans, steps);
    }
    abele_free(spans);
    return partials;
}
