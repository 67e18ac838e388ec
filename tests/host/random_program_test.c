/* Random programs give the reference interpreter's bits, however they are planned and on any number of
 * threads. */
#include "support/random_program.h"

#include "host/host.h"
#include "runtime/flow.h"

static const size_t thread_counts[] = {1, 2, 7};

/* Runs twice on each number of threads. A NULL `tuning` is the real one. */
static void check_seed(uint64_t seed, bool compiled, bool specialise, const ab_tuning *tuning,
                       ab_host_choices *choices)
{
    enum { COUNTS = AB_COUNT_OF(thread_counts), VARIABLES = 7 };
    random_program program;
    random_program_create(&program, seed, compiled);
    const abele_executable *executable = program.executable;
    ab_host_io *io = ab_host_io_create(executable, true);

    ab_backend *backends[COUNTS];
    ab_flow *flows[COUNTS];
    ab_access *reads[COUNTS][VARIABLES];
    for (size_t t = 0; t < COUNTS; t++) {
        const ab_backend_options options = {.threads = thread_counts[t], .specialise = specialise};
        ab_backend *backend = backends[t] = ab_host_create_tuned(executable, &options, tuning, choices);
        assert_ok(backend);
        flows[t] = ab_flow_create(executable, backend, io);
        for (size_t v = 0; v < VARIABLES; v++)
            reads[t][v] = backend->plan_access(backend, &executable->host_reads.items[v].view);
        assert_ok(flows[t] && backend->prepare(backend) && backend->reset(backend));
    }

    uint64_t *data = AB_NEW(uint64_t, program.maker.element_count);
    for (int run = 0; run < 2; run++) {
        random_program_interpret(&program);
        for (size_t t = 0; t < COUNTS; t++) {
            assert_ok(ab_flow_run(flows[t], 0));
            for (size_t v = 0; v < VARIABLES; v++) {
                backends[t]->read(backends[t], NULL, reads[t][v], 0, data);
                random_program_expect(&program, v, data);
            }
        }
    }
    for (size_t t = 0; t < COUNTS; t++) {
        ab_flow_destroy(flows[t]);
        backends[t]->destroy(backends[t]);
    }
    free(data);
    ab_host_io_destroy(io);
    random_program_free(&program);
}

static void with_the_real_tuning(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(60); seed++)
        check_seed(seed, false, true, NULL, NULL);
}

static void with_every_optimisation_forced(void **state)
{
    ab_host_choices choices = {0};
    for (uint64_t seed = 1000; seed < 1000 + seed_count(200); seed++) {
        const ab_tuning tuning = random_program_tuning(seed);
        check_seed(seed, false, true, &tuning, &choices);
    }
    assert_true(choices.phases && choices.task_graphs && choices.blocked_loops && choices.staged_vertices &&
                choices.listed_fields);
}

static void with_codelets_that_have_globals_and_write_their_inputs(void **state)
{
    for (uint64_t seed = 2000; seed < 2000 + seed_count(40); seed++) {
        const ab_tuning tuning = random_program_tuning(seed);
        check_seed(seed, true, false, &tuning, NULL);
    }
}

static void with_specialised_codelets(void **state)
{
    ab_host_choices choices = {0};
    for (uint64_t seed = 3000; seed < 3000 + seed_count(8); seed++) {
        const ab_tuning tuning = random_program_tuning(seed);
        check_seed(seed, true, true, &tuning, &choices);
    }
    assert_true(choices.specialisations > 0);
}

static void after_saving_and_loading(void **state)
{
    for (uint64_t seed = 4000; seed < 4000 + seed_count(30); seed++) {
        random_program program;
        random_program_create(&program, seed, false);
        size_t size;
        void *file = abele_executable_encode(program.executable, &size);
        abele_engine *engine = abele_engine_create(abele_executable_decode(file, size, NULL), NULL);
        assert_ok(abele_engine_run(engine, 0) && abele_engine_reset(engine) && abele_engine_run(engine, 0));
        random_program_interpret(&program);

        uint64_t *data = AB_NEW(uint64_t, program.maker.element_count);
        for (size_t v = 0; v < program.maker.variables.count; v++) {
            assert_ok(abele_engine_read(engine, (char[]){(char)('0' + v), 0}, data, ABELE_UNKNOWN_SIZE));
            random_program_expect(&program, v, data);
        }
        free(data);
        abele_free(file);
        abele_engine_destroy(engine);
        random_program_free(&program);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_the_real_tuning),
        cmocka_unit_test(with_every_optimisation_forced),
        cmocka_unit_test(after_saving_and_loading),
        cmocka_unit_test(with_codelets_that_have_globals_and_write_their_inputs),
        cmocka_unit_test(with_specialised_codelets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
