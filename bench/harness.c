#include "harness.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROUNDS = 11, HUGE_PAGE = 2 << 20 };

static char **selection;

void bench_begin(int argc, char **argv)
{
    selection = argc > 1 ? argv + 1 : NULL;
    const char *threads = getenv("ABELE_THREADS");
    if (threads && *threads)
        omp_set_num_threads((int)strtol(threads, NULL, 10));
    setvbuf(stdout, NULL, _IOLBF, 0);
}

bool bench_wants(const char *work)
{
    for (char **word = selection; word && *word; word++)
        if (strstr(work, *word))
            return true;
    return !selection;
}

double bench_seconds(void)
{
    return omp_get_wtime();
}

size_t bench_threads(void)
{
    return (size_t)omp_get_max_threads();
}

void bench_check(void)
{
    if (abele_error_report())
        exit(1);
}

static double time_turn(contender side)
{
    usleep(20000); /* until the other side's threads have stopped spinning */
    const double start = bench_seconds();
    side.run(side.context);
    return bench_seconds() - start;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_compare(const char *work, contender ours, contender peer, double target)
{
    double ratios[ROUNDS], our_times[ROUNDS], peer_times[ROUNDS];
    time_turn(ours);
    time_turn(peer);
    for (int round = 0; round < ROUNDS; round++) {
        our_times[round] = time_turn(ours);
        peer_times[round] = time_turn(peer);
        ratios[round] = peer_times[round] / our_times[round];
    }
    bench_check();
    qsort(ratios, ROUNDS, sizeof(double), compare_doubles);
    qsort(our_times, ROUNDS, sizeof(double), compare_doubles);
    qsort(peer_times, ROUNDS, sizeof(double), compare_doubles);

    printf("%-40s %5.2f x %-15s (quartiles %.2f-%.2f; %.3g ms against %.3g)", work, ratios[ROUNDS / 2],
           peer.name, ratios[ROUNDS / 4], ratios[ROUNDS - 1 - ROUNDS / 4], 1e3 * our_times[ROUNDS / 2],
           1e3 * peer_times[ROUNDS / 2]);
    if (target > 0)
        printf("  target %.2f%s", target, ratios[ROUNDS / 2] >= target ? "" : ", missed");
    printf("\n");
    return our_times[ROUNDS / 2];
}

static void run_engine(void *engine)
{
    abele_engine_run(engine, 0);
}

contender bench_abele(abele_engine *engine)
{
    return (contender){"Abele", run_engine, engine};
}

void bench_add_codelets(abele_graph *graph, const char *name)
{
    if (name) {
        char path[FILENAME_MAX];
        snprintf(path, sizeof path, "%s/%s", CODELET_DIR, name);
        abele_graph_add_codelets(graph, NULL, ABELE_PATHS(path));
    }
    bench_check();
}

abele_graph *bench_graph(size_t ipus, size_t tiles, const char *name)
{
    abele_target *target = abele_target_create("ipu2", ipus);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, tiles);
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    bench_add_codelets(graph, name);
    return graph;
}

abele_engine *bench_engine(abele_graph *graph, abele_program *program)
{
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    abele_graph_release(graph);
    abele_engine *engine = abele_engine_create(executable, NULL);
    bench_check();
    return engine;
}

void bench_expect(abele_engine *engine, const char *name, const void *expected, size_t bytes)
{
    void *found = bench_array(bytes, 1);
    abele_engine_read(engine, name, found, bytes);
    bench_check();
    if (memcmp(found, expected, bytes) != 0) {
        fprintf(stderr, "'%s' differs from the peer's result\n", name);
        exit(1);
    }
    bench_free(found);
    abele_engine_destroy(engine);
}

void *bench_array(size_t count, size_t size)
{
    static size_t arrays;
    const size_t offset = arrays++ * 17 * 64 % 4096,
                 bytes = (offset + count * size) / HUGE_PAGE * HUGE_PAGE + HUGE_PAGE;
    char *pages = aligned_alloc(HUGE_PAGE, bytes);
    if (!pages) {
        perror("bench");
        exit(1);
    }
    madvise(pages, bytes, MADV_HUGEPAGE);
    return memset(pages + offset, 0, count * size);
}

void bench_free(void *array)
{
    free((char *)array - (uintptr_t)array % HUGE_PAGE);
}

float *bench_random_floats(size_t count)
{
    float *values = bench_array(count, sizeof *values);
    uint64_t state = count;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        values[i] = 1 + (float)(state >> 41) / (1 << 23);
    }
    return values;
}

abele_program *bench_ring_step(abele_graph *graph, size_t tiles)
{
    const abele_tensor *own = abele_graph_add_variable(graph, "own", ABELE_UINT32, ABELE_DIMS(tiles));
    const abele_tensor *received =
        abele_graph_add_variable(graph, "received", ABELE_UINT32, ABELE_DIMS(tiles));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "increment");
    abele_program *step = abele_program_sequence(0, NULL);
    for (size_t tile = 0; tile < tiles; tile++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Increment");
        abele_vertex_connect(vertex, "in", abele_tensor_index(received, tile));
        abele_vertex_connect(vertex, "out", abele_tensor_index(own, tile));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, abele_tensor_index(own, tile), tile);
        abele_graph_map(graph, abele_tensor_index(received, tile), tile);
        abele_program_add(&step, abele_program_copy(abele_tensor_index(own, (tile + 1) % tiles),
                                                    abele_tensor_index(received, tile)));
    }
    abele_program_add(&step, abele_program_execute(set));
    abele_graph_add_host_read(graph, "own", abele_tensor_index(own, 0));
    return step;
}

void bench_share_threads_with_blas(void)
{
    char threads[24];
    snprintf(threads, sizeof threads, "%zu", bench_threads());
    setenv("OPENBLAS_NUM_THREADS", threads, 1);
    setenv("BLIS_NUM_THREADS", threads, 1);
    setenv("OPENBLAS_THREAD_TIMEOUT", "22", 1); /* idle threads spin for 2^22 cycles, and not into our turn */
}
