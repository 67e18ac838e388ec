/* Checking changes no result. Random programs race, skip outputs and write through inputs on purpose, so
 * those are allowed or merely counted; they never leave their fields. */
#include "support/random_program.h"

#include "base/memory.h"

static size_t check_seed(uint64_t seed, bool compiled, const char *ignored)
{
    random_program program;
    random_program_create(&program, seed, compiled);
    const abele_option options[] = {
        {"abele.mode", "check"}, {"abele.threads", seed % 2 ? "3" : "1"}, {"abele.check.ignore", ignored}};
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = AB_COUNT_OF(options), .options = options};
    abele_engine *engine = abele_engine_create(abele_executable_retain(program.executable), &settings);
    assert_ok(engine);

    size_t faulty_runs = 0;
    uint64_t *data = AB_NEW(uint64_t, program.maker.element_count);
    for (int run = 0; run < 2; run++) {
        random_program_interpret(&program);
        abele_error error = {0};
        if (!abele_engine_run(engine, 0)) {
            abele_error_take(&error);
            assert_non_null(strstr(error.message, "the checker found"));
            assert_null(strstr(error.message, "out-of-bounds"));
            faulty_runs++;
        }
        for (size_t v = 0; v < program.maker.variables.count; v++) {
            assert_ok(abele_engine_read(engine, (char[]){(char)('0' + v), 0}, data, ABELE_UNKNOWN_SIZE));
            random_program_expect(&program, v, data);
        }
    }
    free(data);
    abele_engine_destroy(engine);
    random_program_free(&program);
    return faulty_runs;
}

static void they_are_clean_but_for_what_they_rely_on(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(24); seed++)
        assert_int_equal(
            check_seed(seed, seed % 3 != 0, "uninitialised,unwritten-output,vertex-race,input-write"), 0);
}

static void finding_faults_changes_nothing(void **state)
{
    size_t faulty_runs = 0;
    for (uint64_t seed = 1000; seed < 1000 + seed_count(12); seed++)
        faulty_runs += check_seed(seed, seed % 3 != 0, "undefined-delivery");
    assert_true(faulty_runs > 0);
}

static void nor_does_packing_the_rows(void **state)
{
    for (uint64_t seed = 2000; seed < 2000 + seed_count(6); seed++)
        check_seed(seed, true, "undefined-delivery,out-of-bounds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_clean_but_for_what_they_rely_on),
        cmocka_unit_test(finding_faults_changes_nothing),
        cmocka_unit_test(nor_does_packing_the_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
