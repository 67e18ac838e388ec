/* Users' kernels get what kernel.h promises them, and are told when they break its rules. */
#include "support/rig.h"

static const abele_tensor *add_ints(abele_graph *graph, const char *name, size_t rank, const size_t *shape)
{
    const abele_tensor *variable = abele_graph_add_variable(graph, name, ABELE_INT32, rank, shape);
    assert_ok(abele_graph_map(graph, variable, 0) && abele_graph_add_host_read(graph, name, variable) &&
              abele_graph_add_host_write(graph, name, variable));
    return variable;
}

static abele_program *step_of(abele_kernel kernel, const abele_tensor *out, const abele_tensor *in)
{
    kernel.struct_size = sizeof kernel;
    assert_ok(abele_kernel_register(&kernel));
    const abele_operand operands[] = {{out, ABELE_OPERAND_WRITE}, {in, ABELE_OPERAND_READ}};
    return abele_program_kernel(kernel.name, 2, operands, NULL, 0);
}

/* ---- Pointwise kernels ---- */

static bool plan_vectors(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    *plan = (abele_kernel_plan){.chunks = {1}, .strided = ABELE_ALL_OPERANDS, .is_pointwise = true};
    return call->operands->rank == 1;
}

static bool negate_vector(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    const abele_array *out = &call->operands[0], *in = &call->operands[1];
    for (ptrdiff_t i = 0; i < (ptrdiff_t)out->shape[0]; i++)
        ((int32_t *)out->data)[i * out->strides[0]] = -((const int32_t *)in->data)[i * in->strides[0]];
    return true;
}

static void a_kernel_with_chunks_sees_the_shapes_that_it_was_given(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *in = add_ints(graph, "in", ABELE_DIMS(3)),
                       *out = add_ints(graph, "out", ABELE_DIMS(3));
    const abele_kernel kernel = {.name = "vectors", .plan = plan_vectors, .run = negate_vector};
    abele_engine *engine = rig_engine(graph, step_of(kernel, out, abele_tensor_reverse(in, 0)));
    rig_write(engine, "in", 1, 2, 3);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "out", -3, -2, -1);
    abele_engine_destroy(engine);
}

static bool plan_strided_result(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    *plan = (abele_kernel_plan){
        .strided = 1, .is_pointwise = true, .spaces = {{.rank = 1, .extents = {call->operands->count}}}};
    return true;
}

static bool negate_into_strides(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    const abele_array *out = call->operands;
    for (size_t i = box->begin[0]; i < box->end[0]; i++) {
        ptrdiff_t offset = 0;
        for (size_t d = out->rank, rest = i; d-- > 0; rest /= out->shape[d])
            offset += (ptrdiff_t)(rest % out->shape[d]) * out->strides[d];
        ((int32_t *)out->data)[offset] = -((const int32_t *)call->operands[1].data)[i];
    }
    return true;
}

static void an_operand_without_strides_is_row_major_whatever_the_others_are(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *in = add_ints(graph, "in", ABELE_DIMS(3, 2)),
                       *out = add_ints(graph, "out", ABELE_DIMS(2, 3));
    const abele_kernel kernel = {
        .name = "mixed", .plan = plan_strided_result, .run_box = negate_into_strides};
    abele_engine *engine = rig_engine(graph, step_of(kernel, abele_tensor_reverse(out, 1), in));
    rig_write(engine, "in", 1, 2, 3, 4, 5, 6);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "out", -3, -2, -1, -6, -5, -4);
    abele_engine_destroy(engine);
}

/* ---- Steering ---- */

enum { LOG, CURSOR };

static bool plan_append(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    *plan = (abele_kernel_plan){.spaces = {{.rank = 1, .extents = {1}}}, .steering = 1 << CURSOR};
    return true;
}

static void touch_append(const abele_kernel_call *call, size_t stage, const abele_box *box,
                         abele_region_visitor *visit, void *context)
{
    const size_t at = (size_t) * (const int32_t *)call->operands[CURSOR].data;
    visit(context, &(abele_region){LOG, 1, call->operands[LOG].shape, &at, &(size_t){at + 1}});
    visit(context, &(abele_region){CURSOR, 1, call->operands[CURSOR].shape, box->begin, box->end});
}

static bool run_append(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    int32_t *log = call->operands[LOG].data, *cursor = call->operands[CURSOR].data;
    log[(*cursor)++] = 7;
    return true;
}

static void a_kernel_may_change_the_operand_that_steers_it(void **state)
{
    assert_ok(abele_kernel_register(&(abele_kernel){sizeof(abele_kernel), "append", .plan = plan_append,
                                                    .run_box = run_append, .touch = touch_append}));
    abele_graph *graph = rig_graph(1);
    const abele_tensor *log =
        abele_tensor_concat(0, ABELE_TENSORS(add_ints(graph, "head", ABELE_DIMS(3)),
                                             add_ints(graph, "tail", ABELE_DIMS(1 << 16))));
    const abele_operand operands[] = {{log, ABELE_OPERAND_UPDATE},
                                      {add_ints(graph, "cursor", ABELE_DIMS(1)), ABELE_OPERAND_UPDATE}};
    abele_engine *engine = rig_engine(graph, abele_program_kernel("append", 2, operands, NULL, 0));
    rig_write(engine, "head", 1, 2, 3);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "head", 7, 2, 3);
    abele_engine_destroy(engine);
}

/* ---- Mistakes ---- */

static abele_kernel_plan declared_plan;
static abele_region declared_input;

static bool plan_as_declared(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    *plan = declared_plan;
    return true;
}

static void touch_as_declared(const abele_kernel_call *call, size_t stage, const abele_box *box,
                              abele_region_visitor *visit, void *context)
{
    visit(context, &(abele_region){0, 1, call->operands->shape, box->begin, box->end});
    visit(context, &declared_input);
}

static void work_in_the_wrong_form_is_refused(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *in = add_ints(graph, "in", ABELE_DIMS(4)),
                       *out = add_ints(graph, "out", ABELE_DIMS(4));
    const abele_kernel boxes = {.name = "boxes", .plan = plan_as_declared, .run_box = negate_into_strides},
                       chunks = {.name = "chunks", .plan = plan_as_declared, .run = negate_vector};
    declared_plan = (abele_kernel_plan){.chunks = {1}};
    assert_fails(step_of(boxes, out, in), ABELE_ERROR_ARGUMENT, "'boxes'", "stage 0", "run_box", "spaces");
    declared_plan = (abele_kernel_plan){.spaces[1] = {.rank = 1, .extents = {4}}};
    assert_fails(step_of(chunks, out, in), ABELE_ERROR_ARGUMENT, "'chunks'", "stage 1", "run");
    abele_graph_release(graph);
}

static void regions_that_do_not_fit_the_operands_are_refused(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *in = add_ints(graph, "in", ABELE_DIMS(4)),
                       *out = add_ints(graph, "out", ABELE_DIMS(4));
    const abele_kernel kernel = {.name = "regions",
                                 .plan = plan_as_declared,
                                 .run_box = negate_into_strides,
                                 .touch = touch_as_declared};
    const size_t zero = 0, four = 4, five = 5, before = SIZE_MAX;
    const struct {
        abele_region region;
        const char *words;
    } cases[] = {{{2, 1, &four, &zero, &four}, "only 2 operands"},
                 {{1, 1, &five, &zero, &four}, "its 4 elements"},
                 {{1, 1, &four, &zero, &five}, "[0, 5)"},
                 {{1, 1, &four, &before, &four}, "[-1, 4)"}};
    declared_plan = (abele_kernel_plan){.spaces = {{.rank = 1, .extents = {4}}}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        declared_input = cases[c].region;
        assert_fails(step_of(kernel, out, in), ABELE_ERROR_ARGUMENT, "'regions'", cases[c].words);
    }

    declared_input = (abele_region){1, 1, &four, &zero, &four};
    declared_plan.spaces->extents[0] = 3;
    assert_fails(step_of(kernel, out, in), ABELE_ERROR_ARGUMENT, "'regions'", "3 of the 4", "operand 0");
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_with_chunks_sees_the_shapes_that_it_was_given),
        cmocka_unit_test(an_operand_without_strides_is_row_major_whatever_the_others_are),
        cmocka_unit_test(a_kernel_may_change_the_operand_that_steers_it),
        cmocka_unit_test(work_in_the_wrong_form_is_refused),
        cmocka_unit_test(regions_that_do_not_fit_the_operands_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
