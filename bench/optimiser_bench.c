/* Programs written an operator at a time, against the fused loops that one would write by hand. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* The C library has expf for vectors, but says so only under -ffast-math. */
#pragma omp declare simd notinbranch
__attribute__((const)) float expf(float); /* NOLINT(readability-redundant-declaration) */

enum { TILES = 1472, COUNT = 1 << 24 };

/* ---- Writing and checking programs ---- */

typedef struct script {
    abele_graph *graph;
    abele_program *steps;
} script;

static script begin_script(const char *codelets)
{
    return (script){bench_graph(1, TILES, codelets), abele_program_sequence(0, NULL)};
}

static const abele_tensor *add_input(script *to, const char *name, size_t rank, const size_t *shape)
{
    const abele_tensor *tensor = abele_graph_add_variable(to->graph, name, ABELE_FLOAT, rank, shape);
    abele_graph_map_linearly(to->graph, tensor, NULL);
    abele_graph_add_host_write(to->graph, name, tensor);
    return tensor;
}

static const abele_tensor *unary(script *to, abele_operation operation, const abele_tensor *a)
{
    const abele_expr expr = {.operation = operation, .arguments = {ABELE_TENSOR(a)}};
    return abele_op_map(to->graph, NULL, &expr, &to->steps);
}

static const abele_tensor *binary(script *to, abele_operation operation, const abele_tensor *a,
                                  const abele_tensor *b)
{
    const abele_expr expr = {.operation = operation, .arguments = {ABELE_TENSOR(a), ABELE_TENSOR(b)}};
    return abele_op_map(to->graph, NULL, &expr, &to->steps);
}

static const abele_tensor *with_number(script *to, abele_operation operation, const abele_tensor *a, double b)
{
    const abele_expr expr = {.operation = operation, .arguments = {ABELE_TENSOR(a), ABELE_NUMBER(b)}};
    return abele_op_map(to->graph, NULL, &expr, &to->steps);
}

/* The engine's result may differ from the peer's by `tolerance` times the largest of its values. */
static void expect_close(abele_engine *engine, const char *name, const float *expected, size_t count,
                         float tolerance)
{
    float *found = bench_array(count, sizeof *found), largest = 0;
    abele_engine_read(engine, name, found, count * sizeof *found);
    bench_check();
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(expected[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(found[i] - expected[i]) < tolerance * largest)) {
            fprintf(stderr, "element %zu of '%s' is %g, and not %g\n", i, name, found[i], expected[i]);
            exit(1);
        }
    bench_free(found);
    abele_engine_destroy(engine);
}

/* ---- A chain of element-wise operators ---- */

enum { LINKS = 10 }; /* of four operators */

static const abele_tensor *add_link(script *to, const abele_tensor *x, const abele_tensor *a,
                                    const abele_tensor *b)
{
    x = binary(to, ABELE_OP_MULTIPLY, x, a);
    x = binary(to, ABELE_OP_ADD, x, b);
    x = with_number(to, ABELE_OP_MULTIPLY, x, 0.5);
    return with_number(to, ABELE_OP_SUBTRACT, x, 0.125);
}

static inline float link_of(float x, float a, float b)
{
    return (x * a + b) * 0.5F - 0.125F;
}

static void chain_with_openmp(void *context)
{
    float *const *arrays = context;
    const float *restrict a = arrays[0], *restrict b = arrays[1];
    float *restrict out = arrays[2];
#pragma omp parallel for simd schedule(static)
    for (size_t i = 0; i < COUNT; i++) {
        float x = b[i];
#pragma GCC unroll 10
        for (int link = 0; link < LINKS; link++)
            x = link_of(x, a[i], b[i]);
        out[i] = x;
    }
}

static double peak_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024 * (double)usage.ru_maxrss;
}

/* It comes first, so that no other case has raised the peak. */
static void compare_chain(const char *work)
{
    const size_t bytes = COUNT * sizeof(float);
    float *arrays[] = {bench_random_floats(COUNT), bench_random_floats(COUNT + 1), bench_array(bytes, 1)};
    const double before = peak_bytes();

    script chain = begin_script(NULL);
    const abele_tensor *a = add_input(&chain, "a", ABELE_DIMS(COUNT)),
                       *b = add_input(&chain, "b", ABELE_DIMS(COUNT)), *x = b;
    for (int link = 0; link < LINKS; link++)
        x = add_link(&chain, x, a, b);
    abele_graph_add_host_read(chain.graph, "out", x);
    abele_engine *engine = bench_engine(chain.graph, chain.steps);
    abele_engine_write(engine, "a", arrays[0], bytes);
    abele_engine_write(engine, "b", arrays[1], bytes);

    bench_compare(work, bench_abele(engine), (contender){"OpenMP", chain_with_openmp, arrays}, 0.9);
    printf("its peak memory: %.1f tensors, with the two inputs and the result (target: 4)\n",
           (peak_bytes() - before) / (double)bytes);
    bench_expect(engine, "out", arrays[2], bytes);
    for (size_t t = 0; t < 3; t++)
        bench_free(arrays[t]);
}

/* ---- Conjugate gradients for Poisson's equation in a cube ---- */

enum { SIDE = 128, CELLS = SIDE * SIDE * SIDE, PITCH = SIDE + 2, PLANE = PITCH * PITCH, ITERATIONS = 25 };

static abele_program *apply_stencil(abele_graph *graph, const abele_grid *from, const abele_grid *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "stencil");
    for (size_t b = 0; b < abele_grid_block_count(from); b++) {
        const abele_grid_block in = abele_grid_block_at(from, b), out = abele_grid_block_at(to, b);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Poisson7");
        abele_vertex_connect(vertex, "in", abele_tensor_flatten_dims(in.with_halo, 0, 2));
        abele_vertex_connect(vertex, "out", abele_tensor_flatten_dims(out.interior, 0, 2));
        abele_vertex_set(vertex, "height", ABELE_SCALAR((double)abele_tensor_shape(out.interior)[1]));
        abele_graph_map_vertex(graph, vertex, out.tile);
    }
    return abele_program_append(abele_grid_exchange(from), abele_program_execute(set));
}

static const abele_tensor *dot(script *to, const abele_tensor *a, const abele_tensor *b)
{
    return abele_op_reduce(to->graph, "dot", ABELE_FLOAT, binary(to, ABELE_OP_MULTIPLY, a, b),
                           (abele_reduce){.dim_count = ABELE_DIMS(0, 1, 2)}, &to->steps);
}

static abele_engine *build_solver(void)
{
    script start = begin_script("stencils.c"), loop = {start.graph, abele_program_sequence(0, NULL)};
    abele_graph *graph = start.graph;
    const abele_grid_layout layout = {.rank = 3, .shape = {SIDE, SIDE, SIDE}, .halo = 1};
    abele_grid *p_grid = abele_grid_create(graph, "p", ABELE_FLOAT, layout),
               *q_grid = abele_grid_create(graph, "q", ABELE_FLOAT, layout);
    const abele_tensor *p = abele_grid_cells(p_grid), *q = abele_grid_cells(q_grid),
                       *b = abele_graph_clone(graph, "b", ABELE_FLOAT, p, ABELE_CLONE_DEFAULT),
                       *x = abele_graph_clone(graph, "x", ABELE_FLOAT, p, ABELE_CLONE_DEFAULT);
    abele_graph_add_host_write(graph, "b", b);
    abele_graph_add_host_read(graph, "x", x);

    abele_program_add(&start.steps, abele_op_fill(x, ABELE_SCALAR(0)));
    const abele_tensor *r = abele_op_duplicate(graph, "r", b, ABELE_CLONE_DEFAULT, &start.steps);
    abele_program_add(&start.steps, abele_program_copy(r, p));
    const abele_tensor *rr = dot(&start, r, r);

    abele_program_add(&loop.steps, apply_stencil(graph, p_grid, q_grid));
    const abele_tensor *alpha = binary(&loop, ABELE_OP_DIVIDE, rr, dot(&loop, p, q));
    abele_program_add(&loop.steps, abele_op_scaled_add(x, NULL, false, p, ABELE_TENSOR(alpha)));
    abele_program_add(&loop.steps, abele_op_scaled_add(r, NULL, true, q, ABELE_TENSOR(alpha)));
    const abele_tensor *next_rr = dot(&loop, r, r), *beta = binary(&loop, ABELE_OP_DIVIDE, next_rr, rr);
    abele_program_add(&loop.steps, abele_op_scaled_add(p, ABELE_TENSOR(beta), false, r, NULL));
    abele_program_add(&loop.steps, abele_program_copy(next_rr, rr));

    abele_grid_destroy(p_grid);
    abele_grid_destroy(q_grid);
    return bench_engine(graph,
                        abele_program_append(start.steps, abele_program_repeat(ITERATIONS, loop.steps)));
}

typedef struct solver {
    float *b, *x, *r, *q;
    float *p; /* inside a border of zeros */
} solver;

static float *bordered_row(float *cells, size_t row)
{
    return cells + (row / SIDE + 1) * PLANE + (row % SIDE + 1) * PITCH + 1;
}

/* Returns r . r */
static double start_solving(const solver *self)
{
    double total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (size_t row = 0; row < CELLS / SIDE; row++) {
        const float *b = self->b + row * SIDE;
        float *x = self->x + row * SIDE, *r = self->r + row * SIDE, *p = bordered_row(self->p, row), sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < SIDE; i++) {
            x[i] = 0;
            p[i] = r[i] = b[i];
            sum += b[i] * b[i];
        }
        total += sum;
    }
    return total;
}

/* q = A p. Returns p . q */
static double multiply_direction(const solver *self)
{
    double total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (size_t row = 0; row < CELLS / SIDE; row++) {
        const float *p = bordered_row(self->p, row);
        float *q = self->q + row * SIDE, sum = 0;
#pragma omp simd reduction(+ : sum)
        for (long i = 0; i < SIDE; i++) {
            q[i] =
                6 * p[i] - (p[i - PLANE] + p[i - PITCH] + p[i - 1] + p[i + 1] + p[i + PITCH] + p[i + PLANE]);
            sum += p[i] * q[i];
        }
        total += sum;
    }
    return total;
}

/* Returns the new r . r */
static double update_residual(const solver *self, float alpha)
{
    double total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (size_t row = 0; row < CELLS / SIDE; row++) {
        const float *q = self->q + row * SIDE;
        float *r = self->r + row * SIDE, sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < SIDE; i++) {
            r[i] -= alpha * q[i];
            sum += r[i] * r[i];
        }
        total += sum;
    }
    return total;
}

/* The solution moves in the same pass as the direction, which saves reading that once more. */
static void update_direction(const solver *self, float alpha, float beta)
{
#pragma omp parallel for schedule(static)
    for (size_t row = 0; row < CELLS / SIDE; row++) {
        const float *r = self->r + row * SIDE;
        float *x = self->x + row * SIDE, *p = bordered_row(self->p, row);
#pragma omp simd
        for (size_t i = 0; i < SIDE; i++) {
            x[i] += alpha * p[i];
            p[i] = beta * p[i] + r[i];
        }
    }
}

static void solve_with_openmp(void *self)
{
    double rr = start_solving(self);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        const float alpha = (float)(rr / multiply_direction(self));
        const double next_rr = update_residual(self, alpha);
        update_direction(self, alpha, (float)(next_rr / rr));
        rr = next_rr;
    }
}

static void compare_solver(const char *work)
{
    solver peer = {bench_random_floats(CELLS), bench_array(CELLS, sizeof(float)),
                   bench_array(CELLS, sizeof(float)), bench_array(CELLS, sizeof(float)),
                   bench_array((size_t)PLANE * PITCH, sizeof(float))};
    abele_engine *engine = build_solver();
    abele_engine_write(engine, "b", peer.b, CELLS * sizeof(float));
    bench_compare(work, bench_abele(engine), (contender){"OpenMP", solve_with_openmp, &peer}, 1.0);
    expect_close(engine, "x", peer.x, CELLS, 1e-4F);
    float *const arrays[] = {peer.b, peer.x, peer.r, peer.q, peer.p};
    for (size_t t = 0; t < 5; t++)
        bench_free(arrays[t]);
}

/* ---- Normalising rows ---- */

enum { WIDTH = 1024, ROWS = COUNT / WIDTH, LANES = 32 };

static const float epsilon = 1e-5F;

typedef struct rows {
    float *in, *gain, *bias, *out;
} rows;

/* A column, to be broadcast along the rows again. */
static const abele_tensor *reduce_rows(script *to, abele_reduction reduction, const abele_tensor *x)
{
    const abele_reduce how = {.reduction = reduction, .dim_count = ABELE_DIMS(1)};
    return abele_tensor_expand(abele_op_reduce(to->graph, NULL, ABELE_FLOAT, x, how, &to->steps),
                               ABELE_DIMS(1));
}

static const abele_tensor *mean_of_rows(script *to, const abele_tensor *x)
{
    return with_number(to, ABELE_OP_MULTIPLY, reduce_rows(to, ABELE_REDUCE_ADD, x), 1.0 / (double)WIDTH);
}

static const abele_tensor *add_layer_norm(script *to, const abele_tensor *x, const abele_tensor *gain,
                                          const abele_tensor *bias)
{
    const abele_tensor *centred = binary(to, ABELE_OP_SUBTRACT, x, mean_of_rows(to, x));
    const abele_tensor *variance = mean_of_rows(to, unary(to, ABELE_OP_SQUARE, centred));
    const abele_tensor *scale = unary(to, ABELE_OP_RSQRT, with_number(to, ABELE_OP_ADD, variance, epsilon));
    const abele_tensor *whitened = binary(to, ABELE_OP_MULTIPLY, centred, scale);
    return binary(to, ABELE_OP_ADD, binary(to, ABELE_OP_MULTIPLY, whitened, gain), bias);
}

static const abele_tensor *add_softmax(script *to, const abele_tensor *x)
{
    const abele_tensor *shifted = binary(to, ABELE_OP_SUBTRACT, x, reduce_rows(to, ABELE_REDUCE_MAX, x));
    const abele_tensor *powers = unary(to, ABELE_OP_EXP, shifted);
    return binary(to, ABELE_OP_DIVIDE, powers, reduce_rows(to, ABELE_REDUCE_ADD, powers));
}

/* The sum of a row's differences from `centre`, or of their squares, in several vectors of partial sums. */
static inline float sum_about(const float *row, float centre, bool squares)
{
    float partials[LANES] = {0}, total = 0;
    for (size_t i = 0; i < WIDTH; i += LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < LANES; lane++) {
            const float term = row[i + lane] - centre;
            partials[lane] += squares ? term * term : term;
        }
    }
#pragma omp simd reduction(+ : total)
    for (size_t lane = 0; lane < LANES; lane++)
        total += partials[lane];
    return total;
}

static void layer_norm_with_openmp(void *context)
{
    const rows *self = context;
    const float *gain = self->gain, *bias = self->bias;
#pragma omp parallel for schedule(static)
    for (size_t row = 0; row < ROWS; row++) {
        const float *in = self->in + row * WIDTH;
        float *out = self->out + row * WIDTH;
        const float mean = sum_about(in, 0, false) / (float)WIDTH;
        const float scale = 1 / sqrtf(sum_about(in, mean, true) / (float)WIDTH + epsilon);
#pragma omp simd
        for (size_t i = 0; i < WIDTH; i++)
            out[i] = (in[i] - mean) * scale * gain[i] + bias[i];
    }
}

static void softmax_with_openmp(void *context)
{
    const rows *self = context;
#pragma omp parallel for schedule(static)
    for (size_t row = 0; row < ROWS; row++) {
        const float *in = self->in + row * WIDTH;
        float *out = self->out + row * WIDTH, largest = -INFINITY, sum = 0;
#pragma omp simd reduction(max : largest)
        for (size_t i = 0; i < WIDTH; i++)
            largest = in[i] > largest ? in[i] : largest;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < WIDTH; i++) {
            const float power = expf(in[i] - largest);
            out[i] = power;
            sum += power;
        }
        const float scale = 1 / sum;
#pragma omp simd
        for (size_t i = 0; i < WIDTH; i++)
            out[i] *= scale;
    }
}

static void compare_rows(const char *work, bool is_softmax)
{
    script layer = begin_script(NULL);
    const abele_tensor *in = add_input(&layer, "in", ABELE_DIMS(ROWS, WIDTH)),
                       *gain = add_input(&layer, "gain", ABELE_DIMS(WIDTH)),
                       *bias = add_input(&layer, "bias", ABELE_DIMS(WIDTH));
    abele_graph_add_host_read(layer.graph, "out",
                              is_softmax ? add_softmax(&layer, in) : add_layer_norm(&layer, in, gain, bias));
    abele_engine *engine = bench_engine(layer.graph, layer.steps);

    rows peer = {bench_random_floats(COUNT), bench_random_floats(WIDTH), bench_random_floats(WIDTH + 1),
                 bench_array(COUNT, sizeof(float))};
    abele_engine_write(engine, "in", peer.in, COUNT * sizeof(float));
    abele_engine_write(engine, "gain", peer.gain, WIDTH * sizeof(float));
    abele_engine_write(engine, "bias", peer.bias, WIDTH * sizeof(float));
    bench_compare(work, bench_abele(engine),
                  (contender){"OpenMP", is_softmax ? softmax_with_openmp : layer_norm_with_openmp, &peer},
                  0.9);
    expect_close(engine, "out", peer.out, COUNT, 1e-5F);
    float *const arrays[] = {peer.in, peer.gain, peer.bias, peer.out};
    for (size_t t = 0; t < 4; t++)
        bench_free(arrays[t]);
}

static void compare_layer_norm(const char *work)
{
    compare_rows(work, false);
}

static void compare_softmax(const char *work)
{
    compare_rows(work, true);
}

/* ---- Many operators ---- */

/* Returns the seconds until the engine is ready. It is then run, and its result checked. */
static double time_loading(size_t operators)
{
    enum { LENGTH = 64 };
    const double start = bench_seconds();
    script chain = begin_script(NULL);
    const abele_tensor *a = add_input(&chain, "a", ABELE_DIMS(LENGTH)), *x = a;
    for (size_t made = 0; made < operators; made += 4)
        x = add_link(&chain, x, a, a);
    abele_graph_add_host_read(chain.graph, "out", x);
    abele_engine *engine = bench_engine(chain.graph, chain.steps);
    const double seconds = bench_seconds() - start;

    float *in = bench_random_floats(LENGTH), expected[LENGTH];
    for (size_t i = 0; i < LENGTH; i++) {
        expected[i] = in[i];
        for (size_t made = 0; made < operators; made += 4)
            expected[i] = link_of(expected[i], in[i], in[i]);
    }
    abele_engine_write(engine, "a", in, sizeof expected);
    abele_engine_run(engine, 0);
    bench_expect(engine, "out", expected, sizeof expected);
    bench_free(in);
    return seconds;
}

static void time_many_operators(const char *work)
{
    const double tenth = time_loading(10000), all = time_loading(100000);
    printf("%s: %.2f s, %.1f times as long as 10,000 (target: 3 s, and 10 is linear)\n", work, all,
           all / tenth);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    const struct {
        const char *work;
        void (*run)(const char *work);
    } cases[] = {{"chain of 40 operators, 2^24 floats", compare_chain},
                 {"conjugate gradients, 128^3", compare_solver},
                 {"layer normalisation, 16384 x 1024", compare_layer_norm},
                 {"softmax, 16384 x 1024", compare_softmax},
                 {"build, compile and load 100,000 operators", time_many_operators}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (bench_wants(cases[i].work))
            cases[i].run(cases[i].work);
    return 0;
}
