/* Counting up, and the labels of a classifier: one integer for each row of a matrix. */
#ifndef ABELE_OPS_ENCODE_H
#define ABELE_OPS_ENCODE_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* The label of a row that has none. In a signed type it is -1. */
#define ABELE_NO_LABEL UINT32_MAX

/* Writes start, start + 1... in row-major order, converted as by abele_type_convert. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_iota(const abele_tensor *tensor, int64_t start);

/* Sets the labelled element of each row to `on`, and the others to `off`. Each of those is one element of the
 * matrix's type. A label outside the row leaves it all `off`. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_one_hot(const abele_tensor *matrix,
                                                         const abele_tensor *labels, const abele_tensor *on,
                                                         const abele_tensor *off);

/* The labelled element of each row of a floating matrix. ABELE_NO_LABEL gives 0, and any other label outside
 * the row gives NaN. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_select_labelled(abele_graph *graph, const char *name,
                                                                      const abele_tensor *matrix,
                                                                      const abele_tensor *labels,
                                                                      abele_program **steps);

/* Subtracts 1 from that element, which turns a softmax into the gradient of its cross entropy. ABELE_NO_LABEL
 * leaves the row alone, and any other label outside the row fills it with NaN. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_decrement_labelled(const abele_tensor *matrix,
                                                                    const abele_tensor *labels);

ABELE_END_DECLARATIONS

#endif
