/* See norm.h. The activations are read once for their statistics, and once more for the result. So are they
 * and their gradient on the way back: the sums over each channel's field give every other sum. */
#include "ops/norm/norm.h"

#include "ops/map/expressions.h"
#include "ops/norm/moments.h"

#include <math.h>

#define AS(type, tensor) ABELE_CAST(type, ABELE_TENSOR(tensor))
#define PRECISE(tensor) AS(ABELE_DOUBLE, tensor)

enum { BATCH, MAJOR, MINOR, FIELD };

/* Without a field, samples are summed in runs of up to so many, which threads can share. */
#define LONGEST_RUN 64

/* ---- Posing ---- */

bool ab_norm_begin(ab_norm *self, abele_graph *graph, const char *name, const abele_tensor *tensor,
                   abele_program **steps)
{
    if (!ab_given(graph) || !ab_given(tensor) || !ab_given(steps) || !ab_given(*steps))
        return false;
    const abele_type type = abele_tensor_type(tensor);
    if (abele_tensor_rank(tensor) < 2 || !ab_is_floating(type))
        return ab_fail(ab_is_floating(type) ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "norm of %s: it must be {batch, channels, field...} of half, float or double",
                       ab_operand_phrase(tensor).text);
    *self =
        (ab_norm){graph, name && *name ? name : "norm", steps, tensor, type, .wide = ab_working_type(type)};
    return ab_norm_choose(self, (abele_popnn_norm){0}, 0);
}

bool ab_norm_choose(ab_norm *self, abele_popnn_norm kind, size_t groups)
{
    const size_t *shape = abele_tensor_shape(self->tensor), batch = shape[0], channels = shape[1];
    if (kind.has_groups && (groups ? channels % groups : channels))
        return ab_fail(ABELE_ERROR_SHAPE,
                       "norm of %s: its %zu channels cannot be divided into %zu equal groups",
                       ab_operand_phrase(self->tensor).text, channels, groups);
    const bool spans_replicas = kind.sum && batch > 0 && kind.whole_batch > batch;
    if (spans_replicas && kind.whole_batch % batch)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "norm of %s: the whole batch of %zu must be a multiple of a replica's %zu",
                       ab_operand_phrase(self->tensor).text, kind.whole_batch, batch);
    size_t field = 1;
    for (size_t dim = 2; dim < abele_tensor_rank(self->tensor); dim++)
        field *= shape[dim];
    groups = kind.has_groups ? groups : channels;
    const size_t members = groups ? channels / groups : 1;
    const size_t group_dim = kind.interleaves ? MINOR : MAJOR, member_dim = MAJOR + MINOR - group_dim;

    self->kind = kind;
    self->replicas = spans_replicas ? kind.whole_batch / batch : 1;
    self->terms = (kind.has_groups ? members : batch) * field;
    self->shape[BATCH] = batch;
    self->shape[FIELD] = field;
    self->shape[group_dim] = self->channel_shape[group_dim] = self->statistic_shape[group_dim] = groups;
    self->shape[member_dim] = self->channel_shape[member_dim] = members;
    self->channel_shape[BATCH] = self->channel_shape[FIELD] = 1;
    self->statistic_shape[member_dim] = self->statistic_shape[FIELD] = 1;
    self->statistic_shape[BATCH] = kind.has_groups ? batch : 1;
    return true;
}

bool ab_norm_follow(ab_norm *self, abele_popnn_norm kind, const abele_tensor *statistic)
{
    const size_t batch = self->shape[BATCH];
    return ab_given(statistic) &&
           ab_norm_choose(self, kind, batch ? AB_MAX(abele_tensor_count(statistic) / batch, 1) : 1);
}

/* An operand in one of the norm's shapes. */
static const abele_tensor *seen_as(const ab_norm *self, const char *role, const abele_tensor *tensor,
                                   const size_t *shape)
{
    if (!ab_given(tensor))
        return NULL;
    const size_t count = shape[BATCH] * shape[MAJOR] * shape[MINOR] * shape[FIELD];
    if (abele_tensor_count(tensor) != count || !ab_is_floating(abele_tensor_type(tensor)))
        return ab_fail(abele_tensor_count(tensor) != count ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "norm of %s: the %s must have %zu elements of a floating type, but is %s",
                       ab_operand_phrase(self->tensor).text, role, count, ab_operand_phrase(tensor).text);
    return abele_tensor_reshape(tensor, AB_NORM_RANK, shape);
}

static const abele_tensor *seen_whole(const ab_norm *self, const abele_tensor *tensor)
{
    return abele_tensor_reshape(tensor, AB_NORM_RANK, self->shape);
}

static const abele_tensor *map(const ab_norm *self, const abele_expr *expr)
{
    return abele_op_map(self->graph, self->name, expr, self->steps);
}

/* A new tensor like the activations. */
static const abele_tensor *result_of(const ab_norm *self, const abele_expr *expr)
{
    const abele_tensor *result = abele_graph_add_like(self->graph, self->name, self->type, 1, &self->tensor);
    return ab_add_named(self->steps, self->name,
                        abele_op_assign(seen_whole(self, result), ABELE_CAST(self->type, expr)))
               ? result
               : NULL;
}

/* ---- Sums ---- */

static ab_moments moments_in(const ab_norm *self, const abele_tensor *a, const abele_tensor *b,
                             const size_t *tables, bool is_turned, const size_t *result)
{
    const abele_tensor *views[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        views[i] = abele_tensor_reshape(views[i], 3, tables);
        views[i] = is_turned ? abele_tensor_permute(views[i], ABELE_DIMS(0, 2, 1)) : views[i];
    }
    const ab_moments made = ab_moments_of(self->graph, self->name, views[0], views[a != b], self->steps);
    return (ab_moments){abele_tensor_reshape(made.sums, AB_NORM_RANK, result),
                        abele_tensor_reshape(made.products, AB_NORM_RANK, result)};
}

/* Of each channel of each sample or, if there is no field, of runs of samples. */
static ab_moments channel_moments(const ab_norm *self, const abele_tensor *a, const abele_tensor *b)
{
    const size_t *shape = self->shape, channels = shape[MAJOR] * shape[MINOR];
    if (shape[FIELD] != 1)
        return moments_in(self, a, b, (size_t[]){shape[BATCH], channels, shape[FIELD]}, false,
                          (size_t[]){shape[BATCH], shape[MAJOR], shape[MINOR], 1});
    size_t run = LONGEST_RUN;
    while (shape[BATCH] % run)
        run--;
    run = run < LONGEST_RUN / 8 ? AB_MAX(shape[BATCH], 1) : run;
    return moments_in(self, a, b, (size_t[]){shape[BATCH] / run, run, channels}, true,
                      (size_t[]){shape[BATCH] / run, shape[MAJOR], shape[MINOR], 1});
}

/* Whether statistics cannot be had from the channels' moments. */
static bool is_by_rows(const ab_norm *self)
{
    return self->kind.has_groups && self->shape[FIELD] == 1;
}

static const abele_tensor *summed_to(const ab_norm *self, const abele_tensor *tensor, const size_t *shape)
{
    if (!tensor || ab_has_shape(tensor, AB_NORM_RANK, shape))
        return tensor;
    size_t dims[AB_NORM_RANK];
    abele_reduce how = {ABELE_REDUCE_ADD, .dims = dims};
    for (size_t dim = 0; dim < AB_NORM_RANK; dim++)
        if (abele_tensor_shape(tensor)[dim] != shape[dim])
            dims[how.dim_count++] = dim;
    return abele_tensor_reshape(
        abele_op_reduce(self->graph, self->name, ABELE_DOUBLE, tensor, how, self->steps), AB_NORM_RANK,
        shape);
}

static ab_moments both_summed_to(const ab_norm *self, ab_moments moments, const size_t *shape)
{
    const abele_tensor *sums = summed_to(self, moments.sums, shape);
    return (ab_moments){sums, summed_to(self, moments.products, shape)};
}

/* One pair for each statistic. */
static ab_moments group_moments(const ab_norm *self, const abele_tensor *a, const abele_tensor *b)
{
    return is_by_rows(self)
               ? moments_in(self, a, b, self->shape, self->kind.interleaves, self->statistic_shape)
               : both_summed_to(self, channel_moments(self, a, b), self->statistic_shape);
}

static double all_terms(const ab_norm *self)
{
    return (double)AB_MAX(self->terms * self->replicas, 1);
}

/* Turns one or two sums into means, over all replicas. */
static bool take_means(const ab_norm *self, abele_type type, size_t count, const abele_tensor **sums)
{
    const bool is_shared = self->replicas > 1;
    for (size_t i = 0; i < count; i++) {
        sums[i] = map(self, ABELE_CAST(is_shared ? self->wide : type,
                                       AB_OVER(PRECISE(sums[i]), ABELE_NUMBER(all_terms(self)))));
        sums[i] = is_shared ? abele_tensor_flatten(sums[i]) : sums[i];
        if (!sums[i])
            return false;
    }
    if (is_shared && !self->kind.sum(self->kind.context, count, sums, self->replicas, self->steps))
        return ab_fail(ABELE_ERROR_CALLBACK, "norm of %s: summing over replicas failed",
                       ab_operand_phrase(self->tensor).text);
    for (size_t i = 0; i < count; i++)
        sums[i] = seen_as(self, "sum over replicas", sums[i], self->statistic_shape);
    return sums[0] && sums[count - 1];
}

/* ---- Forwards ---- */

/* The sum of the squares of the distances from `mean`. Squares of floats are exact as doubles, and leave
 * enough digits to subtract it afterwards. Doubles need a second pass. */
static const abele_tensor *scatter_about(const ab_norm *self, const abele_tensor *mean, ab_moments moments)
{
    const abele_expr *centre = PRECISE(mean);
    if (self->type == ABELE_DOUBLE) {
        const abele_tensor *centred =
            map(self, AB_MINUS(ABELE_TENSOR(seen_whole(self, self->tensor)), centre));
        return group_moments(self, centred, centred).products;
    }
    const abele_expr *excess = AB_MINUS(AB_TIMES(PRECISE(moments.sums), ABELE_NUMBER(2)),
                                        AB_TIMES(centre, ABELE_NUMBER((double)self->terms)));
    const abele_expr *scatter = AB_MINUS(PRECISE(moments.products), AB_TIMES(centre, excess));
    return map(self, ABELE_APPLY(CLAMP, scatter, ABELE_NUMBER(0), ABELE_NUMBER(INFINITY)));
}

abele_statistics ab_norm_statistics(const ab_norm *self, double epsilon, bool is_unbiased)
{
    const abele_tensor *x = seen_whole(self, self->tensor);
    const ab_moments moments = group_moments(self, x, x);
    const abele_tensor *mean = moments.sums;
    if (!take_means(self, ABELE_DOUBLE, 1, &mean))
        return (abele_statistics){0};
    const abele_tensor *variance = scatter_about(self, mean, moments), *results[2];
    if (!take_means(self, ABELE_DOUBLE, 1, &variance))
        return (abele_statistics){0};

    const double terms = all_terms(self), correction = is_unbiased && terms > 1 ? terms / (terms - 1) : 1;
    const abele_expr *spread =
        AB_TIMES(AB_PLUS(PRECISE(variance), ABELE_NUMBER(epsilon)), ABELE_NUMBER(correction));
    const abele_expr *exprs[] = {AS(self->type, mean), ABELE_CAST(self->type, ABELE_APPLY(RSQRT, spread))};
    if (!abele_op_map_all(self->graph, self->name, 2, exprs, results, self->steps))
        return (abele_statistics){0};
    return (abele_statistics){abele_tensor_flatten(results[0]), abele_tensor_flatten(results[1])};
}

/* A statistic is repeated for each channel of its group, so that a loop along the channels is not cut short.
 */
static const abele_tensor *by_channel(const ab_norm *self, const abele_tensor *statistic)
{
    const size_t *shape = self->shape;
    if (!statistic || !self->kind.has_groups || shape[FIELD] == 1 || shape[MAJOR] == 1 || shape[MINOR] == 1)
        return statistic;
    const size_t repeated[] = {shape[BATCH], shape[MAJOR], shape[MINOR], 1};
    const abele_expr *copy = AS(self->wide, abele_tensor_broadcast_to(statistic, AB_NORM_RANK, repeated));
    return map(self, AB_TIMES(copy, ABELE_NUMBER(1))); /* the optimiser would undo a plain copy */
}

static const abele_tensor *statistic(const ab_norm *self, const char *role, const abele_tensor *const *given)
{
    return given ? by_channel(self, seen_as(self, role, *given, self->statistic_shape)) : NULL;
}

static const abele_tensor *parameter(const ab_norm *self, const char *role, const abele_tensor *const *given)
{
    return given ? seen_as(self, role, *given, self->channel_shape) : NULL;
}

const abele_tensor *ab_norm_apply(const ab_norm *self, ab_norm_terms terms)
{
    const abele_statistics *given = terms.statistics;
    const abele_expr *x = AS(self->wide, seen_whole(self, self->tensor));
    const abele_expr *centred =
        AB_MINUS(x, AS(self->wide, statistic(self, "mean", given ? &given->mean : NULL)));
    const abele_expr *whitened =
        AB_TIMES(centred, AS(self->wide,
                             statistic(self, "inverse deviation", given ? &given->inverse_deviation : NULL)));
    x = given ? whitened : x;
    const abele_expr *scaled = AB_TIMES(x, AS(self->wide, parameter(self, "scale", terms.scale)));
    x = terms.scale ? scaled : x;
    const abele_expr *shifted = AB_PLUS(x, AS(self->wide, parameter(self, "shift", terms.shift)));
    return result_of(self, terms.shift ? shifted : x);
}

/* ---- Backwards ---- */

/* The operands, in the norm's shapes. Those that were not given are NULL. */
typedef struct backward {
    const abele_tensor *x, *gradient, *mean, *inverse_deviation, *scale;
} backward;

/* The channels' moments of the gradient and the whitened activations. */
static ab_moments whitened_moments(const ab_norm *self, const backward *in)
{
    ab_moments moments = channel_moments(self, in->gradient, in->x);
    const abele_expr *centred =
        AB_MINUS(PRECISE(moments.products), AB_TIMES(PRECISE(in->mean), PRECISE(moments.sums)));
    if (in->mean)
        moments.products = map(self, AB_TIMES(centred, PRECISE(in->inverse_deviation)));
    return moments;
}

static const abele_tensor *times_scale(const ab_norm *self, const backward *in, const abele_tensor *tensor)
{
    return in->scale ? map(self, AB_TIMES(PRECISE(tensor), PRECISE(in->scale))) : tensor;
}

/* With no field, statistics and scales vary within each sum, so they are applied first. This gives the scaled
 * gradient and the whitened activations, in one pass. */
static void prepare_rows(const ab_norm *self, const backward *in, const abele_tensor **rows)
{
    const abele_type wide = self->wide;
    const abele_expr *exprs[] = {
        AB_TIMES(AS(wide, in->gradient), AS(wide, in->scale)),
        AB_TIMES(AB_MINUS(AS(wide, in->x), AS(wide, in->mean)), AS(wide, in->inverse_deviation))};
    const size_t begin = in->scale ? 0 : 1, end = in->mean ? 2 : 1;
    rows[0] = in->gradient;
    rows[1] = in->x;
    if (begin < end &&
        !abele_op_map_all(self->graph, self->name, end - begin, exprs + begin, rows + begin, self->steps))
        rows[0] = rows[1] = NULL;
}

/* `moments` are those of the scaled gradient and the whitened activations, for each statistic. */
static const abele_tensor *input_gradient(const ab_norm *self, const backward *in, ab_moments moments)
{
    const abele_type wide = self->wide;
    const abele_tensor *means[] = {moments.products, moments.sums};
    if (!take_means(self, wide, 2, means))
        return NULL;
    for (size_t i = 0; i < 2; i++)
        means[i] = by_channel(self, means[i]);
    const abele_expr *x = AS(wide, in->x), *gradient = AS(wide, in->gradient),
                     *inverse = AS(wide, in->inverse_deviation);
    const abele_expr *whitened = AB_TIMES(AB_MINUS(x, AS(wide, in->mean)), inverse),
                     *scaled = AB_TIMES(gradient, AS(wide, in->scale));
    const abele_expr *explained =
        AB_PLUS(AB_TIMES(in->mean ? whitened : x, AS(wide, means[0])), AS(wide, means[1]));
    return result_of(self, AB_TIMES(AB_MINUS(in->scale ? scaled : gradient, explained), inverse));
}

abele_norm_gradients ab_norm_gradients(const ab_norm *self, ab_norm_backward given)
{
    abele_norm_gradients made = {0};
    if (!ab_given(given.gradient))
        return made;
    if (!ab_has_shape(given.gradient, abele_tensor_rank(self->tensor), abele_tensor_shape(self->tensor))) {
        abele_error_raise(ABELE_ERROR_SHAPE, "norm of %s: the gradient must have its shape, but is %s",
                          ab_operand_phrase(self->tensor).text, ab_operand_phrase(given.gradient).text);
        return made;
    }
    const backward in = {
        seen_whole(self, self->tensor), seen_as(self, "gradient", given.gradient, self->shape),
        statistic(self, "mean", given.mean), statistic(self, "inverse deviation", given.inverse_deviation),
        parameter(self, "scale", given.scale)};
    if (!in.gradient || (given.mean && !in.mean) || (given.inverse_deviation && !in.inverse_deviation) ||
        (given.scale && !in.scale))
        return made;

    const abele_tensor *rows[2] = {0};
    if (is_by_rows(self))
        prepare_rows(self, &in, rows);
    ab_moments channels = is_by_rows(self) ? (ab_moments){0} : whitened_moments(self, &in);
    if (in.inverse_deviation && is_by_rows(self)) {
        made.input = input_gradient(self, &in, group_moments(self, rows[0], rows[1]));
    } else if (in.inverse_deviation) {
        const abele_tensor *sums = times_scale(self, &in, channels.sums);
        const ab_moments scaled = {sums, times_scale(self, &in, channels.products)};
        made.input = input_gradient(self, &in, both_summed_to(self, scaled, self->statistic_shape));
    }
    if (!given.wants_parameters || (in.inverse_deviation && !made.input))
        return made;

    channels = both_summed_to(self, is_by_rows(self) ? channel_moments(self, in.gradient, rows[1]) : channels,
                              self->channel_shape);
    const abele_type type = abele_tensor_type(in.scale ? in.scale : in.gradient);
    made.scale = abele_tensor_flatten(map(self, AS(type, channels.products)));
    made.shift = abele_tensor_flatten(map(self, AS(type, channels.sums)));
    return made.scale && made.shift ? made : (abele_norm_gradients){0};
}

/* ---- The operators ---- */

abele_statistics abele_op_statistics(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                     size_t groups, double epsilon, abele_program **steps)
{
    ab_norm self;
    if (!ab_norm_begin(&self, graph, name, tensor, steps) ||
        !ab_norm_choose(&self, (abele_popnn_norm){.has_groups = groups != ABELE_BATCH_NORM}, groups))
        return (abele_statistics){0};
    const abele_statistics flat = ab_norm_statistics(&self, epsilon, false);
    if (groups == ABELE_BATCH_NORM)
        return flat;
    return (abele_statistics){abele_tensor_reshape(flat.mean, 2, self.statistic_shape),
                              abele_tensor_reshape(flat.inverse_deviation, 2, self.statistic_shape)};
}

static bool follow_shape(ab_norm *self, const abele_tensor *mean)
{
    return ab_given(mean) &&
           (abele_tensor_rank(mean) != 2 ||
            ab_norm_choose(self, (abele_popnn_norm){.has_groups = true}, abele_tensor_shape(mean)[1]));
}

const abele_tensor *abele_op_normalise(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                       abele_statistics statistics, const abele_tensor *scale,
                                       const abele_tensor *shift, abele_program **steps)
{
    ab_norm self;
    return ab_norm_begin(&self, graph, name, tensor, steps) && follow_shape(&self, statistics.mean)
               ? ab_norm_apply(&self, (ab_norm_terms){&statistics, &scale, &shift})
               : NULL;
}

abele_norm_gradients abele_op_norm_gradients(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                             abele_statistics statistics, const abele_tensor *scale,
                                             const abele_tensor *gradient, abele_program **steps)
{
    ab_norm self;
    if (!ab_norm_begin(&self, graph, name, tensor, steps) || !follow_shape(&self, statistics.mean))
        return (abele_norm_gradients){0};
    return ab_norm_gradients(
        &self, (ab_norm_backward){gradient, &statistics.mean, &statistics.inverse_deviation, &scale, true});
}
