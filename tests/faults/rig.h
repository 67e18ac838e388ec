/* What the tests of faults share: a small compiled program, child processes to suffer in, and counting. */
#ifndef TESTS_FAULTS_RIG_H
#define TESTS_FAULTS_RIG_H

#include "base/file.h"
#include "base/text.h"
#include "support/small_graph.h"

#include <dirent.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ABELE_COMMAND BUILD_DIR "/bin/abele"

#ifdef __SANITIZE_ADDRESS__
enum { IS_SANITIZED = true };
#else
enum { IS_SANITIZED = false };
#endif

static const char *const all_modes[] __attribute__((unused)) = {"fast", "model", "check"};

/* ---- Programs ---- */

/* An executable that runs the vertex type V of `source` once, with its field `out` behind the host read
 * "out". */
static inline abele_executable *compile_vertex(const char *file_name, const char *source)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *out = add_ramp(graph, "out", 1, 0, 0);
    abele_graph_add_codelet_text(graph, NULL, file_name, source);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "set");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "V");
    abele_vertex_connect(vertex, "out", abele_tensor_index(out, 0));
    abele_graph_map_vertex(graph, vertex, 0);
    abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(abele_program_execute(set)), NULL);
    abele_graph_release(graph);
    return executable;
}

/* One whose C codelet gives `value`. */
static inline abele_executable *compile_constant(int value)
{
    return compile_vertex("v.c", ab_phrase_of("#include <abele/vertex.h>\n"
                                              "typedef struct { ABELE_OUTPUT_SCALAR(int) out; } V;\n"
                                              "ABELE_VERTEX(V) { *self->out.data = %d; return true; }\n",
                                              value)
                                     .text);
}

static inline int run_for_result(abele_engine *engine)
{
    int result = -1;
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "out", &result, sizeof result));
    return result;
}

static inline void expect_result(abele_executable *executable, int value)
{
    abele_engine *engine = abele_engine_create(executable, NULL);
    assert_int_equal(run_for_result(engine), value);
    abele_engine_destroy(engine);
}

static inline void expect_working_codelet(int value)
{
    expect_result(compile_constant(value), value);
}

/* ---- Children ---- */

enum { PATIENCE_SECONDS = 120, CHILD_SKIPPED = 77 };

/* Like fork, but the child leads a process group, and ends if it hangs or an assertion fails. */
static inline pid_t start_child(void)
{
    fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    setpgid(child, 0);
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        signal(SIGINT, SIG_DFL);
        alarm(PATIENCE_SECONDS);
    }
    return child;
}

static inline int status_of(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static inline void expect_end_by_signal(pid_t child, int signal_number)
{
    const int status = status_of(child);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), signal_number);
}

/* A test for cmocka's list whose function runs in a child, and may change the process for good. Make the
 * scratch directory before that, as only its maker removes it. */
#define IN_CHILD(function) ((struct CMUnitTest){#function, run_in_child, NULL, NULL, &(child_test){function}})

typedef struct child_test {
    void (*function)(void);
} child_test;

static inline void run_in_child(void **state)
{
    const pid_t child = start_child();
    if (child == 0) {
        ((const child_test *)*state)->function();
        _exit(0);
    }
    const int status = status_of(child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CHILD_SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

/* Makes permissions bind even root. */
static inline void drop_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    assert_int_equal(syscall(SYS_capset, &header, none), 0);
}

/* ---- Files ---- */

static inline size_t count_files(const char *directory)
{
    DIR *stream = opendir(directory);
    size_t count = 0;
    for (const struct dirent *item; stream && (item = readdir(stream));)
        count += strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0;
    if (stream)
        closedir(stream);
    return count;
}

/* Makes a scratch directory, and names it in an environment variable unless that is NULL. */
static inline scratch_path use_directory(const char *variable, const char *name)
{
    const scratch_path path = scratch_file(name);
    assert_int_equal(mkdir(path.text, 0700), 0);
    if (variable)
        setenv(variable, path.text, 1);
    return path;
}

static inline void expect_contents(const char *path, const char *contents)
{
    char *text = ab_file_read(path, &(size_t){0});
    assert_ok(text);
    assert_string_equal(text, contents);
    free(text);
}

/* Makes a shell script the C compiler. */
static inline void use_compiler(const char *name, const char *script)
{
    const scratch_path path = write_scratch_file(name, ab_phrase_of("#!/bin/sh\n%s\n", script).text);
    assert_int_equal(chmod(path.text, 0700), 0);
    setenv("ABELE_CLANG", path.text, 1);
}

static inline abele_system describe_system(void)
{
    abele_system system = {.struct_size = sizeof system};
    assert_ok(abele_system_describe(&system));
    return system;
}

#endif
