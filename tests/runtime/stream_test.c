#include "support/rig.h"

/* Program 0 receives `x` from "in", and program 1 sends it to "out". Program 2 does both if `x` is not 0. */
static abele_engine *relay(size_t replicas, abele_stream_kind kind, const abele_settings *settings)
{
    abele_graph *graph = rig_graph(replicas);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 1);
    const abele_stream *in = abele_graph_add_stream(graph, "in", kind, ABELE_INT32, 1);
    const abele_stream *out = abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_INT32, 1);
    abele_program *both = abele_program_if(
        x, RIG_SEQUENCE(abele_program_receive(in, x), abele_program_send(x, out)), RIG_NOTHING);
    return rig_engine_with(graph, settings,
                           ABELE_PROGRAMS(abele_program_receive(in, x), abele_program_send(x, out), both));
}

/* A callback that counts up from `next`, and writes the first letter of each call to `log`. */
typedef struct source {
    int32_t next;
    char log[32];
    char failing; /* the call with this letter fails */
    bool is_slow; /* it is never ready to prefetch */
    abele_engine *engine;
} source;

static bool note(source *self, char call)
{
    self->log[strlen(self->log)] = call;
    return call != self->failing;
}

static bool fetch(void *context, void *data)
{
    *(int32_t *)data = ((source *)context)->next++;
    return note(context, 'f');
}

static bool take(void *context, void *data)
{
    ((source *)context)->next = *(int32_t *)data;
    return note(context, 'f');
}

static abele_prefetch_result prefetch(void *context, void *data)
{
    source *self = context;
    if (!note(self, 'p'))
        return ABELE_PREFETCH_FAILED;
    if (self->is_slow)
        return ABELE_PREFETCH_NOT_READY;
    *(int32_t *)data = self->next++;
    return ABELE_PREFETCH_DONE;
}

static bool complete(void *context)
{
    return note(context, 'c');
}

static bool invalidate(void *context)
{
    return note(context, 'i');
}

static void destroy(void *context)
{
    note(context, 'd');
}

static abele_stream_callback callback_of(source *self)
{
    return (abele_stream_callback){fetch, prefetch, complete, invalidate, destroy, self};
}

static void assert_receives(abele_engine *engine, int32_t expected)
{
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "x", expected);
}

static void a_ring_keeps_its_place_until_it_is_connected_again(void **state)
{
    abele_engine *engine = relay(1, ABELE_STREAM_IN, NULL);
    int32_t ring[] = {1, 2, 3};
    assert_ok(abele_engine_connect_buffer(engine, "in", ring, sizeof ring));
    assert_receives(engine, 1);
    assert_receives(engine, 2);
    assert_ok(abele_engine_reset(engine));
    assert_receives(engine, 3);
    assert_receives(engine, 1);
    assert_ok(abele_engine_connect_buffer(engine, "in", ring, ABELE_UNKNOWN_SIZE));
    assert_receives(engine, 1);
    assert_receives(engine, 1);
    abele_engine_destroy(engine);
}

static void each_replica_moves_through_a_ring_at_its_own_pace(void **state)
{
    abele_engine *engine = relay(2, ABELE_STREAM_IN, NULL);
    int32_t in[] = {10, 11, 20, 21}, out[4] = {0};
    assert_ok(abele_engine_connect_buffer(engine, "in", in, sizeof in) &&
              abele_engine_connect_buffer(engine, "out", out, sizeof out));
    rig_write(engine, "x", 0, 1);
    assert_ok(abele_engine_run(engine, 2));
    assert_holds(engine, "x", 0, 11);
    rig_write(engine, "x", 1, 1);
    assert_ok(abele_engine_run(engine, 2));
    assert_memory_equal(out, ((int32_t[]){10, 11, 0, 21}), sizeof out);
    abele_engine_destroy(engine);
}

static void a_broadcast_is_fetched_once_for_all(void **state)
{
    abele_engine *engine = relay(3, ABELE_STREAM_BROADCAST, NULL);
    source in = {.next = 5}, refused = {0};
    assert_fails(abele_engine_connect_callback(engine, "in", 1, callback_of(&refused)), ABELE_ERROR_INDEX,
                 "'in'", "broadcast");
    assert_string_equal(refused.log, "d");
    assert_ok(abele_engine_connect_callback(engine, "in", 0, callback_of(&in)) &&
              abele_engine_run(engine, 0));
    assert_holds(engine, "x", 5, 5, 5);
    assert_string_equal(in.log, "fc");

    int32_t ring[] = {8, 9};
    assert_ok(abele_engine_connect_buffer(engine, "in", ring, sizeof ring) && abele_engine_run(engine, 0) &&
              abele_engine_run(engine, 0));
    assert_holds(engine, "x", 9, 9, 9);
    abele_engine_destroy(engine);
}

static void a_prefetch_replaces_the_next_fetch(void **state)
{
    abele_engine *engine = relay(1, ABELE_STREAM_IN, NULL);
    source in = {.next = 1};
    assert_ok(abele_engine_connect_callback(engine, "in", 0, callback_of(&in)));
    assert_receives(engine, 1);
    assert_receives(engine, 2);
    in.is_slow = true;
    assert_receives(engine, 3);
    abele_engine_destroy(engine);
    assert_string_equal(in.log, "fc"
                                "pc"
                                "pfc"
                                "d");
}

static void reset_and_connecting_lose_no_data_and_begin_with_a_fetch(void **state)
{
    abele_engine *engine = relay(1, ABELE_STREAM_IN, NULL);
    source first = {.next = 1}, second = {.next = 10};
    assert_ok(abele_engine_connect_callback(engine, "in", 0, callback_of(&first)));
    assert_receives(engine, 1);
    assert_ok(abele_engine_reset(engine) && abele_engine_reset(engine));
    assert_receives(engine, 2);
    assert_ok(abele_engine_connect_callback(engine, "in", 0, callback_of(&second)));
    assert_string_equal(first.log, "fcfcd");
    assert_receives(engine, 10);
    abele_engine_destroy(engine);
}

static void data_that_changes_between_runs_is_never_stale(void **state)
{
    const abele_settings threaded = {.struct_size = sizeof threaded,
                                     .option_count = 1,
                                     .options = &(abele_option){"streamCallbacks.numWorkerThreads", "1"}};
    for (int has_threads = 0; has_threads < 2; has_threads++) {
        abele_engine *engine = relay(1, ABELE_STREAM_IN, has_threads ? &threaded : NULL);
        source in = {0};
        assert_ok(abele_engine_connect_callback(engine, "in", 0, callback_of(&in)));
        for (int32_t weight = 10; weight <= 30; weight += 10) {
            in.next = weight;
            assert_receives(engine, weight);
        }
        abele_engine_destroy(engine);
    }
}

static void prefetching_can_be_turned_off(void **state)
{
    const abele_settings settings = {.struct_size = sizeof settings,
                                     .option_count = 1,
                                     .options = &(abele_option){"exchange.enablePrefetch", "false"}};
    abele_engine *engine = relay(1, ABELE_STREAM_IN, &settings);
    source in = {0};
    assert_ok(abele_engine_connect_callback(engine, "in", 0, callback_of(&in)) &&
              abele_engine_run(engine, 0) && abele_engine_run(engine, 0));
    assert_string_equal(in.log, "fcfc");
    abele_engine_destroy(engine);
}

static void a_stream_out_is_never_prefetched(void **state)
{
    abele_engine *engine = relay(2, ABELE_STREAM_IN, NULL);
    source out[2] = {0};
    for (size_t replica = 0; replica < 2; replica++) {
        abele_stream_callback callback = callback_of(&out[replica]);
        callback.fetch = take;
        assert_ok(abele_engine_connect_callback(engine, "out", replica, callback));
    }
    rig_write(engine, "x", 6, 7);
    assert_ok(abele_engine_run(engine, 1));
    assert_true(out[0].next == 6 && out[1].next == 7);
    assert_string_equal(out[1].log, "fc");
    abele_engine_destroy(engine);
}

static void the_engine_outlives_a_failure_in_any_callback(void **state)
{
    const char *const calls[] = {"fetch", "complete", "prefetch"};
    for (size_t i = 0; i < 3; i++) {
        abele_engine *engine = relay(1, ABELE_STREAM_IN, NULL);
        source in = {.failing = calls[i][0]};
        assert_ok(abele_engine_connect_callback(engine, "in", 0, callback_of(&in)));
        assert_fails(abele_engine_run(engine, 0) && abele_engine_run(engine, 0), ABELE_ERROR_CALLBACK,
                     calls[i], "'in'");
        in = (source){.next = 42};
        assert_ok(abele_engine_reset(engine));
        assert_receives(engine, 42);
        abele_engine_destroy(engine);
    }
}

static bool fetch_with_own_error(void *context, void *data)
{
    abele_error_raise(ABELE_ERROR_FILE, "the disk is gone");
    return false;
}

static bool fetch_meddling(void *context, void *data)
{
    source *self = context;
    assert_fails(abele_engine_run(self->engine, 0), ABELE_ERROR_RUNTIME, "cannot run", "callbacks");
    assert_fails(abele_engine_reset(self->engine), ABELE_ERROR_RUNTIME, "cannot reset");
    assert_fails(abele_engine_connect_buffer(self->engine, "in", data, 4), ABELE_ERROR_RUNTIME, "'in'",
                 "own callback");
    assert_ok(abele_engine_connect_buffer(self->engine, "out", &self->next, 4));
    return fetch(self, data);
}

static bool fetch_destroying(void *context, void *data)
{
    abele_engine_destroy(((source *)context)->engine);
    return fetch(context, data);
}

static void a_callback_cannot_pull_the_run_from_under_itself(void **state)
{
    abele_engine *engine = relay(1, ABELE_STREAM_IN, NULL);
    assert_ok(abele_engine_connect_callback(engine, "in", 0,
                                            (abele_stream_callback){.fetch = fetch_with_own_error}));
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_FILE, "the disk is gone");

    source in = {.next = 3, .engine = engine};
    assert_ok(abele_engine_connect_callback(
        engine, "in", 0, (abele_stream_callback){.fetch = fetch_meddling, .context = &in}));
    assert_receives(engine, 3);

    assert_ok(abele_engine_connect_callback(
        engine, "in", 0,
        (abele_stream_callback){.fetch = fetch_destroying, .destroy = destroy, .context = &in}));
    assert_ok(abele_engine_run(engine, 0));
    assert_string_equal(in.log, "ffd");
}

static void an_unconnected_stream_is_named_before_anything_runs(void **state)
{
    abele_engine *engine = relay(2, ABELE_STREAM_IN, NULL);
    int32_t in[] = {8, 9};
    source out = {0};
    rig_write(engine, "x", 1, 1);
    assert_ok(abele_engine_connect_buffer(engine, "in", in, sizeof in) &&
              abele_engine_connect_callback(engine, "out", 0, callback_of(&out)));
    assert_fails(abele_engine_run(engine, 2), ABELE_ERROR_STREAM, "replica 1 of stream 'out'",
                 "not connected");
    assert_holds(engine, "x", 1, 1);
    assert_ok(abele_engine_run(engine, 0));
    abele_engine_destroy(engine);
}

static void bad_connections_are_refused(void **state)
{
    abele_engine *engine = relay(2, ABELE_STREAM_IN, NULL);
    int32_t ring[3];
    assert_fails(abele_engine_connect_buffer(engine, "in", ring, sizeof ring), ABELE_ERROR_STREAM, "'in'",
                 "12 bytes", "8 bytes", "2 replicas");
    assert_fails(abele_engine_connect_buffer(engine, "in", ring, 0), ABELE_ERROR_STREAM, "0 bytes");
    assert_fails(abele_engine_connect_buffer(engine, "in", NULL, 8), ABELE_ERROR_ARGUMENT, "null");
    assert_fails(abele_engine_connect_buffer(engine, "oot", ring, 8), ABELE_ERROR_STREAM, "'oot'",
                 "did you mean 'out'");
    assert_fails(abele_engine_connect_callback(engine, "in", 0, (abele_stream_callback){0}),
                 ABELE_ERROR_ARGUMENT, "fetch");
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_keeps_its_place_until_it_is_connected_again),
        cmocka_unit_test(each_replica_moves_through_a_ring_at_its_own_pace),
        cmocka_unit_test(a_broadcast_is_fetched_once_for_all),
        cmocka_unit_test(a_prefetch_replaces_the_next_fetch),
        cmocka_unit_test(reset_and_connecting_lose_no_data_and_begin_with_a_fetch),
        cmocka_unit_test(data_that_changes_between_runs_is_never_stale),
        cmocka_unit_test(prefetching_can_be_turned_off),
        cmocka_unit_test(a_stream_out_is_never_prefetched),
        cmocka_unit_test(the_engine_outlives_a_failure_in_any_callback),
        cmocka_unit_test(a_callback_cannot_pull_the_run_from_under_itself),
        cmocka_unit_test(an_unconnected_stream_is_named_before_anything_runs),
        cmocka_unit_test(bad_connections_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
