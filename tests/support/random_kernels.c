#include "support/random_kernels.h"

#include <abele/binding.h>

void random_product(writer *self)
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

void random_convolution(writer *self)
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

void random_slice_or_update(writer *self)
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

void random_sort(writer *self)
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

void random_fill(writer *self)
{
    const abele_tensor *to = writable_like(self, subject(self));
    add(self, below(self, 2) ? abele_op_fill(to, ABELE_SCALAR(3)) : abele_op_iota(to, 1));
    offer(self, to);
}

void random_draw(writer *self)
{
    const abele_tensor *x = real_subject(self);
    const abele_seed seed = {indices(self, 2, 100), 7}, *given = below(self, 2) ? &seed : NULL;
    offer(self,
          below(self, 2)
              ? abele_op_dropout(self->graph, "dropped", x, x, 0.75, 1.5, given, &self->steps)
              : abele_op_random(self->graph, "drawn", abele_tensor_type(x), x,
                                (abele_distribution){ABELE_NORMAL, .deviation = 1}, given, &self->steps));
}

void random_activation(writer *self)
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

void random_classifier(writer *self)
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
