/* No pass changes anything that the host can see of a random program, alone or with the others, however the
 * result is planned. The reference is the model's replay, which runs each step as it was given. */
#include "support/random_operands.h"
#include "support/random_program.h"

#include "executable/tree.h"
#include "host/host.h"
#include "ipu/replay.h"
#include "optimise/optimise.h"
#include "runtime/flow.h"

#include <math.h>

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
        const size_t count = TRANSFERS * stream->count;
        char *elements = add_sighting(self, stream->name, stream->type, count);
        random_elements(random, stream->type, count, elements);
        assert_ok(
            ab_host_stream_connect_ring(io->streams[s], elements, count * abele_type_size(stream->type)));
    }
}

static ab_access **plan_accesses(ab_backend *backend, size_t count, const ab_host_handle *handles,
                                 ab_arena *arena)
{
    ab_access **accesses = AB_ARENA_NEW(arena, ab_access *, count);
    for (size_t h = 0; h < count; h++)
        accesses[h] = backend->plan_access(backend, &handles[h].view);
    return accesses;
}

/* Runs programs in the order that the seed gives, with host writes and reads between them. */
static record observe(const abele_executable *executable, ab_backend *backend, uint64_t seed)
{
    assert_ok(backend);
    record self = {0};
    generator random = {seed};
    const ab_host_handle *reads = executable->host_reads.items, *writes = executable->host_writes.items;
    ab_host_io *io = ab_host_io_create(executable, true);
    ab_flow *flow = ab_flow_create(executable, backend, io);
    ab_access **reading = plan_accesses(backend, executable->host_reads.count, reads, &self.arena),
              **writing = plan_accesses(backend, executable->host_writes.count, writes, &self.arena);
    assert_ok(flow && backend->prepare(backend) && backend->reset(backend));
    connect_streams(&self, io, &random);

    for (size_t run = 0; run < RUNS; run++) {
        for (size_t h = 0; h < executable->host_writes.count; h += 1 + random_below(&random, 2)) {
            char *elements = add_sighting(&self, writes[h].name, writes[h].view.type, writes[h].view.count);
            random_elements(&random, writes[h].view.type, writes[h].view.count, elements);
            backend->write(backend, NULL, writing[h], 0, elements);
        }
        const size_t count = executable->programs.count;
        assert_ok(ab_flow_run(flow, run < count && seed % 2 ? run : random_below(&random, count)));
        for (size_t h = 0; h < executable->host_reads.count; h++)
            backend->read(backend, NULL, reading[h], 0,
                          add_sighting(&self, reads[h].name, reads[h].view.type, reads[h].view.count));
    }
    ab_flow_destroy(flow);
    ab_host_io_destroy(io);
    return self;
}

static double value_at(const sighting *seen, size_t index)
{
    double value;
    abele_type_convert(ABELE_DOUBLE, &value, seen->type, seen->elements + index * abele_type_size(seen->type),
                       1);
    return value;
}

static void expect_same(const record *expected, const record *found, const char *setting)
{
    for (size_t s = 0; s < expected->sightings.count; s++) {
        const sighting *a = &expected->sightings.items[s], *b = &found->sightings.items[s];
        const size_t size = abele_type_size(a->type);
        if (memcmp(a->elements, b->elements, a->count * size) == 0)
            continue;
        for (size_t i = 0; i < a->count; i++)
            if (memcmp(a->elements + i * size, b->elements + i * size, size) != 0 &&
                !(isnan(value_at(a, i)) && isnan(value_at(b, i))))
                fail_msg("%s: %s[%zu] is %.17g, not %.17g (sighting %zu)", setting, a->name, i,
                         value_at(b, i), value_at(a, i), s);
    }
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

/* ---- Trials ---- */

typedef struct trial {
    uint64_t seed;
    random_program program;
    record expected;
} trial;

typedef struct tally {
    ab_host_choices choices;
    size_t rewritten, contracted;
} tally;

static void begin_trial(trial *self, uint64_t seed)
{
    self->seed = seed;
    random_program_create_with_operators(&self->program, seed);
    ab_backend *replay = ab_replay_create(self->program.executable, &(ab_backend_options){0});
    self->expected = observe(self->program.executable, replay, seed);
    replay->destroy(replay);
}

static void end_trial(trial *self)
{
    free_record(&self->expected);
    random_program_free(&self->program);
}

static void compare(const trial *self, ab_backend_options options, const ab_tuning *tuning, tally *counts)
{
    const abele_executable *executable = self->program.executable;
    ab_backend *host = ab_host_create_tuned(executable, &options, tuning, &counts->choices);
    record found = observe(executable, host, self->seed);
    expect_same(&self->expected, &found,
                ab_phrase_of("seed %llu, %zu threads, skipping %#x", (unsigned long long)self->seed,
                             options.threads, options.skipped_passes)
                    .text);
    const ab_optimised *optimised = ab_host_optimised(host);
    counts->rewritten += optimised && is_rewritten(executable, optimised);
    counts->contracted += optimised ? count_contracted(optimised) : 0;
    host->destroy(host);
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

static const char *const pass_names[] = {"forward", "prune", "fuse", "batch", "slab"};

static void each_pass_alone(void **state)
{
    tally counts[AB_COUNT_OF(pass_names)] = {0};
    const size_t seeds = seed_count(60);
    for (uint64_t seed = 0; seed < seeds; seed++) {
        trial now;
        begin_trial(&now, seed);
        const ab_tuning tuning = random_program_tuning(seed);
        for (size_t p = 0; p < AB_COUNT_OF(pass_names); p++)
            compare(&now,
                    (ab_backend_options){threads_for(seed + p), .skipped_passes = ~pass_named(pass_names[p])},
                    &tuning, &counts[p]);
        end_trial(&now);
    }
    for (size_t p = 0; p < AB_COUNT_OF(pass_names); p++)
        if (counts[p].rewritten < seeds / 10)
            fail_msg("%s changed only %zu of %zu programs", pass_names[p], counts[p].rewritten, seeds);
}

static void all_passes_all_but_one_and_none(void **state)
{
    tally counts = {0};
    for (uint64_t seed = 100000; seed < 100000 + seed_count(60); seed++) {
        trial now;
        begin_trial(&now, seed);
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
    assert_true(chosen->fused_steps && counts.contracted);
    assert_true(chosen->steered_operands && chosen->jobs_in_task_graphs);
}

static void with_native_loops(void **state)
{
    tally counts = {0};
    for (uint64_t seed = 200000; seed < 200000 + seed_count(3); seed++) {
        trial now;
        begin_trial(&now, seed);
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
        cmocka_unit_test(with_native_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
