/* Tensors: views of a graph's variables.
 *
 * No function here copies data. A view is immutable, belongs to its graph and lives as long as the graph
 * does. Ranges are half-open and the order of elements is row-major. A bad dimension or range fails with
 * ABELE_ERROR_INDEX, and shapes that do not fit with ABELE_ERROR_SHAPE. */
#ifndef ABELE_TENSOR_H
#define ABELE_TENSOR_H

#include <abele/type.h>

ABELE_BEGIN_DECLARATIONS

#define ABELE_MAX_RANK 32
#define ABELE_MAX_ELEMENTS ((size_t)1 << 46)

ABELE_API abele_type abele_tensor_type(const abele_tensor *tensor);
ABELE_API size_t abele_tensor_rank(const abele_tensor *tensor);

/* One extent per dimension. The array lives as long as the tensor. That of NULL is all zeros. */
ABELE_API const size_t *abele_tensor_shape(const abele_tensor *tensor);

/* The number of elements. */
ABELE_API size_t abele_tensor_count(const abele_tensor *tensor);

/* The whole graph that the tensor belongs to, never a subgraph. No reference is added. */
ABELE_API abele_graph *abele_tensor_graph(const abele_tensor *tensor);

/* The name of the variable beneath the tensor; the first one's if there are several. */
ABELE_API const char *abele_tensor_name(const abele_tensor *tensor);

/* ---- Making views ---- */

/* Entry `index` of dimension 0, which is dropped. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_index(const abele_tensor *tensor, size_t index);

/* Keeps indices [begin, end) of dimension `dim`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_slice(const abele_tensor *tensor, size_t dim,
                                                                size_t begin, size_t end);

/* Keeps [begins[d], ends[d]) of each of the first `count` dimensions. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_crop(const abele_tensor *tensor, size_t count,
                                                               const size_t *begins, const size_t *ends);

/* Keeps entries 0, step, 2 * step... of dimension `dim`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_subsample(const abele_tensor *tensor, size_t dim,
                                                                    size_t step);

/* Reverses the order along dimension `dim`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_reverse(const abele_tensor *tensor, size_t dim);

/* Dimension i of the result is dimension order[i] of `tensor`. `count` must be the rank. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_permute(const abele_tensor *tensor, size_t count,
                                                                  const size_t *order);

/* Dimension from[k] lands at to[k], and the others fill the gaps in their old order. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_move_dims(const abele_tensor *tensor, size_t count,
                                                                    const size_t *from, const size_t *to);

/* Swaps the dimensions of a tensor of rank 2. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_transpose(const abele_tensor *tensor);

/* The same elements in another shape. Rank 0 is a scalar. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_reshape(const abele_tensor *tensor, size_t rank,
                                                                  const size_t *shape);

/* Replaces dimensions [begin, end) by `count` others with the same product. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_reshape_dims(const abele_tensor *tensor,
                                                                       size_t begin, size_t end, size_t count,
                                                                       const size_t *extents);

/* All elements in one dimension. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_flatten(const abele_tensor *tensor);

/* Merges dimensions [begin, end) into one. An empty range inserts a dimension of extent 1. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_flatten_dims(const abele_tensor *tensor,
                                                                       size_t begin, size_t end);

/* Inserts a dimension of extent 1 before each listed dimension; the rank means "at the end". */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_expand(const abele_tensor *tensor, size_t count,
                                                                 const size_t *dims);

/* Removes the listed dimensions, each of extent 1. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_squeeze(const abele_tensor *tensor, size_t count,
                                                                  const size_t *dims);

/* The whole tensor `times` times along `dim`: ab becomes abab. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_broadcast(const abele_tensor *tensor, size_t dim,
                                                                    size_t times);

/* Each entry `times` times along `dim`: ab becomes aabb. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_upsample(const abele_tensor *tensor, size_t dim,
                                                                   size_t times);

/* The same bits as another type of the same size. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_reinterpret(const abele_tensor *tensor,
                                                                      abele_type type);

/* Joins one or more tensors along `dim`. Their types and their other extents must agree. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_concat(size_t dim, size_t count,
                                                                 const abele_tensor *const *parts);

/* A list of tensors: abele_tensor_concat(0, ABELE_TENSORS(a, b)). */
#define ABELE_TENSORS(...) ABELE_LIST(const abele_tensor *, __VA_ARGS__)

/* ---- Asking what lies beneath ----
 * For a view of more than 2^24 pieces these give false, and record ABELE_ERROR_OVERFLOW as other uses do. */

/* Whether the elements are consecutive, ascending elements of one variable. */
ABELE_API bool abele_tensor_is_contiguous(const abele_tensor *tensor);

/* Whether some element is referred to twice. */
ABELE_API bool abele_tensor_has_aliases(const abele_tensor *tensor);

/* Whether some element belongs to a constant. */
ABELE_API bool abele_tensor_has_constants(const abele_tensor *tensor);

/* Whether the two share an element. */
ABELE_API bool abele_tensor_overlaps(const abele_tensor *a, const abele_tensor *b);

/* Whether the two have the same type, the same shape and the same element in every place. */
ABELE_API bool abele_tensor_equal(const abele_tensor *a, const abele_tensor *b);

/* Elements [begin, end) of a flattened tensor, and the number of the group that they are in. */
typedef struct abele_span {
    size_t begin, end;
    size_t group;
} abele_span;

ABELE_END_DECLARATIONS

#endif
