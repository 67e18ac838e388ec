/* What the flow hands a back end, seen by one that only keeps records, on step trees made by hand. */
#include "support/support.h"

#include "runtime/flow.h"

struct ab_work {
    ab_stretch stretch;
};

typedef struct recorder {
    ab_backend backend;
    ab_arena arena;
    AB_ARRAY(ab_work *) planned;
    size_t planned_steps;
    uint64_t trace; /* a hash of the steps that have run, in order */
} recorder;

static void note(uint64_t *trace, size_t step)
{
    *trace = *trace * 0x100000001b3U + step + 1;
}

static ab_work *plan_work(ab_backend *backend, const ab_stretch *stretch)
{
    recorder *self = (recorder *)backend;
    ab_work *work = AB_ARENA_NEW(&self->arena, ab_work, 1);
    work->stretch = *stretch;
    work->stretch.steps = AB_ARENA_COPY(&self->arena, stretch->steps, stretch->step_count);
    AB_PUSH(&self->planned, work);
    self->planned_steps += stretch->step_count;
    return work;
}

static bool run_work(ab_backend *backend, ab_work *work, size_t replica)
{
    for (uint64_t i = 0; i < work->stretch.repeats; i++)
        for (size_t j = 0; j < work->stretch.step_count; j++)
            note(&((recorder *)backend)->trace, work->stretch.steps[j]);
    return true;
}

static abele_executable *executable;
static recorder record;
static ab_flow *flow;

static int set_up(void **state)
{
    executable = ab_executable_create();
    executable->replica_count = 1;
    record = (recorder){.backend = {.plan_work = plan_work, .run = run_work}};
    flow = NULL;
    return 0;
}

static int tear_down(void **state)
{
    ab_flow_destroy(flow);
    abele_executable_release(executable);
    free(record.planned.items);
    ab_arena_free(&record.arena);
    return 0;
}

static size_t add(ab_step_kind kind, uint64_t number, size_t count, const size_t *children)
{
    const ab_step step = {.kind = kind,
                          .number = number,
                          .name = "",
                          .text = "stop",
                          .child_count = count,
                          .children = AB_ARENA_COPY(&executable->arena, children, count)};
    AB_PUSH(&executable->steps, step);
    return executable->steps.count - 1;
}

#define WORK() add(AB_STEP_SYNC, 0, 0, NULL)
#define NOT_WORK() add(AB_STEP_ABORT, 0, 0, NULL)
#define SEQUENCE(...) add(AB_STEP_SEQUENCE, 0, ABELE_LIST(size_t, __VA_ARGS__))
#define REPEAT(count, body) add(AB_STEP_REPEAT, count, ABELE_LIST(size_t, body))

static void plan(size_t root)
{
    AB_PUSH(&executable->programs, root);
    flow = ab_flow_create(executable, &record.backend, NULL);
    assert_ok(flow);
}

static void assert_stretch(size_t index, uint64_t repeats, double frequency, size_t count,
                           const size_t *steps)
{
    const ab_stretch *stretch = &record.planned.items[index]->stretch;
    assert_int_equal(stretch->repeats, repeats);
    assert_true(stretch->frequency == frequency);
    assert_int_equal(stretch->step_count, count);
    assert_memory_equal(stretch->steps, steps, count * sizeof *steps);
}

static void nested_sequences_and_empty_loops_make_one_stretch(void **state)
{
    const size_t a = WORK(), b = WORK(), shared = SEQUENCE(a, b), nothing = add(AB_STEP_SEQUENCE, 0, 0, NULL);
    const size_t never = REPEAT(0, NOT_WORK()), idle = REPEAT(UINT64_MAX, nothing);
    plan(SEQUENCE(shared, never, REPEAT(1, b), idle, SEQUENCE(shared)));
    assert_int_equal(record.planned.count, 1);
    assert_stretch(0, 1, 1, ABELE_DIMS(a, b, b, a, b));
    assert_ok(ab_flow_run(flow, 0));
}

static void nested_loops_multiply(void **state)
{
    const size_t a = WORK(), b = WORK();
    plan(REPEAT(5, SEQUENCE(REPEAT(7, SEQUENCE(a, b)))));
    assert_int_equal(record.planned.count, 1);
    assert_stretch(0, 35, 1, ABELE_DIMS(a, b));
}

static void loops_whose_product_overflows_stay_apart(void **state)
{
    const size_t a = WORK();
    plan(REPEAT(UINT64_C(1) << 32, REPEAT(UINT64_C(1) << 32, a)));
    assert_int_equal(record.planned.count, 1);
    assert_stretch(0, UINT64_C(1) << 32, 0x1p32, ABELE_DIMS(a));
}

static void equal_stretches_are_planned_once_with_their_frequencies_added(void **state)
{
    const size_t a = WORK(), b = WORK(), host = NOT_WORK();
    plan(SEQUENCE(a, b, host, REPEAT(10, SEQUENCE(a, b, host))));
    assert_int_equal(record.planned.count, 1);
    assert_stretch(0, 1, 11, ABELE_DIMS(a, b));
}

static void sharing_does_not_blow_up(void **state)
{
    size_t doubled = WORK();
    for (int i = 0; i < 2000; i++)
        doubled = SEQUENCE(doubled, doubled);
    plan(doubled);
    assert_in_range(record.planned_steps, 1, 256);
}

static void walk(size_t index, uint64_t *trace)
{
    const ab_step *step = &executable->steps.items[index];
    if (step->kind == AB_STEP_SYNC)
        note(trace, index);
    for (uint64_t i = 0; i < (step->kind == AB_STEP_REPEAT ? step->number : 1); i++)
        for (size_t j = 0; j < step->child_count; j++)
            walk(step->children[j], trace);
}

static void random_trees_run_their_steps_in_order(void **state)
{
    for (size_t seed = 0; seed < seed_count(500); seed++) {
        generator random = {seed};
        for (int i = 0; i < 20; i++) {
            const size_t known = executable->steps.count, kind = known ? random_below(&random, 6) : 0;
            size_t children[4];
            for (size_t j = 0; j < AB_COUNT_OF(children); j++)
                children[j] = known - 1 - random_below(&random, AB_MIN(known, 4));
            if (kind == 0)
                WORK();
            else if (kind == 1)
                REPEAT(random_below(&random, 4), children[0]);
            else
                add(AB_STEP_SEQUENCE, 0, random_below(&random, 5), children);
        }
        plan(executable->steps.count - 1);
        assert_ok(ab_flow_run(flow, 0));
        uint64_t expected = 0;
        walk(executable->steps.count - 1, &expected);
        assert_int_equal(record.trace, expected);
        tear_down(state);
        set_up(state);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(nested_sequences_and_empty_loops_make_one_stretch),
        TEST(nested_loops_multiply),
        TEST(loops_whose_product_overflows_stay_apart),
        TEST(equal_stretches_are_planned_once_with_their_frequencies_added),
        TEST(sharing_does_not_blow_up),
        TEST(random_trees_run_their_steps_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
