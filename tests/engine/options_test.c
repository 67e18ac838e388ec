#include "support/rig.h"

#include "engine/options.h"

static abele_executable *executable;
static ab_engine_options options;

static int set_up(void **state)
{
    const char *const variables[] = {
        "POPLAR_ENGINE_OPTIONS", "POPLAR_RUNTIME_OPTIONS", "ABELE_THREADS",   "ABELE_MODE",
        "ABELE_FALSE_IS_ERROR",  "ABELE_THREADED_WORKERS", "ABELE_SPECIALISE"};
    for (size_t i = 0; i < AB_COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    executable = ab_executable_create();
    return 0;
}

static int tear_down(void **state)
{
    abele_executable_release(executable);
    return 0;
}

static bool read_list(size_t count, const abele_option *list)
{
    return ab_engine_options_read(
        &options, executable,
        &(abele_settings){.struct_size = sizeof(abele_settings), .option_count = count, .options = list});
}

#define READ(...) read_list(ABELE_LIST(abele_option, __VA_ARGS__))

static void each_source_overrides_those_before_it(void **state)
{
    assert_ok(read_list(0, NULL));
    assert_int_equal(options.backend.threads, 0);
    AB_PUSH(&executable->options, (abele_option){"abele.threads", "1"});
    assert_true(read_list(0, NULL) && options.backend.threads == 1);
    assert_true(READ({"abele.threads", "2"}) && options.backend.threads == 2);
    setenv("POPLAR_ENGINE_OPTIONS", "{\"abele.threads\": \"0x10\"}", 1);
    assert_true(READ({"abele.threads", "overridden"}) && options.backend.threads == 16);
    setenv("POPLAR_RUNTIME_OPTIONS", "{\"abele.threads\": 4}", 1);
    assert_true(read_list(0, NULL) && options.backend.threads == 4);
    setenv("ABELE_THREADS", "1024", 1);
    assert_true(read_list(0, NULL) && options.backend.threads == 1024);
}

static void flags_have_defaults_keys_and_variables(void **state)
{
    assert_ok(read_list(0, NULL));
    assert_string_equal(options.mode->name, "fast");
    assert_true(options.prefetches && options.backend.specialise);
    assert_false(options.backend.false_is_error || options.backend.threaded_workers);

    assert_ok(
        READ({"abele.falseIsError", "true"}, {"abele.threadedWorkers", "1"}, {"abele.specialise", "False"}));
    assert_true(options.backend.false_is_error && options.backend.threaded_workers &&
                !options.backend.specialise);

    setenv("ABELE_FALSE_IS_ERROR", "1", 1);
    setenv("ABELE_THREADED_WORKERS", "true", 1);
    setenv("ABELE_SPECIALISE", "0", 1);
    assert_ok(READ({"abele.falseIsError", "false"}));
    assert_true(options.backend.false_is_error && options.backend.threaded_workers &&
                !options.backend.specialise);
}

static void a_bad_value_is_refused_with_the_good_ones(void **state)
{
    const char *const bad_counts[] = {"0", "1025", "-1", "2x", "", "99999999999999999999999"};
    for (size_t i = 0; i < AB_COUNT_OF(bad_counts); i++)
        assert_fails(READ({"abele.threads", bad_counts[i]}), ABELE_ERROR_OPTION, "'abele.threads'",
                     "1 to 1024");
    assert_fails(READ({"exchange.enablePrefetch", "maybe"}), ABELE_ERROR_OPTION, "true or false", "'maybe'");
    assert_fails(READ({"key", NULL}), ABELE_ERROR_OPTION, "null");
    setenv("ABELE_MODE", "turbo", 1);
    assert_fails(read_list(0, NULL), ABELE_ERROR_OPTION, "ABELE_MODE", "fast", "'turbo'");
    setenv("POPLAR_ENGINE_OPTIONS", "{'a': 1}", 1);
    assert_fails(read_list(0, NULL), ABELE_ERROR_OPTION, "POPLAR_ENGINE_OPTIONS", "column 2");
    setenv("POPLAR_ENGINE_OPTIONS", "[]", 1);
    assert_fails(read_list(0, NULL), ABELE_ERROR_OPTION, "JSON object");
}

static void a_folder_may_begin_with_a_tilde(void **state)
{
    setenv("HOME", "/home/some one", 1);
    const char *const cases[][2] = {{"~", "/home/some one"},
                                    {"~/r", "/home/some one/r"},
                                    {"~root/r", "/root/r"},
                                    {"~no such user/r", "~no such user/r"},
                                    {"r/~", "r/~"}};
    for (size_t i = 0; i < AB_COUNT_OF(cases); i++) {
        assert_ok(READ({"abele.profile", cases[i][0]}));
        assert_string_equal(options.profile.folder, cases[i][1]);
        assert_ok(READ({"autoReport.all", "true"}, {"autoReport.directory", cases[i][0]}));
        assert_string_equal(options.profile.folder, cases[i][1]);
    }
}

static void variables_are_read_as_scripts_leave_them(void **state)
{
    setenv("POPLAR_ENGINE_OPTIONS",
           "\xEF\xBB\xBF{\"autoReport.directory\": null, \"autoReport.all\": true, \"abele.mode\": null}\r\n",
           1);
    setenv("POPLAR_RUNTIME_OPTIONS", " ", 1);
    setenv("ABELE_THREADS", " 3\r", 1);
    assert_ok(READ({"abele.mode", "model"}));
    assert_string_equal(options.profile.folder, ".");
    assert_string_equal(options.mode->name, "model");
    assert_int_equal(options.backend.threads, 3);
}

static void either_stream_option_asks_for_callback_threads(void **state)
{
    const char *const mode = "streamCallbacks.multiThreadMode", *const count =
                                                                    "streamCallbacks.numWorkerThreads";
    assert_true(read_list(0, NULL) && options.callback_threads == 0);
    assert_true(READ({count, "0"}) && options.callback_threads == 0);
    assert_true(READ({count, "3"}) && options.callback_threads == 3);
    assert_true(READ({count, "3"}, {mode, "singleThread"}) && options.callback_threads == 0);
    assert_true(READ({count, "auto"}, {mode, "dedicated"}) && options.callback_threads == 8);
    assert_true(READ({mode, "collaborative"}) && options.callback_threads == 8);
    assert_fails(READ({count, "many"}), ABELE_ERROR_OPTION, count, "0 to 1024");
}

static void only_what_would_surprise_is_warned_of_and_only_once(void **state)
{
    rig_capture_stderr();
    for (int i = 0; i < 2; i++)
        READ({"debug.instrument", "true"}, {"opt.anything", "1"}, {"autoReport.outputGraphProfile", "false"},
             {"autoReport.directory", "."}, {"target.saveArchive", "a.a"}, {"abele.thread", "2"});
    assert_string_equal(
        rig_captured_stderr(),
        "abele: warning: option 'target.saveArchive' asks for output that Abele does not produce\n"
        "abele: warning: ignoring the unknown option 'abele.thread'; did you mean 'abele.threads'?\n");
    assert_int_equal(abele_error_take(NULL), ABELE_OK);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    setenv("ABELE_LOG_LEVEL", "warn", 1);
    setenv("ABELE_LOG_DEST", "stderr", 1);
    const struct CMUnitTest tests[] = {
        TEST(each_source_overrides_those_before_it),
        TEST(flags_have_defaults_keys_and_variables),
        TEST(a_bad_value_is_refused_with_the_good_ones),
        TEST(a_folder_may_begin_with_a_tilde),
        TEST(variables_are_read_as_scripts_leave_them),
        TEST(either_stream_option_asks_for_callback_threads),
        TEST(only_what_would_surprise_is_warned_of_and_only_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
