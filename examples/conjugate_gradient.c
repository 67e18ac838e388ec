/* Solves Poisson's equation on a square by conjugate gradients. The whole loop runs inside the engine.
 *
 * The five-point Laplacian is exact for u = x (1 - x) y (1 - y), so that is the answer at every point. */
#include <abele/abele.h>
#include <math.h>
#include <stdio.h>

enum { N = 63 };

#define T ABELE_TENSOR
#define PLUS(a, b) ABELE_APPLY(ADD, a, b)
#define MINUS(a, b) ABELE_APPLY(SUBTRACT, a, b)
#define TIMES(a, b) ABELE_APPLY(MULTIPLY, a, b)
#define OVER(a, b) ABELE_APPLY(DIVIDE, a, b)

/* Times -h^2, with zeros beyond the edges. */
static const abele_tensor *laplacian(abele_graph *graph, const abele_tensor *u, abele_program **steps)
{
    const abele_margin margins[] = {{1, 1}, {1, 1}};
    const abele_tensor *padded = abele_graph_pad(graph, u, 2, margins, ABELE_SCALAR(0), ABELE_MARGIN_ON_EDGE);
    const abele_tensor *rows = abele_tensor_slice(padded, 0, 1, N + 1),
                       *columns = abele_tensor_slice(padded, 1, 1, N + 1);
    const abele_expr *above = T(abele_tensor_slice(columns, 0, 0, N)),
                     *below = T(abele_tensor_slice(columns, 0, 2, N + 2)),
                     *left = T(abele_tensor_slice(rows, 1, 0, N)),
                     *right = T(abele_tensor_slice(rows, 1, 2, N + 2));
    const abele_expr *around = PLUS(PLUS(above, below), PLUS(left, right));
    return abele_op_map(graph, "laplacian", MINUS(TIMES(ABELE_NUMBER(4), T(u)), around), steps);
}

static const abele_tensor *dot(abele_graph *graph, const abele_tensor *a, const abele_tensor *b,
                               abele_program **steps)
{
    const abele_tensor *products = abele_op_map(graph, "products", TIMES(T(a), T(b)), steps);
    const abele_reduce sum = {ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0, 1)};
    return abele_op_reduce(graph, "dot", ABELE_DOUBLE, products, sum, steps);
}

static abele_program *solve(abele_graph *graph, const abele_tensor *b, const abele_tensor *u,
                            const abele_tensor *count)
{
    abele_program *start =
        abele_program_append(abele_op_fill(u, ABELE_SCALAR(0)), abele_op_fill(count, ABELE_SCALAR(0)));
    const abele_tensor *residual = abele_op_duplicate(graph, "residual", b, ABELE_CLONE_DEFAULT, &start);
    const abele_tensor *direction = abele_op_duplicate(graph, "direction", b, ABELE_CLONE_DEFAULT, &start);
    const abele_tensor *error = dot(graph, residual, residual, &start);
    const abele_tensor *enough = abele_op_map(graph, "enough", TIMES(ABELE_NUMBER(1e-20), T(error)), &start);

    abele_program *test = abele_program_sequence(0, NULL);
    const abele_expr *is_far = ABELE_APPLY(GREATER, T(error), T(enough)),
                     *has_time = ABELE_APPLY(LESS, T(count), ABELE_NUMBER(1000));
    const abele_tensor *goes_on = abele_op_map(graph, "goes on", ABELE_APPLY(AND, is_far, has_time), &test);

    abele_program *body = abele_program_sequence(0, NULL);
    const abele_tensor *image = laplacian(graph, direction, &body);
    const abele_expr *length = OVER(T(error), T(dot(graph, direction, image, &body)));
    abele_program_add(&body, abele_op_assign(u, PLUS(T(u), TIMES(length, T(direction)))));
    abele_program_add(&body, abele_op_assign(residual, MINUS(T(residual), TIMES(length, T(image)))));
    const abele_tensor *new_error = dot(graph, residual, residual, &body);
    const abele_expr *kept = TIMES(OVER(T(new_error), T(error)), T(direction));
    abele_program_add(&body, abele_op_assign(direction, PLUS(T(residual), kept)));
    abele_program_add(&body, abele_program_copy(new_error, error));
    abele_program_add(&body, abele_op_assign(count, PLUS(T(count), ABELE_NUMBER(1))));
    return abele_program_append(start, abele_program_while(test, goes_on, true, body));
}

static abele_executable *compile(void)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    const abele_tensor *b = abele_graph_add_variable(graph, "b", ABELE_DOUBLE, ABELE_DIMS(N, N));
    abele_graph_map_linearly(graph, b, NULL);
    const abele_tensor *u = abele_graph_clone(graph, "u", ABELE_DOUBLE, b, ABELE_CLONE_DEFAULT);
    const abele_tensor *count = abele_graph_add_variable(graph, "steps", ABELE_INT32, 0, NULL);
    abele_graph_map(graph, count, 0);
    abele_graph_add_host_write(graph, "b", b);
    abele_graph_add_host_read(graph, "u", u);
    abele_graph_add_host_read(graph, "steps", count);

    abele_program *program = solve(graph, b, u, count);
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return executable;
}

static const double h = 1.0 / (N + 1);

static double arch(int i)
{
    return (i + 1) * h * (1 - (i + 1) * h);
}

int main(void)
{
    static double b[N][N], u[N][N];
    int32_t steps = 0;
    for (int y = 0; y < N; y++)
        for (int x = 0; x < N; x++)
            b[y][x] = 2 * h * h * (arch(y) + arch(x));

    abele_engine *engine = abele_engine_create(compile(), NULL);
    abele_engine_write(engine, "b", b, sizeof b);
    abele_engine_run(engine, 0);
    abele_engine_read(engine, "u", u, sizeof u);
    abele_engine_read(engine, "steps", &steps, sizeof steps);
    abele_engine_destroy(engine);
    if (abele_error_report())
        return 1;

    int wrong = 0;
    for (int y = 0; y < N; y++)
        for (int x = 0; x < N; x++)
            wrong += !(fabs(u[y][x] - arch(y) * arch(x)) < 1e-10);
    printf("after %d steps the centre is %.8f; %d points are wrong\n", steps, u[N / 2][N / 2], wrong);
    return wrong > 0 || steps >= 3 * N;
}
