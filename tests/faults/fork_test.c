/* A fork after a run, and while another thread is in the library. */
#include "faults/rig.h"

#include "base/process.h"
#include "ops/linear/blas.h"

#include <pthread.h>
#include <stdatomic.h>

/* It ends only if all six workers run at once. */
static const char meeting[] = "#include <poplar/Vertex.hpp>\n"
                              "struct V : poplar::MultiVertex {\n"
                              "    poplar::InOut<int> out;\n"
                              "    void compute(unsigned) {\n"
                              "        const int goal = (__atomic_fetch_add(&*out, 1, 5) / 6 + 1) * 6;\n"
                              "        while (__atomic_load_n(&*out, 5) < goal) {}\n"
                              "    }\n"
                              "};\n";

static void old_and_new_engines_run_in_child_and_parent(void)
{
    setenv("ABELE_THREADS", "3", 1);
    setenv("ABELE_THREADED_WORKERS", "true", 1);
    abele_executable *executable = compile_vertex("v.cpp", meeting);
    abele_engine *old = abele_engine_create(abele_executable_retain(executable), NULL),
                 *unused = abele_engine_create(abele_executable_retain(executable), NULL);
    assert_int_equal(run_for_result(old), 6);

    for (int generation = 1; generation <= 2; generation++) {
        const pid_t child = start_child();
        assert_int_equal(run_for_result(old), 6 + 6 * generation);
        if (child > 0) {
            assert_int_equal(status_of(child), 0);
            break;
        }
        expect_result(abele_executable_retain(executable), 6);
        expect_working_codelet(generation);
    }
    abele_engine_destroy(unused);
    abele_engine_destroy(old);
}

static void every_mode_runs_in_a_child(void)
{
    for (size_t m = 0; m < AB_COUNT_OF(all_modes); m++) {
        setenv("ABELE_MODE", all_modes[m], 1);
        abele_engine *engine = abele_engine_create(compile_constant(1), NULL);
        assert_int_equal(run_for_result(engine), 1);
        const pid_t child = start_child();
        assert_ok(abele_engine_reset(engine));
        assert_int_equal(run_for_result(engine), 1);
        abele_engine_destroy(engine);
        if (child == 0)
            _exit(0);
        assert_int_equal(status_of(child), 0);
    }
}

static atomic_bool is_locked;

static void *hold_lock(void *unused)
{
    ab_process_lock();
    is_locked = true;
    usleep(100000);
    ab_process_unlock();
    return unused;
}

static void a_lock_that_is_held_at_the_fork_is_free_in_the_child(void)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, hold_lock, NULL), 0);
    while (!is_locked)
        usleep(100);
    const pid_t child = start_child();
    if (child == 0) {
        expect_working_codelet(1);
        _exit(0);
    }
    assert_int_equal(status_of(child), 0);
    pthread_join(thread, NULL);
}

enum { SIDE = 40 };

/* Doubles go to BLIS, which locks its pool of buffers, and floats to oneDNN. */
static bool products_are_right(void)
{
    double doubles[2][SIDE * SIDE] = {{3}};
    float floats[2][SIDE * SIDE] = {{4}};
    ab_product product = {
        .type = ABELE_DOUBLE, .rows = SIDE, .columns = SIDE, .depth = SIDE, .scale = 1, .is_packed = true};
    product.a = product.b = product.c =
        (ab_matrix){.data = doubles[0], .row_stride = SIDE, .column_stride = 1};
    product.c.data = doubles[1];
    const bool ok = ab_multiply(product);
    product.type = ABELE_FLOAT;
    product.a.data = product.b.data = floats[0];
    product.c.data = floats[1];
    return ok && ab_multiply(product) && doubles[1][0] == 9 && floats[1][0] == 16;
}

static atomic_bool has_begun, has_left, should_stop;

static void *multiply_on(void *unused)
{
    ab_process_enter_library();
    has_begun = true;
    usleep(100000);
    has_left = true;
    ab_process_leave_library();
    while (!should_stop && products_are_right()) {
    }
    return unused;
}

static void a_fork_waits_for_products(void)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, multiply_on, NULL), 0);
    while (!has_begun)
        usleep(100);
    for (int forks = 0; forks < 8; forks++) {
        const pid_t child = start_child();
        if (child == 0)
            _exit(!has_left || !products_are_right());
        assert_int_equal(status_of(child), 0);
    }
    should_stop = true;
    pthread_join(thread, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CHILD(old_and_new_engines_run_in_child_and_parent),
        IN_CHILD(every_mode_runs_in_a_child),
        IN_CHILD(a_lock_that_is_held_at_the_fork_is_free_in_the_child),
        IN_CHILD(a_fork_waits_for_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
