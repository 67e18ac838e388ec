/* What a reduction means to PopLibs: its starting values, the type of its scale, and partial results that
 * pass between tiles as halves. */
#include "ops/reduce/reduce.h"

#include <abele/popops.h>

#define LARGEST_HALF 65504.0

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

/* `terms` has the terms of a reduction along dimension 0. Returns what each tile makes of its own, as halves,
 * along that dimension; or `terms` itself if all are on one tile, or no tile has two in a row. Every element
 * of the result is cut where the first is. */
static const abele_tensor *half_partials(abele_graph *graph, const abele_tensor *terms,
                                         abele_reduction reduction, abele_program **steps)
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

/* See abele_popops_reduce. Where there is nothing to combine, PopLibs computes in the type of the result. */
static void follow_popops(ab_reduce_problem *self, abele_type to)
{
    const bool of_halves = abele_tensor_type(self->input) == ABELE_HALF;
    if (!ab_is_floating(self->type))
        self->scale_type = self->type;
    else if (self->terms == 1 && !(of_halves && self->how.reduction == ABELE_REDUCE_SQUARE_ADD))
        self->scale_type = to;
    if (self->terms > 1 &&
        (self->combine == ABELE_OP_LOG_ADD || (of_halves && self->combine == ABELE_OP_MAX)))
        self->start = -LARGEST_HALF;
    else if (self->terms > 1 && of_halves && self->combine == ABELE_OP_MIN)
        self->start = LARGEST_HALF;
    if (self->terms == 0)
        self->how.scale = NULL;
}

/* Replaces the input by each tile's partial results, if they are to be halves. As in PopLibs, they are never
 * narrower than the result. */
static bool narrow_partials(abele_graph *graph, ab_reduce_problem *self, abele_type to,
                            abele_type partial_type, abele_program **steps)
{
    if (partial_type != ABELE_HALF || to != ABELE_HALF || self->terms <= 1 || self->count == 0)
        return true;
    size_t reduced[ABELE_MAX_RANK], places[ABELE_MAX_RANK], count = 0;
    for (size_t dim = 0; dim < abele_tensor_rank(self->input); dim++)
        if (self->is_reduced[dim]) {
            places[count] = count;
            reduced[count++] = dim;
        }
    const abele_tensor *terms =
        abele_tensor_flatten_dims(abele_tensor_move_dims(self->input, count, reduced, places), 0, count);
    abele_reduce how = self->how;
    const abele_tensor *partials =
        how.reduction == ABELE_REDUCE_MEAN ? terms : half_partials(graph, terms, how.reduction, steps);
    if (!partials || partials == terms)
        return partials != NULL;
    static const size_t first = 0;
    how.reduction = how.reduction == ABELE_REDUCE_SQUARE_ADD ? ABELE_REDUCE_ADD : how.reduction;
    how.dim_count = 1;
    how.dims = &first;
    return ab_reduce_pose(self, partials, how, to);
}

const abele_tensor *abele_popops_reduce(abele_graph *graph, const char *name, abele_type type,
                                        const abele_tensor *tensor, abele_reduce how, abele_type partial_type,
                                        abele_program **steps)
{
    ab_reduce_problem self;
    if (!ab_given(graph) || !ab_reduce_pose(&self, tensor, how, type) ||
        !narrow_partials(graph, &self, type, partial_type, steps))
        return NULL;
    follow_popops(&self, type);
    return ab_reduce_to_new(graph, name, type, &self, steps);
}

abele_program *abele_popops_reduce_into(abele_graph *graph, const abele_tensor *to,
                                        const abele_tensor *tensor, abele_reduce how, abele_type partial_type)
{
    ab_reduce_problem self;
    if (!ab_given(graph) || !ab_given(to) || !ab_reduce_pose(&self, tensor, how, abele_tensor_type(to)))
        return NULL;
    abele_program *steps = abele_program_sequence(0, NULL);
    const bool ok = narrow_partials(graph, &self, abele_tensor_type(to), partial_type, &steps);
    if (ok)
        follow_popops(&self, abele_tensor_type(to));
    return abele_program_append(steps, ok ? ab_reduce_into(graph, to, &self) : NULL);
}
