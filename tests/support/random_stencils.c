#include "support/random_stencils.h"

#include "base/memory.h"

#include "support/codelets/stir.c" // NOLINT(bugprone-suspicious-include): it is both registered and compiled

enum { TILES = 16, MOST_RANK = 3, MOST_PARTS = 40, MOST_CELLS = 200 };

static const size_t most_parts[] = {MOST_PARTS, 12, 5}; /* along a dimension, by rank */

typedef enum edge { BORDERED, WRAPPED, CONSTANT, CLIPPED, EXCHANGED, EDGE_COUNT } edge;

typedef struct cutting {
    size_t parts[MOST_RANK], cuts[MOST_RANK][MOST_PARTS + 1], cell_count;
} cutting;

typedef struct maker {
    generator random;
    abele_graph *graph;
    const char *types[2]; /* with rows, and flat */
    size_t rank, halo, shape[MOST_RANK];
    edge edge;
    cutting cut;

    /* By side. `padded` has a border of `halo`, unless halos are clipped; exchanged ones have `blocks`. */
    const abele_tensor *stored[2], *padded[2], *inner[2], *blocks[2][MOST_CELLS];
    const abele_tensor *own, *weights;
} maker;

static size_t below(maker *self, size_t limit)
{
    return random_below(&self->random, limit);
}

static const abele_tensor *add_variable(maker *self, abele_type type, size_t rank, const size_t *shape)
{
    const abele_tensor *variable = abele_graph_add_variable(self->graph, "v", type, rank, shape);
    abele_graph_map(self->graph, variable, below(self, TILES));
    return variable;
}

/* Parts as even as can be, or else of any sizes. */
static cutting cut_up(maker *self)
{
    cutting cut = {.cell_count = 1};
    const bool is_even = below(self, 5);
    for (size_t d = 0; d < self->rank; d++) {
        const size_t most = AB_MIN(self->shape[d], most_parts[self->rank - 1]);
        cut.parts[d] = AB_MAX(1 + below(self, most), (size_t)(most > 2 && d == 0 ? 3 : 1));
        cut.cell_count *= cut.parts[d];
        for (size_t p = 1; p <= cut.parts[d]; p++) {
            const size_t even = p * self->shape[d] / cut.parts[d], before = cut.cuts[d][p - 1];
            cut.cuts[d][p] = is_even || p == cut.parts[d] ? even : before + 1 + below(self, even - before);
        }
    }
    return cut;
}

static void bounds_of(const maker *self, const cutting *cut, size_t cell, size_t *begins, size_t *ends)
{
    for (size_t d = self->rank; d-- > 0; cell /= cut->parts[d]) {
        begins[d] = cut->cuts[d][cell % cut->parts[d]];
        ends[d] = cut->cuts[d][cell % cut->parts[d] + 1];
    }
}

static const abele_tensor *trimmed(const maker *self, const abele_tensor *tensor)
{
    for (size_t d = 0; d < self->rank; d++)
        tensor = abele_tensor_slice(tensor, d, self->halo, abele_tensor_shape(tensor)[d] - self->halo);
    return tensor;
}

static const abele_tensor *with_border(maker *self, const abele_tensor *tensor)
{
    for (size_t d = 0; d < self->rank && self->halo; d++) {
        const abele_tensor *before =
                               abele_tensor_slice(tensor, d, self->shape[d] - self->halo, self->shape[d]),
                           *after = abele_tensor_slice(tensor, d, 0, self->halo);
        if (self->edge == CONSTANT) {
            before = after =
                abele_graph_add_constant(self->graph, "edge", ABELE_UINT32, self->rank,
                                         abele_tensor_shape(after), ABELE_SCALAR((double)below(self, 3)));
            abele_graph_map(self->graph, after, 0);
        }
        tensor = abele_tensor_concat(d, 3, (const abele_tensor *[]){before, tensor, after});
    }
    return tensor;
}

/* Two variables, two halves of one with a few elements to spare, or transposed. */
static void add_arrays(maker *self)
{
    size_t shape[MOST_RANK], count = 1;
    const size_t style = below(self, 6), spare = below(self, 2) * below(self, 7);
    for (size_t d = 0; d < self->rank; d++)
        count *= shape[d] = self->shape[d] + (self->edge == BORDERED ? 2 * self->halo : 0);
    const abele_tensor *both =
        style == 0 ? add_variable(self, ABELE_UINT32, 1, (size_t[]){2 * (count + spare)}) : NULL;
    for (size_t s = 0; s < 2; s++) {
        const abele_tensor *array =
            both ? abele_tensor_reshape(
                       abele_tensor_slice(both, 0, s * (count + spare), s * (count + spare) + count),
                       self->rank, shape)
            : style == 1 && self->rank == 2
                ? abele_tensor_transpose(add_variable(self, ABELE_UINT32, 2, (size_t[]){shape[1], shape[0]}))
                : add_variable(self, ABELE_UINT32, self->rank, shape);
        self->stored[s] = abele_tensor_flatten(both && s ? both : array);
        self->inner[s] = self->edge == BORDERED ? trimmed(self, array) : array;
        self->padded[s] = self->edge == WRAPPED || self->edge == CONSTANT ? with_border(self, array) : array;
    }
}

static void add_blocks(maker *self)
{
    for (size_t s = 0; s < 2; s++) {
        const abele_tensor *flat[MOST_CELLS];
        for (size_t c = 0; c < self->cut.cell_count; c++) {
            size_t begins[MOST_RANK], ends[MOST_RANK];
            bounds_of(self, &self->cut, c, begins, ends);
            for (size_t d = 0; d < self->rank; d++)
                ends[d] += 2 * self->halo - begins[d];
            self->blocks[s][c] = add_variable(self, ABELE_UINT32, self->rank, ends);
            flat[c] = abele_tensor_flatten(self->blocks[s][c]);
        }
        self->stored[s] = abele_tensor_concat(0, self->cut.cell_count, flat);
    }
}

/* Each block's first layers go to the last ones of the block before it, in every dimension in turn. */
static abele_program *exchange(const maker *self, size_t side)
{
    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t d = self->rank, step = 1; self->edge == EXCHANGED && d-- > 0; step *= self->cut.parts[d])
        for (size_t c = 0; c < self->cut.cell_count; c++) {
            if (c / step % self->cut.parts[d] == 0)
                continue;
            const abele_tensor *to = self->blocks[side][c - step];
            const size_t end = abele_tensor_shape(to)[d];
            abele_program_add(&copies, abele_program_copy(abele_tensor_slice(self->blocks[side][c], d,
                                                                             self->halo, 2 * self->halo),
                                                          abele_tensor_slice(to, d, end - self->halo, end)));
        }
    return copies;
}

static const abele_tensor *field_of(const maker *self, const cutting *cut, size_t side, size_t cell,
                                    bool is_read)
{
    if (self->edge == EXCHANGED)
        return is_read ? self->blocks[side][cell] : trimmed(self, self->blocks[side][cell]);
    size_t begins[MOST_RANK], ends[MOST_RANK];
    bounds_of(self, cut, cell, begins, ends);
    for (size_t d = 0; d < self->rank && is_read; d++) {
        begins[d] -= self->edge == CLIPPED ? AB_MIN(begins[d], self->halo) : 0;
        ends[d] =
            self->edge == CLIPPED ? AB_MIN(ends[d] + self->halo, self->shape[d]) : ends[d] + 2 * self->halo;
    }
    return abele_tensor_crop(is_read ? self->padded[side] : self->inner[side], self->rank, begins, ends);
}

static void connect_field(const maker *self, abele_vertex *vertex, const char *name,
                          const abele_tensor *tensor, bool is_flat, bool is_ragged)
{
    const size_t count = abele_tensor_count(tensor), size = abele_tensor_shape(tensor)[self->rank - 1];
    const abele_tensor *flat = abele_tensor_flatten(tensor);
    if (is_flat || !is_ragged) {
        abele_vertex_connect(vertex, name,
                             is_flat ? flat : abele_tensor_reshape(flat, 2, (size_t[]){count / size, size}));
        return;
    }
    abele_vertex_resize(vertex, name, 2);
    abele_vertex_connect_row(vertex, name, 0, abele_tensor_slice(flat, 0, 0, 1));
    abele_vertex_connect_row(vertex, name, 1, abele_tensor_slice(flat, 0, 1, count));
}

static abele_program *sweep(maker *self, const cutting *cut, size_t from, size_t form)
{
    abele_compute_set *set = abele_graph_add_compute_set(self->graph, "sweep");
    const size_t sharing = below(self, 3), own = abele_tensor_shape(self->own)[1];
    const bool is_ragged = below(self, 12) == 0, has_holes = below(self, 6) == 0,
               has_strangers = below(self, 8) == 0;
    for (size_t c = 0; c < cut->cell_count; c++) {
        if (has_holes && below(self, 8) == 0)
            continue;
        const bool is_flat = form != (has_strangers && below(self, 4) == 0);
        abele_vertex *vertex = abele_graph_add_vertex(self->graph, set, self->types[is_flat]);
        connect_field(self, vertex, "in", field_of(self, cut, from, c, true), is_flat, is_ragged);
        connect_field(self, vertex, "out", field_of(self, cut, !from, c, false), is_flat, false);
        const size_t first = sharing == 0 ? 0 : c;
        abele_vertex_connect(vertex, "weights",
                             abele_tensor_slice(self->weights, 0, first, first + (sharing == 2 ? c % 3 : 3)));
        abele_vertex_connect(
            vertex, "own",
            abele_tensor_slice(abele_tensor_index(self->own, c), 0, 0, own - (sharing == 2 && c % 2)));
        abele_vertex_set(vertex, "calls", ABELE_SCALAR((double)(sharing * c)));
        abele_graph_map_vertex(self->graph, vertex, c % TILES);
    }
    return abele_program_append(exchange(self, from), abele_program_execute(set));
}

/* `count` evenly spaced elements of a side, forwards or backwards. */
static const abele_tensor *some_of(maker *self, size_t side, size_t count)
{
    const size_t total = abele_tensor_count(self->stored[side]),
                 step = 1 + below(self, AB_MIN(total / AB_MAX(count, 1), 9)), span = (count - 1) * step + 1,
                 first = below(self, total - span + 1);
    const abele_tensor *some =
        abele_tensor_subsample(abele_tensor_slice(self->stored[side], 0, first, first + span), 0, step);
    return below(self, 4) ? some : abele_tensor_reverse(some, 0);
}

static size_t some_count(maker *self)
{
    return 1 + below(self, abele_tensor_count(self->stored[0]) >> below(self, 2));
}

static abele_program *interlude(maker *self)
{
    const size_t side = below(self, 2), count = some_count(self), d = below(self, self->rank);
    const abele_tensor *some = some_of(self, side, count);
    switch (below(self, 8)) {
    case 0:
        return abele_program_copy(some_of(self, below(self, 2), count), some);
    case 1:
        return abele_op_assign(
            some, ABELE_APPLY(ADD, ABELE_TENSOR(some), ABELE_TENSOR(some_of(self, !side, count))));
    case 2:
        return abele_op_reduce_into(self->graph, abele_tensor_index(self->weights, 1), some,
                                    (abele_reduce){.dim_count = 1, .dims = (size_t[]){0}});
    case 3:
        if (self->edge == EXCHANGED)
            return exchange(self, side);
        return abele_program_copy(
            abele_tensor_slice(self->inner[side], d, self->shape[d] - 1, self->shape[d]),
            abele_tensor_slice(self->inner[side], d, 0, 1));
    case 4: {
        const cutting other = self->edge == EXCHANGED ? self->cut : cut_up(self);
        return sweep(self, &other, side, below(self, 2));
    }
    default:
        return abele_program_sequence(0, NULL);
    }
}

static void add_types(maker *self, bool compiled)
{
    self->types[0] = compiled ? "StirRows" : "PlainStirRows";
    self->types[1] = compiled ? "StirFlat" : "PlainStirFlat";
    const abele_field rows[] = {ABELE_FIELD(StirRows, in), ABELE_FIELD(StirRows, out),
                                ABELE_FIELD(StirRows, weights), ABELE_FIELD(StirRows, own),
                                ABELE_STATE_FIELD(StirRows, calls)},
                      flat[] = {ABELE_FIELD(StirFlat, in), ABELE_FIELD(StirFlat, out),
                                ABELE_FIELD(StirFlat, weights), ABELE_FIELD(StirFlat, own),
                                ABELE_STATE_FIELD(StirFlat, calls)};
    if (compiled)
        assert_ok(abele_graph_add_codelets(self->graph, NULL,
                                           ABELE_PATHS(SOURCE_DIR "/tests/support/codelets/stir.c")));
    else
        assert_ok(abele_vertex_type_register(&(abele_vertex_type){sizeof(abele_vertex_type), self->types[0],
                                                                  0, sizeof(StirRows), AB_COUNT_OF(rows),
                                                                  rows, abele_compute_StirRows, false}) &&
                  abele_vertex_type_register(&(abele_vertex_type){sizeof(abele_vertex_type), self->types[1],
                                                                  0, sizeof(StirFlat), AB_COUNT_OF(flat),
                                                                  flat, abele_compute_StirFlat, false}));
}

static void add_handles(maker *self)
{
    const size_t count = some_count(self);
    uint32_t *values = AB_NEW(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (uint32_t)random_bits(&self->random);
    abele_graph_set_initial(self->graph, self->stored[1], ABELE_SCALAR((double)below(self, 2)));
    abele_graph_set_initial(self->graph, some_of(self, 0, count),
                            (abele_values){ABELE_UINT32, count, values});
    free(values);
    abele_graph_add_host_write(self->graph, "weights", self->weights);
    abele_graph_add_host_write(self->graph, "some", some_of(self, below(self, 2), some_count(self)));
    abele_graph_add_host_write(self->graph, "all", self->stored[0]);
    abele_graph_add_host_read(self->graph, "own", self->own);
    abele_graph_add_host_read(self->graph, "all", self->stored[0]);
    if (below(self, 2))
        abele_graph_add_host_read(self->graph, "other", self->stored[1]);
}

abele_executable *random_stencils_create(uint64_t seed, bool compiled)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, TILES);
    maker self = {.random = {seed}, .graph = abele_graph_create(target)};
    abele_target_destroy(target);
    add_types(&self, compiled);
    self.rank = 1 + below(&self, MOST_RANK);
    self.halo = below(&self, 3);
    self.edge = below(&self, 3) ? (edge)below(&self, EDGE_COUNT) : BORDERED;
    for (size_t d = 0; d < self.rank; d++)
        self.shape[d] = 3 + below(&self, (const size_t[]){200, 40, 14}[self.rank - 1]);
    self.cut = cut_up(&self);
    (self.edge == EXCHANGED ? add_blocks : add_arrays)(&self);
    self.own = add_variable(&self, ABELE_UINT8, 2, (size_t[]){MOST_CELLS, 1 + below(&self, 9)});
    self.weights = add_variable(&self, ABELE_UINT32, 1, (size_t[]){MOST_CELLS + 3});
    add_handles(&self);

    abele_program *loop = abele_program_sequence(0, NULL);
    const bool copies_back = self.edge != EXCHANGED && below(&self, 4) == 0;
    const size_t form = below(&self, 3) == 0;
    for (size_t side = 0; side < 2; side++) {
        abele_program_add(&loop, side && copies_back
                                     ? abele_program_copy(self.inner[1], self.inner[0])
                                     : sweep(&self, &self.cut, side, below(&self, 8) ? form : !form));
        abele_program_add(&loop, interlude(&self));
    }
    abele_program *program =
        abele_program_append(interlude(&self), abele_program_repeat(1 + below(&self, 9), loop));
    abele_executable *executable = abele_compile(self.graph, 1, &program, NULL);
    assert_ok(executable);
    abele_graph_release(self.graph);
    return executable;
}
