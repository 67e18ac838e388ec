/* Sorting, and choosing the k largest or smallest, along one dimension.
 *
 * Keys have any type but ABELE_QUARTER. Equal keys keep their order, and the earliest of them are chosen.
 * The two zeros are equal, and a NaN is larger than any number. */
#ifndef ABELE_OPS_SORT_H
#define ABELE_OPS_SORT_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_ranking {
    size_t dim;      /* of at most 2^32 entries */
    size_t k;        /* how many are kept; the extent, for a whole sort */
    bool largest;    /* which are kept */
    bool descending; /* the order that they are put in */
} abele_ranking;

/* The chosen keys, as a new tensor with extent k in that dimension. Unless `positions` is NULL it receives
 * another, of ABELE_UINT32, with the place that each had along the dimension. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_top_k(abele_graph *graph, const char *name,
                                                            const abele_tensor *keys, abele_ranking ranking,
                                                            const abele_tensor **positions,
                                                            abele_program **steps);

/* The same, with `values` of any type and the keys' shape. `*chosen` receives those of the chosen keys. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_top_k_with(abele_graph *graph, const char *name, const abele_tensor *keys,
                    const abele_tensor *values, abele_ranking ranking, const abele_tensor **chosen,
                    abele_program **steps);

/* Sorts in place. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_sort(const abele_tensor *keys, size_t dim, bool descending);

/* Sorts in place, and moves each value with its key. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_sort_with(const abele_tensor *keys, const abele_tensor *values, size_t dim, bool descending);

ABELE_END_DECLARATIONS

#endif
