/* Float factors and triangular solves, against threaded OpenBLAS called for one matrix after another. The
 * peer is column-major, so it is given symmetric matrices, and its LU looks for pivots but needs none. */
#include "harness.h"

#include <abele/ops/solve.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILES = 1472, WORK_PER_ROW = 64 };

typedef enum task { CHOLESKY, SOLVE, LU, QR, TASKS } task;

static const char *const task_names[] = {"Cholesky", "triangular solve", "LU", "QR"};

static struct {
    void (*potrf)(const char *, const int *, float *, const int *, int *, size_t);
    void (*trsm)(const char *, const char *, const char *, const char *, const int *, const int *,
                 const float *, const float *, const int *, float *, const int *);
    void (*getrf)(const int *, const int *, float *, const int *, int *, int *);
    void (*geqrf)(const int *, const int *, float *, const int *, float *, float *, const int *, int *);
    void (*orgqr)(const int *, const int *, const int *, float *, const int *, const float *, float *,
                  const int *, int *);
} openblas;

typedef struct problems {
    task task;
    size_t count, side;
    float *a, *results, *work;
    int *pivots;
} problems;

static void run_peer(void *context)
{
    const problems *p = context;
    const int n = (int)p->side, room = WORK_PER_ROW * n;
    int info;
    for (size_t at = 0; at < p->count * p->side * p->side; at += p->side * p->side) {
        float *x = memcpy(p->results + at, p->a + at, p->side * p->side * sizeof *x);
        if (p->task == CHOLESKY)
            openblas.potrf("L", &n, x, &n, &info, 1);
        else if (p->task == SOLVE)
            openblas.trsm("L", "L", "N", "N", &n, &n, &(float){1}, p->a + at, &n, x, &n);
        else if (p->task == LU)
            openblas.getrf(&n, &n, x, &n, p->pivots, &info);
        else {
            openblas.geqrf(&n, &n, x, &n, p->work + room, p->work, &room, &info);
            openblas.orgqr(&n, &n, &n, x, &n, p->work + room, p->work, &room, &info);
        }
    }
}

static const abele_tensor *add_matrices(abele_graph *graph, const problems *p)
{
    const abele_tensor *made =
        abele_graph_add_variable(graph, NULL, ABELE_FLOAT, ABELE_DIMS(p->count, p->side, p->side));
    abele_graph_map_linearly(graph, made, NULL);
    return made;
}

static void compare(task kind, size_t count, size_t side)
{
    char work[64];
    snprintf(work, sizeof work, "%s, %zu of %zu x %zu", task_names[kind], count, side, side);
    if (!bench_wants(work))
        return;
    const size_t elements = count * side * side;
    problems p = {kind,
                  count,
                  side,
                  bench_random_floats(elements),
                  bench_array(elements, sizeof(float)),
                  bench_array((WORK_PER_ROW + 1) * side, sizeof(float)),
                  bench_array(side, sizeof(int))};
    for (size_t row = 0; row < count * side; row++) {
        float *matrix = p.a + row / side * side * side;
        for (size_t column = 0; column < row % side; column++)
            p.a[row * side + column] = matrix[column * side + row % side];
        p.a[row * side + row % side] = 2 * (float)side;
    }

    abele_graph *graph = bench_graph(1, TILES, NULL);
    const abele_tensor *a = add_matrices(graph, &p), *first = add_matrices(graph, &p),
                       *second = add_matrices(graph, &p);
    abele_graph_set_initial(graph, a, (abele_values){ABELE_FLOAT, elements, p.a});
    abele_graph_add_host_read(graph, "first", first);
    abele_graph_add_host_read(graph, "second", second);
    abele_engine *engine = bench_engine(
        graph, kind == CHOLESKY ? abele_op_cholesky(first, a, true)
               : kind == SOLVE
                   ? abele_op_solve_triangular(first, a, a, (abele_triangle){.is_lower = true}, true)
                   : (kind == LU ? abele_op_lu : abele_op_qr)(first, second, a));
    bench_compare(work, bench_abele(engine), (contender){"OpenBLAS", run_peer, &p}, 0);
    abele_engine_destroy(engine);
    bench_free(p.a);
    bench_free(p.results);
    bench_free(p.work);
    bench_free(p.pivots);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    bench_share_threads_with_blas();
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_DEEPBIND);
    if (!library) {
        fprintf(stderr, "%s\nscripts/packages bench installs it.\n", dlerror());
        return 1;
    }
    *(void **)&openblas.potrf = dlsym(library, "spotrf_");
    *(void **)&openblas.trsm = dlsym(library, "strsm_");
    *(void **)&openblas.getrf = dlsym(library, "sgetrf_");
    *(void **)&openblas.geqrf = dlsym(library, "sgeqrf_");
    *(void **)&openblas.orgqr = dlsym(library, "sorgqr_");
    for (task kind = CHOLESKY; kind < TASKS; kind++) {
        compare(kind, 256, 32);
        compare(kind, 1, 768);
    }
    return 0;
}
