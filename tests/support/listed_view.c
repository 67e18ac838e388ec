#include "support/listed_view.h"

enum { MOST_ELEMENTS = 3000 };

view_maker view_maker_create(uint64_t seed, size_t tiles)
{
    return view_maker_create_on(seed, tiles, 1, 1);
}

view_maker view_maker_create_on(uint64_t seed, size_t tiles, size_t ipus, size_t replicas)
{
    abele_target *target = abele_target_create("ipu2", ipus * replicas);
    assert_ok(abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, tiles));
    const view_maker maker = {.random = {seed * 0x1234567},
                              .graph = abele_graph_create_replicated(target, replicas)};
    abele_target_destroy(target);
    return maker;
}

void view_maker_free(view_maker *maker)
{
    abele_graph_release(maker->graph);
    free(maker->variables.items);
    ab_arena_free(&maker->arena);
}

static size_t below(view_maker *maker, size_t limit)
{
    return random_below(&maker->random, limit);
}

/* A view whose elements are still to be listed. */
static listed_view shaped(const abele_tensor *tensor, size_t rank, const size_t *shape)
{
    assert_ok(tensor);
    listed_view view = {.tensor = tensor, .rank = rank, .count = 1};
    assert_int_equal(abele_tensor_rank(tensor), rank);
    for (size_t d = 0; d < rank; d++) {
        assert_int_equal(abele_tensor_shape(tensor)[d], shape[d]);
        view.shape[d] = shape[d];
        view.count *= shape[d];
    }
    assert_int_equal(abele_tensor_count(tensor), view.count);
    return view;
}

listed_view listed_variable(view_maker *maker, abele_type type, size_t rank, const size_t *shape,
                            const void *values)
{
    size_t count = 1;
    for (size_t d = 0; d < rank; d++)
        count *= shape[d];
    listed_view view = shaped(values ? abele_graph_add_constant(maker->graph, NULL, type, rank, shape,
                                                                (abele_values){type, count, values})
                                     : abele_graph_add_variable(maker->graph, NULL, type, rank, shape),
                              rank, shape);
    size_t *elements = AB_ARENA_NEW(&maker->arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        elements[i] = maker->element_count++;
    view.elements = elements;
    AB_PUSH(&maker->variables, view);
    return view;
}

size_t variable_of(const view_maker *maker, size_t element)
{
    size_t variable = 0;
    while (element >= maker->variables.items[variable].count)
        element -= maker->variables.items[variable++].count;
    return variable;
}

static size_t product(const size_t *shape, size_t begin, size_t end)
{
    size_t count = 1;
    for (size_t d = begin; d < end; d++)
        count *= shape[d];
    return count;
}

/* Entry i along `dim` of the result is entry (first + i / repeat * step) % wrap of `view`. */
static listed_view picked(view_maker *maker, listed_view view, const abele_tensor *tensor, size_t dim,
                          size_t extent, size_t first, size_t step, size_t repeat)
{
    const size_t wrap = view.shape[dim], inner = product(view.shape, dim + 1, view.rank);
    view.shape[dim] = extent;
    listed_view result = shaped(tensor, view.rank, view.shape);
    size_t *elements = AB_ARENA_NEW(&maker->arena, size_t, result.count);
    for (size_t i = 0; inner && extent && repeat && wrap && i < result.count; i++)
        elements[i] =
            view.elements[(i / inner / extent * wrap + (first + i / inner % extent / repeat * step) % wrap) *
                              inner +
                          i % inner];
    result.elements = elements;
    return result;
}

listed_view listed_slice(view_maker *maker, listed_view view, size_t dim, size_t begin, size_t end)
{
    return picked(maker, view, abele_tensor_slice(view.tensor, dim, begin, end), dim, end - begin, begin, 1,
                  1);
}

static listed_view same_elements(listed_view view, const abele_tensor *tensor, size_t rank,
                                 const size_t *shape)
{
    listed_view result = shaped(tensor, rank, shape);
    result.elements = view.elements;
    return result;
}

listed_view listed_reshape(view_maker *maker, listed_view view, size_t rank, const size_t *shape)
{
    return same_elements(view, abele_tensor_reshape(view.tensor, rank, shape), rank, shape);
}

listed_view listed_concat(view_maker *maker, size_t dim, size_t count, const listed_view *parts)
{
    const abele_tensor **tensors = AB_ARENA_NEW(&maker->arena, const abele_tensor *, count);
    listed_view whole = parts[0];
    whole.shape[dim] = 0;
    for (size_t p = 0; p < count; p++) {
        tensors[p] = parts[p].tensor;
        whole.shape[dim] += parts[p].shape[dim];
    }
    whole = shaped(abele_tensor_concat(dim, count, tensors), whole.rank, whole.shape);

    size_t *next = AB_ARENA_NEW(&maker->arena, size_t, whole.count);
    whole.elements = next;
    for (size_t row = 0; row < product(whole.shape, 0, dim); row++)
        for (size_t p = 0; p < count; p++) {
            const size_t width = product(parts[p].shape, dim, whole.rank);
            for (size_t i = 0; i < width; i++)
                *next++ = parts[p].elements[row * width + i];
        }
    return whole;
}

static listed_view permuted(view_maker *maker, listed_view view)
{
    size_t order[MOST_LISTED_DIMS] = {0}, shape[MOST_LISTED_DIMS] = {0}, positions[MOST_LISTED_DIMS] = {0};
    for (size_t d = 0; d < view.rank; d++) {
        const size_t other = below(maker, d + 1);
        order[d] = order[other];
        order[other] = positions[d] = d;
    }
    for (size_t d = 0; d < view.rank; d++)
        shape[d] = view.shape[order[d]];

    /* Moving all dimensions but one leaves that one only one place to go. */
    listed_view result =
        shaped(below(maker, 2) ? abele_tensor_permute(view.tensor, view.rank, order)
                               : abele_tensor_move_dims(view.tensor, view.rank - 1, order, positions),
               view.rank, shape);
    size_t *elements = AB_ARENA_NEW(&maker->arena, size_t, view.count);
    for (size_t i = 0; i < view.count; i++) {
        size_t from = 0;
        for (size_t d = view.rank, rest = i; d-- > 0 && shape[d]; rest /= shape[d])
            from += rest % shape[d] * product(view.shape, order[d] + 1, view.rank);
        elements[i] = view.elements[from];
    }
    result.elements = elements;
    return result;
}

static listed_view refactored(view_maker *maker, listed_view view)
{
    size_t shape[4], left = view.count;
    const size_t rank = 1 + below(maker, 4);
    for (size_t d = 0; d + 1 < rank; d++) {
        for (shape[d] = 1 + below(maker, 12); left % shape[d];)
            shape[d]--;
        left /= shape[d];
    }
    shape[rank - 1] = left;
    return listed_reshape(maker, view, rank, shape);
}

static listed_view regrouped(view_maker *maker, listed_view view, size_t dim)
{
    size_t shape[MOST_LISTED_DIMS + 1], rank = 0;
    const size_t end = dim + below(maker, view.rank - dim + 1);
    for (size_t d = 0; d <= view.rank; d++) {
        if (d == dim)
            shape[rank++] = product(view.shape, dim, end);
        if (d < view.rank && (d < dim || d >= end))
            shape[rank++] = view.shape[d];
    }
    if (rank >= MOST_LISTED_DIMS)
        return view;
    const bool expands = end == dim && below(maker, 2);
    return same_elements(view,
                         expands ? abele_tensor_expand(view.tensor, 1, &dim)
                                 : abele_tensor_flatten_dims(view.tensor, dim, end),
                         rank, shape);
}

static listed_view dropped(view_maker *maker, listed_view view, size_t dim)
{
    if (view.rank < 2 || view.shape[dim] == 0)
        return view;
    const size_t index = below(maker, view.shape[dim]);
    const listed_view entry = listed_slice(maker, view, dim, index, index + 1);
    memmove(view.shape + dim, view.shape + dim + 1, (view.rank - dim - 1) * sizeof(size_t));
    return same_elements(entry,
                         dim == 0 ? abele_tensor_index(view.tensor, index)
                                  : abele_tensor_squeeze(entry.tensor, 1, &dim),
                         view.rank - 1, view.shape);
}

static listed_view joined(view_maker *maker, listed_view view, size_t dim)
{
    listed_view parts[6];
    const size_t count = 2 + (below(maker, 2) ? 0 : below(maker, 5)), extent = view.shape[dim];
    const size_t style = below(maker, 3), own = below(maker, count);
    for (size_t p = 0; p < count; p++) {
        if (style == 0) { /* the view's own pieces, in order or not */
            const size_t piece = (p + own) % count;
            parts[p] = listed_slice(maker, view, dim, extent * piece / count, extent * (piece + 1) / count);
        } else if (p == own) {
            parts[p] = view;
        } else if (style == 1) {
            const size_t begin = below(maker, extent + 1);
            parts[p] =
                listed_slice(maker, view, dim, begin, begin + below(maker, AB_MIN(extent - begin, 3) + 1));
        } else {
            listed_view like = view;
            like.shape[dim] = below(maker, 3);
            const listed_view other =
                random_view_of(maker, abele_tensor_type(view.tensor), product(like.shape, 0, like.rank));
            parts[p] = listed_reshape(maker, other, like.rank, like.shape);
        }
    }
    return listed_concat(maker, dim, count, parts);
}

static listed_view random_step(view_maker *maker, listed_view view)
{
    const size_t dim = below(maker, view.rank), extent = view.shape[dim], small = 1 + below(maker, 3);
    const size_t begin = below(maker, extent / 2 + 1), end = extent - below(maker, (extent - begin) / 2 + 1);
    const bool may_grow = view.count <= MOST_ELEMENTS / 4;
    switch (below(maker, may_grow ? 14 : 9)) {
    case 0:
    case 1:
        return listed_slice(maker, view, dim, begin, end);
    case 2:
        return picked(maker, view, abele_tensor_subsample(view.tensor, dim, small), dim,
                      (extent + small - 1) / small, 0, small, 1);
    case 3:
        return picked(maker, view, abele_tensor_reverse(view.tensor, dim), dim, extent, extent - 1,
                      extent - 1, 1);
    case 4:
        return permuted(maker, view);
    case 5:
    case 6:
        return refactored(maker, view);
    case 7:
        return regrouped(maker, view, dim);
    case 8:
        return dropped(maker, view, dim);
    case 9:
        return picked(maker, view, abele_tensor_broadcast(view.tensor, dim, small), dim, extent * small, 0, 1,
                      1);
    case 10:
        return picked(maker, view, abele_tensor_upsample(view.tensor, dim, small), dim, extent * small, 0, 1,
                      small);
    default:
        return joined(maker, view, dim);
    }
}

listed_view random_view(view_maker *maker, listed_view start, size_t steps)
{
    for (steps = below(maker, steps + 1); steps > 0; steps--)
        start = random_step(maker, start);
    return start;
}

listed_view random_view_of(view_maker *maker, abele_type type, size_t count)
{
    listed_view found = {0};
    while (!found.tensor || found.count < count) {
        listed_view more = maker->variables.items[below(maker, maker->variables.count)];
        if (abele_tensor_type(more.tensor) != type)
            continue;
        more = random_view(maker, more, 2);
        more = listed_reshape(maker, more, 1, &more.count);
        found = found.tensor ? listed_concat(maker, 0, 2, (listed_view[]){found, more}) : more;
    }
    const size_t begin = below(maker, found.count - count + 1);
    return listed_slice(maker, found, 0, begin, begin + count);
}

bool lists_an_element_twice(const view_maker *maker, listed_view view)
{
    bool *is_seen = AB_NEW(bool, maker->element_count), twice = false;
    for (size_t i = 0; i < view.count; i++) {
        twice |= is_seen[view.elements[i]];
        is_seen[view.elements[i]] = true;
    }
    free(is_seen);
    return twice;
}
