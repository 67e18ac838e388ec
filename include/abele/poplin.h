/* Convolutions and matrix products as PopLibs' poplin describes them. They are for the Poplar headers, and
 * abele.h leaves them out. Activations are {batch, groups * channels, field...} and weights are
 * {groups, out, in, kernel...}. Free any text or array that is returned with abele_free. */
#ifndef ABELE_POPLIN_H
#define ABELE_POPLIN_H

#include <abele/binding.h>
#include <abele/ops/linear.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Options ---- */

/* The calls that take the same keys. A solver takes those of a product, and `blockSize`. */
typedef enum abele_poplin_call {
    ABELE_POPLIN_CONVOLUTION,
    ABELE_POPLIN_MATMUL,
    ABELE_POPLIN_SOLVER,
    ABELE_POPLIN_MULTI_CONVOLUTION,
    ABELE_POPLIN_QR
} abele_poplin_call;

typedef enum abele_poplin_pass {
    ABELE_POPLIN_NO_PASS,
    ABELE_POPLIN_INFERENCE,
    ABELE_POPLIN_FORWARD,
    ABELE_POPLIN_BACKWARD,
    ABELE_POPLIN_WEIGHT_UPDATE
} abele_poplin_pass;

/* The options that matter here. Wherever a pointer to them is taken, NULL gives the defaults. */
typedef struct abele_poplin_options {
    size_t struct_size;
    abele_type partials;      /* partialsType: float by default; see abele_poplin_matmul_into */
    double memory_proportion; /* availableMemoryProportion: 0.6 by default */
    abele_poplin_pass pass;   /* pass, or fullyConnectedPass */
    bool is_prearranged;      /* inputRHSIsPreArranged */
    size_t block_size;        /* blockSize, or 0 */
    bool is_serial;           /* planType */
    bool counts_transforms;   /* insertTransformsCycleCountProgs */
} abele_poplin_options;

/* Fills in `read`, whose `struct_size` is set. An unknown key or a bad value, within `planConstraints` too,
 * fails with ABELE_ERROR_OPTION. */
ABELE_API bool abele_poplin_options_read(abele_poplin_call call, size_t count, const abele_option *options,
                                         abele_poplin_options *read);

/* Fails if convolutions that are to run in parallel differ in an option that they must share. */
ABELE_API bool abele_poplin_options_agree(const abele_poplin_options *of_all, size_t count,
                                          const abele_poplin_options *of_each);

/* ---- The sizes of a convolution ---- */

typedef struct abele_poplin_params {
    abele_type input_type, output_type;
    size_t batch, groups;
    size_t inputs, outputs; /* the channels of one group */
    size_t rank;            /* of the field */
    size_t field[ABELE_MAX_FIELD_RANK], kernel[ABELE_MAX_FIELD_RANK];
    abele_window windows[ABELE_MAX_FIELD_RANK]; /* no output is flipped */
} abele_poplin_params;

/* The input and the weights are also the left and the right of a product. */
typedef enum abele_poplin_operand {
    ABELE_POPLIN_INPUT,
    ABELE_POPLIN_WEIGHTS,
    ABELE_POPLIN_OUTPUT
} abele_poplin_operand;

/* Applies abele_poplin_window_measure to each dimension. */
ABELE_API bool abele_poplin_params_check(const abele_poplin_params *params);

/* Gives an operand's shape, and returns its rank. */
ABELE_API ptrdiff_t abele_poplin_params_shape(const abele_poplin_params *params, abele_poplin_operand operand,
                                              size_t shape[ABELE_MAX_RANK]);

/* Rewrites the windows without changing any result: entries that are never used are truncated, outputs that
 * are always zero are padding, and no padding, step or flip is left that could go. */
ABELE_API bool abele_poplin_params_canonicalise(abele_poplin_params *params);

/* Changes a convolution into the canonical one that takes the gradient at its output, and its weights as
 * abele_tensor_flip_weights gives them, to the gradient at its input. */
ABELE_API bool abele_poplin_params_to_gradient(abele_poplin_params *params);

/* Changes it into the canonical one that slides the gradient at its output over its input, with the batch for
 * channels, to make the gradient at its weights. */
ABELE_API bool abele_poplin_params_to_weight_update(abele_poplin_params *params);

/* Narrows three ranges along one dimension, one for each abele_poplin_operand, to the least that hold every
 * product among them. All become [0, 0) if there is none. Returns the number of products. */
ABELE_API ptrdiff_t abele_poplin_params_narrow(const abele_poplin_params *params, size_t dim,
                                               abele_span ranges[3]);

/* The multiplications and additions that involve no padding. */
ABELE_API bool abele_poplin_params_operations(const abele_poplin_params *params, uint64_t *operations);

/* What those take if every tile works at its peak. */
ABELE_API bool abele_poplin_params_least_cycles(const abele_poplin_params *params, const abele_target *target,
                                                double *cycles);

/* A table for people. */
ABELE_API ABELE_MUST_USE char *abele_poplin_params_describe(const abele_poplin_params *params);

/* Reads a JSON object whose members are named as those of poplin::ConvParams; `dataType` sets both types. A
 * size or a type that is left out stays as it was, a transform changes nothing, and others are ignored. */
ABELE_API bool abele_poplin_params_read(const char *json, abele_poplin_params *params);

/* ---- Convolution ---- */

/* A new, mapped variable for an operand. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poplin_create(abele_graph *graph, const char *name,
                                                                 abele_poplin_operand operand,
                                                                 const abele_poplin_params *params,
                                                                 const abele_poplin_options *options);

/* One with an element for each channel. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poplin_create_biases(abele_graph *graph, const char *name,
                                                                        const abele_tensor *activations);

/* The operands must be those that `params` describes, but `to` may have any shape, and weights of one group
 * may lack that dimension. With `flips_weights` they go through abele_tensor_flip_weights first. */
ABELE_API ABELE_MUST_USE abele_program *abele_poplin_convolve(abele_graph *graph, const abele_tensor *to,
                                                              const abele_tensor *input,
                                                              const abele_tensor *weights, bool flips_weights,
                                                              const abele_poplin_params *params,
                                                              const abele_poplin_options *options);

/* Copies abele_tensor_flip_weights of `from` to `to`, which has that shape. */
ABELE_API ABELE_MUST_USE abele_program *abele_poplin_flip_weights(const abele_tensor *to,
                                                                  const abele_tensor *from);

/* A new tensor with the gradient at the weights, from `deltas`, which is the gradient at the output. Its
 * sums are never halves. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_poplin_weight_deltas(abele_graph *graph, const char *name, const abele_tensor *deltas,
                           const abele_tensor *input, const abele_poplin_params *params,
                           const abele_poplin_options *options, abele_program **steps);

/* Rounds that to the input's type, and adds `scale` times it to the weights. */
ABELE_API ABELE_MUST_USE abele_program *
abele_poplin_update_weights(abele_graph *graph, const abele_tensor *weights, const abele_expr *scale,
                            const abele_tensor *deltas, const abele_tensor *input,
                            const abele_poplin_params *params, const abele_poplin_options *options);

/* Adds one number to each channel. */
ABELE_API ABELE_MUST_USE abele_program *abele_poplin_add_biases(const abele_tensor *activations,
                                                                const abele_tensor *biases);

/* Adds `scale` times the sum of each channel of `deltas` to its bias. */
ABELE_API ABELE_MUST_USE abele_program *
abele_poplin_update_biases(abele_graph *graph, const abele_tensor *biases, const abele_expr *scale,
                           const abele_tensor *deltas, const abele_poplin_options *options);

/* ---- Matrix products ---- */

/* The sizes of {..., m, k} times {..., k, n}. */
typedef struct abele_poplin_product {
    abele_type input_type, output_type;
    size_t a_rank;
    const size_t *a_shape;
    size_t b_rank;
    const size_t *b_shape;
} abele_poplin_product;

/* The same as a convolution over a field of one entry, with a batch of m, k inputs and n outputs. */
ABELE_API bool abele_poplin_product_params(const abele_poplin_product *product, abele_poplin_params *params);

/* A new, mapped variable for an operand. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poplin_create_matrix(abele_graph *graph, const char *name,
                                                                        abele_poplin_operand operand,
                                                                        const abele_poplin_product *product,
                                                                        const abele_poplin_options *options);

/* The same for the product of two tensors. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_poplin_create_product(abele_graph *graph, const char *name, abele_type type, const abele_tensor *a,
                            const abele_tensor *b, const abele_poplin_options *options);

/* `to` may overlap the inputs. */
ABELE_API ABELE_MUST_USE abele_program *abele_poplin_multiply(abele_graph *graph, const abele_tensor *to,
                                                              const abele_tensor *a, const abele_tensor *b,
                                                              const abele_poplin_options *options);

/* Rounds the product to the type of `to`, and then adds `scale` times it. */
ABELE_API ABELE_MUST_USE abele_program *
abele_poplin_multiply_add(abele_graph *graph, const abele_tensor *to, const abele_expr *scale,
                          const abele_tensor *a, const abele_tensor *b, const abele_poplin_options *options);

/* ---- Solvers and grids ---- */

/* The sizes of `groups` products of {rows, depth} and {depth, columns}. */
typedef struct abele_poplin_block_product {
    size_t groups, rows, depth, columns;
} abele_poplin_block_product;

/* Lists the different products with which an IPU would work through a square matrix block by block, and
 * returns how many there are. That is for a Cholesky factor if `b_rank` is 0, and otherwise for a triangular
 * solve. The operators of abele/ops/solve.h choose their own blocks. */
ABELE_API ptrdiff_t abele_poplin_solver_products(const abele_poplin_product *operands, bool is_left,
                                                 const abele_poplin_options *options,
                                                 abele_poplin_block_product **products);

/* abele_op_lu of one matrix of any type, into new floats: the lower factor and then the upper. */
ABELE_API bool abele_poplin_lu(abele_graph *graph, const char *name, const abele_tensor *a,
                               const abele_tensor *factors[2], abele_program **steps);

/* Replaces `a` by the upper factor of abele_op_qr, and multiplies `q` by the orthogonal one. */
ABELE_API ABELE_MUST_USE abele_program *abele_poplin_qr(abele_graph *graph, const char *name,
                                                        const abele_tensor *a, const abele_tensor *q);

/* A constant of half or float on tile 0, from `first` to `last`. Each value is the one before plus a step,
 * in float. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poplin_linspace(abele_graph *graph, const char *name,
                                                                   abele_type type, float first, float last,
                                                                   size_t count);

/* Two views of the shape {count of y, count of x}: `x` in every row, and `y` in every column. */
ABELE_API bool abele_poplin_mesh_grid(const abele_tensor *x, const abele_tensor *y,
                                      const abele_tensor *grids[2]);

ABELE_END_DECLARATIONS

#endif
