/* Registered functions and kernels have no hooks, and are checked from outside. */
#include "check/planted.h"

/* This and the kernel write element `at` of an operand that the test chooses. */
typedef struct {
    ABELE_INPUT_VECTOR(float) in;
    ABELE_INOUT_VECTOR(float) out;
    int32_t operand, at;
} Registered;

ABELE_VERTEX(Registered)
{
    (self->operand ? self->out.data : (float *)self->in.data)[self->at] = 1 + self->in.data[0];
    return true;
}

static bool plan_poke(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->chunks[0] = 1;
    plan->scratch_bytes = 16;
    return true;
}

static bool run_poke(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    const int32_t *where = call->parameters;
    float *to = where[0] == 2 ? call->scratch : call->operands[where[0]].data;
    to[where[1]] = 1 + *(const float *)call->operands[0].data;
    return true;
}

static abele_engine *poking(bool is_kernel, int32_t operand, int32_t at, bool is_defined)
{
    assert_ok(ABELE_REGISTER(Registered, ABELE_FIELD(Registered, in), ABELE_FIELD(Registered, out),
                             ABELE_STATE_FIELD(Registered, operand), ABELE_STATE_FIELD(Registered, at)));
    assert_ok(abele_kernel_register(&(abele_kernel){
        .struct_size = sizeof(abele_kernel), .name = "poke", .plan = plan_poke, .run = run_poke}));
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = is_defined ? add_defined(graph, "x", ABELE_FLOAT, 0, ABELE_DIMS(4))
                                       : rig_vector(graph, "x", ABELE_FLOAT, 4);
    const abele_tensor *y = abele_tensor_index(add_defined(graph, "y", ABELE_FLOAT, 1, ABELE_DIMS(2, 4)), 1);
    if (is_kernel) {
        const abele_operand operands[] = {{x, ABELE_OPERAND_READ}, {y, ABELE_OPERAND_UPDATE}};
        const int32_t where[] = {operand, at};
        return checked(graph, abele_program_kernel("poke", 2, operands, where, sizeof where));
    }
    abele_compute_set *set = abele_graph_add_compute_set(graph, "");
    abele_vertex *vertex = add_vertex(graph, set, "Registered", 1, x, y);
    abele_vertex_set(vertex, "operand", ABELE_SCALAR(operand));
    abele_vertex_set(vertex, "at", ABELE_SCALAR(at));
    return checked(graph, abele_program_execute(set));
}

static void it_says_once_what_it_cannot_see(void **state)
{
    rig_capture_stderr();
    for (int i = 0; i < 4; i++)
        abele_engine_destroy(poking(i % 2, 1, 0, true));
    const char *log = rig_captured_stderr(),
               *vertex = strstr(log, "cannot see inside the registered vertex type Registered");
    assert_non_null(vertex);
    assert_null(strstr(vertex + 1, "cannot see inside the registered"));
    assert_non_null(strstr(log, "cannot see inside the kernel poke"));
}

/* out[i] = in[i] + in[i + 1]. The parameter is how far past a box `touch` says that it reads. */
static bool plan_pairs(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->spaces[0] = (abele_space){.rank = 1, .extents = {call->operands[0].count}};
    return true;
}

static void touch_pairs(const abele_kernel_call *call, size_t stage, const abele_box *box,
                        abele_region_visitor *visit, void *context)
{
    const size_t end = box->end[0] + *(const size_t *)call->parameters;
    visit(context, &(abele_region){0, 1, call->operands[0].shape, box->begin, box->end});
    visit(context, &(abele_region){1, 1, call->operands[1].shape, box->begin, &end});
}

static bool run_pairs(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    const float *in = call->operands[1].data;
    for (size_t i = box->begin[0]; i < box->end[0]; i++)
        ((float *)call->operands[0].data)[i] = in[i] + in[i + 1];
    return true;
}

static abele_engine *adding_pairs(size_t halo)
{
    assert_ok(abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                                    .name = "pairs",
                                                    .plan = plan_pairs,
                                                    .run_box = run_pairs,
                                                    .touch = touch_pairs}));
    abele_graph *graph = rig_graph(1);
    const abele_operand operands[] = {
        {rig_vector(graph, "out", ABELE_FLOAT, 20), ABELE_OPERAND_WRITE},
        {add_defined(graph, "in", ABELE_FLOAT, 0, ABELE_DIMS(21)), ABELE_OPERAND_READ}};
    return checked(graph, abele_program_kernel("pairs", 2, operands, &halo, sizeof halo));
}

static void a_kernel_that_touches_more_than_it_says(void **state)
{
    assert_clean(adding_pairs(1));
    assert_finds(adding_pairs(0), "out-of-bounds:", "Kernel 'pairs'", "only its regions of operand 1");
}

static void a_registered_function(void **state)
{
    assert_clean(poking(false, 1, 3, true));
    assert_finds(poking(false, 1, 4, true), "out-of-bounds:", "Vertex Registered on tile 1", "writes out[4]",
                 "y[1][0] to y[1][3]");
    assert_finds(poking(false, 1, -2, true), "writes out[-2]");
    assert_finds(poking(false, 0, 2, true), "input-write:", "writes in[2], which is x[2]");
    assert_finds(poking(false, 1, 3, false), "uninitialised:", "is given in[0], which is x[0]");
}

static void a_kernel(void **state)
{
    assert_clean(poking(true, 1, 3, true));
    assert_finds(poking(true, 1, 4, true), "out-of-bounds:", "Kernel 'poke' writes element 4 of operand 1",
                 "y[1][0]");
    assert_finds(poking(true, 1, -1, true), "element -1 of operand 1");
    assert_finds(poking(true, 2, 4, true), "byte 16 of its scratch memory");
    assert_finds(poking(true, 0, 2, true), "input-write:", "element 2 of operand 0, which is x[2]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_says_once_what_it_cannot_see),
        cmocka_unit_test(a_registered_function),
        cmocka_unit_test(a_kernel_that_touches_more_than_it_says),
        cmocka_unit_test(a_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
