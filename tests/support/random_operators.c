#include "support/random_operators.h"

#include "support/random_kernels.h"

#include <abele/binding.h>

enum { TILES = 12 };

/* ---- Maps ---- */

static void add_maps(writer *self)
{
    for (size_t count = 1 + below(self, 4); count > 0; count--)
        mapped(self, subject(self));
}

static void add_cast(writer *self)
{
    const abele_expr *value = short_expression(self, subject(self));
    offer(self, abele_op_map(self->graph, "cast", ABELE_CAST(any_type(self), value), &self->steps));
}

static void add_assignment(writer *self)
{
    const abele_tensor *x = subject(self), *to = writable_like(self, x);
    add(self, abele_op_assign(to, short_expression(self, below(self, 2) ? to : x)));
    offer(self, to);
}

static void add_two_results(writer *self)
{
    const abele_tensor *x = subject(self), *to[2];
    const abele_expr *values[2];
    for (size_t r = 0; r < 2; r++)
        to[r] = writable_like(self, x);
    for (size_t r = 0; r < 2; r++)
        values[r] = short_expression(self, below(self, 2) ? to[1 - r] : x);
    if (abele_tensor_overlaps(to[0], to[1]))
        assert_ok(abele_op_map_all(self->graph, "both", 2, values, to, &self->steps));
    else
        add(self, abele_op_assign_all(2, to, values));
    offer(self, to[0]);
    offer(self, to[1]);
}

/* ---- Reductions ---- */

static abele_reduction any_reduction(writer *self)
{
    return ONE_OF(self, abele_reduction, ABELE_REDUCE_ADD, ABELE_REDUCE_ADD, ABELE_REDUCE_ADD,
                  ABELE_REDUCE_MAX, ABELE_REDUCE_MIN, ABELE_REDUCE_SQUARE_ADD);
}

/* Removes the dimensions that have a bit in `mask`, and puts them back with extent 1. */
static const abele_tensor *reduced(writer *self, const abele_tensor *x, size_t mask)
{
    shape3 left = shape_of(x);
    size_t dims[3];
    abele_reduce how = {any_reduction(self), .dims = dims};
    for (size_t d = 0; d < 3; d++)
        if (mask >> d & 1) {
            dims[how.dim_count++] = d;
            left.of[d] = 1;
        }
    const abele_type type = abele_tensor_type(x);
    if (below(self, 4))
        return offer(self,
                     abele_tensor_reshape(abele_op_reduce(self->graph, "reduce", type, x, how, &self->steps),
                                          3, left.of));
    const abele_tensor *to = pool_writable(&self->pool, type, left);
    how.update = below(self, 2);
    add(self, abele_op_reduce_into(self->graph, to, x, how));
    return offer(self, to);
}

static void add_reduction(writer *self)
{
    const abele_tensor *x = subject(self);
    reduced(self, x, 1 + below(self, 7));
}

/* The pattern of a normalisation. */
static void add_reduction_and_broadcast(writer *self)
{
    const abele_tensor *x = subject(self);
    const size_t mask = ONE_OF(self, size_t, 4, 4, 6, 6, 2, 7, 1);
    for (size_t count = 1 + below(self, 2); count > 0; count--) {
        x = below(self, 3) ? mapped(self, x) : x;
        const abele_tensor *totals = reduced(self, x, mask);
        totals = below(self, 3) ? totals : mapped(self, totals);
        const abele_expr *difference = ABELE_APPLY(SUBTRACT, ABELE_TENSOR(x), ABELE_TENSOR(totals));
        x = offer(self, abele_op_map(self->graph, "centred", difference, &self->steps));
    }
}

/* The same operator on each entry of a dimension, which may need the results for other entries. */
static void add_like_steps(writer *self)
{
    const abele_tensor *x = subject(self);
    const size_t dim = below(self, 3), count = AB_MIN(shape_of(x).of[dim], 9), kind = below(self, 5);
    const abele_tensor *to = writable_like(self, x), *results[9];
    const bool is_in_order = below(self, 2);
    x = is_in_order ? x : to;
    for (size_t i = 0; i < count; i++) {
        const size_t at = is_in_order ? i : below(self, count);
        const abele_tensor *in = abele_tensor_slice(x, dim, i, i + 1),
                           *out = abele_tensor_slice(to, dim, at, at + 1);
        const abele_expr *sum = ABELE_APPLY(ADD, ABELE_TENSOR(in), ABELE_TENSOR(out));
        results[i] = out;
        if (kind == 0 || kind == 4)
            add(self, abele_op_assign(out, sum));
        else if (kind == 1)
            results[i] = abele_op_map(self->graph, "each", sum, &self->steps);
        else
            results[i] = abele_op_reduce(self->graph, "each", abele_tensor_type(x), in,
                                         kind == 2 ? (abele_reduce){.dim_count = ABELE_DIMS(0, 1, 2)}
                                                   : (abele_reduce){.dim_count = ABELE_DIMS(1)},
                                         &self->steps);
        results[i] = abele_tensor_flatten(results[i]);
    }
    offer(self, abele_tensor_concat(0, count, results));
}

/* ---- Copies and vertices ---- */

static void add_copy(writer *self)
{
    const abele_tensor *from = subject(self), *to = writable_like(self, from);
    add(self, abele_program_copy(from, to));
    offer(self, to);
}

static void add_duplicate(writer *self)
{
    const abele_tensor *from = subject(self);
    const abele_clone_order order = below(self, 2) ? ABELE_CLONE_DEFAULT : ABELE_CLONE_ROW_MAJOR;
    offer(self, abele_op_duplicate(self->graph, "duplicate", from, order, &self->steps));
}

/* A result that serves only to be copied, and that the program may then give up. */
static void add_copied_result(writer *self)
{
    const abele_tensor *x = subject(self), *to = writable_like(self, x);
    const abele_tensor *result = abele_op_map(self->graph, "result", short_expression(self, x), &self->steps);
    if (below(self, 3) == 0)
        add_copy(self);
    perhaps_fail(self, 2);
    add(self, abele_program_copy(below(self, 4) ? result : abele_tensor_reverse(result, 1), to));
    if (below(self, 3) == 0)
        add(self, abele_program_write_undef(result));
    offer(self, to);
}

/* Nothing ever reads an undefined value: what is given up here is written again at once. */
static void add_write_undef(writer *self)
{
    const abele_tensor *x = subject(self), *to = writable_like(self, x);
    const abele_tensor *saved = abele_op_map(self->graph, "saved", short_expression(self, x), &self->steps);
    add(self, abele_program_write_undef(to));
    add(self, below(self, 2) ? abele_program_copy(saved, to) : abele_op_assign(to, ABELE_TENSOR(saved)));
    offer(self, to);
}

static void add_mix_vertices(writer *self)
{
    const abele_expr *value = ABELE_CAST(ABELE_UINT32, ABELE_TENSOR(subject(self)));
    const abele_tensor *x = offer(self, abele_op_map(self->graph, "whole", value, &self->steps));
    if (below(self, 2))
        x = offer(self, abele_op_duplicate(self->graph, "gathered", readable_like(self, x),
                                           ABELE_CLONE_ROW_MAJOR, &self->steps));
    const abele_tensor *to = writable_like(self, x);
    abele_compute_set *set = abele_graph_add_compute_set(self->graph, "mix");
    for (size_t v = 0; v < AB_MIN(shape_of(x).of[0], TILES); v++) {
        abele_vertex *vertex = abele_graph_add_vertex(self->graph, set, self->program->mix_type);
        assert_ok(abele_graph_map_vertex(self->graph, vertex, v) &&
                  abele_vertex_connect(vertex, "rows", abele_tensor_index(x, v)) &&
                  abele_vertex_connect(vertex, "list", abele_tensor_index(abele_tensor_index(x, 0), 0)) &&
                  abele_vertex_connect(vertex, "out", abele_tensor_index(to, v)));
    }
    add(self, abele_program_execute(set));
    if (below(self, 3) == 0) { /* the vertices count their runs */
        add_assignment(self);
        add(self, abele_program_execute(set));
    }
    offer(self, to);
}

static void add_copying_vertices(writer *self)
{
    const abele_tensor *from = subject(self),
                       *to = pool_fresh(&self->pool, abele_tensor_type(from), shape_of(from));
    abele_compute_set *set = abele_graph_add_compute_set(self->graph, "copy");
    assert_ok(abele_op_copy_in_set(self->graph, set, from, to));
    add(self, abele_program_execute(set));
    offer(self, to);
}

static void add_leaf(writer *self)
{
    add(self, random_program_leaf(self->program));
    offer(self, self->program->maker.variables.items[below(self, 3)].tensor);
}

/* ---- A user's pointwise kernel, which follows no strides: to = 3 * to + from ---- */

static bool plan_triple(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->is_pointwise = plan->never_fails = true;
    plan->spaces[0] = (abele_space){1, {call->operands->count}, .operations = 1};
    return true;
}

static bool run_triple(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    uint32_t *to = call->operands[0].data;
    for (size_t i = box->begin[0]; i < box->end[0]; i++)
        to[i] = 3 * to[i] + ((const uint32_t *)call->operands[1].data)[i];
    return true;
}

static void add_own_kernel(writer *self)
{
    const abele_tensor *from = pool_readable(&self->pool, ABELE_UINT32, shape_of(subject(self))),
                       *to = writable_like(self, from);
    const abele_operand operands[] = {{to, ABELE_OPERAND_UPDATE},
                                      {from, ABELE_OPERAND_READ | ABELE_OPERAND_ELEMENTWISE}};
    add(self, abele_program_kernel("triple", 2, operands, NULL, 0));
    offer(self, to);
}

/* ---- Control flow and the host ---- */

static void add_transfer(writer *self)
{
    const bool is_in = below(self, 3) == 0;
    const abele_tensor *x = is_in ? writable_like(self, subject(self)) : subject(self);
    const abele_stream *stream = abele_graph_add_stream(self->graph, pool_name(&self->pool),
                                                        is_in ? ABELE_STREAM_IN : ABELE_STREAM_OUT,
                                                        abele_tensor_type(x), abele_tensor_count(x));
    add(self, is_in ? abele_program_receive(stream, x) : abele_program_send(x, stream));
}

static abele_program *sequence(writer *self, size_t most);

static abele_program *body(writer *self)
{
    if (self->bodies.count && below(self, 4) == 0)
        return abele_program_retain(self->bodies.items[below(self, self->bodies.count)]);
    abele_program *made = sequence(self, 4);
    if (self->depth == 2) /* so that sharing cannot nest loops without end */
        AB_PUSH(&self->bodies, abele_program_retain(made));
    return made;
}

static void add_control_flow(writer *self)
{
    if (self->depth == 2)
        return;
    self->depth++;
    const size_t kind = below(self, 7);
    const abele_tensor *number = kind < 3 ? indices(self, 1, 3) : NULL;
    abele_program *step = body(self);
    if (kind == 0) {
        step = abele_program_if(number, step, body(self));
    } else if (kind == 1) {
        step = abele_program_switch(number, step);
        assert_ok(abele_program_add_case(&step, 1, body(self)));
    } else if (kind == 2) {
        const abele_expr *fewer = ABELE_APPLY(SUBTRACT, ABELE_TENSOR(number), ABELE_NUMBER(1));
        step = abele_program_while(abele_program_sequence(0, NULL), number, true,
                                   abele_program_append(step, abele_op_assign(number, fewer)));
    } else {
        step = abele_program_repeat(below(self, 6), step);
    }
    add(self, step);
    self->depth--;
}

static void add_shared_body(writer *self)
{
    add(self, self->bodies.count ? abele_program_retain(self->bodies.items[below(self, self->bodies.count)])
                                 : abele_program_sync(false));
}

static const struct {
    void (*add)(writer *self);
    size_t weight;
} motifs[] = {{add_maps, 10},
              {add_cast, 2},
              {add_assignment, 6},
              {add_two_results, 2},
              {add_reduction, 3},
              {add_reduction_and_broadcast, 5},
              {add_like_steps, 3},
              {add_copy, 6},
              {add_duplicate, 6},
              {add_copied_result, 4},
              {add_write_undef, 2},
              {add_mix_vertices, 3},
              {add_copying_vertices, 1},
              {add_leaf, 2},
              {random_product, 2},
              {random_convolution, 1},
              {random_slice_or_update, 3},
              {random_sort, 1},
              {random_fill, 2},
              {random_draw, 1},
              {random_activation, 2},
              {random_classifier, 3},
              {add_own_kernel, 2},
              {add_transfer, 2},
              {add_control_flow, 8},
              {add_shared_body, 1}};

static abele_program *sequence(writer *self, size_t most)
{
    size_t total = 0;
    for (size_t m = 0; m < AB_COUNT_OF(motifs); m++)
        total += motifs[m].weight;
    abele_program *outer = self->steps;
    self->steps = abele_program_sequence(0, NULL);
    for (size_t count = 1 + below(self, most); count > 0; count--) {
        size_t m = 0;
        for (size_t lot = below(self, total); lot >= motifs[m].weight; m++)
            lot -= motifs[m].weight;
        motifs[m].add(self);
    }
    abele_program *made = self->steps;
    self->steps = outer;
    return made;
}

/* Even extents give slabs in common, and odd ones ragged ends. A few shapes make reductions take two stages.
 */
static shape3 usual_shape(writer *self)
{
    if (below(self, 60) == 0)
        return (shape3){{4 + below(self, 2), 130, 130}};
    shape3 shape;
    shape.of[0] = ONE_OF(self, size_t, 1, 4, 7, 8, 16, 28, 33);
    shape.of[1] = ONE_OF(self, size_t, 1, 2, 4, 5, 8);
    shape.of[2] = ONE_OF(self, size_t, 1, 3, 8, 8, 12, 37);
    return shape;
}

void random_operator_programs(random_program *program, size_t count, abele_program **programs)
{
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "triple", 0, .plan = plan_triple, .run_box = run_triple}));
    writer self = {program, program->maker.graph,
                   .pool = {program->maker.graph, .random = &program->maker.random}};
    self.usual = usual_shape(&self);
    offer(&self, pool_fresh(&self.pool, any_type(&self), self.usual));
    for (size_t p = 0; p < count; p++) {
        programs[p] = sequence(&self, 10);
        assert_ok(abele_graph_add_host_read(self.graph, pool_name(&self.pool),
                                            self.pool.tensors.items[self.pool.tensors.count - 1]));
    }
    for (size_t b = 0; b < self.bodies.count; b++)
        abele_program_release(self.bodies.items[b]);
    free(self.bodies.items);
    free(self.pool.tensors.items);
}
