/* What only the bindings of Graphcore's communication library need. abele.h leaves it out. */
#ifndef ABELE_GCL_H
#define ABELE_GCL_H

#include <abele/ops.h>

ABELE_BEGIN_DECLARATIONS

/* A new tensor with what an all-reduce or a reduce-scatter would give if each member counted only its own
 * values: all of them, or its share. The collective's reduction is not read. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_gcl_keep_local(abele_graph *graph, const char *name,
                                                                  abele_collective collective,
                                                                  const abele_tensor *tensor,
                                                                  abele_program **steps);

/* ---- Within one replica ---- */

/* Reduces `tensor` along dimension 0, and returns a clone of it with the result in every row. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_gcl_all_reduce_rows(abele_graph *graph, const char *name,
                                                                       const abele_tensor *tensor,
                                                                       abele_reduction reduction,
                                                                       abele_program **steps);

/* The same, but only one copy of the result is made. It is flat, and its ith share of ceil(elements / rows)
 * lies where that part of row i does. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_gcl_reduce_scatter_rows(abele_graph *graph, const char *name, const abele_tensor *tensor,
                              abele_reduction reduction, abele_program **steps);

/* A new tensor with a row on each of the graph's IPUs, and the flattened `tensor` in every row. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_gcl_gather_rows(abele_graph *graph, const char *name,
                                                                   const abele_tensor *tensor,
                                                                   abele_program **steps);

/* ---- Tensors that are sharded over replicas ----
 * The gathered form of a tensor is its elements in order, padded to make equal shards. */

/* The elements in each of `shards` shards of `count` elements. */
ABELE_API ptrdiff_t abele_gcl_shard_size(size_t count, size_t shards);

/* A new flat variable of `shards` shards of `size` elements, which are all spread alike over the tiles. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_gcl_add_shards(abele_graph *graph, const char *name, abele_type type, size_t shards, size_t size);

/* Copies between a tensor and its gathered form on the host. The spans, whose groups are ignored, list the
 * gathered elements that make up the tensor. When it `gathers`, the rest of `to` becomes zeros. */
ABELE_API bool abele_gcl_rearrange(size_t count, const abele_span *spans, size_t element_bytes, bool gathers,
                                   const void *from, size_t from_bytes, void *to, size_t to_bytes);

ABELE_END_DECLARATIONS

#endif
