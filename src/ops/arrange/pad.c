/* Padding, as a concatenation of views. Dimensions are padded from the last to the first, so a corner belongs
 * to the margin of the outer dimension. */
#include "ops/quarter.h"

typedef struct padding {
    enum { CONSTANT, ELEMENT, EDGE, REFLECTION } kind;
    const abele_tensor *element;
    abele_graph *graph; /* this and the rest are for a constant */
    abele_values value;
    abele_margin_tiles tiles;
} padding;

static bool map_like(abele_graph *graph, const abele_tensor *tensor, const abele_tensor *model)
{
    abele_span *spans = NULL;
    bool complete;
    const ptrdiff_t count = abele_graph_mapping(graph, model, &spans, &complete);
    const bool ok = count >= 0 && abele_graph_map_spans(graph, tensor, (size_t)count, spans);
    abele_free(spans);
    return ok;
}

/* A constant that can be broadcast to a margin. `edge` is empty if there is nothing next to the margin. */
static const abele_tensor *add_constant(const padding *self, const abele_tensor *edge)
{
    const bool follows_edge = self->tiles == ABELE_MARGIN_ON_EDGE && abele_tensor_count(edge) > 0;
    const abele_tensor *constant = abele_graph_add_constant(self->graph, "padding", abele_tensor_type(edge),
                                                            follows_edge ? abele_tensor_rank(edge) : 0,
                                                            abele_tensor_shape(edge), self->value);
    const bool ok = follows_edge
                        ? map_like(abele_graph_root(self->graph), constant, edge)
                        : self->tiles == ABELE_MARGIN_UNMAPPED || abele_graph_map(self->graph, constant, 0);
    return ok ? constant : NULL;
}

static const abele_tensor *make_margin(const padding *self, const abele_tensor *tensor, size_t dim,
                                       ptrdiff_t wanted, bool is_after)
{
    if (wanted <= 0)
        return abele_tensor_slice(tensor, dim, 0, 0);
    const size_t rank = abele_tensor_rank(tensor), extent = abele_tensor_shape(tensor)[dim],
                 size = (size_t)wanted;
    const size_t needed = self->kind == REFLECTION ? size + 1 : self->kind == EDGE;
    if (extent < needed)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "pad of %s: a margin of %zu is made from %zu entries of dimension %zu, which has %zu",
                       ab_operand_phrase(tensor).text, size, needed, dim, extent);
    if (self->kind == REFLECTION) {
        const size_t first = is_after ? extent - needed : 1;
        return abele_tensor_reverse(abele_tensor_slice(tensor, dim, first, first + size), dim);
    }

    size_t shape[ABELE_MAX_RANK];
    for (size_t d = 0; d < rank; d++)
        shape[d] = d == dim ? size : abele_tensor_shape(tensor)[d];
    const size_t thickness = AB_MIN(extent, 1), first = is_after ? extent - thickness : 0;
    const abele_tensor *edge = abele_tensor_slice(tensor, dim, first, first + thickness);
    return abele_tensor_broadcast_to(self->kind == EDGE      ? edge
                                     : self->kind == ELEMENT ? self->element
                                                             : add_constant(self, edge),
                                     rank, shape);
}

static size_t removed_by(ptrdiff_t margin)
{
    return margin < 0 ? -(size_t)margin : 0;
}

static const abele_tensor *pad(const padding *self, const abele_tensor *tensor, size_t count,
                               const abele_margin *margins)
{
    if (!ab_given(tensor) || (count > 0 && !ab_given(margins)))
        return NULL;
    if (count > abele_tensor_rank(tensor))
        return ab_fail(ABELE_ERROR_INDEX, "pad of %s: there is no dimension %zu",
                       ab_operand_phrase(tensor).text, count - 1);

    const abele_tensor *padded = tensor;
    for (size_t dim = count; padded && dim-- > 0;) {
        const abele_margin margin = margins[dim];
        if (margin.before > 0 || margin.after > 0) {
            const abele_tensor *before = make_margin(self, padded, dim, margin.before, false);
            /* A reflection may reach into the first margin. */
            const bool reaches = self->kind == REFLECTION && margin.before > 0 && margin.after > 0 &&
                                 (size_t)margin.after >= abele_tensor_shape(padded)[dim];
            const abele_tensor *source =
                reaches ? abele_tensor_concat(dim, ABELE_TENSORS(before, padded)) : padded;
            const abele_tensor *after = source ? make_margin(self, source, dim, margin.after, true) : NULL;
            padded = abele_tensor_concat(dim, ABELE_TENSORS(before, padded, after));
            if (!padded)
                return NULL;
        }
        const size_t extent = abele_tensor_shape(padded)[dim], first = removed_by(margin.before);
        if (first > extent || removed_by(margin.after) > extent - first)
            return ab_fail(ABELE_ERROR_SHAPE,
                           "pad of %s: margins of %td and %td remove more than dimension %zu has",
                           ab_operand_phrase(tensor).text, margin.before, margin.after, dim);
        padded = abele_tensor_slice(padded, dim, first, extent - removed_by(margin.after));
    }
    return padded;
}

const abele_tensor *abele_graph_pad(abele_graph *graph, const abele_tensor *tensor, size_t count,
                                    const abele_margin *margins, abele_values value, abele_margin_tiles tiles)
{
    if (!ab_given(graph) || !ab_given(tensor))
        return NULL;
    if (value.count != 1)
        return ab_fail(ABELE_ERROR_SHAPE, "pad of %s takes one value, not %zu",
                       ab_operand_phrase(tensor).text, value.count);
    uint8_t quarter;
    if (abele_tensor_type(tensor) == ABELE_QUARTER) {
        if (!ab_quarter_constant("pad", tensor, value, &quarter))
            return NULL;
        value = (abele_values){ABELE_QUARTER, 1, &quarter};
    }
    return pad(&(padding){CONSTANT, .graph = graph, .value = value, .tiles = tiles}, tensor, count, margins);
}

const abele_tensor *abele_tensor_pad(const abele_tensor *tensor, size_t count, const abele_margin *margins,
                                     const abele_tensor *value)
{
    if (!ab_given(tensor) || !ab_given(value))
        return NULL;
    const bool types_agree = abele_tensor_type(value) == abele_tensor_type(tensor);
    if (!types_agree || abele_tensor_count(value) != 1)
        return ab_fail(types_agree ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "pad of %s takes one element of its type, not %s", ab_operand_phrase(tensor).text,
                       ab_operand_phrase(value).text);
    return pad(&(padding){ELEMENT, .element = abele_tensor_flatten(value)}, tensor, count, margins);
}

const abele_tensor *abele_tensor_extend(const abele_tensor *tensor, size_t count, const abele_margin *margins,
                                        bool reflect)
{
    return pad(&(padding){.kind = reflect ? REFLECTION : EDGE}, tensor, count, margins);
}
