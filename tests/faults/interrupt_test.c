/* Ctrl-C and worse, during a compilation and during a run. */
#include "faults/rig.h"

#include <errno.h>
#include <sys/prctl.h>

/* ---- Compiling ---- */

/* Starts a child that compiles with a compiler that has a child of its own, and which never ends.
 * Returns once that is running, and gives its process. Orphans become children of the caller. */
static pid_t start_endless_compilation(pid_t *compiler)
{
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    const scratch_path news = scratch_file("endless.news");
    unlink(news.text);
    assert_int_equal(mkfifo(news.text, 0600), 0);
    const pid_t child = start_child();
    if (child == 0) {
        use_compiler("endless", "case \" $* \" in *' -E '*) exec clang-19 \"$@\" ;; esac\n"
                                "sleep 200 & echo $$ >\"$0.news\"; wait");
        _exit(compile_constant(1) != NULL);
    }
    FILE *file = fopen(news.text, "r");
    char line[32];
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    *compiler = (pid_t)strtol(line, NULL, 10);
    return child;
}

/* A stray would keep this waiting until the alarm. */
static void wait_for_all_descendants(void)
{
    while (wait(NULL) > 0)
        continue;
    assert_int_equal(errno, ECHILD);
}

static void an_interrupted_compilation_leaves_nothing(void)
{
    const scratch_path temporary = use_directory("TMPDIR", "temporary $HOME 'files'"),
                       cache = use_directory("ABELE_CACHE_DIR", "cache");
    static const struct {
        int number;
        bool is_for_group; /* as a terminal sends it */
    } signals[] = {{SIGINT, true}, {SIGINT, false}, {SIGTERM, false}, {SIGKILL, true}};
    for (size_t i = 0; i < AB_COUNT_OF(signals); i++) {
        pid_t compiler;
        const pid_t child = start_endless_compilation(&compiler);
        assert_int_equal(count_files(temporary.text), 1);
        assert_int_equal(kill(signals[i].is_for_group ? -child : child, signals[i].number), 0);
        expect_end_by_signal(child, signals[i].number);
        wait_for_all_descendants();
        assert_int_equal(count_files(temporary.text), 0);
        assert_int_equal(count_files(cache.text), 0);
    }
    expect_working_codelet(1);
    assert_int_equal(count_files(temporary.text), 0);
}

static void a_program_may_ignore_its_children(void)
{
    use_directory("ABELE_CACHE_DIR", "cache of the careless");
    signal(SIGCHLD, SIG_IGN);
    close(STDIN_FILENO);
    expect_working_codelet(3);
}

/* ---- Running ---- */

/* Program 0 copies a vector. Program 1 prints, and then copies it to and fro for days. */
static void save_long_program(const char *path)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *in = add_ramp(graph, "in", 1 << 16, 1, 0),
                       *out = add_ramp(graph, "out", 1 << 16, 0, 1);
    abele_program *to_and_fro =
        abele_program_sequence(ABELE_PROGRAMS(abele_program_copy(in, out), abele_program_copy(out, in)));
    abele_program *endless =
        abele_program_sequence(ABELE_PROGRAMS(abele_program_print("started", abele_tensor_index(in, 0), NULL),
                                              abele_program_repeat(1U << 31, to_and_fro)));
    abele_executable *executable =
        abele_compile(graph, ABELE_PROGRAMS(abele_program_copy(in, out), endless), NULL);
    assert_ok(abele_executable_save(executable, path));
    abele_executable_release(executable);
    abele_graph_release(graph);
}

static pid_t start_run(const char *program, int errors)
{
    const pid_t child = start_child();
    if (child == 0) {
        dup2(errors, STDERR_FILENO);
        execl(ABELE_COMMAND, "abele", "run", "long.abele", "-p", program, "-o", "out=out.npy", NULL);
        _exit(127);
    }
    return child;
}

static void an_interrupted_run_leaves_the_old_output(void)
{
    assert_int_equal(chdir(use_directory(NULL, "run").text), 0);
    save_long_program("long.abele");
    write_scratch_file("run/out.npy", "old");
    setenv("ABELE_THREADS", "3", 1);

    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const pid_t child = start_run("1", ends[1]);
    close(ends[1]);
    char line[8] = "";
    assert_int_equal(read(ends[0], line, sizeof line - 1), sizeof line - 1);
    assert_string_equal(line, "started");
    assert_int_equal(kill(-child, SIGINT), 0);
    expect_end_by_signal(child, SIGINT);
    expect_contents("out.npy", "old");
    assert_int_equal(count_files("."), 2);

    assert_int_equal(status_of(start_run("0", STDERR_FILENO)), 0);
    abele_npy array;
    assert_ok(abele_npy_load("out.npy", &array));
    assert_int_equal(((const int *)array.data)[1234], 1234);
}

static void an_interrupted_save_leaves_one_whole_file(void)
{
    enum { COUNT = 1 << 18 };
    static int values[COUNT];
    const scratch_path folder = use_directory(NULL, "saves"), path = scratch_file("saves/array.npy");
    assert_ok(abele_npy_save(path.text, ABELE_INT32, ABELE_DIMS(COUNT), values));
    generator random = {0};
    for (size_t round = 0; round < seed_count(30); round++) {
        const pid_t child = start_child();
        while (child == 0 && abele_npy_save(path.text, ABELE_INT32, ABELE_DIMS(COUNT), values))
            continue;
        assert_int_not_equal(child, 0);
        usleep((useconds_t)(1000 + random_below(&random, 5000)));
        assert_int_equal(kill(child, SIGTERM), 0);
        expect_end_by_signal(child, SIGTERM);
        abele_npy array;
        assert_ok(abele_npy_load(path.text, &array));
        abele_free(array.data);
        assert_int_equal(count_files(folder.text), 1);
    }
}

int main(void)
{
    scratch_file("");
    const struct CMUnitTest tests[] = {
        IN_CHILD(an_interrupted_compilation_leaves_nothing),
        IN_CHILD(a_program_may_ignore_its_children),
        IN_CHILD(an_interrupted_run_leaves_the_old_output),
        IN_CHILD(an_interrupted_save_leaves_one_whole_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
