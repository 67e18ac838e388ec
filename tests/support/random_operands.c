#include "support/random_operands.h"

static size_t below(operand_pool *self, size_t limit)
{
    return random_below(self->random, limit);
}

static size_t count_of(shape3 shape)
{
    return shape.of[0] * shape.of[1] * shape.of[2];
}

shape3 shape_of(const abele_tensor *tensor)
{
    shape3 shape = {{1, 1, 1}};
    for (size_t d = 0; d < abele_tensor_rank(tensor); d++)
        shape.of[AB_MIN(d, 2)] *= abele_tensor_shape(tensor)[d];
    return shape;
}

const char *pool_name(operand_pool *self)
{
    static char name[32];
    snprintf(name, sizeof name, "h%zu", self->names++);
    return name;
}

void random_elements(generator *random, abele_type type, size_t count, void *elements)
{
    const bool is_real = type == ABELE_HALF || type == ABELE_FLOAT || type == ABELE_DOUBLE;
    for (size_t i = 0; i < count; i++) {
        const double value = is_real ? (double)random_below(random, 40000) / 9973 - 2
                                     : (double)random_below(random, type == ABELE_BOOL ? 2 : 24);
        abele_type_convert(type, (char *)elements + i * abele_type_size(type), ABELE_DOUBLE, &value, 1);
    }
}

static bool is_writable(const abele_tensor *tensor)
{
    return !abele_tensor_has_constants(tensor) && !abele_tensor_has_aliases(tensor);
}

const abele_tensor *pool_add(operand_pool *self, const abele_tensor *tensor)
{
    assert_ok(tensor);
    tensor = abele_tensor_reshape(tensor, 3, shape_of(tensor).of);
    AB_PUSH(&self->tensors, tensor);
    const size_t dim = below(self, 3), extent = shape_of(tensor).of[dim];
    const abele_tensor *seen = below(self, 3) ? tensor : abele_tensor_slice(tensor, dim, extent / 2, extent);
    assert_ok(below(self, 8) || abele_graph_add_host_read(self->graph, pool_name(self), seen));
    assert_ok(below(self, 30) || !is_writable(seen) ||
              abele_graph_add_host_write(self->graph, pool_name(self), seen));
    return tensor;
}

/* ---- New storage ---- */

static const abele_tensor *add_variable(operand_pool *self, abele_type type, size_t rank, const size_t *shape)
{
    const abele_tensor *variable = abele_graph_add_variable(self->graph, "v", type, rank, shape);
    assert_ok(abele_graph_map_linearly(self->graph, variable, NULL));
    return variable;
}

static const abele_tensor *add_cells(operand_pool *self, abele_type type, shape3 shape)
{
    abele_grid_layout layout = {.rank = 3, .halo = below(self, 2)};
    for (size_t d = 0; d < 3; d++) {
        const size_t blocks = 1 + below(self, d ? 2 : 3);
        layout.shape[d] = shape.of[d];
        layout.blocks[d] = AB_MIN(blocks, shape.of[d]);
    }
    abele_grid *grid = abele_grid_create(self->graph, "grid", type, layout);
    const abele_tensor *cells = abele_grid_cells(grid);
    abele_grid_destroy(grid);
    return cells;
}

const abele_tensor *pool_fresh(operand_pool *self, abele_type type, shape3 shape)
{
    const size_t kind = below(self, 8), count = count_of(shape);
    const abele_tensor *tensor =
        kind == 0 ? add_cells(self, type, shape)
        : kind == 1 && shape.of[0] <= 32
            ? abele_graph_clone_stack(self->graph, "stack", type, add_variable(self, type, 2, shape.of + 1),
                                      shape.of[0], ABELE_CLONE_DEFAULT)
            : add_variable(self, type, 3, shape.of);
    void *elements = ab_alloc(count, abele_type_size(type));
    random_elements(self->random, type, count, elements);
    assert_ok(abele_graph_set_initial(self->graph, tensor, (abele_values){type, count, elements}));
    free(elements);
    return tensor;
}

/* ---- Views ---- */

const abele_tensor *pool_recent(operand_pool *self)
{
    size_t age = below(self, 8) ? 0 : below(self, self->tensors.count);
    while (age + 1 < self->tensors.count && below(self, 3) == 0)
        age++;
    return self->tensors.items[self->tensors.count - 1 - age];
}

/* The tensor reshaped, cropped or broadcast to that shape, or NULL. */
static const abele_tensor *fitted(operand_pool *self, const abele_tensor *tensor, shape3 shape,
                                  bool may_repeat)
{
    if (abele_tensor_count(tensor) == count_of(shape))
        return abele_tensor_reshape(tensor, 3, shape.of);
    const shape3 own = shape_of(tensor);
    for (size_t d = 0; d < 3; d++) {
        if (own.of[d] < shape.of[d] && !(may_repeat && own.of[d] == 1))
            return NULL;
        if (own.of[d] < shape.of[d]) {
            tensor = abele_tensor_broadcast(tensor, d, shape.of[d]);
            continue;
        }
        const size_t step = own.of[d] >= 2 * shape.of[d] ? 1 + below(self, 2) : 1,
                     span = (shape.of[d] - 1) * step + 1, begin = below(self, own.of[d] - span + 1);
        tensor = abele_tensor_subsample(abele_tensor_slice(tensor, d, begin, begin + span), d, step);
    }
    return tensor;
}

static const abele_tensor *plain_view(operand_pool *self, abele_type type, shape3 shape, bool is_written)
{
    for (int attempt = 0; attempt < 6 && self->tensors.count; attempt++) {
        const abele_tensor *tensor = pool_recent(self);
        tensor = abele_tensor_type(tensor) == type ? fitted(self, tensor, shape, !is_written) : NULL;
        if (tensor && (!is_written || is_writable(tensor)))
            return tensor;
    }
    return pool_add(self, pool_fresh(self, type, shape));
}

static const abele_tensor *any_view(operand_pool *self, abele_type type, shape3 shape, bool is_written)
{
    const size_t dim = below(self, 3), extent = shape.of[dim], cut = below(self, extent);
    shape3 part = shape, rest = shape;
    part.of[dim] = cut;
    rest.of[dim] = extent - cut;
    switch (below(self, is_written ? 14 : 18)) {
    case 0: {
        const size_t other = (dim + 1) % 3;
        size_t order[] = {0, 1, 2};
        order[dim] = other;
        order[other] = dim;
        part.of[dim] = shape.of[other];
        part.of[other] = extent;
        return abele_tensor_permute(any_view(self, type, part, is_written), 3, order);
    }
    case 1:
        return abele_tensor_reverse(any_view(self, type, shape, is_written), dim);
    case 2: {
        const abele_tensor *whole = any_view(self, type, shape, is_written);
        return abele_tensor_concat(dim, ABELE_TENSORS(abele_tensor_slice(whole, dim, cut, extent),
                                                      abele_tensor_slice(whole, dim, 0, cut)));
    }
    case 3: {
        const abele_tensor *second = any_view(self, type, rest, is_written);
        return cut ? abele_tensor_concat(dim, ABELE_TENSORS(any_view(self, type, part, is_written), second))
                   : second;
    }
    case 14: {
        abele_margin margins[3] = {{0}};
        margins[dim] = (abele_margin){(ptrdiff_t)(cut / 2), (ptrdiff_t)(cut - cut / 2)};
        return abele_graph_pad(self->graph, any_view(self, type, rest, false), 3, margins, ABELE_SCALAR(1),
                               ABELE_MARGIN_ON_TILE_ZERO);
    }
    case 15:
    case 16:
        part.of[dim] = 1;
        return abele_tensor_broadcast(any_view(self, type, part, false), dim, extent);
    default:
        return plain_view(self, type, shape, is_written);
    }
}

const abele_tensor *pool_readable(operand_pool *self, abele_type type, shape3 shape)
{
    const abele_tensor *view = any_view(self, type, shape, false);
    assert_ok(view);
    return view;
}

const abele_tensor *pool_writable(operand_pool *self, abele_type type, shape3 shape)
{
    const abele_tensor *view;
    do {
        view = any_view(self, type, shape, true);
        assert_ok(view);
    } while (!is_writable(view));
    return view;
}
