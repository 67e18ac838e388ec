/* Loops with a counter, and programs that are called with different tensors. */
#ifndef ABELE_OPS_CONTROL_H
#define ABELE_OPS_CONTROL_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* for (counter = begin; counter < end; counter += step) body
 * The counter is one integer, whose type must hold each of its values. The range may not be empty, and the
 * step must be positive. The number of passes is fixed, whatever the body writes to the counter. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_counted_loop(const abele_tensor *counter, int64_t begin,
                                                              int64_t end, int64_t step, abele_program *body);

/* for (counter = begin; counter != limit; counter += step) body
 * The limit is one element of the counter's type, and is read before each pass. The step may be negative.
 * A constant limit is refused unless the steps reach it exactly, without wrapping. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_loop_until(abele_graph *graph, const char *name,
                                                            const abele_tensor *counter, int64_t begin,
                                                            const abele_tensor *limit, int64_t step,
                                                            abele_program *body);

typedef enum abele_passing {
    ABELE_PASS_IN,     /* copied from the argument before the body runs */
    ABELE_PASS_OUT,    /* copied to the argument afterwards */
    ABELE_PASS_IN_OUT, /* both */
    ABELE_PASS_NEW     /* copied afterwards to a new tensor, which becomes the argument */
} abele_passing;

/* A tensor that a body works on. */
typedef struct abele_parameter {
    const abele_tensor *tensor;
    abele_passing passing;
} abele_parameter;

/* Runs `body` on `arguments`, which have the types and shapes of the `count` parameters. Pass each call
 * abele_program_retain(body), and the body is compiled once. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_call(abele_graph *graph, const char *name,
                                                      abele_program *body, size_t count,
                                                      const abele_parameter *parameters,
                                                      const abele_tensor **arguments);

ABELE_END_DECLARATIONS

#endif
