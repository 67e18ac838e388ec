/* `abele cache` and `abele doctor`. */
#include "faults/rig.h"

#include <jansson.h>

static char output[16384];

/* Runs `abele ARGUMENTS` in a shell, after `environment`, and checks its status and what it prints. */
#define expect_abele(environment, arguments, status, ...)                                                    \
    run_abele(environment " '" ABELE_COMMAND "' " arguments " 2>&1", status,                                 \
              (const char *const[]){__VA_ARGS__, NULL})

static void run_abele(const char *command, int expected, const char *const *words)
{
    FILE *pipe = popen(command, "r");
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    const int status = pclose(pipe);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != expected)
        fail_msg("%s ended with %#x:\n%s", command, status, output);
    for (; *words; words++)
        if (!strstr(output, *words))
            fail_msg("%s did not say \"%s\":\n%s", command, *words, output);
}

static void the_cache_is_shown_and_cleared(void **state)
{
    const scratch_path cache = use_directory("ABELE_CACHE_DIR", "a \"cache\"");
    expect_working_codelet(1);
    expect_abele("", "cache", 0, cache.text, "entries    3", "256.0 MiB");
    expect_abele("ABELE_CACHE_LIMIT=3K", "cache show --json", 0, "{");
    json_t *shown = json_loads(output, 0, NULL);
    assert_string_equal(json_string_value(json_object_get(shown, "directory")), cache.text);
    assert_int_equal(json_integer_value(json_object_get(shown, "entries")), 3);
    assert_int_equal(json_integer_value(json_object_get(shown, "bytes")), describe_system().cache_bytes);
    assert_int_equal(json_integer_value(json_object_get(shown, "limitBytes")), 3072);
    json_decref(shown);

    expect_abele("", "cache clean", 2, "show or clear");
    expect_abele("", "cache clear", 0, "entries    0");
    assert_int_equal(count_files(cache.text), 0);
    expect_abele("ABELE_CACHE_DIR= XDG_CACHE_HOME= HOME=", "cache --json", 0, "\"directory\": null");
    expect_abele("ABELE_CACHE_DIR=/dev/null", "cache", 1, "Not a directory", "ABELE_CACHE_DIR");
}

static void the_doctor_finds_each_problem(void **state)
{
    const scratch_path folder = use_directory(NULL, "untouched");
    setenv("ABELE_CACHE_DIR", scratch_file("untouched/not/yet").text, 1);
    expect_abele("", "doctor", 0, "ok       C compiler", "ok       C++ compiler", "ok       cache",
                 "usable core");
    assert_int_equal(count_files(folder.text), 0);

    expect_abele("ABELE_CLANG=false ABELE_CACHE_DIR= XDG_CACHE_HOME= HOME=", "doctor", 3, "PROBLEM  cache",
                 "set ABELE_CACHE_DIR", "PROBLEM  C compiler", "install clang", "3 problems");
    expect_abele("ABELE_THREADS=none ABELE_CACHE_LIMIT=lots", "doctor", 3, "ABELE_CACHE_LIMIT is 'lots'",
                 "PROBLEM  engine", "ABELE_THREADS", "2 problems");
    expect_abele("ABELE_MODE=none ABELE_CACHE_DIR=/proc/self/absent", "doctor", 3,
                 "cannot write in '/proc/self/absent'");
    expect_abele("ABELE_MODE=none PATH=/absent", "doctor", 3, "absent   MPI", "openmpi-bin", "1 problem\n");
}

/* As when Abele was built with Open MPI, and is installed without. */
static void a_missing_mpi_is_named(void **state)
{
    setenv("PLACE", use_directory(NULL, "lib").text, 1);
    assert_int_equal(system("cd \"$PLACE\" && cp '" BUILD_DIR "'/lib/libabele.so.? . && "
                            "cc -shared -x c /dev/null -o libgone.so && "
                            "cc -shared -Wl,--no-as-needed -L. -lgone -o libabele_mpi.so && rm libgone.so"),
                     0);
    expect_abele("LD_LIBRARY_PATH=\"$PLACE\"", "launch true", 1, "libgone.so", "Install Open MPI");
    expect_abele("LD_LIBRARY_PATH=\"$PLACE\" ABELE_MODE=none", "doctor", 3, "absent   MPI", "libgone.so",
                 "Install Open MPI");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cache_is_shown_and_cleared),
        cmocka_unit_test(the_doctor_finds_each_problem),
        cmocka_unit_test(a_missing_mpi_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
