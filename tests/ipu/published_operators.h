/* PopLibs' benchmarks, built as its programs for them do, and measured in the model as they were in
 * Graphcore's simulator. */
#ifndef TESTS_PUBLISHED_OPERATORS_H
#define TESTS_PUBLISHED_OPERATORS_H

#include "ipu/clock.h"
#include "support/support.h"

#include <abele/poplin.h>
#include <abele/popops.h>

typedef enum benchmark_kind { PRODUCT, DENSE_LAYER, CONVOLUTION, REDUCTION, BENCHMARK_KINDS } benchmark_kind;

typedef struct figures {
    double cycles; /* 0 if none were published */
    double bytes;  /* over all tiles: what is always live, and the most that is live besides */
    double fullest_tile;
} figures;

typedef struct benchmark {
    const char *name;
    figures published[2]; /* for ipu1 and ipu2 */
    benchmark_kind kind;
    abele_type type;
    size_t sizes[5]; /* groups, batch, inputs and outputs; or the shape that is reduced */
    struct {
        uint32_t field[2], kernel[2], stride[2], pad_lower[2], pad_upper[2];
    } window;
    struct {
        abele_reduction operation;
        unsigned dims; /* as bits */
        size_t tiles;  /* 0 for all */
    } reduction;
} benchmark;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
static const benchmark benchmarks[] = {
#include "published_operators.inc"
};
#pragma GCC diagnostic pop

static inline abele_poplin_params params_of(const benchmark *row)
{
    abele_poplin_params params = {row->type,     row->type,     row->sizes[1], row->sizes[0],
                                  row->sizes[2], row->sizes[3], .rank = 2};
    for (size_t dim = 0; dim < params.rank; dim++) {
        params.field[dim] = row->window.field[dim];
        params.kernel[dim] = row->window.kernel[dim];
        params.windows[dim] = (abele_window){
            {.step = 1, .pad_lower = row->window.pad_lower[dim], .pad_upper = row->window.pad_upper[dim]},
            {.step = 1},
            {.step = row->window.stride[dim]}};
    }
    return params;
}

/* The three passes of training. */
static inline abele_program *convolution_layer(abele_graph *graph, const benchmark *row)
{
    abele_poplin_params forward = params_of(row), backward = forward;
    assert_ok(abele_poplin_params_to_gradient(&backward));
    const abele_tensor *in = abele_poplin_create(graph, "in", ABELE_POPLIN_INPUT, &forward, NULL),
                       *weights = abele_poplin_create(graph, "weights", ABELE_POPLIN_WEIGHTS, &forward, NULL),
                       *out = abele_poplin_create(graph, "out", ABELE_POPLIN_OUTPUT, &forward, NULL),
                       *deltas = abele_poplin_create(graph, "deltas", ABELE_POPLIN_INPUT, &backward, NULL),
                       *earlier = abele_poplin_create(graph, "earlier", ABELE_POPLIN_OUTPUT, &backward, NULL);
    return abele_program_sequence(ABELE_PROGRAMS(
        abele_poplin_convolve(graph, out, in, weights, false, &forward, NULL),
        abele_poplin_convolve(graph, earlier, deltas, weights, true, &backward, NULL),
        abele_poplin_update_weights(graph, weights, ABELE_NUMBER(-0.05), deltas, in, &forward, NULL)));
}

static inline const abele_tensor *matrix_for(abele_graph *graph, abele_poplin_operand operand,
                                             const benchmark *row, bool is_backward)
{
    const size_t *sizes = row->sizes, depth = sizes[2 + is_backward], columns = sizes[3 - is_backward];
    const abele_poplin_product product = {row->type, row->type, ABELE_DIMS(sizes[0], sizes[1], depth),
                                          ABELE_DIMS(sizes[0], depth, columns)};
    return abele_poplin_create_matrix(graph, "matrix", operand, &product, NULL);
}

/* A product that is added to a matrix, or the three passes of a dense layer. */
static inline abele_program *products(abele_graph *graph, const benchmark *row)
{
    const abele_tensor *in = matrix_for(graph, ABELE_POPLIN_INPUT, row, false),
                       *weights = matrix_for(graph, ABELE_POPLIN_WEIGHTS, row, false),
                       *out = matrix_for(graph, ABELE_POPLIN_OUTPUT, row, false);
    if (row->kind == PRODUCT)
        return abele_poplin_multiply_add(graph, out, ABELE_NUMBER(1), in, weights, NULL);
    const abele_tensor *deltas = matrix_for(graph, ABELE_POPLIN_INPUT, row, true),
                       *earlier = matrix_for(graph, ABELE_POPLIN_OUTPUT, row, true);
    return abele_program_sequence(ABELE_PROGRAMS(
        abele_poplin_multiply(graph, out, in, weights, NULL),
        abele_poplin_multiply(graph, earlier, deltas, abele_tensor_permute(weights, ABELE_DIMS(0, 2, 1)),
                              NULL),
        abele_poplin_multiply_add(graph, weights, ABELE_NUMBER(-0.05),
                                  abele_tensor_permute(in, ABELE_DIMS(0, 2, 1)), deltas, NULL)));
}

static inline abele_program *reduction_of(abele_graph *graph, const benchmark *row)
{
    size_t rank = 0, dims[AB_COUNT_OF(row->sizes)];
    abele_reduce how = {.reduction = row->reduction.operation, .dims = dims};
    for (; rank < AB_COUNT_OF(row->sizes) && row->sizes[rank]; rank++)
        if (row->reduction.dims >> rank & 1)
            dims[how.dim_count++] = rank;
    const abele_tensor *in = abele_graph_add_variable(graph, "in", row->type, rank, row->sizes);
    abele_program *steps = abele_program_sequence(0, NULL);
    assert_ok(abele_graph_map_linearly(graph, in, NULL) &&
              abele_popops_reduce(graph, "out", row->type, in, how, ABELE_FLOAT, &steps));
    return steps;
}

/* The caller destroys the plan and then releases its executable. */
static inline ab_ipu_plan *plan_benchmark(const benchmark *row, const char *architecture)
{
    abele_target *target = abele_target_create(architecture, 1);
    assert_ok(!row->reduction.tiles ||
              abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, row->reduction.tiles));
    abele_graph *graph = abele_graph_create(target);
    abele_program *program = row->kind == CONVOLUTION ? convolution_layer(graph, row)
                             : row->kind == REDUCTION ? reduction_of(graph, row)
                                                      : products(graph, row);
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    assert_ok(executable);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return ab_ipu_plan_create(executable);
}

/* The simulator compiles no vertices, so its total has no stacks and no code for them. */
static inline figures figures_of(const ab_ipu_plan *plan)
{
    figures found = {.cycles = (double)ab_ipu_estimate(plan, 0).cycles,
                     .fullest_tile = (double)plan->tiles[plan->fullest_tile].bytes};
    for (const ab_ipu_tile *tile = plan->tiles; tile < plan->tiles + plan->tile_count; tile++)
        found.bytes += (double)(tile->occupied_bytes - tile->category_bytes[AB_MEMORY_STACK] -
                                tile->category_bytes[AB_MEMORY_CODE]);
    return found;
}

#endif
