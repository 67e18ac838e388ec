/* What ten times as much of each thing costs, stage by stage, as ratios of CPU time and of peak memory. Ten
 * is linear. Each size runs in a process of its own, on one thread. */
#include "harness.h"

#include <abele/binding.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TILES = 64, WIDTH = 4 };

typedef struct {
    ABELE_INPUT_VECTOR(float) in;
    ABELE_OUTPUT_VECTOR(float) out;
} Increment;

ABELE_VERTEX(Increment)
{
    for (unsigned i = 0; i < self->out.size; i++)
        self->out.data[i] = self->in.data[i] + 1;
    return true;
}

/* ---- Graphs of size n ---- */

static const abele_tensor *add_rows(abele_graph *graph, size_t rows)
{
    const abele_tensor *variable = abele_graph_add_variable(graph, "x", ABELE_FLOAT, ABELE_DIMS(rows, WIDTH));
    abele_graph_map_linearly(graph, variable, NULL);
    return variable;
}

static const abele_tensor *add_row(abele_graph *graph, size_t length, size_t tile)
{
    const abele_tensor *variable = abele_graph_add_variable(graph, "x", ABELE_FLOAT, ABELE_DIMS(length));
    abele_graph_map(graph, variable, tile);
    return variable;
}

static abele_compute_set *add_vertex(abele_graph *graph, abele_compute_set *set, const abele_tensor *in,
                                     const abele_tensor *out, size_t tile)
{
    set = set ? set : abele_graph_add_compute_set(graph, "set");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Increment");
    abele_vertex_connect(vertex, "in", in);
    abele_vertex_connect(vertex, "out", out);
    abele_graph_map_vertex(graph, vertex, tile);
    return set;
}

/* A permutation of [0, n) without even steps, which would let the compiler merge what it picks. */
static size_t shuffled(size_t i, size_t n)
{
    return (i * 7919 + 10 * i * i) % n;
}

static abele_program *vertices(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_rows(graph, n), *y = add_rows(graph, n);
    abele_compute_set *set = NULL;
    for (size_t i = 0; i < n; i++)
        set = add_vertex(graph, set, abele_tensor_index(x, shuffled(i, n)), abele_tensor_index(y, i),
                         i * TILES / n);
    return abele_program_repeat(3, abele_program_execute(set));
}

/* Every vertex reads all of the variable that the set writes. */
static abele_program *readers(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_rows(graph, n);
    abele_compute_set *set = NULL;
    for (size_t i = 0; i < n; i++)
        set = add_vertex(graph, set, abele_tensor_flatten(x), abele_tensor_index(x, i), i * TILES / n);
    return abele_program_repeat(3, abele_program_execute(set));
}

/* Every vertex reads all of what those of the set before it wrote. */
static abele_program *all_to_all(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_rows(graph, n), *y = add_rows(graph, n);
    abele_compute_set *there = NULL, *back = NULL;
    for (size_t i = 0; i < n; i++) {
        there = add_vertex(graph, there, abele_tensor_flatten(x), abele_tensor_index(y, i), i * TILES / n);
        back = add_vertex(graph, back, abele_tensor_flatten(y), abele_tensor_index(x, i), i * TILES / n);
    }
    return abele_program_repeat(
        3, abele_program_sequence(ABELE_PROGRAMS(abele_program_execute(there), abele_program_execute(back))));
}

static abele_program *slices(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_rows(graph, n), *joined = abele_tensor_slice(x, 0, 0, 0);
    for (size_t i = 0; i < n; i++) {
        const abele_tensor *slice = abele_tensor_slice(x, 0, shuffled(i, n), shuffled(i, n) + 1);
        abele_graph_map(graph, slice, i % TILES);
        joined = abele_tensor_concat(0, ABELE_TENSORS(joined, slice));
    }
    return abele_program_copy(joined,
                              abele_graph_clone(graph, "y", ABELE_FLOAT, joined, ABELE_CLONE_DEFAULT));
}

/* Two of every three elements, cloned and put in memory order. */
static abele_program *interleaving(abele_graph *graph, size_t n)
{
    const abele_tensor *x = abele_tensor_reshape(add_row(graph, 3 * n, 0), ABELE_DIMS(n, 3));
    const abele_tensor *columns =
        abele_tensor_concat(0, ABELE_TENSORS(abele_tensor_slice(x, 1, 2, 3), abele_tensor_slice(x, 1, 0, 1)));
    const abele_tensor *pair[] = {columns,
                                  abele_graph_clone(graph, "y", ABELE_FLOAT, columns, ABELE_CLONE_SAME)};
    abele_tensor_reorder(2, pair);
    return abele_program_copy(pair[0], pair[1]);
}

static abele_program *copies(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_rows(graph, n), *y = add_rows(graph, n);
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < n; i++)
        abele_program_add(
            &steps, abele_program_copy(abele_tensor_index(x, shuffled(i, n)), abele_tensor_index(y, i)));
    return abele_program_repeat(3, steps);
}

/* Operators, each of which needs the one before it. */
static abele_program *steps(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_rows(graph, 1);
    abele_program *chain = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < n; i++)
        x = abele_op_map(graph, "x", ABELE_APPLY(ADD, ABELE_TENSOR(x), ABELE_NUMBER(1)), &chain);
    return chain;
}

/* All on one tile, and live together: written in turn, and then read in turn. */
static abele_program *variables(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_row(graph, 16, 0);
    abele_program *writes = abele_program_sequence(0, NULL), *reads = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < n; i++) {
        const abele_tensor *part = abele_tensor_slice(x, 0, 0, 1 + i % 16),
                           *y = add_row(graph, 1 + i % 16, 0);
        abele_program_add(&writes, abele_program_execute(add_vertex(graph, NULL, part, y, 0)));
        abele_program_add(&reads, abele_program_copy(y, part));
    }
    return abele_program_append(writes, reads);
}

static abele_program *compute_sets(abele_graph *graph, size_t n)
{
    const abele_tensor *x[] = {add_row(graph, WIDTH, 0), add_row(graph, WIDTH, 1)};
    abele_program *chain = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < n; i++)
        abele_program_add(&chain,
                          abele_program_execute(add_vertex(graph, NULL, x[i % 2], x[1 - i % 2], i % TILES)));
    return abele_program_repeat(3, chain);
}

static abele_program *host_handles(abele_graph *graph, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        char name[32];
        snprintf(name, sizeof name, "x%zu", i);
        const abele_tensor *x = add_row(graph, WIDTH, i % TILES);
        abele_graph_add_host_read(graph, name, x);
        abele_graph_add_host_write(graph, name, x);
    }
    return abele_program_sync(false);
}

static abele_program *nested_sequences(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_row(graph, WIDTH, 0), *y = add_row(graph, WIDTH, 1);
    abele_program *nest = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < n; i++)
        nest = abele_program_sequence(ABELE_PROGRAMS(abele_program_copy(i % 2 ? x : y, i % 2 ? y : x), nest));
    return nest;
}

/* One nest is too quick to time, so there are twenty. */
static abele_program *nested_branches(abele_graph *graph, size_t n)
{
    const abele_tensor *x = add_row(graph, WIDTH, 0);
    const abele_tensor *zero = abele_tensor_index(abele_tensor_reinterpret(x, ABELE_INT32), 0);
    abele_program *nests = abele_program_sequence(0, NULL);
    for (int count = 0; count < 20; count++) {
        abele_program *nest = abele_program_sequence(0, NULL);
        for (size_t i = 0; i < n; i++)
            nest = abele_program_if(
                zero, abele_program_sync(false),
                abele_program_append(abele_program_copy(x, add_row(graph, WIDTH, i % TILES)), nest));
        abele_program_add(&nests, nest);
    }
    return nests;
}

/* Each level turns the elements by one place, which no strides can express. */
static abele_program *nested_views(abele_graph *graph, size_t n)
{
    const abele_tensor *view = add_row(graph, 7, 0);
    for (size_t i = 0; i < n; i++)
        view = abele_tensor_concat(
            0, ABELE_TENSORS(abele_tensor_slice(view, 0, 1, 7), abele_tensor_slice(view, 0, 0, 1)));
    return abele_program_copy(view, add_row(graph, 7, 1));
}

/* ---- Measuring ---- */

enum { BUILD, COMPILE, FILES, FAST, MODEL, STAGES };

typedef struct cost {
    double seconds[STAGES];
    long kibibytes;
} cost;

static double lap(void)
{
    static clock_t before;
    const clock_t earlier = before;
    bench_check();
    before = clock();
    return (double)(before - earlier) / CLOCKS_PER_SEC;
}

static long peak_kibibytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void run_in_mode(abele_executable *executable, const char *mode)
{
    setenv("ABELE_MODE", mode, true);
    abele_engine *engine = abele_engine_create(abele_executable_retain(executable), NULL);
    abele_engine_run(engine, 0);
    abele_engine_destroy(engine);
}

static cost go_through_stages(abele_program *(*build)(abele_graph *, size_t), size_t n)
{
    cost spent;
    lap();
    abele_graph *graph = bench_graph(1, TILES, NULL);
    abele_program *program = build(graph, n);
    spent.seconds[BUILD] = lap();
    abele_executable *compiled = abele_compile(graph, 1, &program, NULL);
    abele_graph_release(graph);
    spent.seconds[COMPILE] = lap();
    size_t size = 0;
    void *file = abele_executable_encode(compiled, &size);
    abele_executable_release(compiled);
    abele_executable *loaded = abele_executable_decode(file, size, NULL);
    abele_free(file);
    spent.seconds[FILES] = lap();
    run_in_mode(loaded, "fast");
    spent.seconds[FAST] = lap();
    run_in_mode(loaded, "model");
    spent.seconds[MODEL] = lap();
    abele_executable_release(loaded);
    return spent;
}

/* A first small run takes the costs that are paid once out of the figures. */
static cost measure(abele_program *(*build)(abele_graph *, size_t), size_t n)
{
    cost *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(stdout);
    const pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        go_through_stages(build, 10);
        const long before = peak_kibibytes();
        *shared = go_through_stages(build, n);
        shared->kibibytes = peak_kibibytes() - before;
        _exit(0);
    }
    int status = 1;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) {
        fprintf(stderr, "the run of size %zu failed\n", n);
        exit(1);
    }
    const cost spent = *shared;
    munmap(shared, sizeof *shared);
    return spent;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        abele_program *(*build)(abele_graph *, size_t);
        size_t n;
    } cases[] = {{"vertices", vertices, 10000},
                 {"readers of what is written", readers, 1000},
                 {"all to all", all_to_all, 1000},
                 {"slices", slices, 10000},
                 {"interleaved elements", interleaving, 100000},
                 {"copies", copies, 10000},
                 {"steps", steps, 5000},
                 {"variables", variables, 5000},
                 {"compute sets", compute_sets, 5000},
                 {"host handles", host_handles, 10000},
                 {"nested sequences", nested_sequences, 10000},
                 {"nested branches", nested_branches, 100},
                 {"nested views", nested_views, 10000}};
    setenv("ABELE_THREADS", "1", true);
    setenv("ABELE_LOG_LEVEL", "error", true); /* many of these overfill their tiles */
    bench_begin(argc, argv);
    ABELE_REGISTER(Increment, ABELE_FIELD(Increment, in), ABELE_FIELD(Increment, out));
    printf("Ten times as many: the ratio, and in brackets the larger run's milliseconds or MiB\n");
    printf("%-35s %14s %14s %14s %14s %14s %14s\n", "", "build", "compile", "save, load", "fast", "model",
           "memory");
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        if (!bench_wants(cases[c].name))
            continue;
        const cost small = measure(cases[c].build, cases[c].n),
                   large = measure(cases[c].build, 10 * cases[c].n);
        printf("%8zu %-26s", 10 * cases[c].n, cases[c].name);
        for (int stage = 0; stage < STAGES; stage++)
            printf(" %6.1f (%5.0f)", large.seconds[stage] / small.seconds[stage],
                   large.seconds[stage] * 1000);
        printf(" %6.1f (%5ld)\n", (double)large.kibibytes / (double)(small.kibibytes + 1),
               large.kibibytes / 1024);
    }
    return 0;
}
