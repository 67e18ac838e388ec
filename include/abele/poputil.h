/* What PopLibs' poputil offers for laying tensors out. It is for the Poplar headers, and abele.h leaves it
 * out. */
#ifndef ABELE_POPUTIL_H
#define ABELE_POPUTIL_H

#include <abele/graph.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Spans ---- */

/* Sorts them by group and place, joins those of a group that touch, drops the empty ones, and returns how
 * many are left. */
ABELE_API size_t abele_poputil_merge_spans(size_t count, abele_span *spans);

/* Given the slices of a tensor that were joined, replaces them by the slices of the result that undo that. */
ABELE_API void abele_poputil_unshuffle_spans(size_t count, abele_span *spans);

/* By how many elements the fullest of so many tiles exceeds an even share, or `least` if that is more. */
ABELE_API size_t abele_poputil_imbalance(size_t count, const abele_span *spans, size_t tiles, size_t least);

#define ABELE_POPUTIL_USUAL_SEED 0x9e3779b9

/* A tile below `tiles` that depends on the shape and the seed alone. */
ABELE_API ptrdiff_t abele_poputil_choose_tile(size_t tiles, size_t rank, const size_t *shape, uint64_t seed);

/* The place of a tile in an order that begins at tile `offset` and goes round, and the tile in such a place.
 * An order that descends begins at tile -offset instead. */
ABELE_API ptrdiff_t abele_poputil_place_of_tile(size_t tiles, size_t offset, bool ascends, size_t tile);
ABELE_API ptrdiff_t abele_poputil_tile_in_place(size_t tiles, size_t offset, bool ascends, size_t place);

/* ---- Indices ---- */

/* The reverse of abele_shape_coordinates, but `count` coordinates may lie beyond the shape. */
ABELE_API bool abele_poputil_flat_index(size_t rank, const size_t *shape, size_t count,
                                        const size_t *coordinates, size_t *index);

/* Sets `parts` sizes that add up to `total` and differ by at most 1, the larger first. */
ABELE_API bool abele_poputil_balance(int total, int parts, int *sizes);

/* ---- Mapping elements to the tiles that use them ---- */

typedef enum abele_use_method {
    ABELE_USE_NARROWS_HALOS,  /* elements go to a neighbour's tiles, if those are some of their own */
    ABELE_USE_KEEPS_TO_USERS, /* no element leaves its users for the sake of a grain */
    ABELE_USE_BY_GRAINS
} abele_use_method;

typedef struct abele_use_rule {
    size_t struct_size;
    size_t grain, least_per_tile;
    bool extends; /* unused elements go with their neighbours, and are otherwise left out */
    abele_use_method method;
} abele_use_rule;

/* Each of the `uses` is a span of `elements` and a tile. Shares what the same tiles use evenly among them,
 * and returns the number of spans in `*mapping`, which is for abele_free. */
ABELE_API ptrdiff_t abele_poputil_map_by_use(size_t count, const abele_span *uses, size_t elements,
                                             const abele_use_rule *rule, abele_span **mapping);

/* A new vector to broadcast along dimension `dim` of `tensor`, on the tiles that would use it. With `dithers`
 * it is then moved round the tiles by abele_poputil_choose_tile. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_poputil_add_broadcast_operand(abele_graph *graph, const char *name, abele_type type,
                                    const abele_tensor *tensor, size_t dim, bool dithers);

/* 1 if some line along `dim` lies in more than one group of `tiles` consecutive tiles, and else 0. */
ABELE_API ptrdiff_t abele_poputil_is_split(const abele_graph *graph, const abele_tensor *tensor, size_t dim,
                                           size_t tiles);

/* A clone without aliases. What was a repeat is mapped linearly from `*tile`, which moves past those tiles.
 */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_poputil_clone_expanded(abele_graph *graph, const char *name, const abele_tensor *tensor, size_t *tile);

/* ---- Clones elsewhere. See abele_graph_clone_across. ---- */

/* Fails if `to` lacks one of the tiles. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poputil_clone_to_graph(const abele_graph *from,
                                                                          abele_graph *to, const char *name,
                                                                          const abele_tensor *tensor,
                                                                          abele_clone_order order);

/* Unless `ends` is NULL, it receives the source and the destination of a copy that writes each element of the
 * clone once. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poputil_clone_to_ipu(abele_graph *graph, const char *name,
                                                                        const abele_tensor *tensor,
                                                                        size_t ipu, abele_clone_order order,
                                                                        const abele_tensor *ends[2]);

/* ---- Partitions: each dimension is cut into `parts` of ceil(extent / parts), so the last may be empty ----
 */

/* A new, unmapped tensor whose partitions are each contiguous. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poputil_add_partitioned(abele_graph *graph,
                                                                           const char *name, abele_type type,
                                                                           size_t rank, const size_t *shape,
                                                                           const size_t *parts);

/* The partition with these `coordinates`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poputil_partition(const abele_tensor *tensor, size_t rank,
                                                                     const size_t *parts,
                                                                     const size_t *coordinates);

/* Dimensions a, b... from `first` on become a / factors[0], b / factors[1]..., factors[0], factors[1]... */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_poputil_factor_dims(const abele_tensor *tensor, size_t first, size_t count, const size_t *factors);

/* The reverse. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poputil_unfactor_dims(const abele_tensor *tensor,
                                                                         size_t first, size_t count);

ABELE_END_DECLARATIONS

#endif
