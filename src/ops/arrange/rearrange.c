/* Giving a tensor's elements other places in memory or on the tiles. */
#include "ops/common.h"

#include <string.h>

/* A tile loads and stores one word of this size in a cycle. */
#define WORD_BYTES 8

const abele_tensor *abele_graph_clone_grouped(abele_graph *graph, const char *name,
                                              const abele_tensor *tensor, size_t dim, size_t extent)
{
    if (!ab_given(graph) || !ab_given(tensor))
        return NULL;
    const size_t rank = abele_tensor_rank(tensor), *shape = abele_tensor_shape(tensor);
    if (dim >= rank)
        return ab_fail(ABELE_ERROR_INDEX, "regrouping of %s: there is no dimension %zu",
                       ab_operand_phrase(tensor).text, dim);
    if (extent == 0 || shape[dim] % extent != 0)
        return ab_fail(ABELE_ERROR_SHAPE, "regrouping of %s: groups of %zu do not divide dimension %zu",
                       ab_operand_phrase(tensor).text, extent, dim);

    size_t stored[ABELE_MAX_RANK + 1];
    memcpy(stored, shape, rank * sizeof *shape);
    stored[dim] /= extent;
    stored[rank] = extent;
    const abele_type type = abele_tensor_type(tensor);
    const abele_tensor *variable = abele_graph_add_variable(graph, name, type, rank + 1, stored);
    abele_linear_layout layout = abele_linear_layout_default(abele_graph_target(graph), type);
    layout.grain = extent;
    if (!abele_graph_map_linearly(graph, variable, &layout))
        return NULL;
    return abele_tensor_reshape(abele_tensor_move_dims(variable, 1, &rank, &(size_t){dim + 1}), rank, shape);
}

bool abele_graph_should_regroup(const abele_graph *graph, const abele_tensor *tensor, size_t dim,
                                size_t extent)
{
    abele_grouping *groupings = NULL;
    const ptrdiff_t count = abele_graph_groupings(graph, tensor, &groupings);
    const size_t bytes = abele_type_size(abele_tensor_type(tensor));
    const bool gains = count > 0 && groupings[0].dim != dim && dim < abele_tensor_rank(tensor) &&
                       extent > 1 && abele_tensor_shape(tensor)[dim] % extent == 0 &&
                       extent * bytes % WORD_BYTES == 0 && groupings[0].extent * bytes % WORD_BYTES == 0;
    abele_free(groupings);
    return gains;
}

const abele_tensor *abele_graph_clone_across(const abele_graph *from, abele_graph *to, const char *name,
                                             const abele_tensor *tensor, abele_clone_order order)
{
    abele_span *spans = NULL;
    const ptrdiff_t count = ab_given(to) ? abele_graph_mapping(from, tensor, &spans, NULL) : -1;
    if (count < 0)
        return NULL;
    const size_t tiles = ab_target_size(to, ABELE_TARGET_TILES);
    for (ptrdiff_t i = 0; i < count; i++)
        spans[i].group %= tiles;
    const abele_tensor *clone = abele_graph_clone(to, name, abele_tensor_type(tensor), tensor, order);
    const bool ok = abele_graph_map_spans(to, clone, (size_t)count, spans);
    abele_free(spans);
    return ok ? clone : NULL;
}

/* The sizes are equal, unless a damaged file says otherwise. */
#define DEFINE_COPY(width)                                                                                   \
    typedef struct {                                                                                         \
        ABELE_INPUT_VECTOR(uint##width##_t) in;                                                              \
        ABELE_OUTPUT_VECTOR(uint##width##_t) out;                                                            \
    } abele_copy##width;                                                                                     \
    ABELE_VERTEX(abele_copy##width)                                                                          \
    {                                                                                                        \
        if (self->in.size != self->out.size)                                                                 \
            return false;                                                                                    \
        memmove(self->out.data, self->in.data, self->out.size * sizeof *self->out.data);                     \
        return true;                                                                                         \
    }
AB_EACH_WIDTH(DEFINE_COPY)

/* By the element's size in bytes. */
static const struct copier {
    const char *vertex;
    abele_type bits_type;
} copiers[] = {
#define COPIER(width) [(width) / 8] = {"abele_copy" #width, ABELE_UINT##width},
    AB_EACH_WIDTH(COPIER)};

__attribute__((constructor)) static void register_copies(void)
{
#define REGISTER(vertex) ABELE_REGISTER(vertex, ABELE_FIELD(vertex, in), ABELE_FIELD(vertex, out));
#define REGISTER_WIDTH(width) REGISTER(abele_copy##width)
    AB_EACH_WIDTH(REGISTER_WIDTH)
}

bool abele_op_copy_in_set(abele_graph *graph, abele_compute_set *set, const abele_tensor *from,
                          const abele_tensor *to)
{
    /* A copy makes the same demands of its ends. */
    abele_program *trial = abele_program_copy(from, to);
    const bool ends_fit = trial != NULL;
    abele_program_release(trial);
    if (!ends_fit || !ab_given(set))
        return false;
    if (abele_tensor_metadata(from) &&
        !abele_compute_set_add_steps(set,
                                     abele_program_copy_metadata(abele_program_sequence(0, NULL), from, to)))
        return false;
    const size_t bytes = abele_type_size(abele_tensor_type(to));
    const struct copier *copier = &copiers[bytes];
    from = abele_tensor_reinterpret(abele_tensor_flatten(from), copier->bits_type);
    to = abele_tensor_reinterpret(abele_tensor_flatten(to), copier->bits_type);

    abele_span *spans = NULL;
    const ptrdiff_t count = abele_graph_mapping(graph, to, &spans, NULL);
    bool ok = count >= 0;
    for (ptrdiff_t i = 0; ok && i < count; i++) {
        const abele_span span = spans[i];
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, copier->vertex);
        ok = abele_graph_map_vertex(graph, vertex, span.group) &&
             abele_vertex_connect(vertex, "in", abele_tensor_slice(from, 0, span.begin, span.end)) &&
             abele_vertex_connect(vertex, "out", abele_tensor_slice(to, 0, span.begin, span.end)) &&
             abele_vertex_set_estimate(
                 vertex,
                 (abele_estimate){.cycles = ab_divide_up((span.end - span.begin) * bytes, WORD_BYTES)});
    }
    abele_free(spans);
    return ok;
}
