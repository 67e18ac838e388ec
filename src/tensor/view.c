/* The views that only change an offset, a shape and strides. */
#include "base/error.h"
#include "tensor/join.h"

#include <string.h>

/* A view under construction. Broadcasting needs one dimension more than a view may have. */
typedef struct layout {
    size_t rank;
    int64_t offset;
    size_t shape[ABELE_MAX_RANK + 1];
    int64_t strides[ABELE_MAX_RANK + 1];
} layout;

static void add_dim(layout *to, size_t extent, int64_t stride)
{
    to->shape[to->rank] = extent;
    to->strides[to->rank++] = stride;
}

static void layout_of(const abele_tensor *tensor, layout *to)
{
    to->rank = 0;
    to->offset = tensor->offset;
    for (size_t d = 0; d < tensor->rank; d++)
        add_dim(to, tensor->shape[d], tensor->strides[d]);
}

static void row_major_layout(size_t rank, const size_t *shape, layout *to)
{
    to->rank = rank;
    to->offset = 0;
    int64_t stride = 1;
    for (size_t d = rank; d-- > 0;) {
        to->shape[d] = shape[d];
        to->strides[d] = stride;
        stride *= (int64_t)AB_MAX(shape[d], 1);
    }
}

/* A view with the source and type of `like`. */
static abele_tensor *make(const abele_tensor *like, const layout *from)
{
    const size_t rank = from->rank;
    abele_tensor *view =
        ab_arena_alloc(&like->space->arena, 1, sizeof *view + rank * (sizeof(size_t) + sizeof(int64_t)));
    size_t *shape = (size_t *)(view + 1);
    *view = *like;
    view->rank = rank;
    view->offset = from->offset;
    view->shape = memcpy(shape, from->shape, rank * sizeof *shape);
    view->strides = memcpy(shape + rank, from->strides, rank * sizeof(int64_t));
    view->count = 1;
    for (size_t d = 0; d < rank; d++)
        view->count *= shape[d];
    return view;
}

const abele_tensor *ab_tensor_of_variable(ab_view_space *space, uint32_t variable, abele_type type,
                                          size_t rank, const size_t *shape)
{
    return ab_tensor_of_join(&(abele_tensor){.space = space, .variable = variable, .type = type}, NULL, rank,
                             shape);
}

const abele_tensor *ab_tensor_of_join(const abele_tensor *like, const ab_join *join, size_t rank,
                                      const size_t *shape)
{
    layout whole;
    row_major_layout(rank, shape, &whole);
    abele_tensor *view = make(like, &whole);
    view->join = join;
    return view;
}

const abele_tensor *ab_tensor_pick(const abele_tensor *tensor, const ab_block *block)
{
    const abele_tensor *flat = abele_tensor_flatten(tensor);
    layout picked = {.offset = flat->offset + block->offset * flat->strides[0]};
    for (uint32_t d = 0; d < block->rank; d++)
        add_dim(&picked, (size_t)block->axes[d].extent, block->axes[d].stride * flat->strides[0]);
    return abele_tensor_flatten(make(flat, &picked));
}

static bool has_dim(const char *verb, const abele_tensor *tensor, size_t dim)
{
    if (!tensor)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: the tensor is null", verb);
    return dim < tensor->rank || ab_fail(ABELE_ERROR_INDEX, "%s: there is no dimension %zu in %s", verb, dim,
                                         ab_tensor_phrase(tensor).text);
}

/* ---- Selecting ---- */

const abele_tensor *abele_tensor_index(const abele_tensor *tensor, size_t index)
{
    if (!has_dim("index", tensor, 0))
        return NULL;
    if (index >= tensor->shape[0])
        return ab_fail(ABELE_ERROR_INDEX, "index: there is no entry %zu in %s", index,
                       ab_tensor_phrase(tensor).text);
    layout entry;
    entry.rank = 0;
    entry.offset = tensor->offset + (int64_t)index * tensor->strides[0];
    for (size_t d = 1; d < tensor->rank; d++)
        add_dim(&entry, tensor->shape[d], tensor->strides[d]);
    return make(tensor, &entry);
}

static bool narrow(const abele_tensor *tensor, layout *part, size_t dim, size_t begin, size_t end)
{
    if (begin > end || end > part->shape[dim])
        return ab_fail(ABELE_ERROR_INDEX, "slice: [%zu, %zu) is not within dimension %zu of %s", begin, end,
                       dim, ab_tensor_phrase(tensor).text);
    part->offset += (int64_t)begin * part->strides[dim];
    part->shape[dim] = end - begin;
    return true;
}

const abele_tensor *abele_tensor_slice(const abele_tensor *tensor, size_t dim, size_t begin, size_t end)
{
    if (!has_dim("slice", tensor, dim))
        return NULL;
    layout part;
    layout_of(tensor, &part);
    return narrow(tensor, &part, dim, begin, end) ? make(tensor, &part) : NULL;
}

const abele_tensor *abele_tensor_crop(const abele_tensor *tensor, size_t count, const size_t *begins,
                                      const size_t *ends)
{
    if (!ab_given(tensor) ||
        (count && !(has_dim("slice", tensor, count - 1) && ab_given(begins) && ab_given(ends))))
        return NULL;
    layout part;
    layout_of(tensor, &part);
    for (size_t d = 0; d < count; d++)
        if (!narrow(tensor, &part, d, begins[d], ends[d]))
            return NULL;
    return make(tensor, &part);
}

const abele_tensor *abele_tensor_subsample(const abele_tensor *tensor, size_t dim, size_t step)
{
    if (!has_dim("subsample", tensor, dim))
        return NULL;
    if (step == 0)
        return ab_fail(ABELE_ERROR_INDEX, "subsample: the step through %s must be at least 1",
                       ab_tensor_phrase(tensor).text);
    layout sample;
    layout_of(tensor, &sample);
    sample.shape[dim] = sample.shape[dim] ? (sample.shape[dim] - 1) / step + 1 : 0;
    if (sample.shape[dim] > 1)
        sample.strides[dim] *= (int64_t)step;
    return make(tensor, &sample);
}

const abele_tensor *abele_tensor_reverse(const abele_tensor *tensor, size_t dim)
{
    if (!has_dim("reverse", tensor, dim))
        return NULL;
    layout reversed;
    layout_of(tensor, &reversed);
    reversed.offset += ((int64_t)tensor->shape[dim] - 1) * tensor->strides[dim];
    reversed.strides[dim] = -tensor->strides[dim];
    return make(tensor, &reversed);
}

/* ---- Permuting ---- */

/* Marks each listed dimension, which must exist and be listed once. */
static bool mark_dims(const char *verb, const abele_tensor *tensor, size_t count, const size_t *dims,
                      bool marks[ABELE_MAX_RANK])
{
    if (!ab_given(tensor) || (count && !ab_given(dims)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!has_dim(verb, tensor, dims[i]))
            return false;
        if (marks[dims[i]])
            return ab_fail(ABELE_ERROR_INDEX, "%s: dimension %zu of %s is listed twice", verb, dims[i],
                           ab_tensor_phrase(tensor).text);
        marks[dims[i]] = true;
    }
    return true;
}

const abele_tensor *abele_tensor_permute(const abele_tensor *tensor, size_t count, const size_t *order)
{
    if (!mark_dims("permute", tensor, count, order, (bool[ABELE_MAX_RANK]){0}))
        return NULL;
    if (count != tensor->rank)
        return ab_fail(ABELE_ERROR_INDEX, "permute: %s does not list every dimension of %s",
                       ab_shape_phrase(count, order).text, ab_tensor_phrase(tensor).text);
    layout permuted = {.offset = tensor->offset};
    for (size_t d = 0; d < count; d++)
        add_dim(&permuted, tensor->shape[order[d]], tensor->strides[order[d]]);
    return make(tensor, &permuted);
}

const abele_tensor *abele_tensor_move_dims(const abele_tensor *tensor, size_t count, const size_t *from,
                                           const size_t *to)
{
    bool is_moved[ABELE_MAX_RANK] = {0}, is_taken[ABELE_MAX_RANK] = {0};
    if (!mark_dims("move dimensions", tensor, count, from, is_moved) ||
        !mark_dims("move dimensions", tensor, count, to, is_taken))
        return NULL;
    size_t order[ABELE_MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++)
        order[to[i]] = from[i];
    for (size_t d = 0, next = 0; d < tensor->rank; d++)
        if (!is_taken[d]) {
            while (is_moved[next])
                next++;
            order[d] = next++;
        }
    return abele_tensor_permute(tensor, tensor->rank, order);
}

const abele_tensor *abele_tensor_transpose(const abele_tensor *tensor)
{
    if (tensor && tensor->rank != 2)
        return ab_fail(ABELE_ERROR_SHAPE, "transpose: %s is not of rank 2; permute its dimensions instead",
                       ab_tensor_phrase(tensor).text);
    return abele_tensor_permute(tensor, ABELE_DIMS(1, 0));
}

/* ---- Reshaping ---- */

/* Finds strides for `to->shape`. There are some unless a new dimension spans old ones that are not evenly
 * spaced. */
static bool restride(const abele_tensor *tensor, layout *to)
{
    size_t old = tensor->rank, left = 1; /* the unused factor of the old dimensions taken so far */
    int64_t stride = 1;
    for (size_t d = to->rank; d-- > 0;) {
        while (left % to->shape[d] != 0) {
            old--;
            if (left == 1)
                stride = tensor->strides[old];
            else if (tensor->shape[old] > 1 && tensor->strides[old] != (int64_t)left * stride)
                return false;
            left *= tensor->shape[old];
        }
        to->strides[d] = stride;
        stride *= (int64_t)to->shape[d];
        left /= to->shape[d];
    }
    to->offset = tensor->offset;
    return true;
}

const abele_tensor *abele_tensor_reshape(const abele_tensor *tensor, size_t rank, const size_t *shape)
{
    size_t count;
    if (!ab_given(tensor) || !ab_shape_count("reshape", rank, shape, &count))
        return NULL;
    if (count != tensor->count)
        return ab_fail(ABELE_ERROR_SHAPE, "reshape: %s has %zu elements, but shape %s has %zu",
                       ab_tensor_phrase(tensor).text, tensor->count, ab_shape_phrase(rank, shape).text,
                       count);
    layout reshaped;
    row_major_layout(rank, shape, &reshaped);
    if (count == 0 || restride(tensor, &reshaped))
        return make(tensor, &reshaped);
    return ab_tensor_of_join(tensor, ab_join_create(1, 1, &tensor), rank, shape);
}

const abele_tensor *abele_tensor_flatten(const abele_tensor *tensor)
{
    if (!ab_given(tensor))
        return NULL;
    return tensor->rank == 1 ? tensor : abele_tensor_reshape(tensor, 1, &tensor->count);
}

static bool has_dims(const char *verb, const abele_tensor *tensor, size_t begin, size_t end)
{
    return ab_given(tensor) && ((begin <= end && end <= tensor->rank) ||
                                ab_fail(ABELE_ERROR_INDEX, "%s: there are no dimensions [%zu, %zu) in %s",
                                        verb, begin, end, ab_tensor_phrase(tensor).text));
}

const abele_tensor *abele_tensor_reshape_dims(const abele_tensor *tensor, size_t begin, size_t end,
                                              size_t count, const size_t *extents)
{
    size_t old_count, new_count;
    if (!has_dims("reshape", tensor, begin, end) || !ab_shape_count("reshape", count, extents, &new_count) ||
        !ab_shape_count("reshape", end - begin, tensor->shape + begin, &old_count))
        return NULL;
    if (old_count != new_count)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "reshape: dimensions [%zu, %zu) of %s have %zu elements, but %s has %zu", begin, end,
                       ab_tensor_phrase(tensor).text, old_count, ab_shape_phrase(count, extents).text,
                       new_count);
    size_t shape[2 * ABELE_MAX_RANK], rank = 0;
    for (size_t d = 0; d < begin; d++)
        shape[rank++] = tensor->shape[d];
    for (size_t d = 0; d < count; d++)
        shape[rank++] = extents[d];
    for (size_t d = end; d < tensor->rank; d++)
        shape[rank++] = tensor->shape[d];
    return abele_tensor_reshape(tensor, rank, shape);
}

const abele_tensor *abele_tensor_flatten_dims(const abele_tensor *tensor, size_t begin, size_t end)
{
    size_t extent;
    if (!has_dims("flatten", tensor, begin, end) ||
        !ab_shape_count("flatten", end - begin, tensor->shape + begin, &extent))
        return NULL;
    return abele_tensor_reshape_dims(tensor, begin, end, 1, &extent);
}

const abele_tensor *abele_tensor_expand(const abele_tensor *tensor, size_t count, const size_t *dims)
{
    if (!ab_given(tensor) || (count && !ab_given(dims)))
        return NULL;
    if (count > ABELE_MAX_RANK - tensor->rank)
        return ab_fail(ABELE_ERROR_OVERFLOW, "expand: %zu more dimensions take %s past the limit of rank %d",
                       count, ab_tensor_phrase(tensor).text, ABELE_MAX_RANK);
    for (size_t i = 0; i < count; i++)
        if (dims[i] != tensor->rank && !has_dim("expand", tensor, dims[i]))
            return NULL;
    layout expanded = {.offset = tensor->offset};
    for (size_t d = 0; d <= tensor->rank; d++) {
        for (size_t i = 0; i < count; i++)
            if (dims[i] == d)
                add_dim(&expanded, 1, 0);
        if (d < tensor->rank)
            add_dim(&expanded, tensor->shape[d], tensor->strides[d]);
    }
    return make(tensor, &expanded);
}

const abele_tensor *abele_tensor_squeeze(const abele_tensor *tensor, size_t count, const size_t *dims)
{
    bool is_listed[ABELE_MAX_RANK] = {0};
    if (!mark_dims("squeeze", tensor, count, dims, is_listed))
        return NULL;
    layout squeezed = {.offset = tensor->offset};
    for (size_t d = 0; d < tensor->rank; d++) {
        if (!is_listed[d])
            add_dim(&squeezed, tensor->shape[d], tensor->strides[d]);
        else if (tensor->shape[d] != 1)
            return ab_fail(ABELE_ERROR_SHAPE, "squeeze: dimension %zu of %s has extent %zu, not 1", d,
                           ab_tensor_phrase(tensor).text, tensor->shape[d]);
    }
    return make(tensor, &squeezed);
}

/* ---- Repeating ---- */

/* Inserts a dimension that stands still at `at`, which is `dim` or the next, and merges the two. */
static const abele_tensor *repeat(const char *verb, const abele_tensor *tensor, size_t dim, size_t at,
                                  size_t times)
{
    if (!has_dim(verb, tensor, dim))
        return NULL;
    layout repeated = {.offset = tensor->offset}, merged;
    for (size_t d = 0; d <= tensor->rank; d++) {
        if (d == at)
            add_dim(&repeated, times, 0);
        if (d < tensor->rank)
            add_dim(&repeated, tensor->shape[d], tensor->strides[d]);
    }
    layout_of(tensor, &merged);
    if (__builtin_mul_overflow(tensor->shape[dim], times, &merged.shape[dim]))
        merged.shape[dim] = SIZE_MAX;
    size_t count;
    if (!ab_shape_count(verb, merged.rank, merged.shape, &count))
        return NULL;
    return abele_tensor_reshape(make(tensor, &repeated), merged.rank, merged.shape);
}

const abele_tensor *abele_tensor_broadcast(const abele_tensor *tensor, size_t dim, size_t times)
{
    return repeat("broadcast", tensor, dim, dim, times);
}

const abele_tensor *abele_tensor_upsample(const abele_tensor *tensor, size_t dim, size_t times)
{
    return repeat("upsample", tensor, dim, dim + 1, times);
}

const abele_tensor *abele_tensor_reinterpret(const abele_tensor *tensor, abele_type type)
{
    if (!ab_given(tensor))
        return NULL;
    if (abele_type_size(type) != abele_type_size(tensor->type))
        return ab_fail(ABELE_ERROR_TYPE, "reinterpret: %s has elements of %zu bytes, but %s has %zu",
                       ab_tensor_phrase(tensor).text, abele_type_size(tensor->type), abele_type_name(type),
                       abele_type_size(type));
    abele_tensor *view = AB_ARENA_COPY(&tensor->space->arena, tensor, 1);
    view->type = type;
    return view;
}
