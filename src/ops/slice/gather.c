/* Gather and scatter are a slice and an update, seen through other views. */
#include "ops/indices.h"

/* What an abele_indexing comes to. The windows are {batch..., sizes...}. */
typedef struct indexed {
    const abele_tensor *offsets;
    size_t batch_rank;
    size_t kept_count, kept[ABELE_MAX_RANK]; /* the tensor's dimensions that are not dropped */
    size_t in_windows[ABELE_MAX_RANK];       /* where those are in the windows, once the others are dropped */
    size_t sizes[ABELE_MAX_RANK], indexed_sizes[ABELE_MAX_RANK];
    abele_slicing slicing;
} indexed;

/* Checks that `dims` are different dimensions below `rank`, and marks them. */
static bool mark_dims(const char *what, const char *list, size_t count, const size_t *dims, size_t rank,
                      bool *is_listed)
{
    if (count > 0 && !ab_given(dims))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (dims[i] >= AB_MIN(rank, ABELE_MAX_RANK) || is_listed[dims[i]])
            return ab_fail(ABELE_ERROR_INDEX, "%s: the %s dimensions, %s, must differ and be below %zu", what,
                           list, ab_shape_phrase(count, dims).text, rank);
        is_listed[dims[i]] = true;
    }
    return true;
}

static ab_phrase describe(const char *verb, const abele_tensor *tensor, const abele_tensor *indices)
{
    return ab_phrase_of("%s of %s by %s", verb, ab_operand_phrase(tensor).text,
                        ab_operand_phrase(indices).text);
}

/* Fills in everything but the sizes and the slicing. */
static bool read_indexing(const char *what, const abele_tensor *tensor, const abele_tensor *indices,
                          const abele_indexing *indexing, indexed *self)
{
    const size_t rank = abele_tensor_rank(tensor), index_rank = abele_tensor_rank(indices),
                 vector_dim = indexing->vector_dim;
    if (vector_dim > index_rank)
        return ab_fail(ABELE_ERROR_INDEX, "%s: the indices have no dimension %zu", what, vector_dim);
    const size_t per_window = vector_dim < index_rank ? abele_tensor_shape(indices)[vector_dim] : 1;
    if (per_window != indexing->indexed_count)
        return ab_fail(ABELE_ERROR_SHAPE, "%s: each window has %zu indices, but %zu dimensions are indexed",
                       what, per_window, indexing->indexed_count);
    *self = (indexed){.batch_rank = index_rank - (vector_dim < index_rank)};
    self->offsets = vector_dim < index_rank
                        ? abele_tensor_move_dims(indices, 1, &vector_dim, &self->batch_rank)
                        : abele_tensor_expand(indices, 1, &vector_dim);

    bool is_indexed[ABELE_MAX_RANK] = {false}, is_dropped[ABELE_MAX_RANK] = {false},
         is_window[ABELE_MAX_RANK] = {false};
    if (!self->offsets ||
        !mark_dims(what, "indexed", indexing->indexed_count, indexing->indexed_dims, rank, is_indexed) ||
        !mark_dims(what, "dropped", indexing->dropped_count, indexing->dropped_dims, rank, is_dropped))
        return false;
    for (size_t dim = 0; dim < rank; dim++)
        if (!is_dropped[dim]) {
            self->in_windows[self->kept_count] = self->batch_rank + self->kept_count;
            self->kept[self->kept_count++] = dim;
        }
    if (indexing->window_count != self->kept_count)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "%s: a window keeps %zu dimensions, but %zu places are given for them", what,
                       self->kept_count, indexing->window_count);
    return mark_dims(what, "window", indexing->window_count, indexing->window_dims,
                     self->batch_rank + self->kept_count, is_window);
}

/* Completes `self` from its sizes, and returns the part of the tensor that windows can reach: they start at 0
 * in the dimensions that are not indexed. */
static const abele_tensor *reachable(const char *what, const abele_tensor *tensor,
                                     const abele_indexing *indexing, indexed *self)
{
    const size_t rank = abele_tensor_rank(tensor), *shape = abele_tensor_shape(tensor);
    size_t begins[ABELE_MAX_RANK] = {0}, ends[ABELE_MAX_RANK];
    for (size_t dim = 0; dim < rank; dim++) {
        if (self->sizes[dim] > shape[dim])
            return ab_fail(ABELE_ERROR_SHAPE, "%s: a window of %s does not fit", what,
                           ab_shape_phrase(rank, self->sizes).text);
        ends[dim] = self->sizes[dim];
    }
    for (size_t i = 0; i < indexing->indexed_count; i++) {
        const size_t dim = indexing->indexed_dims[i];
        self->indexed_sizes[i] = self->sizes[dim];
        ends[dim] = shape[dim];
    }
    self->slicing = (abele_slicing){indexing->indexed_count, indexing->indexed_dims, self->indexed_sizes,
                                    .rule = indexing->rule};
    return abele_tensor_crop(tensor, rank, begins, ends);
}

const abele_tensor *abele_op_gather(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                    const abele_tensor *indices, const abele_indexing *indexing,
                                    size_t size_count, const size_t *sizes, abele_program **steps)
{
    if (!ab_given(tensor) || !ab_given(indices) || !ab_given(indexing) ||
        (size_count > 0 && !ab_given(sizes)))
        return NULL;
    const ab_phrase what = describe("gather", tensor, indices);
    const size_t rank = abele_tensor_rank(tensor);
    indexed self;
    if (!read_indexing(what.text, tensor, indices, indexing, &self))
        return NULL;
    if (size_count != rank)
        return ab_fail(ABELE_ERROR_SHAPE, "%s: the window, %s, needs a size for each of %zu dimensions",
                       what.text, ab_shape_phrase(size_count, sizes).text, rank);
    for (size_t dim = 0; dim < rank; dim++)
        self.sizes[dim] = sizes[dim];

    size_t dropped[ABELE_MAX_RANK];
    for (size_t i = 0; i < indexing->dropped_count; i++) {
        if (self.sizes[indexing->dropped_dims[i]] != 1)
            return ab_fail(ABELE_ERROR_SHAPE,
                           "%s: dimension %zu is dropped, so the window, %s, must have size 1 there",
                           what.text, indexing->dropped_dims[i], ab_shape_phrase(rank, sizes).text);
        dropped[i] = self.batch_rank + indexing->dropped_dims[i];
    }
    const abele_tensor *table = reachable(what.text, tensor, indexing, &self);
    const abele_tensor *windows = abele_op_slice(graph, name, table, self.offsets, &self.slicing, steps);
    return abele_tensor_move_dims(abele_tensor_squeeze(windows, indexing->dropped_count, dropped),
                                  self.kept_count, self.in_windows, indexing->window_dims);
}

const abele_tensor *abele_op_take(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                  const abele_tensor *indices, size_t dim, abele_offset_rule rule,
                                  abele_program **steps)
{
    if (!ab_given(tensor) || !ab_given(indices))
        return NULL;
    const size_t rank = abele_tensor_rank(tensor), index_rank = abele_tensor_rank(indices);
    if (dim >= rank)
        return ab_fail(ABELE_ERROR_INDEX, "%s: the tensor has no dimension %zu",
                       describe("gather", tensor, indices).text, dim);
    size_t sizes[ABELE_MAX_RANK], window_dims[ABELE_MAX_RANK];
    for (size_t d = 0; d < rank; d++) {
        sizes[d] = d == dim ? 1 : abele_tensor_shape(tensor)[d];
        window_dims[d] = d < dim ? d : d + index_rank;
    }
    const abele_indexing indexing = {index_rank, 1, &dim, 1, &dim, rank - 1, window_dims, rule};
    return abele_op_gather(graph, name, tensor, indices, &indexing, rank, sizes, steps);
}

/* Replaces the tensor and the updates by what abele_op_update takes. */
static bool read_scatter(const abele_tensor **tensor, const abele_tensor **updates,
                         const abele_tensor *indices, const abele_indexing *indexing, indexed *self)
{
    if (!ab_given(*tensor) || !ab_given(*updates) || !ab_given(indices) || !ab_given(indexing))
        return false;
    const ab_phrase what = describe("scatter", *tensor, indices);
    if (!read_indexing(what.text, *tensor, indices, indexing, self))
        return false;
    if (abele_tensor_type(*updates) != abele_tensor_type(*tensor))
        return ab_fail(ABELE_ERROR_TYPE, "%s: the updates, %s, have another type", what.text,
                       ab_operand_phrase(*updates).text);

    const size_t rank = abele_tensor_rank(*tensor), *batch = abele_tensor_shape(self->offsets);
    const abele_tensor *windows = NULL;
    if (abele_tensor_rank(*updates) == self->batch_rank + self->kept_count)
        windows = abele_tensor_move_dims(*updates, self->kept_count, indexing->window_dims, self->in_windows);
    bool fits = windows != NULL;
    for (size_t dim = 0; fits && dim < self->batch_rank; dim++)
        fits = abele_tensor_shape(windows)[dim] == batch[dim];
    if (!fits)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "%s: the updates, %s, must have the batch %s and %zu dimensions of window", what.text,
                       ab_operand_phrase(*updates).text, ab_shape_phrase(self->batch_rank, batch).text,
                       self->kept_count);

    size_t shape[2 * ABELE_MAX_RANK];
    for (size_t dim = 0; dim < rank; dim++)
        self->sizes[dim] = 1;
    for (size_t i = 0; i < self->kept_count; i++)
        self->sizes[self->kept[i]] = abele_tensor_shape(windows)[self->batch_rank + i];
    for (size_t dim = 0; dim < self->batch_rank + rank; dim++)
        shape[dim] = dim < self->batch_rank ? batch[dim] : self->sizes[dim - self->batch_rank];
    *updates = abele_tensor_reshape(windows, self->batch_rank + rank, shape);
    *tensor = reachable(what.text, *tensor, indexing, self);
    return *tensor && *updates;
}

abele_program *abele_op_scatter(const abele_tensor *tensor, const abele_tensor *updates,
                                const abele_tensor *indices, const abele_indexing *indexing,
                                abele_combination combination)
{
    indexed self;
    return read_scatter(&tensor, &updates, indices, indexing, &self)
               ? abele_op_update(tensor, updates, self.offsets, &self.slicing, combination)
               : NULL;
}

/* Entry `counter` of a batch. */
static const abele_tensor *entry_of(abele_graph *graph, const char *name, const abele_tensor *batch,
                                    const abele_tensor *counter, abele_program **steps)
{
    return abele_tensor_index(
        abele_op_slice(graph, name, batch, counter, &(abele_slicing){.dim_count = ABELE_DIMS(0)}, steps), 0);
}

abele_program *abele_op_scatter_with(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                     const abele_tensor *updates, const abele_tensor *indices,
                                     const abele_indexing *indexing, abele_combiner *combine, void *context)
{
    indexed self;
    if (!ab_given(combine) || !read_scatter(&tensor, &updates, indices, indexing, &self))
        return NULL;
    if (abele_tensor_count(updates) == 0)
        return abele_program_sequence(0, NULL);
    updates = abele_tensor_flatten_dims(updates, 0, self.batch_rank);
    const abele_tensor *offsets = abele_tensor_flatten_dims(self.offsets, 0, self.batch_rank);
    const abele_tensor *counter = abele_graph_add_variable(graph, name, ABELE_INT64, ABELE_DIMS(1));
    if (!updates || !abele_graph_map(graph, counter, 0))
        return NULL;

    abele_program *body = abele_program_sequence(0, NULL);
    const abele_tensor *offset = entry_of(graph, name, offsets, counter, &body);
    const abele_tensor *update = entry_of(graph, name, updates, counter, &body);
    const abele_tensor *current = abele_op_slice(graph, name, tensor, offset, &self.slicing, &body);
    const abele_tensor *result = current && update ? combine(context, current, update, &body) : NULL;
    body = abele_program_append(
        body, abele_op_update(tensor, result, offset, &self.slicing, ABELE_COMBINE_REPLACE));
    return abele_op_counted_loop(counter, 0, (int64_t)abele_tensor_shape(updates)[0], 1, body);
}
