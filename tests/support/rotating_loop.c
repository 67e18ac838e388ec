#include "support/rotating_loop.h"

#include "support/host_rig.h"
#include "support/small_graph.h"

#include "base/memory.h"
#include "base/text.h"

enum { DOWN = 2, ACROSS = 2, BLOCKS = DOWN * ACROSS, MOST_LEVELS = 3, MOST_STEPS = 64 };

/* One time level of a field. Only a bare one has no `padded` blocks. */
typedef struct level {
    const abele_tensor *stored, *cells, *padded[BLOCKS], *inner[BLOCKS];
} level;

typedef struct maker {
    generator random;
    abele_graph *graph;
    const char *sweep;
    unsigned traits;
    size_t height, width, names;
    const abele_tensor *mask, *total;
    size_t level_count;
    level levels[MOST_LEVELS + 2]; /* of both fields, each from its newest on */
    size_t step_count;
    abele_program *steps[MOST_STEPS];
} maker;

static size_t below(maker *self, size_t limit)
{
    return random_below(&self->random, limit);
}

static const abele_tensor *box(const abele_tensor *of, size_t top, size_t left, size_t height, size_t width)
{
    return abele_tensor_crop(of, 2, (size_t[]){top, left}, (size_t[]){top + height, left + width});
}

static const abele_tensor *add_variable(maker *self, size_t height, size_t width, size_t tile)
{
    const abele_tensor *added =
        abele_graph_add_variable(self->graph, "v", ABELE_UINT32, ABELE_DIMS(height, width));
    uint32_t *values = AB_NEW(uint32_t, height * width);
    for (size_t i = 0; i < height * width; i++)
        values[i] = (uint32_t)random_bits(&self->random);
    assert_ok(
        abele_graph_map(self->graph, added, tile) &&
        abele_graph_set_initial(self->graph, added, (abele_values){ABELE_UINT32, height * width, values}));
    free(values);
    return added;
}

static const level *add_level(maker *self, bool is_head, bool is_bare)
{
    level *added = &self->levels[self->level_count++];
    const size_t rim = !is_bare, h = self->height, w = self->width;
    const abele_tensor *array = self->traits & LOOP_HAS_BLOCKS
                                    ? NULL
                                    : add_variable(self, DOWN * h + 2 * rim, ACROSS * w + 2 * rim, 0),
                       *rows[DOWN];
    for (size_t b = 0; b < BLOCKS; b++) {
        added->padded[b] = array ? box(array, b / ACROSS * h, b % ACROSS * w, h + 2 * rim, w + 2 * rim)
                                 : add_variable(self, h + 2 * rim, w + 2 * rim, b);
        added->inner[b] = box(added->padded[b], rim, rim, h, w);
    }
    for (size_t r = 0; r < DOWN; r++)
        rows[r] = abele_tensor_concat(1, ACROSS, added->inner + r * ACROSS);
    added->cells = abele_tensor_concat(0, DOWN, rows);
    added->stored = array ? array : abele_tensor_concat(0, BLOCKS, added->padded);
    const ab_phrase name = ab_phrase_of("%zu", self->names++);
    if (!is_head || below(self, 2))
        assert_ok(abele_graph_add_host_read(self->graph, name.text, added->stored));
    if (below(self, 2))
        assert_ok(abele_graph_add_host_write(self->graph, name.text, added->stored));
    return added;
}

static void add(maker *self, abele_program *step)
{
    assert_ok(step);
    assert_true(self->step_count < MOST_STEPS);
    self->steps[self->step_count++] = step;
}

/* ---- Steps ---- */

static abele_program *exchange(const maker *self, const level *of)
{
    const size_t h = self->height, w = self->width;
    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t b = 0; b < BLOCKS; b++) {
        const abele_tensor *own = of->padded[b], *beside = of->padded[b ^ 1], *over = of->padded[b ^ ACROSS];
        abele_program_add(&copies, abele_program_copy(box(beside, 1, b % 2 ? w : 1, h, 1),
                                                      box(own, 1, b % 2 ? 0 : w + 1, h, 1)));
        abele_program_add(&copies, abele_program_copy(box(over, b / ACROSS ? h : 1, 1, 1, w),
                                                      box(own, b / ACROSS ? 0 : h + 1, 1, 1, w)));
    }
    return copies;
}

static const abele_tensor *shifted(const maker *self, const level *of, size_t top, size_t left)
{
    const abele_tensor *blocks[BLOCKS];
    for (size_t b = 0; b < BLOCKS; b++)
        blocks[b] = box(of->padded[b], top, left, self->height, self->width);
    return abele_tensor_concat(0, BLOCKS, blocks);
}

static abele_program *sweep(maker *self, const level *after, const level *now, const level *before)
{
    if (!self->sweep) {
        const abele_tensor *result = abele_tensor_concat(0, BLOCKS, after->inner);
        const abele_expr *beside =
            ABELE_APPLY(MULTIPLY, ABELE_TENSOR(shifted(self, now, 1, 2)), ABELE_NUMBER(3));
        abele_program *map = abele_op_assign(
            result, ABELE_APPLY(ADD, ABELE_APPLY(ADD, beside, ABELE_TENSOR(shifted(self, now, 0, 1))),
                                ABELE_TENSOR(abele_tensor_concat(0, BLOCKS, before->inner))));
        return after == now || below(self, 2) ? map
                                              : abele_program_append(abele_program_write_undef(result), map);
    }
    const bool writes_rim = self->traits & LOOP_WRITES_RIM && self->traits & LOOP_HAS_BLOCKS;
    abele_compute_set *set = abele_graph_add_compute_set(self->graph, "sweep");
    for (size_t b = 0; b < BLOCKS; b++) {
        abele_vertex *vertex = abele_graph_add_vertex(self->graph, set, self->sweep);
        assert_ok(abele_vertex_connect(vertex, "now", now->padded[b]) &&
                  abele_vertex_connect(vertex, "before", before->inner[b]) &&
                  abele_vertex_connect(vertex, "mask", self->mask) &&
                  abele_vertex_connect(vertex, "after", writes_rim ? after->padded[b] : after->inner[b]) &&
                  abele_vertex_set(vertex, "salt", ABELE_SCALAR((double)b)) &&
                  abele_graph_map_vertex(self->graph, vertex, b));
    }
    return abele_program_execute(set);
}

static abele_program *add_to(const abele_tensor *to, const abele_expr *more)
{
    return abele_op_assign(to, ABELE_APPLY(ADD, ABELE_TENSOR(to), more));
}

static abele_program *add_up(const maker *self, const abele_tensor *summed)
{
    return abele_op_reduce_into(self->graph, self->total, abele_tensor_flatten(summed),
                                (abele_reduce){.dim_count = 1, .dims = (size_t[]){0}, .update = true});
}

static void hand_down(maker *self, const level *from, bool is_head)
{
    const level *to = from + 1;
    const bool is_whole =
        (self->traits & LOOP_COPIES_UNLIKE ? !is_head : !(self->traits & LOOP_COPIES_CELLS)) &&
        abele_tensor_count(from->stored) == abele_tensor_count(to->stored);
    const bool is_whole_block = is_whole && self->traits & LOOP_HAS_BLOCKS;
    if (!(self->traits & (LOOP_COPIES_BY_BLOCK | LOOP_READS_HALF_COPIED))) {
        add(self,
            abele_program_copy(is_whole ? from->stored : from->cells, is_whole ? to->stored : to->cells));
        return;
    }
    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t b = 0; b < BLOCKS; b++) {
        abele_program_add(&copies, is_whole_block ? abele_program_copy(from->padded[b], to->padded[b])
                                                  : abele_program_copy(from->inner[b], to->inner[b]));
        if (b == 1 && self->traits & LOOP_READS_HALF_COPIED)
            abele_program_add(&copies, add_up(self, to->cells));
    }
    add(self, copies);
}

/* `other` is what the sweep reads besides the present level, or NULL for the field's oldest. */
static const level *add_field(maker *self, size_t count, const level *other)
{
    const level *head = add_level(self, true, self->traits & LOOP_HAS_BARE_HEAD), *now = head + 1;
    for (size_t l = 1; l < count; l++)
        add_level(self, false, l == 2 && self->traits & LOOP_HAS_BARE_TAIL);
    if (self->traits & LOOP_HAS_BLOCKS)
        add(self, exchange(self, now));
    if (self->traits & LOOP_MAPS_IN_PLACE && !self->sweep) {
        add(self, sweep(self, now, now, now));
        return now;
    }
    if (self->traits & LOOP_READS_STALE)
        add(self, add_up(self, head->cells));
    add(self, sweep(self, head, now, other ? other : head + count - 1));
    if (self->traits & LOOP_HAS_SOURCE)
        add(self, add_to(box(head->cells, 2, below(self, self->width), 1, 5), ABELE_NUMBER(1)));
    if (self->traits & LOOP_READS_RIMS)
        add(self, add_up(self, head->stored));
    for (size_t l = count - 1; l-- > 0;)
        hand_down(self, head + l, l == 0);
    return now;
}

static const abele_tensor *patch(maker *self, size_t height, size_t width)
{
    const level *of = &self->levels[below(self, self->level_count)];
    const abele_tensor *area = below(self, 2) ? of->cells : of->padded[below(self, 2)];
    const size_t top = below(self, 2) * below(self, abele_tensor_shape(area)[0] - height + 1),
                 left = below(self, 2) * below(self, abele_tensor_shape(area)[1] - width + 1);
    return box(area, top, left, height, width);
}

static abele_program *intruder(maker *self)
{
    const size_t height = 1 + below(self, 2), width = 1 + below(self, 12);
    const abele_tensor *some = patch(self, height, width);
    switch (below(self, 6)) {
    case 0:
        return abele_program_copy(patch(self, height, width), some);
    case 1:
        return add_to(some, ABELE_TENSOR(patch(self, height, width)));
    case 2:
        return abele_op_assign(some, ABELE_TENSOR(self->total));
    case 3:
        return add_up(self, self->levels[below(self, self->level_count)].cells);
    default:
        return add_up(self, some);
    }
}

static bool plan_one_chunk(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->chunks[0] = 1;
    return true;
}

static bool fail_now_and_then(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    const bool is_lucky = *(const uint32_t *)call->operands[0].data % 7 != 0;
    if (!is_lucky)
        abele_error_raise(ABELE_ERROR_RUNTIME, "unlucky");
    return is_lucky;
}

static abele_program *failing_step(const maker *self)
{
    assert_ok(abele_kernel_register(&(abele_kernel){sizeof(abele_kernel), "unlucky", 0,
                                                    .plan = plan_one_chunk, .run = fail_now_and_then}));
    return abele_program_kernel(
        "unlucky", 1, &(abele_operand){box(self->levels[1].cells, 1, 2, 1, 1), ABELE_OPERAND_READ}, NULL, 0);
}

static void exchange_steps(maker *self, size_t a, size_t b)
{
    abele_program *first = self->steps[a];
    self->steps[a] = self->steps[b];
    self->steps[b] = first;
}

static void add_anywhere(maker *self, abele_program *step)
{
    add(self, step);
    for (size_t at = self->step_count - 1, place = below(self, self->step_count); at > place; at--)
        exchange_steps(self, at, at - 1);
}

abele_executable *rotating_loop_create(const char *sweep, unsigned traits, uint64_t seed)
{
    maker self = {{seed}, small_graph(BLOCKS), sweep, .traits = traits};
    assert_ok(!sweep || abele_graph_add_codelets(self.graph, NULL,
                                                 ABELE_PATHS(SOURCE_DIR "/tests/support/codelets/relax.c")));
    self.height = 5 + below(&self, 3);
    self.width = (traits & LOOP_HAS_INTRUDERS ? 72 : 16) + below(&self, 9);
    self.mask = abele_tensor_reshape(add_variable(&self, 1, 1, 0), 0, NULL);
    self.total = abele_tensor_reshape(add_variable(&self, 1, 1, 0), 0, NULL);
    assert_ok(abele_graph_add_host_write(self.graph, "mask", self.mask) &&
              abele_graph_add_host_read(self.graph, "total", self.total));

    const level *first = add_field(&self, traits & LOOP_HAS_THREE_LEVELS ? 3 : 2, NULL);
    if (traits & LOOP_HAS_TWO_FIELDS)
        add_field(&self, 2, first);
    for (size_t count = traits & LOOP_HAS_INTRUDERS ? 1 + below(&self, 3) : 0; count > 0; count--)
        add_anywhere(&self, intruder(&self));
    for (size_t count = traits & LOOP_IS_LONG ? 8 : 0; count > 0; count--)
        add(&self, add_up(&self, box(first->cells, 0, count, 1, count)));
    if (traits & LOOP_CHANGES_MASK)
        add_anywhere(&self, add_to(self.mask, ABELE_NUMBER(1)));
    if (traits & LOOP_MAY_FAIL)
        add_anywhere(&self, failing_step(&self));
    if (traits & LOOP_IS_SHUFFLED)
        add_anywhere(&self, self.steps[--self.step_count]);

    abele_program *body = abele_program_sequence(0, NULL);
    for (size_t s = 0, turn = traits & LOOP_IS_TURNED ? below(&self, self.step_count) : 0;
         s < self.step_count; s++)
        abele_program_add(&body, self.steps[(s + turn) % self.step_count]);
    return compile_program(
        self.graph, abele_program_repeat(
                        (traits & LOOP_IS_SHORT                                                    ? 2
                         : traits & (LOOP_HAS_BARE_HEAD | LOOP_HAS_BARE_TAIL | LOOP_MAPS_IN_PLACE) ? 32
                                                                                                   : 16) +
                            below(&self, 7),
                        body));
}
