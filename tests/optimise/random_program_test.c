/* No pass changes anything that the host can see of a random program, alone or with the others, however the
 * result is planned, and wherever a run fails. The reference is the model's replay, which runs each step as
 * it was given. */
#include "support/host_rig.h"
#include "support/plain_codelets.h"
#include "support/random_operands.h"
#include "support/random_program.h"
#include "support/rotating_loop.h"

#include "executable/tree.h"
#include "ipu/replay.h"
#include "runtime/flow_plan.h"

enum { RUNS = 4, TRANSFERS = 3 };

/* ---- What the host sees ---- */

typedef struct sighting {
    const char *name;
    abele_type type;
    size_t count;
    char *elements;
} sighting;

typedef struct record {
    ab_arena arena;
    AB_ARRAY(sighting) sightings;
    size_t failures, recoveries; /* runs that failed, and runs that succeeded after one had */
} record;

static char *add_sighting(record *self, const char *name, abele_type type, size_t count)
{
    char *elements = ab_arena_alloc(&self->arena, count, abele_type_size(type));
    AB_PUSH(&self->sightings, (sighting){name, type, count, elements});
    return elements;
}

static void free_record(record *self)
{
    free(self->sightings.items);
    ab_arena_free(&self->arena);
}

static void connect_streams(record *self, const ab_host_io *io, generator *random)
{
    for (size_t s = 0; s < io->executable->streams.count; s++) {
        const ab_stream *stream = &io->executable->streams.items[s];
        const size_t count = TRANSFERS * io->executable->replica_count * stream->count;
        char *elements = add_sighting(self, stream->name, stream->type, count);
        random_elements(random, stream->type, count, elements);
        assert_ok(
            ab_host_stream_connect_ring(io->streams[s], elements, count * abele_type_size(stream->type)));
    }
}

static void run_program(record *self, const host_rig *rig, size_t program)
{
    abele_error error = {0};
    const bool succeeded = ab_flow_run(rig->flow, program);
    assert_int_equal(succeeded, abele_error_take(&error) == ABELE_OK);
    strncpy(add_sighting(self, "the error", ABELE_UINT8, sizeof error.message),
            succeeded ? "" : error.message, sizeof error.message);
    self->recoveries += succeeded && self->failures;
    self->failures += !succeeded;
}

/* Runs programs in the order that the seed gives, with host writes and reads between them. */
static record observe(const host_rig *rig, uint64_t seed)
{
    record self = {0};
    generator random = {seed};
    const abele_executable *executable = rig->executable;
    const size_t replicas = executable->replica_count, programs = executable->programs.count;
    connect_streams(&self, rig->io, &random);
    for (size_t run = 0; run < RUNS; run++) {
        for (size_t h = 0; h < executable->host_writes.count; h += 1 + random_below(&random, 2)) {
            const ab_view *view = &executable->host_writes.items[h].view;
            void *elements = ab_arena_alloc(&self.arena, view->count, abele_type_size(view->type));
            random_elements(&random, view->type, view->count, elements);
            rig->backend->write(rig->backend, NULL, rig->writes[h], h % replicas, elements);
        }
        run_program(&self, rig, run < programs && seed % 2 ? run : random_below(&random, programs));
        for (size_t h = 0; h < executable->host_reads.count * replicas; h++) {
            const ab_host_handle *read = &executable->host_reads.items[h / replicas];
            rig->backend->read(rig->backend, NULL, rig->reads[h / replicas], h % replicas,
                               add_sighting(&self, read->name, read->view.type, read->view.count));
        }
    }
    return self;
}

/* ---- What the passes did ---- */

/* Whether any of the user's work has been replaced or removed, or any variable lacks memory of its own. */
static bool is_rewritten(const abele_executable *given, const ab_optimised *optimised)
{
    const abele_executable *copy = ab_optimised_executable(optimised);
    uint64_t *before = ab_count_places(given), *after = ab_count_places(copy);
    bool differs = false;
    for (size_t s = 0; s < given->steps.count; s++)
        differs |= ab_step_is_work(&given->steps.items[s]) && before[s] && !after[s];
    for (size_t v = 0; v < copy->variables.count; v++)
        differs |= copy->variables.items[v].residence == AB_TRANSIENT;
    free(before);
    free(after);
    return differs;
}

static size_t count_contracted(const ab_optimised *optimised)
{
    size_t count = 0;
    for (size_t s = 0; s < ab_optimised_executable(optimised)->steps.count; s++)
        count += ab_optimised_fusion(optimised, s) ? ab_optimised_fusion(optimised, s)->contracted_count : 0;
    return count;
}

static size_t count_rotated(const abele_executable *given, const ab_optimised *optimised)
{
    ab_flow_plan plan;
    ab_flow_plan_outline(&plan, given);
    size_t count = 0;
    ab_stretch parts[AB_MOST_STRETCH_PARTS];
    for (size_t n = 0; n < plan.nodes.count; n++)
        count += plan.nodes.items[n]->kind == AB_FLOW_WORK &&
                 ab_optimised_stretches(optimised, &plan.nodes.items[n]->stretch, parts) > 1;
    ab_flow_plan_free(&plan);
    return count;
}

/* ---- Trials ---- */

typedef struct trial {
    uint64_t seed;
    random_program program;
    record expected;
} trial;

typedef struct tally {
    size_t rewritten, contracted, rotated;
    ab_host_choices choices;
} tally;

static void replay_trial(trial *self)
{
    abele_executable *executable = abele_executable_retain(self->program.executable);
    host_rig replay = host_rig_around(executable, ab_replay_create(executable, &(ab_backend_options){0}));
    self->expected = observe(&replay, self->seed);
    assert_true(self->program.has_failures || self->expected.failures == 0);
    host_rig_destroy(&replay);
}

static void begin_trial(trial *self, uint64_t seed, void (*create)(random_program *, uint64_t))
{
    self->seed = seed;
    create(&self->program, seed);
    replay_trial(self);
}

static void end_trial(trial *self)
{
    free_record(&self->expected);
    random_program_free(&self->program);
}

static void compare(const trial *self, ab_backend_options options, const ab_tuning *tuning, tally *counts)
{
    abele_executable *executable = abele_executable_retain(self->program.executable);
    host_rig rig =
        host_rig_around(executable, ab_host_create_tuned(executable, &options, tuning, &counts->choices));
    record found = observe(&rig, self->seed);
    for (size_t s = 0; s < found.sightings.count; s++) {
        const sighting *seen = &found.sightings.items[s];
        const ab_phrase what =
            ab_phrase_of("seed %llu on %zu threads, skipping %#x: %s", (unsigned long long)self->seed,
                         options.threads, options.skipped_passes, seen->name);
        expect_same_elements(what.text, seen->type, seen->count, seen->elements,
                             self->expected.sightings.items[s].elements);
    }
    const ab_optimised *optimised = ((const ab_host *)rig.backend)->optimised;
    counts->rewritten += optimised && is_rewritten(executable, optimised);
    counts->contracted += optimised ? count_contracted(optimised) : 0;
    counts->rotated += count_rotated(executable, optimised);
    host_rig_destroy(&rig);
    free_record(&found);
}

static size_t threads_for(uint64_t number)
{
    return (const size_t[]){1, 2, 7}[number % 3];
}

static unsigned pass_named(const char *name)
{
    unsigned pass;
    assert_true(ab_passes_parse(name, &pass));
    return pass;
}

static const char *const pass_names[] = {"rename", "forward", "prune", "fuse",
                                         "batch",  "slab",    "share", "families, layout, gangs"};

static void each_pass_alone(void **state)
{
    tally counts[AB_COUNT_OF(pass_names)] = {0};
    const size_t seeds = seed_count(90);
    for (uint64_t seed = 0; seed < seeds; seed++) {
        trial now;
        begin_trial(&now, seed, random_program_create_with_operators);
        const ab_tuning tuning = random_program_tuning(seed);
        for (size_t p = 0; p < AB_COUNT_OF(pass_names); p++)
            compare(&now,
                    (ab_backend_options){threads_for(seed + p), .skipped_passes = ~pass_named(pass_names[p])},
                    &tuning, &counts[p]);
        end_trial(&now);
    }
    for (size_t p = 0; p < AB_COUNT_OF(pass_names); p++)
        if (counts[p].rewritten < seeds / 20)
            fail_msg("%s changed only %zu of %zu programs", pass_names[p], counts[p].rewritten, seeds);
}

static void all_passes_all_but_one_and_none(void **state)
{
    tally counts = {0};
    for (uint64_t seed = 100000; seed < 100000 + seed_count(60); seed++) {
        trial now;
        begin_trial(&now, seed, random_program_create_with_operators);
        for (size_t t = 0; t < 5; t++) {
            const ab_tuning tuning = random_program_tuning(seed + t);
            const unsigned skipped = t < 3    ? 0
                                     : t == 3 ? pass_named(pass_names[seed % AB_COUNT_OF(pass_names)])
                                              : AB_ALL_PASSES;
            compare(&now, (ab_backend_options){threads_for(seed + t), .skipped_passes = skipped}, &tuning,
                    &counts);
        }
        compare(&now, (ab_backend_options){.threads = threads_for(seed)}, NULL, &(tally){0});
        end_trial(&now);
    }
    const ab_host_choices *chosen = &counts.choices;
    assert_true(chosen->phases && chosen->task_graphs && chosen->blocked_loops && chosen->staged_vertices);
    assert_true(counts.contracted > 0);
    assert_true(chosen->steered_operands && chosen->jobs_in_task_graphs);
}

static void a_failed_run_stops_at_the_failing_step(void **state)
{
    tally counts = {0};
    size_t failures = 0, recoveries = 0;
    const size_t seeds = seed_count(54);
    for (uint64_t seed = 300000; seed < 300000 + seeds; seed++) {
        trial now;
        begin_trial(&now, seed, random_program_create_with_failures);
        const ab_tuning tuning = random_program_tuning(seed);
        const unsigned alone = pass_named(pass_names[seed % AB_COUNT_OF(pass_names)]);
        compare(&now, (ab_backend_options){.threads = threads_for(seed / 3)}, &tuning, &counts);
        compare(&now, (ab_backend_options){threads_for(seed / 3 + 1), .skipped_passes = ~alone}, &tuning,
                &counts);
        failures += now.expected.failures;
        recoveries += now.expected.recoveries;
        end_trial(&now);
    }
    assert_true(failures > seeds / 2 && recoveries > seeds / 4);
    assert_true(counts.rewritten > seeds && counts.contracted && counts.choices.task_graphs);
}

/* Returns whether the loop rotates. It must give what replay does, with that pass alone or with all. */
static bool try_rotating(const char *sweep, unsigned traits, uint64_t seed, bool is_alone)
{
    trial now = {seed, .program = {.executable = rotating_loop_create(sweep, traits, seed),
                                   .has_failures = traits & LOOP_MAY_FAIL}};
    replay_trial(&now);
    tally counts = {0};
    const ab_tuning tuning = random_program_tuning(seed);
    compare(&now,
            (ab_backend_options){1 + seed % 2, .skipped_passes = is_alone ? ~pass_named("stage, rotate") : 0},
            &tuning, &counts);
    end_trial(&now);
    return counts.rotated;
}

static void loops_that_copy_new_over_old(void **state)
{
    static const char *const sweeps[] = {NULL,     NULL,       "Masked", "Masked", "Masked",
                                         "Masked", "Masked",   "Forked", "Forked", "Fickle",
                                         "Adding", "Counting", "Holding"};
    const size_t seeds = seed_count(36);
    size_t rotated = 0;
    for (uint64_t seed = 400000; seed < 400000 + seeds; seed++) {
        generator random = {~seed};
        unsigned traits = (unsigned)random_bits(&random) & LOOP_USUAL;
        traits |= random_below(&random, 2) ? 0 : 1U << random_below(&random, LOOP_TRAIT_COUNT);
        traits |= random_below(&random, 3) ? 0 : LOOP_MAPS_IN_PLACE;
        traits |= random_below(&random, 6) ? 0 : LOOP_IS_SHUFFLED;
        rotated +=
            try_rotating(sweeps[random_below(&random, AB_COUNT_OF(sweeps))], traits, seed, seed % 3 == 0);
    }
    if (rotated < seeds / 4)
        fail_msg("only %zu of %zu loops rotate", rotated, seeds);
}

static void a_loop_rotates_only_if_nothing_could_tell(void **state)
{
    static const struct {
        const char *sweep;
        unsigned traits;
        bool rotates;
    } cases[] = {
        {"Masked", 0, true},
        {"Forked", LOOP_COPIES_CELLS | LOOP_COPIES_BY_BLOCK, true},
        {NULL, LOOP_COPIES_CELLS, true},
        {"Masked", LOOP_HAS_THREE_LEVELS | LOOP_HAS_TWO_FIELDS, true},
        {"Masked", LOOP_HAS_BLOCKS | LOOP_HAS_SOURCE, true},
        {"Masked", LOOP_HAS_BLOCKS | LOOP_COPIES_CELLS | LOOP_WRITES_RIM, true},
        {"Masked", LOOP_READS_RIMS, true},
        {"Masked", LOOP_HAS_BARE_HEAD, true},
        {"Masked", LOOP_HAS_BARE_HEAD | LOOP_HAS_BARE_TAIL | LOOP_HAS_THREE_LEVELS, true},
        {NULL, LOOP_MAPS_IN_PLACE, true},
        {NULL, LOOP_MAPS_IN_PLACE | LOOP_HAS_BLOCKS, true},
        {"Forked", LOOP_CHANGES_MASK, true},
        {"Masked", LOOP_CHANGES_MASK, false},
        {"Fickle", 0, false},
        {"Adding", 0, false},
        {"Counting", 0, false},
        {"Holding", 0, false},
        {"Counting", LOOP_HAS_BARE_HEAD, false},
        {"Masked", LOOP_IS_SHORT, false},
        {"Masked", LOOP_IS_LONG, false},
        {"Masked", LOOP_MAY_FAIL, false},
        {"Masked", LOOP_READS_STALE, false},
        {"Masked", LOOP_READS_RIMS | LOOP_COPIES_CELLS, false},
        {"Masked", LOOP_COPIES_UNLIKE | LOOP_HAS_THREE_LEVELS, false},
        {"Masked", LOOP_READS_HALF_COPIED, false},
        {"Masked", LOOP_HAS_BARE_HEAD | LOOP_HAS_BLOCKS, false}, /* the Output's rows lie end to end */
        {NULL, LOOP_HAS_BARE_HEAD | LOOP_HAS_BARE_TAIL | LOOP_HAS_THREE_LEVELS | LOOP_HAS_BLOCKS, true},
    };
    for (size_t c = 0; c < AB_COUNT_OF(cases); c++)
        if (try_rotating(cases[c].sweep, cases[c].traits, c, !cases[c].rotates) != cases[c].rotates)
            fail_msg("loop %zu %s", c, cases[c].rotates ? "does not rotate" : "rotates");
}

static void with_native_loops(void **state)
{
    tally counts = {0};
    for (uint64_t seed = 200000; seed < 200000 + seed_count(3); seed++) {
        trial now;
        begin_trial(&now, seed, random_program_create_with_operators);
        const ab_tuning tuning = random_program_tuning(seed);
        compare(&now, (ab_backend_options){threads_for(seed), .specialise = true}, &tuning, &counts);
        end_trial(&now);
    }
    assert_true(counts.choices.native_loops > 0);
}

static void the_programs_use_every_kernel(void **state)
{
    const char *missing[] = {"convolution", "count_correct", "fill",    "find_extreme", "iota",
                             "labelled",    "loss",          "map",     "matmul",       "random",
                             "reduce",      "slice",         "softmax", "sort",         "update"};
    for (uint64_t seed = 0; seed < 60; seed++) {
        random_program program;
        random_program_create_with_operators(&program, seed);
        for (size_t s = 0; s < program.executable->steps.count; s++) {
            const ab_step *step = &program.executable->steps.items[s];
            for (size_t k = 0; step->kind == AB_STEP_KERNEL && k < AB_COUNT_OF(missing); k++)
                if (missing[k] && strcmp(step->kernel->name, ab_phrase_of("abele.%s", missing[k]).text) == 0)
                    missing[k] = NULL;
        }
        random_program_free(&program);
    }
    for (size_t k = 0; k < AB_COUNT_OF(missing); k++)
        if (missing[k])
            fail_msg("no program uses abele.%s", missing[k]);
}

int main(void)
{
    setenv("ABELE_LOG_LEVEL", "error", false); /* the largest shapes overfill their tiles */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_use_every_kernel),
        cmocka_unit_test(each_pass_alone),
        cmocka_unit_test(all_passes_all_but_one_and_none),
        cmocka_unit_test(a_failed_run_stops_at_the_failing_step),
        cmocka_unit_test(loops_that_copy_new_over_old),
        WITH_PLAIN_CODELETS(a_loop_rotates_only_if_nothing_could_tell),
        cmocka_unit_test(with_native_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
