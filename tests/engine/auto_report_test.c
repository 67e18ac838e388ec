/* The files that ABELE_PROFILE and autoReport ask for, however the process ends. */
#include "support/profile_rig.h"
#include "support/rig.h"

#include "base/file.h"
#include "base/text.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* Program 0 copies, program 1 receives and program 2 aborts. */
static abele_engine *make_engine(size_t option_count, const abele_option *options)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *a = rig_vector(graph, "a", ABELE_INT32, 1),
                       *b = rig_vector(graph, "b", ABELE_INT32, 1);
    const abele_stream *stream = abele_graph_add_stream(graph, "feed", ABELE_STREAM_IN, ABELE_INT32, 1);
    abele_executable *executable =
        abele_compile(graph,
                      ABELE_PROGRAMS(abele_program_copy(a, b), abele_program_receive(stream, a),
                                     abele_program_abort("out of luck", 0, NULL)),
                      NULL);
    abele_graph_release(graph);
    return abele_engine_create(executable, &(abele_settings){.struct_size = sizeof(abele_settings),
                                                             .option_count = option_count,
                                                             .options = options});
}

#define ENGINE_WITH(...) make_engine(ABELE_LIST(abele_option, __VA_ARGS__))

static bool exists(const char *folder, const char *name)
{
    return access(scratch_file(ab_phrase_of("%s/%s", folder, name).text).text, F_OK) == 0;
}

/* A number of the profile in a scratch folder, which must have all three files. */
static double written(const char *folder, const char *path)
{
    assert_true(exists(folder, "trace.json") && exists(folder, "report.html"));
    abele_profile *profile = abele_profile_load(scratch_file(folder).text);
    const double number = number_at(profile, "%s", path);
    abele_profile_destroy(profile);
    return number;
}

static void each_engine_writes_its_own_folder_and_the_place_is_said_once(void **state)
{
    setenv("ABELE_PROFILE", scratch_file("several/deep").text, 1);
    abele_engine *engines[] = {ENGINE_WITH({"abele.mode", "fast"}), NULL, NULL};
    engines[1] = ENGINE_WITH({"abele.mode", "model"}, {"autoReport.all", "false"});
    engines[2] = make_engine(0, NULL);
    unsetenv("ABELE_PROFILE");
    rig_capture_stderr();
    for (size_t e = 0; e < 3; e++) {
        for (size_t run = 0; run <= e; run++)
            abele_engine_run(engines[e], 0);
        abele_engine_destroy(engines[e]);
    }
    const char *said = rig_captured_stderr();
    assert_says(said, "several/deep/report.html", "several/deep/engine-2");
    assert_null(strstr(said, "engine-3"));
    assert_int_equal(written("several/deep", "programs/0/runs"), 1);
    assert_int_equal(written("several/deep/engine-2", "programs/0/runs"), 2);
    assert_int_equal(written("several/deep/engine-3", "programs/0/runs"), 3);
}

static void run_once(abele_engine *engine)
{
    assert_ok(abele_engine_run(engine, 0));
    abele_engine_destroy(engine);
}

static void poplars_options_choose_what_is_written_and_when(void **state)
{
    run_once(ENGINE_WITH({"autoReport.directory", scratch_file("none").text}));
    assert_false(exists("none", ""));
    run_once(ENGINE_WITH({"autoReport.directory", scratch_file("graph").text}, {"autoReport.all", "true"},
                         {"autoReport.outputExecutionProfile", "false"}));
    assert_int_equal(written("graph", "counted"), 0);

    setenv("POPLAR_ENGINE_OPTIONS", "{\"autoReport.all\": true, \"autoReport.streamAtEachRun\": \"true\"}",
           1);
    abele_engine *engine = ENGINE_WITH({"autoReport.directory", scratch_file("each").text});
    unsetenv("POPLAR_ENGINE_OPTIONS");
    assert_ok(abele_engine_run(engine, 0));
    assert_int_equal(written("each", "programs/0/runs"), 1);
    run_once(engine);
    assert_int_equal(written("each", "programs/0/runs"), 2);
}

static void only_the_first_runs_of_each_program_count_if_asked(void **state)
{
    abele_engine *engine = ENGINE_WITH({"abele.profile", scratch_file("first").text},
                                       {"autoReport.executionProfileProgramRunCount", "2"});
    assert_ok(abele_engine_connect_buffer(engine, "feed", &(int32_t){0}, sizeof(int32_t)));
    for (size_t run = 0; run < 5; run++)
        assert_ok(abele_engine_run(engine, 0));
    assert_ok(abele_engine_run(engine, 1));
    run_once(engine);
    assert_int_equal(written("first", "programs/0/runs"), 2);
    assert_int_equal(written("first", "steps/0/runs"), 2);
    assert_int_equal(written("first", "steps/1/runs"), 1);
    assert_fails(ENGINE_WITH({"autoReport.executionProfileProgramRunCount", "-1"}), ABELE_ERROR_OPTION,
                 "a whole number of at least 0");
}

static void pvti_options_get_a_warning_only_if_no_trace_is_written(void **state)
{
    setenv("PVTI_OPTIONS", "{\"enable\": \"true\"}", 1);
    rig_capture_stderr();
    run_once(ENGINE_WITH({"autoReport.directory", scratch_file("traced").text}, {"autoReport.all", "true"}));
    assert_null(strstr(rig_captured_stderr(), "PVTI_OPTIONS"));
    rig_capture_stderr();
    run_once(make_engine(0, NULL));
    assert_says(rig_captured_stderr(), "PVTI_OPTIONS has no effect");
    unsetenv("PVTI_OPTIONS");
}

static void a_run_that_fails_is_written_at_once_and_keeps_its_error(void **state)
{
    abele_engine *engine = ENGINE_WITH({"abele.profile", scratch_file("failed").text});
    assert_fails(abele_engine_run(engine, 2), ABELE_ERROR_RUNTIME, "out of luck");
    abele_profile *profile = abele_profile_load(scratch_file("failed").text);
    assert_says(text_at(profile, "failure"), "out of luck");
    assert_string_equal(text_at(profile, "findings/0/kind"), "failure");
    abele_profile_destroy(profile);
    abele_engine_destroy(engine);
}

static void an_engine_that_is_refused_for_its_memory_says_why_in_a_profile(void **state)
{
    abele_graph *graph = small_graph(2);
    add_ramp(graph, "hog", 200000, 1, 1);
    const scratch_path folder = scratch_file("refused");
    const abele_option options[] = {{"abele.profile", folder.text}, {"abele.outOfMemoryIsError", "true"}};
    assert_fails(
        abele_engine_create(
            abele_compile(graph, ABELE_PROGRAMS(RIG_NOTHING), NULL),
            &(abele_settings){.struct_size = sizeof(abele_settings), .option_count = 2, .options = options}),
        ABELE_ERROR_MEMORY, "hog");
    assert_int_equal(written("refused", "memory/overfullTiles"), 1);
    abele_graph_release(graph);
}

static void a_folder_that_cannot_be_written_is_refused_early_or_warned_of_late(void **state)
{
    assert_fails(ENGINE_WITH({"abele.profile", write_scratch_file("file", "").text}), ABELE_ERROR_FILE,
                 "cannot write a profile in", "ABELE_PROFILE");

    abele_engine *engine = ENGINE_WITH({"abele.profile", scratch_file("gone").text});
    assert_int_equal(rmdir(scratch_file("gone").text), 0);
    write_scratch_file("gone", "");
    rig_capture_stderr();
    abele_engine_destroy(engine);
    assert_says(rig_captured_stderr(), "warning: the profile was not written", "profile.json");
    assert_int_equal(abele_error_take(NULL), ABELE_OK);
}

/* ---- In a process of its own, which never destroys its engine ---- */

static bool exit_now(void *context, void *data)
{
    exit(0);
}

static int abandon_engine(const char *folder, bool exits_in_callback)
{
    static abele_engine *engine;
    engine = ENGINE_WITH({"abele.profile", folder}, {"abele.threads", "1"});
    abele_engine_connect_callback(engine, "feed", 0, (abele_stream_callback){.fetch = exit_now});
    const pid_t child = fork();
    if (child == 0)
        exit(0);
    waitpid(child, NULL, 0);
    const bool has_child_written = access(ab_phrase_of("%s/profile.json", folder).text, F_OK) == 0;
    return has_child_written || !abele_engine_run(engine, 0) ||
           (exits_in_callback && !abele_engine_run(engine, 1));
}

static void an_engine_that_is_never_destroyed_is_written_at_exit_but_not_by_a_fork(void **state)
{
    for (char *const *way = (char *[]){"return", "callback", NULL}; *way; way++) {
        pid_t child;
        int status;
        assert_int_equal(posix_spawn(&child, "/proc/self/exe", NULL, NULL,
                                     (char *[]){"child", scratch_file(*way).text, *way, NULL}, environ),
                         0);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
        assert_int_equal(written(*way, "programs/0/runs"), 1);
    }
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return abandon_engine(argv[1], strcmp(argv[2], "callback") == 0);
    setenv("ABELE_LOG_LEVEL", "warn", 1);
    setenv("ABELE_LOG_DEST", "stderr", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_engine_writes_its_own_folder_and_the_place_is_said_once),
        cmocka_unit_test(poplars_options_choose_what_is_written_and_when),
        cmocka_unit_test(only_the_first_runs_of_each_program_count_if_asked),
        cmocka_unit_test(pvti_options_get_a_warning_only_if_no_trace_is_written),
        cmocka_unit_test(a_run_that_fails_is_written_at_once_and_keeps_its_error),
        cmocka_unit_test(an_engine_that_is_refused_for_its_memory_says_why_in_a_profile),
        cmocka_unit_test(a_folder_that_cannot_be_written_is_refused_early_or_warned_of_late),
        cmocka_unit_test(an_engine_that_is_never_destroyed_is_written_at_exit_but_not_by_a_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
