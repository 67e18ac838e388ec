#include "support/random_operators.h"

#include "support/random_failures.h"

#include <abele/binding.h>

enum { TILES = 12, MOST_ELEMENTS = 100000 };

typedef struct writer {
    random_program *program;
    abele_graph *graph;
    operand_pool pool;
    shape3 usual;
    abele_program *steps; /* the sequence in hand */
    size_t depth;
    AB_ARRAY(abele_program *) bodies; /* which may be run again from another place */
} writer;

static size_t below(writer *self, size_t limit)
{
    return random_below(self->pool.random, limit);
}

#define ONE_OF(self, type, ...)                                                                              \
    ((const type[]){__VA_ARGS__})[below(self, AB_COUNT_OF(((type[]){__VA_ARGS__})))]

static void add(writer *self, abele_program *step)
{
    assert_ok(abele_program_add(&self->steps, step));
}

static void perhaps_fail(writer *self, size_t rarity)
{
    if (self->program->has_failures && self->steps && below(self, rarity) == 0)
        add(self, random_failing_step(&self->pool));
}

static const abele_tensor *offer(writer *self, const abele_tensor *tensor)
{
    tensor = pool_add(&self->pool, tensor);
    if (self->program->has_failures && below(self, 4) == 0)
        assert_ok(abele_graph_add_host_read(self->graph, pool_name(&self->pool), tensor));
    perhaps_fail(self, 4);
    return tensor;
}

static bool is_real(abele_type type)
{
    return type == ABELE_HALF || type == ABELE_FLOAT || type == ABELE_DOUBLE;
}

static abele_type any_type(writer *self)
{
    return below(self, 2) ? ABELE_FLOAT
                          : ONE_OF(self, abele_type, ABELE_HALF, ABELE_HALF, ABELE_DOUBLE, ABELE_INT32,
                                   ABELE_UINT32, ABELE_UINT32, ABELE_INT64, ABELE_INT8, ABELE_UINT16);
}

/* A view with the type and the shape of something recent, or of the usual shape. */
static const abele_tensor *subject(writer *self)
{
    const abele_tensor *recent = pool_recent(&self->pool);
    const bool is_usual = below(self, 4) == 0 || abele_tensor_count(recent) > MOST_ELEMENTS;
    return pool_readable(&self->pool, below(self, 12) ? abele_tensor_type(recent) : any_type(self),
                         is_usual ? self->usual : shape_of(recent));
}

static const abele_tensor *readable_like(writer *self, const abele_tensor *like)
{
    return pool_readable(&self->pool, abele_tensor_type(like), shape_of(like));
}

static const abele_tensor *writable_like(writer *self, const abele_tensor *like)
{
    return pool_writable(&self->pool, abele_tensor_type(like), shape_of(like));
}

static const abele_tensor *real_subject(writer *self)
{
    const abele_tensor *x = subject(self);
    return is_real(abele_tensor_type(x))
               ? x
               : offer(self, abele_op_map(self->graph, "real", ABELE_CAST(ABELE_FLOAT, ABELE_TENSOR(x)),
                                          &self->steps));
}

/* A vector of uint32 below `limit`, worked out by the program. */
static const abele_tensor *indices(writer *self, size_t count, size_t limit)
{
    const abele_tensor *any = pool_readable(&self->pool, ABELE_UINT32, (shape3){{count, 1, 1}});
    return abele_op_map(
        self->graph, "indices",
        ABELE_APPLY(REMAINDER, ABELE_TENSOR(abele_tensor_flatten(any)), ABELE_NUMBER((double)limit)),
        &self->steps);
}

/* ---- Maps ---- */

static const abele_expr *keep(writer *self, const abele_expr *node)
{
    return AB_ARENA_COPY(&self->program->maker.arena, node, 1);
}

static abele_operation any_operation(writer *self, abele_type type, bool is_binary)
{
    if (is_binary && below(self, 4))
        return ONE_OF(self, abele_operation, ABELE_OP_ADD, ABELE_OP_ADD, ABELE_OP_SUBTRACT, ABELE_OP_SUBTRACT,
                      ABELE_OP_MULTIPLY, ABELE_OP_MULTIPLY, ABELE_OP_MIN, ABELE_OP_MAX);
    if (is_binary)
        return is_real(type)
                   ? ONE_OF(self, abele_operation, ABELE_OP_DIVIDE, ABELE_OP_ATAN2, ABELE_OP_LOG_ADD)
                   : ONE_OF(self, abele_operation, ABELE_OP_BIT_XOR, ABELE_OP_DIVIDE);
    return is_real(type) ? ONE_OF(self, abele_operation, ABELE_OP_TANH, ABELE_OP_SIN, ABELE_OP_NEGATE,
                                  ABELE_OP_ABS, ABELE_OP_SIGMOID)
                         : ONE_OF(self, abele_operation, ABELE_OP_BIT_NOT, ABELE_OP_SQUARE);
}

/* It has the type and the shape of `x`, and uses it. */
static const abele_expr *expression(writer *self, const abele_tensor *x, size_t depth)
{
    if (depth == 0)
        return keep(self, ABELE_TENSOR(x));
    const abele_type type = abele_tensor_type(x);
    const abele_expr *a = expression(self, x, depth - 1);
    const size_t kind = below(self, 10);
    if (kind < 2)
        return keep(self, &(abele_expr){any_operation(self, type, false), .arguments = {a}});
    const double number = 2 + (double)below(self, 3);
    const abele_expr *b =
        kind < 4
            ? keep(self, &(abele_expr){ABELE_OP_NUMBER,
                                       .number = {ABELE_DOUBLE, 1,
                                                  AB_ARENA_COPY(&self->program->maker.arena, &number, 1)}})
            : expression(self, readable_like(self, x), below(self, depth));
    if (kind == 9)
        return keep(self, ABELE_APPLY(SELECT, a, b, keep(self, ABELE_APPLY(LESS, b, a))));
    return keep(self, &(abele_expr){any_operation(self, type, true), .arguments = {a, b}});
}

static const abele_expr *short_expression(writer *self, const abele_tensor *x)
{
    return expression(self, x, below(self, 3) ? 1 : below(self, 4));
}

static const abele_tensor *mapped(writer *self, const abele_tensor *x)
{
    return offer(self, abele_op_map(self->graph, "map", short_expression(self, x), &self->steps));
}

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

/* ---- The other kernels ---- */

static void add_product(writer *self)
{
    const abele_tensor *a = real_subject(self);
    const abele_type type = abele_tensor_type(a);
    const shape3 left = shape_of(a);
    const size_t columns = below(self, 2) && left.of[2] < 40 ? left.of[2] : 1 + below(self, 9);
    const abele_tensor *b = pool_readable(&self->pool, type, (shape3){{left.of[0], left.of[2], columns}});
    const abele_tensor *to =
        below(self, 2) ? abele_op_matmul(self->graph, "product", type, a, b, &self->steps) : NULL;
    if (!to) {
        to = pool_writable(&self->pool, type, (shape3){{left.of[0], left.of[1], columns}});
        add(self, below(self, 2) ? abele_op_matmul_into(to, a, b) : abele_op_matmul_add(to, NULL, a, b));
    }
    mapped(self, offer(self, to));
}

static void add_convolution(writer *self)
{
    const abele_tensor *x = real_subject(self);
    const abele_type type = abele_tensor_type(x);
    const abele_tensor *weights =
        pool_readable(&self->pool, type, (shape3){{1 + below(self, 4), shape_of(x).of[1], 3}});
    const abele_window window = {.input = {.pad_lower = 1, .pad_upper = 1}};
    mapped(self, offer(self, abele_op_convolve(self->graph, "convolved", type, x,
                                               abele_tensor_expand(weights, ABELE_DIMS(0)), 1, &window,
                                               &self->steps)));
}

static void add_slice_or_update(writer *self)
{
    const abele_tensor *x = subject(self);
    shape3 window = shape_of(x);
    const size_t dim = below(self, 3), extent = window.of[dim];
    window.of[dim] = 1 + below(self, AB_MIN(extent, 3));
    const abele_slicing slicing = {1, &dim, &window.of[dim],
                                   .rule.bad = ONE_OF(self, abele_bad_offset, ABELE_OFFSET_SKIPS,
                                                      ABELE_OFFSET_WRAPS, ABELE_OFFSET_KEEPS)};
    const abele_tensor *offset = indices(self, 1, extent + 1), *to;
    const size_t kind = below(self, 4);
    if (kind == 0) {
        to = abele_op_take(self->graph, "taken", x, indices(self, 1 + below(self, 3), extent + 1), dim,
                           (abele_offset_rule){0}, &self->steps);
    } else if (kind == 1) {
        to = pool_writable(&self->pool, abele_tensor_type(x), window);
        add(self, abele_op_slice_into(to, x, offset, &slicing));
    } else {
        to = writable_like(self, x);
        add(self, abele_op_update(to, pool_readable(&self->pool, abele_tensor_type(x), window), offset,
                                  &slicing, kind == 2 ? ABELE_COMBINE_ADD : ABELE_COMBINE_REPLACE));
    }
    offer(self, to);
}

static void add_sort(writer *self)
{
    const abele_tensor *x = subject(self), *positions;
    const size_t dim = below(self, 3);
    if (below(self, 2)) {
        x = writable_like(self, x);
        add(self, abele_op_sort(x, dim, true));
        offer(self, x);
        return;
    }
    const abele_ranking ranking = {dim, 1 + below(self, shape_of(x).of[dim]), true, true};
    x = abele_op_top_k(self->graph, "top", x, ranking, &positions, &self->steps);
    offer(self, positions);
    offer(self, x);
}

static void add_fill(writer *self)
{
    const abele_tensor *to = writable_like(self, subject(self));
    add(self, below(self, 2) ? abele_op_fill(to, ABELE_SCALAR(3)) : abele_op_iota(to, 1));
    offer(self, to);
}

static void add_draw(writer *self)
{
    const abele_tensor *x = real_subject(self);
    const abele_seed seed = {indices(self, 2, 100), 7}, *given = below(self, 2) ? &seed : NULL;
    offer(self,
          below(self, 2)
              ? abele_op_dropout(self->graph, "dropped", x, x, 0.75, 1.5, given, &self->steps)
              : abele_op_random(self->graph, "drawn", abele_tensor_type(x), x,
                                (abele_distribution){ABELE_NORMAL, .deviation = 1}, given, &self->steps));
}

static void add_activation(writer *self)
{
    const abele_tensor *x = real_subject(self);
    const abele_activation kind =
        ONE_OF(self, abele_activation, ABELE_SOFTMAX, ABELE_LOG_SOFTMAX, ABELE_SWISH);
    if (below(self, 2)) {
        x = writable_like(self, x);
        add(self, abele_op_activate_in_place(kind, x));
    } else {
        x = abele_op_activate(self->graph, "activated", kind, x, &self->steps);
    }
    mapped(self, offer(self, x));
}

static void add_classifier(writer *self)
{
    const abele_tensor *x = real_subject(self), *scores = abele_tensor_flatten_dims(x, 0, 2);
    const abele_type type = abele_tensor_type(x);
    const size_t rows = abele_tensor_shape(scores)[0];
    const abele_tensor *labels = indices(self, rows, shape_of(x).of[2]), *result, *other;
    switch (below(self, 5)) {
    case 0:
        result = abele_op_select_labelled(self->graph, "labelled", scores, labels, &self->steps);
        break;
    case 1:
        result = writable_like(self, x);
        add(self, abele_op_decrement_labelled(abele_tensor_flatten_dims(result, 0, 2), labels));
        break;
    case 2:
        result = writable_like(self, x);
        other = offer(self, pool_fresh(&self->pool, type, (shape3){{rows, 1, 1}}));
        add(self, abele_op_loss(ABELE_SUM_SQUARED, scores, labels, NULL, abele_tensor_flatten(other),
                                abele_tensor_flatten_dims(result, 0, 2)));
        break;
    case 3:
        result = pool_writable(&self->pool, ABELE_UINT32, (shape3){{1, 1, 1}});
        add(self, abele_op_count_correct(scores, labels, result));
        break;
    default:
        offer(self, abele_op_find_extreme(self->graph, "extreme", x, true, &result, &self->steps));
    }
    offer(self, result);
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
              {add_product, 2},
              {add_convolution, 1},
              {add_slice_or_update, 3},
              {add_sort, 1},
              {add_fill, 2},
              {add_draw, 1},
              {add_activation, 2},
              {add_classifier, 3},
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
