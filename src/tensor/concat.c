/* Concatenation. */
#include "base/error.h"
#include "tensor/join.h"
#include "tensor/pieces.h"

#include <string.h>

/* A join with more parts than this is not taken apart when something is added to it. */
enum { MOST_SPLICED = 64 };

/* Programs grow a tensor with `t = concat(t, x)`, which would make a chain as deep as it is long. So the
 * parts of the two are joined afresh, and neighbours of like weight are paired off as in a binary counter. */
static const ab_join *join_pair(int64_t rows, const abele_tensor *const pair[2])
{
    const abele_tensor *parts[2 * MOST_SPLICED];
    size_t count = 0;
    for (size_t side = 0; side < 2; side++) {
        const ab_join *join = ab_whole_join_of(pair[side], rows);
        const bool is_spliced = join && join->count <= MOST_SPLICED;
        for (size_t i = 0; i < (is_spliced ? join->count : pair[side]->count > 0); i++)
            parts[count++] = is_spliced ? join->parts[i].tensor : pair[side];
    }

    for (size_t i = 0; count > 2 && i + 1 < count;) {
        if (__builtin_clzl(ab_join_weight_of(parts[i], rows)) !=
            __builtin_clzl(ab_join_weight_of(parts[i + 1], rows))) {
            i++;
            continue;
        }
        const size_t elements = parts[i]->count + parts[i + 1]->count;
        parts[i] = ab_tensor_of_join(parts[i], ab_join_create(rows, 2, parts + i), 1, &elements);
        count--;
        memmove(parts + i + 1, parts + i + 2, (count - i - 1) * sizeof *parts);
        i -= i > 0;
    }
    return ab_join_create(rows, count, count ? parts : pair);
}

const abele_tensor *ab_tensor_concat(size_t dim, size_t count, const abele_tensor *const *parts)
{
    const abele_tensor *first = parts[0];
    if (count == 1)
        return first;
    size_t shape[ABELE_MAX_RANK], elements = first->count;
    memcpy(shape, first->shape, first->rank * sizeof *shape);
    for (size_t i = 1; i < count; i++) {
        shape[dim] += parts[i]->shape[dim];
        elements += parts[i]->count;
    }
    if (elements == 0)
        return ab_tensor_of_join(first, NULL, first->rank, shape);

    int64_t rows = 1;
    for (size_t d = 0; d < dim; d++)
        rows *= (int64_t)shape[d];
    return ab_tensor_of_join(first, count == 2 ? join_pair(rows, parts) : ab_join_create(rows, count, parts),
                             first->rank, shape);
}

static bool fits_beside(const abele_tensor *first, const abele_tensor *part, size_t index, size_t dim)
{
    if (part->space != first->space)
        return ab_fail(ABELE_ERROR_ARGUMENT, "concat: %s and %s belong to different graphs",
                       ab_tensor_phrase(first).text, ab_tensor_phrase(part).text);
    bool shapes_fit = part->rank == first->rank;
    for (size_t d = 0; d < first->rank && shapes_fit; d++)
        shapes_fit = d == dim || part->shape[d] == first->shape[d];
    if (shapes_fit && part->type != first->type)
        return ab_fail(ABELE_ERROR_TYPE, "concat: part %zu is %s and part 0 is %s; cast them to one type",
                       index, ab_tensor_phrase(part).text, ab_tensor_phrase(first).text);
    return shapes_fit ||
           ab_fail(ABELE_ERROR_SHAPE,
                   "concat: part %zu is %s and part 0 is %s, but they may differ only in dimension %zu",
                   index, ab_tensor_phrase(part).text, ab_tensor_phrase(first).text, dim);
}

const abele_tensor *abele_tensor_concat(size_t dim, size_t count, const abele_tensor *const *parts)
{
    if (count == 0)
        return ab_fail(ABELE_ERROR_SHAPE, "concat: there are no tensors to join");
    if (!ab_given(parts) || !ab_given(parts[0]))
        return NULL;
    const abele_tensor *first = parts[0];
    if (dim >= first->rank)
        return ab_fail(ABELE_ERROR_INDEX, "concat: there is no dimension %zu in %s", dim,
                       ab_tensor_phrase(first).text);

    size_t shape[ABELE_MAX_RANK], elements, pieces = ab_join_pieces_of(first);
    memcpy(shape, first->shape, first->rank * sizeof *shape);
    for (size_t i = 1; i < count; i++) {
        if (!ab_given(parts[i]) || !fits_beside(first, parts[i], i, dim))
            return NULL;
        pieces += ab_join_pieces_of(parts[i]);
        shape[dim] += parts[i]->shape[dim];
        if (shape[dim] > ABELE_MAX_ELEMENTS)
            break;
    }
    if (!ab_shape_count("concat", first->rank, shape, &elements))
        return NULL;
    /* This count is cheap and low. The true one is taken when the view is used. */
    if (pieces > AB_MOST_BLOCKS)
        return ab_fail(
            ABELE_ERROR_OVERFLOW,
            "concat: %s and the other parts have %zu pieces in all, more than the limit of 2^24; to "
            "repeat a view, broadcast it",
            ab_tensor_phrase(first).text, pieces);
    return ab_tensor_concat(dim, count, parts);
}
