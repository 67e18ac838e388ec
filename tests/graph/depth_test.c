/* However deeply views, programs and expressions nest, they work or are refused on a thread with a small
 * stack. */
#include "support/rig.h"

#include "base/memory.h"

#include <abele/profile.h>
#include <pthread.h>

/* A frame for each of these would overflow the stack many times over. */
#define LEVELS seed_count(50000)

enum { SMALL_STACK = 128 << 10 };

typedef struct job {
    bool (*work)(void *context);
    void *context;
    bool succeeded;
    abele_error error;
} job;

static void *do_job(void *argument)
{
    job *self = argument;
    self->succeeded = self->work(self->context);
    abele_error_take(&self->error);
    return NULL;
}

/* Returns what `work` does, and passes on its error. */
static bool on_stack(size_t bytes, bool work(void *context), void *context)
{
    job self = {.work = work, .context = context};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes);
    assert_int_equal(pthread_create(&thread, &attributes, do_job, &self), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    if (self.error.code != ABELE_OK)
        abele_error_raise(self.error.code, "%s", self.error.message);
    return self.succeeded;
}

static bool was_made(void *text)
{
    abele_free(text);
    return text != NULL;
}

typedef struct nest {
    abele_graph *graph;
    const abele_tensor *x; /* three integers */
    abele_program *program;
    abele_executable *executable;
    abele_engine *engine;
} nest;

static nest begin_nest(void)
{
    nest made = {.graph = rig_graph(1)};
    made.x = rig_vector(made.graph, "x", ABELE_INT32, 3);
    assert_ok(
        abele_graph_set_initial(made.graph, made.x, (abele_values){ABELE_INT32, 3, (int32_t[]){1, 2, 3}}));
    return made;
}

static bool end_nest(void *context)
{
    nest *self = context;
    abele_engine_destroy(self->engine);
    abele_executable_release(self->executable);
    abele_program_release(self->program);
    abele_graph_release(self->graph);
    return true;
}

static bool describe_and_compile(void *context)
{
    nest *self = context;
    size_t size;
    abele_executable_release(self->executable);
    self->executable = abele_compile(self->graph, ABELE_PROGRAMS(abele_program_retain(self->program)), NULL);
    return self->executable &&
           was_made(abele_graph_describe(self->graph, ABELE_GRAPH_JSON, 0, NULL, &size)) &&
           was_made(abele_graph_describe(self->graph, ABELE_GRAPH_COMPUTE_DOT, 1, &self->program, &size));
}

static bool reload_and_inspect(void *context)
{
    const nest *self = context;
    size_t size = 0;
    void *file = abele_executable_encode(self->executable, &size);
    abele_executable *loaded = abele_executable_decode(file, size, NULL);
    const bool ok = was_made(abele_executable_inspect(loaded, ABELE_INSPECT_TEXT, 1, NULL)) &&
                    was_made(abele_executable_inspect(loaded, ABELE_INSPECT_JSON, 1, NULL)) &&
                    was_made(abele_executable_intervals(loaded, 0));
    abele_executable_release(loaded);
    abele_free(file);
    return ok;
}

static bool run(void *context)
{
    return abele_engine_run(((nest *)context)->engine, 0);
}

static bool report(void *context)
{
    const nest *self = context;
    abele_profile *profile = abele_engine_profile(self->engine);
    const bool ok = profile && was_made(abele_engine_summary(self->engine));
    abele_profile_destroy(profile);
    return ok;
}

static bool run_in_each_mode(void *context)
{
    nest *self = context;
    bool ok = true;
    for (int is_modelled = 0; is_modelled < 2 && ok; is_modelled++) {
        const abele_option mode = {"abele.mode", is_modelled ? "model" : "fast"};
        const abele_settings settings = {.struct_size = sizeof settings, .option_count = 1, .options = &mode};
        abele_engine_destroy(self->engine);
        self->engine = abele_engine_create(abele_executable_retain(self->executable), &settings);
        ok = self->engine && run(self);
    }
    return ok;
}

static void expect_on_small_stack(nest *self, const int32_t expected[3])
{
    assert_ok(on_stack(SMALL_STACK, describe_and_compile, self));
    assert_ok(on_stack(SMALL_STACK, reload_and_inspect, self));
    assert_ok(on_stack(SMALL_STACK, run_in_each_mode, self));
    assert_ok(on_stack(SMALL_STACK, report, self));
    check_holds(self->engine, "x", 3, expected, __FILE__, __LINE__);
    on_stack(SMALL_STACK, end_nest, self);
}

/* ---- What nests to any depth ---- */

/* Each level turns the elements by one place, and they end up turned by one. */
static bool chain_views(void *context)
{
    nest *self = context;
    const abele_tensor *view = self->x;
    for (size_t level = 0; level < LEVELS / 3 * 3 + 1; level++)
        view = abele_tensor_concat(
            0, ABELE_TENSORS(abele_tensor_slice(view, 0, 1, 3), abele_tensor_slice(view, 0, 0, 1)));
    const abele_tensor *clone = abele_graph_clone(self->graph, "clone", ABELE_INT32, view, ABELE_CLONE_SAME);
    self->program = RIG_SEQUENCE(abele_program_copy(view, clone), abele_program_copy(clone, self->x));
    return abele_graph_map(self->graph, view, 2) && !abele_tensor_has_aliases(view) &&
           !abele_tensor_equal(view, self->x) && abele_graph_add_host_read(self->graph, "view", view);
}

static void a_chain_of_views_takes_no_stack(void **state)
{
    nest self = begin_nest();
    assert_ok(on_stack(SMALL_STACK, chain_views, &self));
    expect_on_small_stack(&self, (int32_t[]){2, 3, 1});
}

static void nested_sequences_take_no_stack(void **state)
{
    nest self = begin_nest();
    self.program = rig_affine(self.x, 2, 0);
    for (size_t level = 0; level < LEVELS; level++)
        self.program = abele_program_named(RIG_SEQUENCE(RIG_NOTHING, self.program), "level");
    expect_on_small_stack(&self, (int32_t[]){2, 4, 6});
}

static bool nest_subgraphs(void *context)
{
    abele_graph *graph = abele_graph_retain(context);
    for (size_t level = 0; level < LEVELS; level++) {
        abele_graph *inner = abele_graph_create_subgraph(graph, ABELE_DIMS(1, 0));
        abele_graph_release(graph);
        graph = inner;
    }
    const bool is_right = abele_graph_root_tile(graph, 0) == (ptrdiff_t)(LEVELS % 2);
    abele_graph_release(graph);
    return is_right;
}

static void nested_subgraphs_take_no_stack(void **state)
{
    abele_graph *graph = rig_graph(1);
    assert_ok(on_stack(SMALL_STACK, nest_subgraphs, graph));
    abele_graph_release(graph);
}

/* ---- What nests up to a limit ---- */

/* Grows the stack in small steps until the work is no longer refused, so a guard that is too bold crashes. */
static void expect_refusals_then_success(bool work(void *context), void *context)
{
    size_t bytes = SMALL_STACK / 2;
    assert_fails(on_stack(bytes, work, context), ABELE_ERROR_OVERFLOW, "a larger stack");
    while (!on_stack(bytes += bytes / 16, work, context)) {
        assert_fails(false, ABELE_ERROR_OVERFLOW, "a larger stack");
        assert_true(bytes < 8 << 20);
    }
}

static void the_deepest_control_flow_asks_for_the_stack_that_it_needs(void **state)
{
    for (int form = 0; form < 3; form++) {
        nest self = begin_nest();
        const abele_tensor *one = abele_tensor_index(self.x, 0),
                           *cycles = rig_vector(self.graph, "cycles", ABELE_UINT32, 2);
        self.program = rig_affine(self.x, 2, 0);
        for (int level = 0; level < ABELE_MAX_NESTING; level++) {
            abele_program *body = RIG_SEQUENCE(self.program, abele_program_sync(false));
            self.program = form == 0   ? abele_program_if(one, body, RIG_NOTHING)
                           : form == 1 ? abele_program_while(body, one, false, RIG_NOTHING)
                                       : abele_program_count_cycles(body, cycles);
        }
        assert_fails(abele_program_repeat(2, abele_program_retain(self.program)), ABELE_ERROR_OVERFLOW,
                     "1000");
        expect_refusals_then_success(describe_and_compile, &self);
        expect_refusals_then_success(reload_and_inspect, &self);
        expect_refusals_then_success(run_in_each_mode, &self);
        expect_refusals_then_success(run, &self);
        expect_refusals_then_success(report, &self);
        assert_holds(self.engine, "x", 4, 8, 12);
        on_stack(SMALL_STACK, end_nest, &self);
    }
}

typedef struct sum {
    nest nest;
    const abele_expr *root;
} sum;

static bool assign_sum(void *context)
{
    sum *self = context;
    self->nest.program = abele_op_assign(self->nest.x, self->root);
    return self->nest.program != NULL;
}

static void expressions_nest_as_far_as_their_limit_and_the_stack_allow(void **state)
{
    sum self = {.nest = begin_nest()};
    const abele_expr *one = ABELE_NUMBER(1);
    abele_expr *nodes = AB_NEW(abele_expr, LEVELS);
    nodes[0] = *ABELE_TENSOR(self.nest.x);
    for (size_t level = 1; level < LEVELS; level++)
        nodes[level] = *ABELE_APPLY(ADD, &nodes[level - 1], one);
    self.root = &nodes[LEVELS - 1];
    assert_fails(assign_sum(&self), ABELE_ERROR_OVERFLOW, "more than 1000 deep");
    self.root = &nodes[ABELE_MAX_EXPR_DEPTH - 1];
    expect_refusals_then_success(assign_sum, &self);
    expect_on_small_stack(&self.nest, (int32_t[]){1000, 1001, 1002});
    free(nodes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_of_views_takes_no_stack),
        cmocka_unit_test(nested_sequences_take_no_stack),
        cmocka_unit_test(nested_subgraphs_take_no_stack),
        cmocka_unit_test(the_deepest_control_flow_asks_for_the_stack_that_it_needs),
        cmocka_unit_test(expressions_nest_as_far_as_their_limit_and_the_stack_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
