/* One engine and several threads: the host's, the pool's and those for callbacks. */
#include "support/rig.h"

#include "base/memory.h"

#include <fenv.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

enum { COUNT = 1 << 18 }; /* enough for the pool to share */

#define SETTINGS(key, value)                                                                                 \
    (&(abele_settings){                                                                                      \
        .struct_size = sizeof(abele_settings), .option_count = 1, .options = &(abele_option){key, value}})

/* ---- Host threads ---- */

/* Returns the engine if every read saw all elements equal. */
static void *read_often(void *engine)
{
    int32_t *values = AB_NEW(int32_t, COUNT);
    bool ok = true;
    for (int i = 0; ok && i < 30; i++)
        ok = abele_engine_read(engine, "x", values, COUNT * sizeof *values) &&
             memcmp(values, values + 1, (COUNT - 1) * sizeof *values) == 0;
    free(values);
    return ok ? engine : NULL;
}

static void reads_take_turns_with_each_other_and_with_runs(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, COUNT);
    abele_engine *engine =
        rig_engine_with(graph, SETTINGS("abele.threads", "3"), ABELE_PROGRAMS(rig_affine(x, 1, 1)));
    pthread_t readers[2];
    for (size_t t = 0; t < 2; t++)
        assert_int_equal(pthread_create(&readers[t], NULL, read_often, engine), 0);
    for (int run = 0; run < 30; run++)
        assert_ok(abele_engine_run(engine, 0));
    for (size_t t = 0; t < 2; t++) {
        void *result;
        pthread_join(readers[t], &result);
        assert_non_null(result);
    }
    abele_engine_destroy(engine);
}

/* Each run receives `x` from "in" and sends it to "out", `trips` times. */
static abele_engine *echo(uint64_t trips, const abele_settings *settings)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 1);
    const abele_stream *in = abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_INT32, 1);
    const abele_stream *out = abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_INT32, 1);
    abele_program *trip = RIG_SEQUENCE(abele_program_receive(in, x), abele_program_send(x, out));
    return rig_engine_with(graph, settings, ABELE_PROGRAMS(abele_program_repeat(trips, trip)));
}

static void *look_in(void *engine)
{
    int32_t x = 0;
    const bool has_read = abele_engine_read(engine, "x", &x, sizeof x) && x == 7;
    const bool is_refused = !abele_engine_run(engine, 0) && abele_error_take(NULL) == ABELE_ERROR_RUNTIME;
    return has_read && is_refused ? engine : NULL;
}

static bool wait_for_other_thread(void *engine, void *data)
{
    pthread_t other;
    void *result = NULL;
    return pthread_create(&other, NULL, look_in, engine) == 0 && pthread_join(other, &result) == 0 && result;
}

static void a_callback_may_wait_for_a_thread_that_uses_the_engine(void **state)
{
    abele_engine *engine = echo(1, NULL);
    int32_t seven = 7;
    assert_ok(abele_engine_connect_buffer(engine, "in", &seven, sizeof seven));
    assert_ok(abele_engine_connect_callback(
        engine, "out", 0, (abele_stream_callback){wait_for_other_thread, .context = engine}));
    assert_ok(abele_engine_run(engine, 0));
    abele_engine_destroy(engine);
}

/* ---- The floating-point mode ---- */

/* Rounds upward, and flushes subnormal numbers where that is easily asked for. */
static void choose_odd_mode(void)
{
    fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

static bool rounds_upward(void)
{
    volatile float one = 1, tiny = 1e-20F;
    return one + tiny > 1;
}

static bool expect_odd_mode(void *context, void *data)
{
    return rounds_upward();
}

static void a_run_has_the_default_mode_and_its_callbacks_the_callers(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_FLOAT, COUNT);
    const abele_tensor *y = rig_vector(graph, "y", ABELE_FLOAT, COUNT);
    const abele_stream *out = abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_FLOAT, COUNT);
    abele_program *program =
        RIG_SEQUENCE(abele_program_send(x, out), abele_op_scaled_add(x, NULL, false, y, NULL));
    float *values = AB_NEW(float, COUNT), *tiny = AB_NEW(float, COUNT), *sums = AB_NEW(float, COUNT);
    const size_t bytes = COUNT * sizeof(float);
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = (float)(i % 2);
        tiny[i] = 1e-39F;
        sums[i] = i % 2 ? 1 : 1e-39F;
    }

    choose_odd_mode(); /* before the pool's threads start, so that they would inherit it */
    abele_engine *engine = rig_engine_with(graph, SETTINGS("abele.threads", "3"), ABELE_PROGRAMS(program));
    assert_ok(
        abele_engine_connect_callback(engine, "out", 0, (abele_stream_callback){.fetch = expect_odd_mode}));
    assert_ok(abele_engine_write(engine, "y", tiny, bytes));
    for (int run = 0; run < 10; run++) {
        assert_ok(abele_engine_write(engine, "x", values, bytes) && abele_engine_run(engine, 0));
        assert_true(rounds_upward());
    }
    fesetmode(FE_DFL_MODE);
    assert_ok(abele_engine_read(engine, "x", values, bytes));
    assert_memory_equal(values, sums, bytes);
    abele_engine_destroy(engine);
    free(values);
    free(tiny);
    free(sums);
}

/* ---- Callback threads ---- */

/* Sends the requests 1, 2, 3... and each only once it is allowed to. */
typedef struct client {
    sem_t may_ask;
    bool asks_on_reply;
    int32_t asked, answered, failing;
    int invalidations, destructions;
} client;

static bool ask(void *context, void *data)
{
    client *self = context;
    sem_wait(&self->may_ask);
    *(int32_t *)data = ++self->asked;
    if (self->asked == self->failing)
        abele_error_raise(ABELE_ERROR_FILE, "request %d is lost", self->asked);
    return self->asked != self->failing;
}

static abele_prefetch_result ask_early(void *context, void *data)
{
    return ask(context, data) ? ABELE_PREFETCH_DONE : ABELE_PREFETCH_FAILED;
}

static bool take_reply(void *context, void *data)
{
    client *self = context;
    self->answered = *(int32_t *)data;
    return !self->asks_on_reply || sem_post(&self->may_ask) == 0;
}

static bool count_invalidation(void *context)
{
    ((client *)context)->invalidations++;
    return true;
}

static void count_destruction(void *context)
{
    ((client *)context)->destructions++;
}

static abele_engine *serve(client *self, uint64_t trips)
{
    sem_init(&self->may_ask, 0, 1);
    abele_engine *engine = echo(trips, SETTINGS("streamCallbacks.multiThreadMode", "collaborative"));
    const abele_stream_callback in = {ask, ask_early, NULL, count_invalidation, count_destruction, self};
    assert_ok(abele_engine_connect_callback(engine, "in", 0, in));
    assert_ok(abele_engine_connect_callback(engine, "out", 0,
                                            (abele_stream_callback){take_reply, .context = self}));
    return engine;
}

static void a_prefetch_may_wait_for_the_reply_to_the_last_transfer(void **state)
{
    client self = {.asks_on_reply = true};
    abele_engine *engine = serve(&self, 200);
    assert_ok(abele_engine_run(engine, 0));
    assert_int_equal(self.answered, 200);
    abele_engine_destroy(engine);
    assert_int_equal(self.destructions, 1);
}

static void a_prefetch_may_wait_until_after_the_run(void **state)
{
    client self = {0};
    abele_engine *engine = serve(&self, 2);
    for (int32_t request = 2; request <= 20; request += 2) {
        sem_post(&self.may_ask);
        assert_ok(abele_engine_run(engine, 0));
        assert_int_equal(self.answered, request);
        sem_post(&self.may_ask);
    }
    assert_ok(abele_engine_reset(engine));
    assert_int_equal(self.invalidations, self.asked - 20); /* the last offer may have been withdrawn */
    abele_engine_destroy(engine);
}

static bool refuse_invalidation(void *context)
{
    return false;
}

static abele_prefetch_result prefetch_and_signal(void *asked, void *data)
{
    *(int32_t *)data = 1;
    sem_post(asked);
    return ABELE_PREFETCH_DONE;
}

static bool fetch_zero(void *context, void *data)
{
    *(int32_t *)data = 0;
    return true;
}

static bool await_prefetch(void *asked, void *data)
{
    return sem_wait(asked) == 0;
}

static void a_feed_is_prefetched_during_the_run_and_invalidated_by_reset(void **state)
{
    sem_t asked;
    sem_init(&asked, 0, 0);
    abele_engine *engine = echo(2, SETTINGS("streamCallbacks.multiThreadMode", "collaborative"));
    const abele_stream_callback in = {fetch_zero, prefetch_and_signal, .invalidate = refuse_invalidation,
                                      .context = &asked};
    const abele_stream_callback out = {await_prefetch, .context = &asked};
    assert_ok(abele_engine_connect_callback(engine, "in", 0, in) &&
              abele_engine_connect_callback(engine, "out", 0, out) && abele_engine_run(engine, 0));
    assert_fails(abele_engine_reset(engine), ABELE_ERROR_CALLBACK, "invalidate", "'in'");
    assert_ok(abele_engine_reset(engine) && abele_engine_run(engine, 0));
    abele_engine_destroy(engine);
}

static void the_error_of_a_prefetch_reaches_the_run(void **state)
{
    client self = {.asks_on_reply = true, .failing = 3};
    abele_engine *engine = serve(&self, 5);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_FILE, "request 3 is lost");
    assert_int_equal(self.answered, 2);
    abele_engine_destroy(engine);
}

int main(void)
{
    alarm(120); /* most faults here are deadlocks */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_take_turns_with_each_other_and_with_runs),
        cmocka_unit_test(a_callback_may_wait_for_a_thread_that_uses_the_engine),
        cmocka_unit_test(a_run_has_the_default_mode_and_its_callbacks_the_callers),
        cmocka_unit_test(a_prefetch_may_wait_for_the_reply_to_the_last_transfer),
        cmocka_unit_test(a_prefetch_may_wait_until_after_the_run),
        cmocka_unit_test(a_feed_is_prefetched_during_the_run_and_invalidated_by_reset),
        cmocka_unit_test(the_error_of_a_prefetch_reaches_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
