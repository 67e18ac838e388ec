/* Layers in a process that has other things in it: another build of oneDNN, and threads that fork. */
#include "support/rig.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIDE = 64 };

/* Of floats that a narrower type would round. */
static bool product_is_right(size_t rows)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *a = rig_vector(graph, "a", ABELE_FLOAT, rows * SIDE),
                       *b = rig_vector(graph, "b", ABELE_FLOAT, (size_t)SIDE * SIDE),
                       *c = rig_vector(graph, "c", ABELE_FLOAT, rows * SIDE);
    bool ok = abele_graph_set_initial(graph, a, ABELE_SCALAR(4097)) &&
              abele_graph_set_initial(graph, b, ABELE_SCALAR(3)) &&
              abele_graph_add_host_read(graph, "last", abele_tensor_index(c, rows * SIDE - 1));
    abele_program *product = abele_op_matmul_into(abele_tensor_reshape(c, ABELE_DIMS(rows, SIDE)),
                                                  abele_tensor_reshape(a, ABELE_DIMS(rows, SIDE)),
                                                  abele_tensor_reshape(b, ABELE_DIMS(SIDE, SIDE)));
    const abele_settings one_thread = {sizeof one_thread, 1, &(abele_option){"abele.threads", "1"}, NULL,
                                       NULL};
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &product, NULL), &one_thread);
    float last = 0;
    ok = ok && abele_engine_run(engine, 0) && abele_engine_read(engine, "last", &last, sizeof last);
    abele_engine_destroy(engine);
    abele_graph_release(graph);
    return ok && last == 4097 * 3 * SIDE;
}

/* What a framework that holds a oneDNN of its own exports. The library calls the second by that name. */
ABELE_API const void *dnnl_version(void);
ABELE_API int dnnl_primitive_desc_iterator_create(void);

const void *dnnl_version(void)
{
    return NULL;
}

int dnnl_primitive_desc_iterator_create(void)
{
    return 2; /* "invalid arguments" */
}

static void the_programs_own_onednn_changes_nothing(void **state)
{
    setenv("DNNL_DEFAULT_FPMATH_MODE", "BF16", 1);
    assert_ok(product_is_right(SIDE));
}

static void *make_new_layers(void *is_over)
{
    for (size_t rows = SIDE + 1; !atomic_load((atomic_bool *)is_over); rows = SIDE + (rows + 1) % 4096)
        if (!product_is_right(rows))
            return is_over;
    return NULL;
}

static void a_child_can_make_layers_if_another_thread_was_doing_so(void **state)
{
    enum { PATIENCE_S = 60 };
    atomic_bool is_over = false;
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, make_new_layers, &is_over), 0);
    int status = 0;
    for (size_t round = 0; round < 12 && status == 0; round++) {
        usleep(2000);
        const pid_t child = fork();
        if (child == 0) {
            alarm(PATIENCE_S);
            _exit(!product_is_right(SIDE / 2));
        }
        status = waitpid(child, &status, 0) == child ? status : -1;
    }
    atomic_store(&is_over, true);
    void *failed;
    pthread_join(other, &failed);
    assert_int_equal(status, 0);
    assert_null(failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_own_onednn_changes_nothing),
        cmocka_unit_test(a_child_can_make_layers_if_another_thread_was_doing_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
