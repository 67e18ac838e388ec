#include "support/every_kernel.h"

#include "base/memory.h"
#include "support/rig.h"

#include <abele/binding.h>
#include <abele/ops/ctc.h>
#include <abele/ops/solve.h>
#include <abele/ops/sparse.h>
#include <abele/ops/spline.h>
#include <abele/ops/statistics.h>
#include <abele/popnn.h>
#include <abele/popops.h>
#include <math.h>

/* What each use begins with. */
typedef struct scene {
    abele_graph *graph;
    const abele_tensor *x;      /* float {{1, 5, 3}, {6, 2, 4}} */
    const abele_tensor *labels; /* uint32 {2, 0} */
    abele_program *steps;
} scene;

static const abele_tensor *add(scene *s, abele_type type, size_t rank, const size_t *shape, size_t count,
                               const double *values)
{
    const abele_tensor *variable = abele_graph_add_variable(s->graph, NULL, type, rank, shape);
    assert_ok(abele_graph_map(s->graph, variable, 1) &&
              abele_graph_set_initial(s->graph, variable, (abele_values){ABELE_DOUBLE, count, values}));
    return variable;
}

#define VALUES(...) ABELE_LIST(double, __VA_ARGS__)

static const abele_tensor *after(scene *s, abele_program *step, const abele_tensor *result)
{
    return abele_program_add(&s->steps, step) ? result : NULL;
}

static const abele_tensor *map(scene *s)
{
    const abele_expr *x = ABELE_TENSOR(s->x), *row = ABELE_TENSOR(abele_tensor_index(s->x, 0));
    const abele_expr *is_large = ABELE_APPLY(GREATER, x, ABELE_NUMBER(3));
    const abele_expr *chosen =
        ABELE_APPLY(SELECT, ABELE_APPLY(MULTIPLY, x, row), ABELE_APPLY(NEGATE, x), is_large);
    return abele_op_map(s->graph, NULL, ABELE_CAST(ABELE_INT16, chosen), &s->steps);
}

static const abele_tensor *reduce(scene *s)
{
    const abele_reduce how = {ABELE_REDUCE_SQUARE_ADD, .dim_count = ABELE_DIMS(0)};
    return abele_op_reduce(s->graph, NULL, ABELE_FLOAT, s->x, how, &s->steps);
}

static const abele_tensor *matmul(scene *s)
{
    const abele_tensor *sum = add(s, ABELE_HALF, ABELE_DIMS(2, 2), VALUES(1));
    return after(s, abele_op_matmul_add(sum, ABELE_NUMBER(2), s->x, abele_tensor_transpose(s->x)), sum);
}

static const abele_tensor *convolve(scene *s)
{
    const abele_window window = {.input.pad_lower = 1, .weights.flip = true, .output.step = 2};
    return abele_op_convolve(s->graph, NULL, ABELE_FLOAT, abele_tensor_reshape(s->x, ABELE_DIMS(1, 1, 6)),
                             add(s, ABELE_FLOAT, ABELE_DIMS(1, 1, 1, 2), VALUES(1, 10)), 1, &window,
                             &s->steps);
}

static const abele_tensor *slice(scene *s)
{
    return abele_op_take(s->graph, NULL, s->x, s->labels, 1, (abele_offset_rule){0}, &s->steps);
}

static const abele_tensor *update(scene *s)
{
    const abele_tensor *windows = add(s, ABELE_FLOAT, ABELE_DIMS(2, 2, 1), VALUES(10, 20, 30, 40));
    return after(s,
                 abele_op_update(s->x, windows, abele_tensor_reshape(s->labels, ABELE_DIMS(2, 1)),
                                 &(abele_slicing){.dim_count = ABELE_DIMS(1)}, ABELE_COMBINE_ADD),
                 s->x);
}

static const abele_tensor *sort(scene *s)
{
    const abele_tensor *positions = NULL;
    const abele_ranking ranking = {.dim = 1, .k = 2, .largest = true, .descending = true};
    return abele_op_top_k(s->graph, NULL, s->x, ranking, &positions, &s->steps) ? positions : NULL;
}

static const abele_tensor *fill(scene *s)
{
    return after(s, abele_op_fill(abele_tensor_slice(s->x, 1, 1, 2), ABELE_SCALAR(9)), s->x);
}

static const abele_tensor *iota(scene *s)
{
    return after(s, abele_op_iota(abele_tensor_transpose(s->x), -1), s->x);
}

static const abele_tensor *labelled(scene *s)
{
    return abele_op_select_labelled(s->graph, NULL, s->x, s->labels, &s->steps);
}

static const abele_tensor *softmax(scene *s)
{
    return abele_op_activate(s->graph, NULL, ABELE_LOG_SOFTMAX, abele_tensor_index(s->x, 0), &s->steps);
}

static const abele_tensor *loss(scene *s)
{
    const abele_tensor *losses = add(s, ABELE_FLOAT, ABELE_DIMS(2), VALUES(0));
    const abele_tensor *deltas = add(s, ABELE_FLOAT, ABELE_DIMS(2, 3), VALUES(0));
    return after(s, abele_op_loss(ABELE_SUM_SQUARED, s->x, s->labels, NULL, losses, deltas), losses);
}

static const abele_tensor *extreme(scene *s)
{
    return abele_op_find_extreme(s->graph, NULL, s->x, false, NULL, &s->steps);
}

static const abele_tensor *correct(scene *s)
{
    const abele_tensor *count = add(s, ABELE_UINT32, 0, NULL, VALUES(7));
    return after(s, abele_op_count_correct(s->x, s->labels, count), count);
}

static const abele_tensor *draw(scene *s)
{
    return abele_op_random(s->graph, NULL, ABELE_INT32, s->labels,
                           (abele_distribution){ABELE_UNIFORM, .low = 8, .high = 8},
                           &(abele_seed){s->labels, 3}, &s->steps);
}

static const abele_tensor *vertices(scene *s)
{
    abele_compute_set *set = abele_graph_add_compute_set(s->graph, NULL);
    const abele_tensor *first = abele_tensor_index(s->x, 0), *second = abele_tensor_index(s->x, 1);
    assert_ok(abele_op_copy_in_set(s->graph, set, first, second) &&
              abele_op_fill_in_set(s->graph, set, first, 1, &(abele_span){0, 2, 3}, ABELE_SCALAR(7)));
    return after(s, abele_program_execute(set), s->x);
}

/* The fixtures hold these by name, so a use that changes needs a new name. */
static abele_ctc ctc_of(scene *s)
{
    return (abele_ctc){sizeof(abele_ctc), abele_tensor_reshape(s->x, ABELE_DIMS(1, 2, 3)),
                       add(s, ABELE_INT32, ABELE_DIMS(2), VALUES(1)), .blank = 1};
}

static const abele_tensor *ctc_loss(scene *s)
{
    const abele_ctc ctc = ctc_of(s);
    const abele_tensor *gradient;
    return abele_op_ctc_loss(s->graph, NULL, ABELE_FLOAT, &ctc, abele_tensor_expand(s->labels, ABELE_DIMS(1)),
                             ctc.lengths, &gradient, &s->steps);
}

static const abele_tensor *ctc_decode(scene *s)
{
    const abele_ctc ctc = ctc_of(s);
    abele_ctc_decoding found = {0};
    abele_op_ctc_decode(s->graph, NULL, &ctc, 2, 2, &found, &s->steps);
    return found.log_probabilities;
}

static const abele_tensor *pool(scene *s)
{
    return abele_op_pool(s->graph, NULL, abele_tensor_reshape(s->x, ABELE_DIMS(1, 2, 3)),
                         (abele_pool){ABELE_REDUCE_MAX, 1, &(abele_pool_window){2, 1, 0, 0}, false},
                         &s->steps);
}

static const abele_tensor *moments(scene *s)
{
    return abele_op_statistics(s->graph, NULL, s->x, 1, 1, &s->steps).mean;
}

static const abele_tensor *regions(scene *s)
{
    return abele_popnn_roi_align(s->graph, NULL, abele_tensor_reshape(s->x, ABELE_DIMS(1, 1, 2, 3)),
                                 add(s, ABELE_FLOAT, ABELE_DIMS(1, 4), VALUES(0, 0, 1, 1)),
                                 add(s, ABELE_INT32, ABELE_DIMS(1), VALUES(0)),
                                 (abele_roi_align){1, 1, 1, 1, false}, &s->steps);
}

static const abele_tensor *quarters(scene *s)
{
    const abele_tensor *fp8 = add(s, ABELE_QUARTER, ABELE_DIMS(2, 3), VALUES(0));
    after(s,
          abele_op_convert(abele_op_map(s->graph, NULL, ABELE_APPLY(SQUARE, ABELE_TENSOR(s->x)), &s->steps),
                           fp8),
          fp8);
    return after(s, abele_op_convert(fp8, s->x), s->x);
}

static const abele_tensor *merge(scene *s)
{
    const abele_tensor *parts[3];
    for (size_t i = 0; i < 3; i++)
        parts[i] = add(s, ABELE_QUARTER, ABELE_DIMS(i < 2 ? 1 : 2), VALUES(0));
    for (size_t i = 0; i < 2; i++)
        assert_ok(abele_graph_set_initial(s->graph, abele_tensor_metadata(parts[i]), ABELE_SCALAR(7)));
    return after(s, abele_program_copy(abele_tensor_concat(0, 2, parts), parts[2]),
                 abele_tensor_metadata(parts[2]));
}

static const abele_tensor *histogram(scene *s)
{
    const abele_tensor *counts = add(s, ABELE_UINT32, ABELE_DIMS(3), VALUES(0));
    const abele_tensor *levels = add(s, ABELE_FLOAT, ABELE_DIMS(2), VALUES(2, 5));
    return after(s, abele_op_histogram(s->graph, NULL, counts, s->x, levels, false, false), counts);
}

static const abele_tensor *ranges(scene *s)
{
    const abele_tensor *to = add(s, ABELE_FLOAT, ABELE_DIMS(2, 3), VALUES(9));
    const abele_tensor *one = add(s, ABELE_UINT32, ABELE_DIMS(1), VALUES(1));
    return after(s, abele_popops_copy_ranges(to, s->x, one, one, abele_tensor_slice(s->labels, 0, 1, 2)), to);
}

static const abele_tensor *spline(scene *s)
{
    const abele_tensor *basis = add(s, ABELE_FLOAT, ABELE_DIMS(2, 2), VALUES(0));
    const abele_tensor *indices = add(s, ABELE_INT32, ABELE_DIMS(2, 2), VALUES(0));
    const abele_tensor *points = add(s, ABELE_FLOAT, ABELE_DIMS(2, 1), VALUES(0.5, 0));
    after(s,
          abele_op_spline_basis(basis, indices, points, add(s, ABELE_INT32, ABELE_DIMS(1), VALUES(2)),
                                add(s, ABELE_UINT8, ABELE_DIMS(1), VALUES(1)), 1),
          basis);
    return abele_op_spline_weighting(s->graph, NULL, s->x, abele_tensor_expand(s->x, ABELE_DIMS(2)), basis,
                                     indices, &s->steps);
}

static const abele_tensor *sparse(scene *s)
{
    const abele_sparse matrix = {{2, 2, 2, 1},
                                 add(s, ABELE_UINT32, ABELE_DIMS(3), VALUES(0, 1, 1)),
                                 add(s, ABELE_FLOAT, ABELE_DIMS(2), VALUES(2, 3))};
    const abele_tensor *product = abele_op_sparse_matmul(s->graph, NULL, matrix, true, s->x, &s->steps);
    const abele_sparse sampled = {
        matrix.shape, matrix.pattern,
        abele_op_sampled_matmul(s->graph, NULL, matrix.shape, matrix.pattern, product, s->x, &s->steps)};
    const abele_tensor *indices = add(s, ABELE_UINT32, ABELE_DIMS(2), VALUES(1, 0));
    abele_program_add(&s->steps, abele_op_sparse_add_rows(s->graph, NULL, sampled, indices,
                                                          abele_tensor_slice(s->x, 1, 0, 2),
                                                          add(s, ABELE_FLOAT, 0, NULL, VALUES(1))));
    return abele_op_sparse_rows(s->graph, NULL, sampled, indices, &s->steps);
}

/* The matrix is {{1, 5}, {6, 2}}, whose factors are {{1, 0}, {6, 1}} and {{1, 5}, {0, -28}}. */
static const abele_tensor *solve(scene *s)
{
    const abele_tensor *l = add(s, ABELE_FLOAT, ABELE_DIMS(2, 2), VALUES(0));
    const abele_tensor *u = add(s, ABELE_FLOAT, ABELE_DIMS(2, 2), VALUES(0));
    after(s, abele_op_lu(l, u, abele_tensor_slice(s->x, 1, 0, 2)), l);
    return after(s, abele_op_solve_triangular(s->x, l, s->x, (abele_triangle){.is_lower = true}, true), s->x);
}

static const struct {
    const char *name;
    const abele_tensor *(*build)(scene *s);
    double expected[6];
} uses[] = {{"map", map, {-1, 25, -3, 6, -2, 12}},
            {"reduce", reduce, {37, 29, 25}},
            {"matmul", matmul, {71, 57, 57, 113}},
            {"convolve", convolve, {1, 53, 62}},
            {"slice", slice, {3, 1, 4, 6}},
            {"update", update, {31, 5, 13, 46, 2, 24}},
            {"sort", sort, {1, 2, 0, 2}},
            {"fill", fill, {1, 9, 3, 6, 9, 4}},
            {"iota", iota, {-1, 1, 3, 0, 2, 4}},
            {"labelled", labelled, {3, 6}},
            {"softmax", softmax, {-4.142932, -0.142932, -2.142932}},
            {"loss", loss, {15, 22.5}},
            {"extreme", extreme, {0, 1}},
            {"correct", correct, {8}},
            {"draw", draw, {8, 8}},
            {"ctc loss", ctc_loss, {-3, -6}},
            {"ctc decode", ctc_decode, {5, 3, 6, 4}},
            {"histogram", histogram, {1, 3, 2}},
            {"ranges", ranges, {6, 2, 4, 9, 9, 9}},
            {"vertices", vertices, {7, 7, 3, 1, 5, 3}},
            {"pool", pool, {5, 5, 6, 4}},
            {"moments", moments, {3, 4}},
            {"regions", regions, {3.5}},
            {"quarters", quarters, {1, 24, 8, 32, 4, 16}},
            {"merge", merge, {7}},
            {"sparse", sparse, {0, 229, 0, 2}},
            {"solve", solve, {1, 5, 3, 0, -28, -14}},
            {"spline", spline, {31.5, 28}}};

size_t every_kernel_count(void)
{
    return AB_COUNT_OF(uses);
}

abele_executable *every_kernel_compile(size_t begin, size_t end)
{
    scene s = {.graph = rig_graph(1), .steps = RIG_NOTHING};
    for (size_t i = begin; i < end; i++) {
        s.x = add(&s, ABELE_FLOAT, ABELE_DIMS(2, 3), VALUES(1, 5, 3, 6, 2, 4));
        s.labels = add(&s, ABELE_UINT32, ABELE_DIMS(2), VALUES(2, 0));
        assert_ok(abele_graph_add_host_read(s.graph, uses[i].name, uses[i].build(&s)));
    }
    abele_executable *executable = abele_compile(s.graph, 1, &s.steps, NULL);
    abele_graph_release(s.graph);
    assert_ok(executable);
    return executable;
}

void every_kernel_expect(abele_engine *engine)
{
    abele_endpoint *reads;
    const ptrdiff_t count = abele_executable_endpoints(abele_engine_executable(engine), &reads);
    assert_ok(count > 0);
    for (const abele_endpoint *read = reads; read < reads + count; read++) {
        size_t use = 0;
        while (use + 1 < AB_COUNT_OF(uses) && strcmp(uses[use].name, read->name) != 0)
            use++;
        assert_string_equal(uses[use].name, read->name);
        double elements[AB_COUNT_OF(uses->expected)], values[AB_COUNT_OF(uses->expected)] = {0};
        assert_in_range(read->count, 1, AB_COUNT_OF(values));
        assert_ok(abele_engine_read(engine, read->name, elements, read->count * abele_type_size(read->type)));
        abele_type_convert(ABELE_DOUBLE, values, read->type, elements, read->count);
        for (size_t i = 0; i < AB_COUNT_OF(values); i++)
            if (!(fabs(values[i] - uses[use].expected[i]) < 1e-5))
                fail_msg("%s[%zu] is %g, not %g", read->name, i, values[i], uses[use].expected[i]);
    }
    abele_free(reads);
}
