#include "support/random_failures.h"

/* A step fails when its number is LAST, modulo LAST + 1. */
enum { LAST = 11, MOST_ELEMENTS = 10000 };

static size_t below(operand_pool *pool, size_t limit)
{
    return random_below(pool->random, limit);
}

/* ---- A user's pointwise kernel, which copies ---- */

enum { TO, FROM, NUMBER, OPERANDS };

static bool plan_wary(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->is_pointwise = true;
    plan->spaces[0] = (abele_space){1, {call->operands->count}, .operations = 1};
    return true;
}

static bool run_wary(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    const abele_array *operands = call->operands;
    const uint32_t number = ((const uint32_t *)operands[NUMBER].data)[box->begin[0]];
    if (number % (LAST + 1) == LAST) {
        abele_error_raise(ABELE_ERROR_INDEX, "the number is %u", number);
        return false;
    }
    const size_t size = abele_type_size(operands[TO].type), first = box->begin[0] * size;
    memmove((char *)operands[TO].data + first, (const char *)operands[FROM].data + first,
            box->end[0] * size - first);
    return true;
}

/* Four or more in a row would be batched, if they could not fail. */
static abele_program *copy_warily(operand_pool *pool, const abele_tensor *from, const abele_tensor *to,
                                  const abele_tensor *number)
{
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "wary", 0, .plan = plan_wary, .run_box = run_wary}));
    abele_program *steps = abele_program_sequence(0, NULL);
    const size_t count = abele_tensor_count(to), parts = count >= 4 && below(pool, 6) == 0 ? 4 : 1;
    const abele_tensor *numbers = number;
    if (parts > 1) {
        const abele_tensor *shifts =
            abele_graph_add_constant(pool->graph, "shifts", ABELE_UINT32, ABELE_DIMS(4),
                                     (abele_values){ABELE_UINT32, 4, (uint32_t[]){0, 1, 2, 3}});
        assert_ok(abele_graph_map(pool->graph, shifts, 0));
        numbers = abele_op_map(pool->graph, "numbers",
                               ABELE_APPLY(ADD, ABELE_TENSOR(shifts), ABELE_TENSOR(number)), &steps);
    }
    for (size_t p = 0; p < parts; p++) {
        const size_t begin = count * p / parts, end = count * (p + 1) / parts;
        const abele_operand operands[OPERANDS] = {
            {abele_tensor_slice(abele_tensor_flatten(to), 0, begin, end), ABELE_OPERAND_WRITE},
            {abele_tensor_slice(abele_tensor_flatten(from), 0, begin, end),
             ABELE_OPERAND_READ | ABELE_OPERAND_ELEMENTWISE},
            {abele_tensor_broadcast(abele_tensor_slice(numbers, 0, p, p + 1), 0, end - begin),
             ABELE_OPERAND_READ}};
        steps = abele_program_append(steps, abele_program_kernel("wary", OPERANDS, operands, NULL, 0));
    }
    return steps;
}

/* ---- Steps that check an index ---- */

static abele_program *use_index(operand_pool *pool, abele_type type, const abele_tensor *index)
{
    const abele_slicing slicing = {1, (const size_t[]){0}, .rule.bad = ABELE_OFFSET_FAILS};
    const shape3 table = {{LAST, 1, 3}}, row = {{1, 1, 3}};
    const size_t kind = below(pool, 6);
    if (kind == 0) {
        abele_program *steps = abele_program_sequence(0, NULL);
        const abele_tensor *is_last = abele_op_map(
            pool->graph, "is last", ABELE_APPLY(EQUAL, ABELE_TENSOR(index), ABELE_NUMBER(LAST)), &steps);
        return abele_program_append(steps, abele_program_if(is_last, abele_program_abort("the last", 0, NULL),
                                                            abele_program_sequence(0, NULL)));
    }
    const abele_tensor *to = pool_add(pool, pool_writable(pool, type, kind == 1 ? table : row));
    if (kind == 1)
        return abele_op_update(to, pool_readable(pool, type, row), index, &slicing, ABELE_COMBINE_REPLACE);
    if (kind == 2)
        return abele_program_load_rows(
            abele_graph_add_remote_buffer(pool->graph, pool_name(pool), type, 3, LAST), index, to);
    return abele_op_slice_into(to, pool_readable(pool, type, table), index, &slicing);
}

abele_program *random_failing_step(operand_pool *pool)
{
    abele_graph *graph = pool->graph;
    const abele_tensor *number = abele_graph_add_variable(graph, "number", ABELE_UINT32, ABELE_DIMS(1));
    assert_ok(abele_graph_map(graph, number, 0) &&
              abele_graph_add_host_write(graph, pool_name(pool), number));
    abele_program *steps = abele_program_sequence(0, NULL);
    if (below(pool, 4) == 0)
        steps = abele_program_append(
            steps, abele_op_assign(number, ABELE_APPLY(ADD, ABELE_TENSOR(number), ABELE_NUMBER(1))));

    const abele_tensor *recent = pool_recent(pool);
    const abele_type type = abele_tensor_type(recent);
    if (below(pool, 3) && abele_tensor_count(recent) <= MOST_ELEMENTS) {
        const abele_tensor *to = pool_fresh(pool, type, shape_of(recent));
        steps = abele_program_append(steps, copy_warily(pool, recent, to, number));
        if (below(pool, 2))
            pool_add(pool, to);
        return steps;
    }
    const abele_tensor *index = abele_op_map(
        graph, "index", ABELE_APPLY(REMAINDER, ABELE_TENSOR(number), ABELE_NUMBER(LAST + 1)), &steps);
    return abele_program_append(steps, use_index(pool, type, index));
}
