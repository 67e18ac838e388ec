/* The pooling operators: steps of the pool kernel, with maps for means and ties. A window that is the whole
 * field makes a reduction. */
#include "ops/pool/pool_kernel.h"

#include <abele/popnn.h>
#include <string.h>

/* A pooling whose arguments have been checked. */
typedef struct problem {
    abele_graph *graph;
    const char *name;
    abele_program **steps;
    abele_pool how;
    abele_type type, wide;
    size_t rank, input[ABELE_MAX_RANK], output[ABELE_MAX_RANK]; /* the shapes */
    bool is_global;
} problem;

static bool measure(abele_pool how, const size_t *field, size_t *output)
{
    if (how.reduction != ABELE_REDUCE_MAX && how.reduction != ABELE_REDUCE_MEAN &&
        how.reduction != ABELE_REDUCE_ADD)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "pool: the reduction is number %d, but must be a maximum, a mean or a sum",
                       (int)how.reduction);
    if (how.window_count > ABELE_MAX_FIELD_RANK)
        return ab_fail(ABELE_ERROR_SHAPE, "pool: the field has %zu dimensions, and the limit is %d",
                       how.window_count, ABELE_MAX_FIELD_RANK);
    if (how.window_count > 0 && (!ab_given(how.windows) || !ab_given(field)))
        return false;
    for (size_t dim = 0; dim < how.window_count; dim++) {
        const abele_pool_window *window = &how.windows[dim];
        const int64_t outputs = ab_pool_outputs(window, field[dim]);
        if (outputs < 0)
            return ab_fail(
                ABELE_ERROR_SHAPE,
                "pool: a window of %u with a stride of %u does not suit the %zu entries of field dimension "
                "%zu, padded by %d and %d; the window must fit, it and the stride must be at least 1, and "
                "the limit of each number is %d",
                window->size, window->stride, field[dim], dim, window->pad_lower, window->pad_upper,
                ABELE_MAX_POOL_SIZE);
        output[dim] = (size_t)outputs;
    }
    return true;
}

/* `typed` gives the type. */
static bool pose(problem *self, const abele_tensor *typed, size_t rank, const size_t *shape)
{
    if (!ab_given(self->graph) || !ab_given(typed) || !ab_given(self->steps) || !ab_given(*self->steps))
        return false;
    self->name = self->name && *self->name ? self->name : "pool";
    self->type = abele_tensor_type(typed);
    if (!ab_is_floating(self->type))
        return ab_fail(ABELE_ERROR_TYPE, "pool of %s: the type must be half, float or double",
                       ab_operand_phrase(typed).text);
    if (rank < 2 || rank - 2 != self->how.window_count || !ab_given(shape))
        return ab_fail(ABELE_ERROR_SHAPE,
                       "pool: with %zu windows the input must be {batch, channels} and that many dimensions, "
                       "but it has %zu in all",
                       self->how.window_count, rank);
    if (!measure(self->how, shape + 2, self->output + 2))
        return false;
    self->wide = ab_working_type(self->type);
    self->rank = rank;
    memcpy(self->input, shape, rank * sizeof *shape);
    memcpy(self->output, shape, 2 * sizeof *shape);
    self->is_global = true;
    for (size_t dim = 2; dim < rank; dim++) {
        const abele_pool_window *window = &self->how.windows[dim - 2];
        self->is_global &= window->size == shape[dim] && window->pad_lower == 0 && window->pad_upper == 0;
    }
    return true;
}

static size_t count_held(const abele_pool_window *window, size_t inputs, size_t output)
{
    const ab_pool_range held =
        ab_pool_held(window, inputs, (ab_pool_range){(int64_t)output, (int64_t)output + 1});
    return (size_t)(held.end - held.begin);
}

static bool has_empty_window(const problem *self)
{
    for (size_t dim = 2; dim < self->rank; dim++)
        if (count_held(&self->how.windows[dim - 2], self->input[dim], 0) == 0 ||
            count_held(&self->how.windows[dim - 2], self->input[dim], self->output[dim] - 1) == 0)
            return true;
    return false;
}

/* The number of elements in each window, as a product of a constant for each dimension. */
typedef struct counter {
    abele_expr factors[ABELE_MAX_FIELD_RANK], products[ABELE_MAX_FIELD_RANK], one;
} counter;

static const abele_expr *count_elements(const problem *self, counter *nodes)
{
    static const double one = 1;
    nodes->one = (abele_expr){ABELE_OP_NUMBER, .number = {ABELE_DOUBLE, 1, &one}, .type = self->wide};
    const abele_expr *product = &nodes->one;
    for (size_t dim = 2; dim < self->rank; dim++) {
        size_t shape[ABELE_MAX_RANK];
        for (size_t d = 0; d < self->rank; d++)
            shape[d] = d == dim ? self->output[dim] : 1;
        uint32_t *counts = AB_NEW(uint32_t, shape[dim]);
        bool are_equal = true;
        for (size_t i = 0; i < shape[dim]; i++) {
            counts[i] = (uint32_t)count_held(&self->how.windows[dim - 2], self->input[dim], i);
            are_equal &= counts[i] == counts[0];
        }
        shape[dim] = are_equal ? 1 : shape[dim];
        const abele_tensor *constant =
            abele_graph_add_constant(self->graph, "window sizes", self->wide, self->rank, shape,
                                     (abele_values){ABELE_UINT32, shape[dim], counts});
        free(counts);
        nodes->factors[dim - 2] =
            (abele_expr){ABELE_OP_TENSOR,
                         .tensor = abele_graph_map_linearly(self->graph, constant, NULL) ? constant : NULL};
        nodes->products[dim - 2] =
            (abele_expr){ABELE_OP_MULTIPLY, .arguments = {product, &nodes->factors[dim - 2]}};
        product = dim == 2 ? nodes->factors : &nodes->products[dim - 2];
    }
    return product;
}

static const abele_tensor *assigned(const problem *self, const abele_tensor *to, const abele_expr *expr)
{
    return to && ab_add_named(self->steps, self->name,
                              abele_op_assign(to, ABELE_CAST(abele_tensor_type(to), expr)))
               ? to
               : NULL;
}

static const abele_tensor *add_pooled(const problem *self, abele_type type)
{
    return ab_add_spread(self->graph, self->name, type, self->rank, self->output);
}

static const abele_tensor *run_task(const problem *self, ab_pool_task task, size_t count,
                                    const abele_tensor *const *tensors)
{
    ab_pool_parameters parameters = {.task = task};
    memcpy(parameters.windows, self->how.windows, self->how.window_count * sizeof *parameters.windows);
    abele_operand operands[4];
    for (size_t o = 0; o < count; o++)
        operands[o] = (abele_operand){tensors[o], o == 0 ? ABELE_OPERAND_WRITE : ABELE_OPERAND_READ};
    return ab_add_named(self->steps, self->name,
                        abele_program_kernel(AB_POOL_KERNEL, count, operands, &parameters, sizeof parameters))
               ? tensors[0]
               : NULL;
}

/* A new pooled tensor of `type` with `tensor` over `divisor`, or over 1 where that is 0. */
static const abele_tensor *divided(const problem *self, abele_type type, const abele_tensor *tensor,
                                   const abele_expr *divisor)
{
    return assigned(self, add_pooled(self, type),
                    ABELE_APPLY(DIVIDE, ABELE_CAST(self->wide, ABELE_TENSOR(tensor)),
                                ABELE_APPLY(MAX, divisor, ABELE_NUMBER(1))));
}

const abele_tensor *abele_op_pool(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                  abele_pool how, abele_program **steps)
{
    problem self = {graph, name, steps, .how = how};
    if (!ab_given(tensor) || !pose(&self, tensor, abele_tensor_rank(tensor), abele_tensor_shape(tensor)))
        return NULL;
    if (abele_tensor_count(tensor) == 0)
        return assigned(&self, add_pooled(&self, self.type), ABELE_NUMBER(0));
    if (self.is_global) {
        const abele_tensor *lines = abele_tensor_reshape(
            tensor, ABELE_DIMS(self.input[0], self.input[1],
                               abele_tensor_count(tensor) / self.input[0] / self.input[1]));
        const abele_reduce along = {how.reduction, .dim_count = ABELE_DIMS(2)};
        return abele_tensor_reshape(abele_op_reduce(graph, self.name, self.type, lines, along, steps),
                                    self.rank, self.output);
    }

    const bool is_mean = how.reduction == ABELE_REDUCE_MEAN, is_max = how.reduction == ABELE_REDUCE_MAX;
    const abele_tensor *pooled =
        run_task(&self, is_max ? AB_POOL_MAX : AB_POOL_SUM,
                 ABELE_TENSORS(add_pooled(&self, is_mean ? self.wide : self.type), tensor));
    counter nodes;
    if (is_mean)
        return divided(&self, self.type, pooled, count_elements(&self, &nodes));
    if (!is_max || !has_empty_window(&self))
        return pooled;
    const abele_expr *is_held = ABELE_APPLY(GREATER, count_elements(&self, &nodes), ABELE_NUMBER(0));
    return assigned(&self, pooled, ABELE_APPLY(SELECT, ABELE_TENSOR(pooled), ABELE_NUMBER(0), is_held));
}

static bool check_pooled(const problem *self, const char *role, const abele_tensor *tensor)
{
    const ab_phrase call =
        ab_phrase_of("gradient of a pool of %s", ab_shape_phrase(self->rank, self->input).text);
    return ab_expect(call.text, role, tensor, self->type, self->rank, self->output);
}

/* The gradient of a sum or a mean. */
static const abele_tensor *spread(const problem *self, const abele_tensor *result,
                                  const abele_tensor *gradient)
{
    if (abele_tensor_count(result) == 0)
        return result;
    counter nodes;
    if (self->how.reduction == ABELE_REDUCE_MEAN)
        gradient = divided(self, self->wide, gradient, count_elements(self, &nodes));
    return self->is_global ? assigned(self, result, ABELE_TENSOR(gradient))
                           : run_task(self, AB_POOL_SUM_GRADIENT, ABELE_TENSORS(result, gradient));
}

const abele_tensor *abele_op_pool_gradient(abele_graph *graph, const char *name, const abele_tensor *input,
                                           const abele_tensor *output, const abele_tensor *gradient,
                                           abele_pool how, abele_program **steps)
{
    problem self = {graph, name, steps, .how = how};
    if (!ab_given(input) || !pose(&self, input, abele_tensor_rank(input), abele_tensor_shape(input)) ||
        !check_pooled(&self, "the output", output) || !check_pooled(&self, "the gradient", gradient))
        return NULL;
    const abele_tensor *result = abele_graph_add_like(graph, self.name, self.type, 1, &input);
    if (how.reduction != ABELE_REDUCE_MAX || how.window_count == 0 || abele_tensor_count(input) == 0)
        return spread(&self, result, gradient);
    if (how.shares_ties) {
        const abele_tensor *ties =
            run_task(&self, AB_POOL_TIES, ABELE_TENSORS(add_pooled(&self, self.wide), input, output));
        gradient = divided(&self, self.wide, gradient, ABELE_TENSOR(ties));
    }
    return run_task(&self, AB_POOL_MAX_GRADIENT, ABELE_TENSORS(result, input, output, gradient));
}

const abele_tensor *abele_popnn_pool_gradient(abele_graph *graph, const char *name, size_t rank,
                                              const size_t *shape, const abele_tensor *gradient,
                                              abele_pool how, abele_program **steps)
{
    problem self = {graph, name, steps, .how = how};
    if (!pose(&self, gradient, rank, shape) || !check_pooled(&self, "the gradient", gradient))
        return NULL;
    if (how.reduction == ABELE_REDUCE_MAX)
        return ab_fail(
            ABELE_ERROR_ARGUMENT,
            "the gradient of a maximum pool needs its input and its output; use the form that takes them");
    return spread(&self, ab_add_spread(graph, self.name, self.type, rank, shape), gradient);
}

/* Going back, PopLibs counts the zeros that a stride puts between the gradient's entries as terms too. */
bool abele_popnn_pool_measure(abele_pool how, const size_t *field, abele_pool_measures *measures)
{
    if (!ab_given(measures) || !measure(how, field, measures->output))
        return false;
    uint64_t terms = 1, spaced_terms = 1, outputs = 1, inputs = 1;
    for (size_t dim = 0; dim < how.window_count; dim++) {
        const abele_pool_window *window = &how.windows[dim];
        uint64_t held = 0, holders = 0;
        for (size_t i = 0; i < measures->output[dim]; i++) {
            held += count_held(window, field[dim], i);
            holders += count_held(window, field[dim], i) > 0;
        }
        const ab_pool_range all =
            ab_pool_held(window, field[dim], (ab_pool_range){0, (int64_t)measures->output[dim]});
        terms *= held;
        spaced_terms *= held + (held - AB_MIN(held, window->size)) * (window->stride - 1);
        outputs *= holders;
        inputs *= (uint64_t)(all.end - all.begin);
    }
    const bool divides = how.reduction == ABELE_REDUCE_MEAN;
    measures->forward_flops = terms + (divides ? outputs : 0);
    measures->backward_flops = spaced_terms + (divides ? inputs : 0);
    return true;
}
