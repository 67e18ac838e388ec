/* Padding a tensor, and giving its elements other places in memory or on the tiles. */
#ifndef ABELE_OPS_ARRANGE_H
#define ABELE_OPS_ARRANGE_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Padding. The results are views, so nothing is copied. ---- */

/* Entries to add at each end of one dimension. A negative number removes that many. */
typedef struct abele_margin {
    ptrdiff_t before, after;
} abele_margin;

typedef enum abele_margin_tiles {
    ABELE_MARGIN_ON_EDGE, /* on the tiles of the entries next to it */
    ABELE_MARGIN_ON_TILE_ZERO,
    ABELE_MARGIN_UNMAPPED
} abele_margin_tiles;

/* Pads the first `count` dimensions with new constants of one value. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_pad(abele_graph *graph, const abele_tensor *tensor,
                                                             size_t count, const abele_margin *margins,
                                                             abele_values value, abele_margin_tiles tiles);

/* Pads with the one element of `value`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_pad(const abele_tensor *tensor, size_t count,
                                                              const abele_margin *margins,
                                                              const abele_tensor *value);

/* Pads with the tensor's own entries: abc becomes aaabccc, or with `reflect` cbabcba. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_extend(const abele_tensor *tensor, size_t count,
                                                                 const abele_margin *margins, bool reflect);

/* ---- Moving ---- */

/* A clone with each element on the tile of `to` that has the number of the element's tile in `from`, modulo
 * the number of tiles in `to`. With the subgraph of one IPU as `to`, that moves a tensor to the IPU. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_clone_across(const abele_graph *from,
                                                                      abele_graph *to, const char *name,
                                                                      const abele_tensor *tensor,
                                                                      abele_clone_order order);

ABELE_END_DECLARATIONS

#endif
