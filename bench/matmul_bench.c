/* Square float matrix products on 1,472 tiles, against one call of each threaded BLAS that Debian has. */
#include "harness.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { TILES = 1472, ROW_MAJOR = 101, NOT_TRANSPOSED = 111 };

static const struct library {
    const char *name, *path;
} libraries[] = {{"OpenBLAS, OpenMP", LIBRARY_DIR "/openblas-openmp/libopenblas.so.0"},
                 {"OpenBLAS, pthreads", LIBRARY_DIR "/openblas-pthread/libopenblas.so.0"},
                 {"BLIS, OpenMP", LIBRARY_DIR "/blis-openmp/libblis.so.4"},
                 {"BLIS, pthreads", LIBRARY_DIR "/blis-pthread/libblis.so.4"}};

typedef struct product {
    void (*sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *,
                  int);
    int size;
    float *a, *b, *c;
} product;

static void run_blas(void *context)
{
    const product *p = context;
    const int n = p->size;
    p->sgemm(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, n, n, n, 1, p->a, n, p->b, n, 0, p->c, n);
}

/* Sixteenths, so that sums are exact in any order and every side must give the same bits. */
static float *coarse_floats(size_t count)
{
    float *values = bench_random_floats(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(int)(values[i] * 16) / 16;
    return values;
}

static void compare(size_t size)
{
    char work[64];
    snprintf(work, sizeof work, "float matmul, %zu^3", size);
    if (!bench_wants(work))
        return;
    const size_t count = size * size, bytes = count * sizeof(float);
    product peer = {NULL, (int)size, coarse_floats(count), coarse_floats(count + 1),
                    bench_array(count, sizeof(float))};

    abele_graph *graph = bench_graph(1, TILES, NULL);
    const abele_tensor *a = abele_graph_add_variable(graph, "a", ABELE_FLOAT, ABELE_DIMS(size, size));
    const abele_tensor *b = abele_graph_add_variable(graph, "b", ABELE_FLOAT, ABELE_DIMS(size, size));
    abele_graph_map_linearly(graph, a, NULL);
    abele_graph_map_linearly(graph, b, NULL);
    abele_graph_set_initial(graph, a, (abele_values){ABELE_FLOAT, count, peer.a});
    abele_graph_set_initial(graph, b, (abele_values){ABELE_FLOAT, count, peer.b});
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_graph_add_host_read(graph, "c", abele_op_matmul(graph, "c", ABELE_FLOAT, a, b, &steps));
    abele_engine *engine = bench_engine(graph, steps);

    for (size_t l = 0; l < sizeof libraries / sizeof *libraries; l++) {
        void *library = dlopen(libraries[l].path, RTLD_NOW | RTLD_DEEPBIND);
        if (!library) {
            fprintf(stderr, "%s\nscripts/packages bench installs it.\n", dlerror());
            exit(1);
        }
        *(void **)&peer.sgemm = dlsym(library, "cblas_sgemm");
        bench_compare(work, bench_abele(engine), (contender){libraries[l].name, run_blas, &peer}, 0.9);
    }
    bench_expect(engine, "c", peer.c, bytes);
    bench_free(peer.a);
    bench_free(peer.b);
    bench_free(peer.c);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    bench_share_threads_with_blas();
    compare(1024);
    compare(2048);
    return 0;
}
