/* The reduction operators: a step of the reduce kernel, and a map after it for any scale, mean or update. */
#include "ops/reduce/reduce.h"

#include "ops/reduce/reduce_kernel.h"

#include <math.h>
#include <string.h>

/* The kernel pays for each table, so those with fewer elements than this are put side by side as one. */
#define SMALLEST_TABLE 128

static const struct {
    const char *word;
    abele_operation combine;
} reductions[] = {
    [ABELE_REDUCE_ADD] = {"add", ABELE_OP_ADD},
    [ABELE_REDUCE_MEAN] = {"mean", ABELE_OP_ADD},
    [ABELE_REDUCE_MULTIPLY] = {"multiply", ABELE_OP_MULTIPLY},
    [ABELE_REDUCE_MIN] = {"min", ABELE_OP_MIN},
    [ABELE_REDUCE_MAX] = {"max", ABELE_OP_MAX},
    [ABELE_REDUCE_AND] = {"logical and", ABELE_OP_AND},
    [ABELE_REDUCE_OR] = {"logical or", ABELE_OP_OR},
    [ABELE_REDUCE_SQUARE_ADD] = {"square add", ABELE_OP_ADD},
    [ABELE_REDUCE_LOG_ADD] = {"log add", ABELE_OP_LOG_ADD},
};

static abele_type combining_type(abele_reduction reduction, abele_type from, abele_type to)
{
    const abele_operation combine = reductions[reduction].combine;
    /* A mean fits its type when the sum does not. */
    if (reduction == ABELE_REDUCE_MEAN && !ab_is_floating(from) && !ab_is_floating(to))
        return from == ABELE_UINT64 ? from : ABELE_INT64;
    if (combine == ABELE_OP_AND || combine == ABELE_OP_OR)
        return ABELE_BOOL;
    if (combine == ABELE_OP_MIN || combine == ABELE_OP_MAX || (ab_is_floating(from) && to != ABELE_DOUBLE))
        return ab_working_type(from);
    return ab_working_type(to);
}

static bool check_types(const ab_reduce_problem *self, abele_type to)
{
    const abele_type from = abele_tensor_type(self->input);
    const char *word = reductions[self->how.reduction].word;
    if (!ab_is_arithmetic(from) || !ab_is_arithmetic(to))
        return ab_fail(from == ABELE_QUARTER || to == ABELE_QUARTER ? ABELE_ERROR_UNSUPPORTED
                                                                    : ABELE_ERROR_TYPE,
                       "reduce by %s: %s cannot be reduced to %s", word, ab_operand_phrase(self->input).text,
                       abele_type_name(to));
    if (self->type == ABELE_BOOL ? from != ABELE_BOOL : !ab_primitive_for(self->combine, self->type))
        return ab_fail(ABELE_ERROR_TYPE, "reduce by %s takes %s, but was given %s; cast it first", word,
                       self->type == ABELE_BOOL ? "bools" : "floating types",
                       ab_operand_phrase(self->input).text);
    return true;
}

bool ab_reduce_pose(ab_reduce_problem *self, const abele_tensor *input, abele_reduce how, abele_type to)
{
    if (!ab_given(input))
        return false;
    if (how.dim_count > 0 && !how.dims)
        return ab_fail(
            ABELE_ERROR_ARGUMENT,
            "reduce: dim_count is %zu for %s, but dims is null; .dim_count = ABELE_DIMS(0, 2) sets both",
            how.dim_count, ab_operand_phrase(input).text);
    if ((unsigned)how.reduction >= AB_COUNT_OF(reductions))
        return ab_fail(ABELE_ERROR_ARGUMENT, "reduce: %d is not a reduction", (int)how.reduction);
    *self = (ab_reduce_problem){input,      how,        reductions[how.reduction].combine,
                                .count = 1, .terms = 1, .inner_count = 1};
    self->type = combining_type(how.reduction, abele_tensor_type(input), to);
    /* A scale may be a fraction, even of integers. */
    self->scale_type = ab_is_floating(self->type) ? self->type : ABELE_DOUBLE;

    const size_t rank = abele_tensor_rank(input), *shape = abele_tensor_shape(input);
    for (size_t i = 0; i < how.dim_count; i++) {
        if (how.dims[i] >= rank)
            return ab_fail(ABELE_ERROR_INDEX, "reduce: there is no dimension %zu in %s", how.dims[i],
                           ab_operand_phrase(input).text);
        self->is_reduced[how.dims[i]] = true;
    }
    for (size_t dim = 0; dim < rank; dim++) {
        if (!self->is_reduced[dim]) {
            self->shape[self->rank++] = shape[dim];
            self->count *= shape[dim];
            self->inner_count *= shape[dim];
        } else if (shape[dim] != 1) {
            self->terms *= shape[dim];
            self->inner_dim = dim + 1;
            self->inner_count = 1;
        }
    }
    return check_types(self, to);
}

/* The input as the kernel's tables: outer kept dimensions, then the reduced ones, then inner kept ones. */
static const abele_tensor *as_tables(const ab_reduce_problem *self, size_t *columns)
{
    const bool is_one_table = self->terms * self->inner_count < SMALLEST_TABLE;
    *columns = is_one_table ? self->count : self->inner_count;
    const size_t rank = abele_tensor_rank(self->input);
    size_t order[ABELE_MAX_RANK], placed = 0;
    for (int group = 0; group < 3; group++)
        for (size_t dim = 0; dim < rank; dim++)
            if (group == (self->is_reduced[dim] ? 1 : is_one_table || dim >= self->inner_dim ? 2 : 0))
                order[placed++] = dim;
    return abele_tensor_permute(self->input, rank, order);
}

static abele_program *fold_into(const abele_tensor *to, const ab_reduce_problem *self)
{
    size_t columns;
    const abele_operand operands[] = {{to, ABELE_OPERAND_WRITE},
                                      {as_tables(self, &columns), ABELE_OPERAND_READ}};
    const ab_reduce_parameters parameters = {columns, self->combine, self->type,
                                             self->how.reduction == ABELE_REDUCE_SQUARE_ADD};
    return abele_program_kernel(AB_REDUCE_KERNEL, AB_COUNT_OF(operands), operands, &parameters,
                                sizeof parameters);
}

/* Where reduced dimensions lie on both sides of kept ones, as in a sum by channel, long runs of the last ones
 * are reduced first. Boxes are then whole samples, which are contiguous wherever the channels are stored. */
static abele_program *fold_in_turn(abele_graph *graph, const abele_tensor *to, const ab_reduce_problem *self)
{
    const size_t rank = abele_tensor_rank(self->input), *shape = abele_tensor_shape(self->input);
    ab_reduce_problem first = *self, second = *self;
    size_t split = rank, inner = 1;
    while (split > 0 && self->is_reduced[split - 1])
        inner *= shape[--split];
    if (inner < SMALLEST_TABLE || inner == self->terms || self->count == 1)
        return fold_into(to, self);

    memset(first.is_reduced, 0, split * sizeof *first.is_reduced);
    first.terms = inner;
    first.count = abele_tensor_count(self->input) / inner;
    second.input = ab_add_spread(graph, "partials of a reduction", self->type, split, shape);
    second.how.reduction =
        self->how.reduction == ABELE_REDUCE_SQUARE_ADD ? ABELE_REDUCE_ADD : self->how.reduction;
    second.terms = self->terms / inner;
    second.inner_dim = 0;
    second.inner_count = self->count;
    return second.input ? abele_program_sequence(
                              ABELE_PROGRAMS(fold_into(second.input, &first), fold_into(to, &second)))
                        : NULL;
}

/* Casting an infinity gives an integer type's limit. */
static double identity_of(abele_operation combine)
{
    return combine == ABELE_OP_MULTIPLY || combine == ABELE_OP_AND  ? 1
           : combine == ABELE_OP_MIN                                ? INFINITY
           : combine == ABELE_OP_MAX || combine == ABELE_OP_LOG_ADD ? -INFINITY
                                                                    : 0;
}

/* Writes `totals` to `to`, with the mean, the scale and the update applied. */
static abele_program *finish(const abele_tensor *to, const abele_expr *totals, const ab_reduce_problem *self)
{
    const abele_expr *mean = ABELE_APPLY(DIVIDE, totals, ABELE_NUMBER((double)self->terms));
    const abele_expr started = {.operation = self->combine, .arguments = {totals, ABELE_NUMBER(self->start)}};
    const abele_expr *result = self->how.reduction == ABELE_REDUCE_MEAN ? mean
                               : self->start != 0                       ? &started
                                                                        : totals;

    const abele_type type = self->scale_type == ABELE_DOUBLE ? ABELE_DOUBLE : self->type;
    const abele_expr *scale = ABELE_CAST(self->scale_type, self->how.scale);
    const abele_expr scaled = {.operation =
                                   self->combine == ABELE_OP_LOG_ADD ? ABELE_OP_ADD : ABELE_OP_MULTIPLY,
                               .arguments = {ABELE_CAST(type, result), ABELE_CAST(type, scale)}};
    if (self->how.scale)
        result = &scaled;

    const abele_expr updated = {
        .operation = self->combine,
        .arguments = {ABELE_CAST(self->type, ABELE_TENSOR(to)), ABELE_CAST(self->type, result)}};
    return abele_op_assign(to, ABELE_CAST(abele_tensor_type(to), self->how.update ? &updated : result));
}

/* `to` has the shape of the result, and is mapped. */
static abele_program *solve(abele_graph *graph, const abele_tensor *to, const ab_reduce_problem *self)
{
    if (self->count == 0)
        return abele_program_sequence(0, NULL);
    const bool is_plain =
        !self->how.scale && !self->how.update && self->how.reduction != ABELE_REDUCE_MEAN && self->start == 0;
    if (self->terms == 0) {
        const abele_expr *identity = ABELE_NUMBER(identity_of(self->combine));
        const bool is_false = abele_tensor_type(to) == ABELE_BOOL && self->combine == ABELE_OP_MAX;
        return is_plain ? abele_op_fill(to, is_false ? ABELE_SCALAR(0) : identity->number)
                        : finish(to, ABELE_CAST(self->type, identity), self);
    }
    if (self->terms == 1) {
        const abele_expr *input = ABELE_TENSOR(abele_tensor_reshape(self->input, self->rank, self->shape));
        const abele_expr *term = ABELE_CAST(self->type, input), *square = ABELE_APPLY(SQUARE, term);
        return finish(to, self->how.reduction == ABELE_REDUCE_SQUARE_ADD ? square : term, self);
    }
    if (is_plain)
        return fold_in_turn(graph, to, self);
    const abele_tensor *totals =
        abele_graph_clone(graph, "totals of a reduction", self->type, to, ABELE_CLONE_ROW_MAJOR);
    return abele_program_sequence(
        ABELE_PROGRAMS(fold_in_turn(graph, totals, self), finish(to, ABELE_TENSOR(totals), self)));
}

/* If it is rows that are reduced, each result goes where its row begins. Otherwise that would crowd them onto
 * a few tiles, and elements smaller than a word are dear to send one by one, so they are spread linearly. */
static const abele_tensor *add_output(abele_graph *graph, const char *name, abele_type type,
                                      const ab_reduce_problem *self)
{
    if (self->terms == 0 || self->inner_count != 1 || abele_type_size(type) < 4)
        return ab_add_spread(graph, name, type, self->rank, self->shape);
    const abele_tensor *firsts = self->input;
    for (size_t dim = 0; dim < abele_tensor_rank(self->input); dim++)
        if (self->is_reduced[dim])
            firsts = abele_tensor_slice(firsts, dim, 0, 1);
    return abele_graph_add_like(graph, name, type,
                                ABELE_TENSORS(abele_tensor_reshape(firsts, self->rank, self->shape)));
}

const abele_tensor *ab_reduce_to_new(abele_graph *graph, const char *name, abele_type type,
                                     const ab_reduce_problem *self, abele_program **steps)
{
    if (self->how.update)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "reduce of %s: an update needs an output that exists; give it one",
                       ab_operand_phrase(self->input).text);
    const abele_tensor *result = add_output(graph, name && *name ? name : "reduce", type, self);
    return result && ab_add_named(steps, name, solve(graph, result, self)) ? result : NULL;
}

abele_program *ab_reduce_into(abele_graph *graph, const abele_tensor *to, const ab_reduce_problem *self)
{
    if (abele_tensor_count(to) != self->count)
        return ab_fail(ABELE_ERROR_SHAPE, "reduce: %s gives %s along dimensions %s, but the output is %s",
                       ab_operand_phrase(self->input).text, ab_shape_phrase(self->rank, self->shape).text,
                       ab_shape_phrase(self->how.dim_count, self->how.dims).text, ab_operand_phrase(to).text);
    const ptrdiff_t tiles = abele_graph_count_tiles(abele_graph_root(graph), to);
    if (tiles < 0 || (tiles == 0 && !abele_graph_map_linearly(graph, to, NULL)))
        return NULL;
    return solve(graph, abele_tensor_reshape(to, self->rank, self->shape), self);
}

const abele_tensor *abele_op_reduce(abele_graph *graph, const char *name, abele_type type,
                                    const abele_tensor *tensor, abele_reduce how, abele_program **steps)
{
    ab_reduce_problem self;
    return ab_given(graph) && ab_reduce_pose(&self, tensor, how, type)
               ? ab_reduce_to_new(graph, name, type, &self, steps)
               : NULL;
}

abele_program *abele_op_reduce_into(abele_graph *graph, const abele_tensor *to, const abele_tensor *tensor,
                                    abele_reduce how)
{
    ab_reduce_problem self;
    return ab_given(graph) && ab_given(to) && ab_reduce_pose(&self, tensor, how, abele_tensor_type(to))
               ? ab_reduce_into(graph, to, &self)
               : NULL;
}

const abele_tensor *abele_op_all(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                 abele_program **steps)
{
    size_t dims[ABELE_MAX_RANK];
    for (size_t dim = 0; dim < ABELE_MAX_RANK; dim++)
        dims[dim] = dim;
    const abele_reduce how = {
        .reduction = ABELE_REDUCE_AND, .dim_count = abele_tensor_rank(tensor), .dims = dims};
    return abele_op_reduce(graph, name, ABELE_BOOL, tensor, how, steps);
}
