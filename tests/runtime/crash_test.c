/* Each case crashes a child. This process never makes an engine, so the child installs the handlers. */
#include "support/rig.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NO_BUG, FAR_WRITE, NULL_READ, DIVISION, TRAP, ASSERTION, RECURSION, BUS_ERROR };

static const char codelet[] =
    "#include <poplar/Vertex.hpp>\n"
    "#include <cassert>\n"
    "__attribute__((noinline)) static int dive(volatile int *above)\n"
    "{ volatile int here[64] = {*above}; return *above < 0 ? 0 : dive(here) + here[1]; }\n"
    "template <class T> struct Buggy : poplar::Vertex {\n"
    "    poplar::InOut<poplar::Vector<T>> x;\n"
    "    int bug;\n"
    "    __attribute__((no_sanitize(\"address\", \"undefined\", \"thread\"))) void compute() {\n"
    "        volatile T *volatile data = bug == 2 ? nullptr : x.data();\n"
    "        if (bug == 1) data[-2000000000L] = 1;\n"
    "        if (bug == 2) data[0];\n"
    "        if (bug == 3) x[0] = x[1] / x[2];\n"
    "        if (bug == 4) __builtin_trap();\n"
    "        assert(bug != 5);\n"
    "        if (bug == 6) x[0] = dive(data);\n"
    "    }\n"
    "};\n"
    "template struct Buggy<int>;\n";

typedef struct plan {
    const char *mode, *type;
    int bug;
    bool is_on_worker; /* only threads of the pool crash */
    void (*before)(void), (*after)(void);
} plan;

static const char *const modes[] = {"fast", "model", "check"};

static const plan *current;
static pthread_t main_thread;

__attribute__((noinline)) static int dive(volatile const int *above)
{
    volatile int here[64] = {*above};
    return *above < 0 ? 0 : dive(here) + here[1];
}

static void misbehave(int bug)
{
    while (current->is_on_worker && pthread_equal(pthread_self(), main_thread))
        pause();
    if (bug == RECURSION)
        dive(&bug);
    if (bug == BUS_ERROR)
        raise(SIGBUS);
}

typedef struct {
    ABELE_INOUT_VECTOR(int32_t) x;
    int32_t bug;
} Registered;

ABELE_VERTEX(Registered)
{
    misbehave(self->bug);
    return true;
}

typedef struct {
    ABELE_INPUT_VECTOR(int32_t) in;
} Reader;

ABELE_VERTEX(Reader)
{
    misbehave(current->bug);
    return true;
}

static bool plan_kernel(const abele_kernel_call *call, abele_kernel_plan *result)
{
    result->chunks[0] = 1;
    result->chunks[1] = current->is_on_worker ? 2 : 4;
    return true;
}

static bool run_kernel(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    if (stage == 1 && (current->is_on_worker || chunk == 2))
        misbehave(current->bug);
    return true;
}

/* Of four vertices, the one on tile 2 has the bug. */
static abele_program *add_vertices(abele_graph *graph)
{
    if (strcmp(current->type, "Registered") == 0)
        ABELE_REGISTER(Registered, ABELE_FIELD(Registered, x), ABELE_STATE_FIELD(Registered, bug));
    else
        abele_graph_add_codelet_text(graph, "", "buggy.cpp", codelet);
    const abele_tensor *x = abele_graph_add_variable(graph, "grid", ABELE_INT32, ABELE_DIMS(4, 16));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "relax");
    for (size_t tile = 0; tile < 4; tile++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, current->type);
        abele_vertex_connect(vertex, "x", abele_tensor_index(x, tile));
        abele_vertex_set(vertex, "bug", ABELE_SCALAR(tile == 2 ? current->bug : NO_BUG));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, abele_tensor_index(x, tile), tile);
    }
    return abele_program_execute(set);
}

/* Its input is a copy, which the optimiser bypasses by making another compute set. */
static abele_program *add_forwarded_vertex(abele_graph *graph)
{
    ABELE_REGISTER(Reader, ABELE_FIELD(Reader, in));
    abele_program *steps = RIG_NOTHING;
    const abele_tensor *copy = abele_op_duplicate(
        graph, "copy", rig_vector(graph, "original", ABELE_INT32, 8), ABELE_CLONE_DEFAULT, &steps);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "read");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Reader");
    abele_vertex_connect(vertex, "in", copy);
    abele_graph_map_vertex(graph, vertex, 3);
    setenv("ABELE_PRINT_AFTER", "forward", true);
    return abele_program_append(steps, abele_program_execute(set));
}

static abele_program *add_kernel(abele_graph *graph)
{
    abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "shaky", 0, .plan = plan_kernel, .run = run_kernel});
    const abele_operand operand = {rig_vector(graph, "x", ABELE_INT32, 8), ABELE_OPERAND_UPDATE};
    return abele_program_kernel("shaky", 1, &operand, NULL, 0);
}

static void be_child(const char *log)
{
    const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t s = 0; s < AB_COUNT_OF(signals); s++)
        signal(signals[s], SIG_DFL); /* not cmocka's, nor a sanitizer's */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    alarm(120);
    dup2(open(log, O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
    setenv("ABELE_MODE", current->mode, true);
    setenv("ABELE_THREADS", current->is_on_worker ? "2" : "1", true);
    main_thread = pthread_self();
    if (current->before)
        current->before();
    abele_graph *graph = rig_graph(1);
    abele_program *program = !current->type                         ? add_kernel(graph)
                             : strcmp(current->type, "Reader") == 0 ? add_forwarded_vertex(graph)
                                                                    : add_vertices(graph);
    if (!abele_engine_run(abele_engine_create(abele_compile(graph, 1, &program, NULL), NULL), 0)) {
        abele_error error;
        abele_error_take(&error);
        fputs(error.message, stderr);
    } else if (current->after) {
        current->after();
    }
    _exit(0);
}

/* Returns what the child wrote, which lasts until the next call. */
static const char *run_child(int signal, plan wanted)
{
    static char *text;
    const scratch_path log = scratch_file("crash");
    const pid_t child = fork();
    if (child == 0) {
        current = &wanted;
        be_child(log.text);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    free(text);
    text = ab_file_read(log.text, &(size_t){0});
    if (!WIFSIGNALED(status) || WTERMSIG(status) != signal)
        fail_msg("the child ended with status %#x, not signal %d:\n%s", status, signal, text);
    return text;
}

static void assert_says(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("no \"%s\" in:\n%s", words, text);
}

static void each_kind_of_crash_is_named_in_each_mode(void **state)
{
    static const struct {
        int bug, signal;
        const char *words;
    } cases[] = {
        {FAR_WRITE, SIGSEGV, "element -2000000000 of field 'x', which has 16 from variable 'grid'"},
        {NULL_READ, SIGSEGV, "at 0x0, by way of a null pointer"},
#ifdef __x86_64__
        {DIVISION, SIGFPE, "division by zero"},
        {TRAP, SIGILL, "trap"},
#endif
        {ASSERTION, SIGABRT, "failed an assertion"},
#ifndef __SANITIZE_THREAD__ /* which itself crashes in so deep a stack */
        {RECURSION, SIGSEGV, "overflowed the stack"},
#endif
    };
    for (size_t c = 0; c < AB_COUNT_OF(cases); c++)
        for (size_t m = 0; m < AB_COUNT_OF(modes); m++) {
            if (cases[c].bug <= NULL_READ && strcmp(modes[m], "check") == 0)
                continue; /* a finding there, and no crash */
            const char *text =
                run_child(cases[c].signal, (plan){.mode = modes[m], "Buggy<int>", cases[c].bug});
            assert_says(text, "a vertex of type 'Buggy<int>' in compute set 'relax' crashed on tile 2: ");
            assert_says(text, cases[c].words);
        }
}

static void registered_vertices_and_kernels_are_named(void **state)
{
    assert_says(
        run_child(SIGBUS, (plan){.mode = "fast", "Registered", BUS_ERROR}),
        "type 'Registered' in compute set 'relax' crashed on tile 2: invalid memory access (SIGBUS)\n");
    for (size_t m = 0; m < AB_COUNT_OF(modes); m++)
        assert_says(run_child(SIGBUS, (plan){.mode = modes[m], NULL, BUS_ERROR}),
                    "kernel 'shaky' crashed in chunk 2 of stage 1: ");
}

static void a_vertex_that_bypasses_a_copy_is_still_named(void **state)
{
    const char *text = run_child(SIGBUS, (plan){.mode = "fast", "Reader", BUS_ERROR});
    assert_says(text, "compute set <- %0:original");
    assert_says(text, "type 'Reader' in compute set 'read' crashed on tile 3: ");
}

static void a_crash_on_a_thread_of_the_pool_is_named(void **state)
{
    assert_says(run_child(SIGBUS, (plan){.mode = "fast", NULL, BUS_ERROR, true}), "kernel 'shaky' crashed");
#ifndef __SANITIZE_THREAD__
    assert_says(run_child(SIGSEGV, (plan){.mode = "fast", NULL, RECURSION, true}), "overflowed the stack");
#endif
}

static void own_handler(int number, siginfo_t *info, void *context)
{
    if (info->si_signo == number && !info->si_addr && write(STDERR_FILENO, "own handler\n", 12) != 12)
        _exit(1);
}

static void install_own_handler(void)
{
    const int once = (int)SA_RESETHAND;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = own_handler, .sa_flags = SA_SIGINFO | once}, NULL);
}

static void the_programs_own_handler_still_runs(void **state)
{
    const char *text =
        run_child(SIGSEGV, (plan){.mode = "fast", "Buggy<int>", NULL_READ, .before = install_own_handler});
    assert_says(text, "crashed on tile 2");
    assert_string_equal(strstr(text, "own handler"), "own handler\n");
}

static void crashes_elsewhere_are_left_alone(void **state)
{
    const char *types[] = {"Buggy<int>", "Registered", NULL};
    for (size_t t = 0; t < AB_COUNT_OF(types); t++)
        assert_string_equal(run_child(SIGABRT, (plan){.mode = "fast", types[t], NO_BUG, .after = abort}), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_crash_is_named_in_each_mode),
        cmocka_unit_test(registered_vertices_and_kernels_are_named),
        cmocka_unit_test(a_vertex_that_bypasses_a_copy_is_still_named),
        cmocka_unit_test(a_crash_on_a_thread_of_the_pool_is_named),
        cmocka_unit_test(the_programs_own_handler_still_runs),
        cmocka_unit_test(crashes_elsewhere_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
