/* What writes a random program of operators: the sequence in hand, and the choice of operands and
 * expressions. */
#ifndef TESTS_RANDOM_WRITER_H
#define TESTS_RANDOM_WRITER_H

#include "support/random_failures.h"
#include "support/random_program.h"

enum { MOST_ELEMENTS = 100000 };

typedef struct writer {
    random_program *program;
    abele_graph *graph;
    operand_pool pool;
    shape3 usual;
    abele_program *steps; /* the sequence in hand */
    size_t depth;
    AB_ARRAY(abele_program *) bodies; /* which may be run again from another place */
} writer;

static inline size_t below(writer *self, size_t limit)
{
    return random_below(self->pool.random, limit);
}

#define ONE_OF(self, type, ...)                                                                              \
    ((const type[]){__VA_ARGS__})[below(self, AB_COUNT_OF(((type[]){__VA_ARGS__})))]

static inline void add(writer *self, abele_program *step)
{
    assert_ok(abele_program_add(&self->steps, step));
}

static inline void perhaps_fail(writer *self, size_t rarity)
{
    if (self->program->has_failures && self->steps && below(self, rarity) == 0)
        add(self, random_failing_step(&self->pool));
}

static inline const abele_tensor *offer(writer *self, const abele_tensor *tensor)
{
    tensor = pool_add(&self->pool, tensor);
    if (self->program->has_failures && below(self, 4) == 0)
        assert_ok(abele_graph_add_host_read(self->graph, pool_name(&self->pool), tensor));
    perhaps_fail(self, 4);
    return tensor;
}

static inline bool is_real(abele_type type)
{
    return type == ABELE_HALF || type == ABELE_FLOAT || type == ABELE_DOUBLE;
}

static inline abele_type any_type(writer *self)
{
    return below(self, 2) ? ABELE_FLOAT
                          : ONE_OF(self, abele_type, ABELE_HALF, ABELE_HALF, ABELE_DOUBLE, ABELE_INT32,
                                   ABELE_UINT32, ABELE_UINT32, ABELE_INT64, ABELE_INT8, ABELE_UINT16);
}

/* A view with the type and the shape of something recent, or of the usual shape. */
static inline const abele_tensor *subject(writer *self)
{
    const abele_tensor *recent = pool_recent(&self->pool);
    const bool is_usual = below(self, 4) == 0 || abele_tensor_count(recent) > MOST_ELEMENTS;
    return pool_readable(&self->pool, below(self, 12) ? abele_tensor_type(recent) : any_type(self),
                         is_usual ? self->usual : shape_of(recent));
}

static inline const abele_tensor *readable_like(writer *self, const abele_tensor *like)
{
    return pool_readable(&self->pool, abele_tensor_type(like), shape_of(like));
}

static inline const abele_tensor *writable_like(writer *self, const abele_tensor *like)
{
    return pool_writable(&self->pool, abele_tensor_type(like), shape_of(like));
}

static inline const abele_tensor *real_subject(writer *self)
{
    const abele_tensor *x = subject(self);
    return is_real(abele_tensor_type(x))
               ? x
               : offer(self, abele_op_map(self->graph, "real", ABELE_CAST(ABELE_FLOAT, ABELE_TENSOR(x)),
                                          &self->steps));
}

/* A vector of uint32 below `limit`, worked out by the program. */
static inline const abele_tensor *indices(writer *self, size_t count, size_t limit)
{
    const abele_tensor *any = pool_readable(&self->pool, ABELE_UINT32, (shape3){{count, 1, 1}});
    return abele_op_map(
        self->graph, "indices",
        ABELE_APPLY(REMAINDER, ABELE_TENSOR(abele_tensor_flatten(any)), ABELE_NUMBER((double)limit)),
        &self->steps);
}

static inline const abele_expr *keep(writer *self, const abele_expr *node)
{
    return AB_ARENA_COPY(&self->program->maker.arena, node, 1);
}

static inline abele_operation any_operation(writer *self, abele_type type, bool is_binary)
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
static inline const abele_expr *expression(writer *self, const abele_tensor *x, size_t depth)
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

static inline const abele_expr *short_expression(writer *self, const abele_tensor *x)
{
    return expression(self, x, below(self, 3) ? 1 : below(self, 4));
}

static inline const abele_tensor *mapped(writer *self, const abele_tensor *x)
{
    return offer(self, abele_op_map(self->graph, "map", short_expression(self, x), &self->steps));
}

#endif
