/* What the IPU model makes of a convolution or a product, which abele_poplin_product_params turns into one.
 * It is for the Poplar headers, and abele.h leaves it out. */
#ifndef ABELE_POPLIN_PLAN_H
#define ABELE_POPLIN_PLAN_H

#include <abele/poplin.h>

ABELE_BEGIN_DECLARATIONS

/* On the slowest tile, and the fullest. The bytes are temporary ones. */
typedef struct abele_poplin_cost {
    uint64_t cycles, bytes;
} abele_poplin_cost;

/* The costs are those of operands from abele_poplin_create. With nothing to multiply, all are 0. */
typedef struct abele_poplin_plan {
    size_t struct_size;
    size_t tiles, rounds;
    abele_poplin_cost exchange;  /* of the factors */
    abele_poplin_cost compute;   /* its bytes are the partial sums */
    abele_poplin_cost reduction; /* of those, with their exchange */
    abele_poplin_cost total;     /* its bytes are the most that are live at once */
} abele_poplin_plan;

/* Fills in `plan`, whose `struct_size` is set. */
ABELE_API bool abele_poplin_plan_find(const abele_graph *graph, const abele_poplin_params *params,
                                      const abele_poplin_options *options, abele_poplin_plan *plan);

/* The same for people, with how each loop is cut. Free it with abele_free. */
ABELE_API ABELE_MUST_USE char *abele_poplin_plan_describe(const abele_graph *graph,
                                                          const abele_poplin_params *params,
                                                          const abele_poplin_options *options);

ABELE_END_DECLARATIONS

#endif
