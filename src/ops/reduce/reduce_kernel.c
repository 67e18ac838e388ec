/* Reducing with element-wise primitives alone.
 *
 * A strip of a table is folded into a block of running totals, as many whole rows at a time as fit, and the
 * rows of that block are then folded in halves. So even a single column fills the vectors, and a long sum has
 * hundreds of partial sums, which also keeps it accurate. If the strips are too few to share out, their rows
 * are cut into segments, and a second stage reduces the segments' results in the same way.
 *
 * All of this is decided by the shape, never by strides, threads or the width of vectors. Strides only choose
 * which results are worked on side by side, each in the order that it would be alone. */
#include "ops/reduce/reduce_kernel.h"

#include "ops/reduce/reduce_folder.h"

#include <assert.h>
#include <string.h>

/* With this many strips there is enough to share, and rows are not cut. Like BLOCK, these two decide how sums
 * are rounded. */
#define ENOUGH_STRIPS 256

/* Blocks in a segment. */
#define SEGMENT_BLOCKS 128

static cut make_cut(size_t tables, size_t rows, size_t columns, bool may_segment)
{
    cut self = {tables, rows, columns, .strip_columns = AB_MIN(columns, BLOCK)};
    self.strips = ab_divide_up(columns, self.strip_columns);
    self.block_rows = BLOCK / self.strip_columns;
    self.segment_rows = may_segment && tables * self.strips < ENOUGH_STRIPS
                            ? AB_MIN(rows, SEGMENT_BLOCKS * self.block_rows)
                            : rows;
    self.segments = ab_divide_up(rows, self.segment_rows);
    return self;
}

static cut cut_of(const abele_kernel_call *call, size_t stage)
{
    const size_t columns = ((const ab_reduce_parameters *)call->parameters)->columns;
    const size_t outputs = call->operands[0].count, tables = outputs / columns;
    const cut first = make_cut(tables, call->operands[1].count / outputs, columns, true);
    return stage == 0 ? first : make_cut(tables, first.segments, columns, false);
}

static abele_space space_of(const cut *shape, double operations)
{
    return (abele_space){3,
                         {shape->tables, shape->rows, shape->columns},
                         {1, shape->segment_rows, shape->strip_columns},
                         operations};
}

static bool is_valid(const abele_kernel_call *call)
{
    const ab_reduce_parameters *how = call->parameters;
    if (call->operand_count != 2 || call->parameter_bytes != sizeof *how)
        return false;
    const abele_array *out = &call->operands[0], *in = &call->operands[1];
    return ab_is_arithmetic(out->type) && ab_is_arithmetic(in->type) && ab_is_arithmetic(how->type) &&
           how->operation < AB_OPERATION_COUNT && ab_operation(how->operation)->arity == 2 &&
           ab_primitive_for(how->operation, how->type) &&
           (!ab_gives_bool(how->operation) || how->type == ABELE_BOOL) &&
           (!how->squares || ab_primitive_for(ABELE_OP_SQUARE, how->type)) && how->columns > 0 &&
           out->count > 0 && out->count % how->columns == 0 && in->count > 0 && in->count % out->count == 0;
}

static bool plan_reduce(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!is_valid(call))
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "reduce: the parameters are malformed, or do not fit the operands");
    const ab_reduce_parameters *how = call->parameters;
    const cut first = cut_of(call, 0), second = cut_of(call, 1);
    plan->never_fails = true;
    plan->strided = 1 << 1;
    const double operations = (double)ab_operation(how->operation)->cycles;
    plan->spaces[0] = space_of(&first, operations);
    /* These may be channels that lie side by side, and then a box should have whole cache lines. */
    if (call->operands[1].rank > 2 && first.columns == 1 && first.rows > BLOCK &&
        first.tables >= SHORT_COLUMN)
        plan->spaces[0].grains[0] =
            (first.tables < 2 * ENOUGH_STRIPS ? 1 : 4) * (AB_CACHE_LINE / sizeof(float));
    if (first.segments > 1) {
        plan->spaces[1] = space_of(&second, operations);
        plan->workspace_bytes = first.segments * call->operands[0].count * abele_type_size(how->type);
    }
    plan->scratch_bytes = sizeof(scratch);
    plan->cycles = call->operands[1].count * ab_operation(how->operation)->cycles;
    return true;
}

static void touch_reduce(const abele_kernel_call *call, size_t stage, const abele_box *box,
                         abele_region_visitor *visit, void *context)
{
    const cut shape = cut_of(call, stage);
    if (stage == 0)
        visit(context, &(abele_region){1, 3, (size_t[]){shape.tables, shape.rows, shape.columns}, box->begin,
                                       box->end});
    if (shape.segments == 1)
        visit(context, &(abele_region){0, 2, (size_t[]){shape.tables, shape.columns},
                                       (size_t[]){box->begin[0], box->begin[2]},
                                       (size_t[]){box->end[0], box->end[2]}});
}

/* Leaves in the totals the reduction of `rows` rows of `width` elements, the first at element `begin`. */
static void fold(const folder *self, const cut *shape, size_t begin, size_t rows, size_t width)
{
    char *totals = self->room->totals;
    staging *rooms = self->room->streams;
    if (rows == 2 * shape->block_rows && shape->columns == 1 && ab_walk_is_contiguous(&self->input) &&
        self->input_type == self->type && !self->square) { /* combining two blocks is one more halving */
        fold_halves(self, totals, self->input.data + begin * self->element_bytes, rows, 1);
        return;
    }
    const size_t held = AB_MIN(rows, shape->block_rows), block = held * width, pitch = shape->columns;
    const size_t gap = (rows - held) / (STREAMS * held) * held;

    /* The first block is read where it lies if all of it is combined at once. */
    const char *so_far = fetch(self, begin, block, &rooms[1]);
    if (gap > 0 || (held < rows && rows < 2 * held))
        so_far = memcpy(totals, so_far, block * self->element_bytes);
    for (size_t row = held; row < held + gap; row += held) {
        const void *terms[STREAMS];
        for (size_t s = 0; s < STREAMS; s++)
            terms[s] = fetch(self, begin + (row + s * gap) * pitch, block, &rooms[s]);
        accumulate(self, totals, terms, block);
    }
    for (size_t row = held + STREAMS * gap; row < rows; row += held) {
        const size_t count = AB_MIN(held, rows - row) * width;
        self->combine(totals, so_far, fetch(self, begin + row * pitch, count, rooms), so_far, count);
        so_far = totals;
    }
    fold_halves(self, totals, so_far, held, width);
}

static bool run_reduce(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    const ab_reduce_parameters *how = call->parameters;
    const cut shape = cut_of(call, stage);
    const size_t partial_count = shape.tables * (stage == 0 ? shape.segments : shape.rows) * shape.columns;
    const abele_array partials = {call->workspace, how->type,      partial_count, 1,
                                  &partial_count,  &(ptrdiff_t){1}};
    const abele_array *from = stage == 0 ? &call->operands[1] : &partials;
    const abele_array *to = shape.segments > 1 ? &partials : &call->operands[0];

    folder self = {.input_type = from->type,
                   .type = how->type,
                   .element_bytes = abele_type_size(how->type),
                   .combine = ab_primitive_for(how->operation, how->type),
                   .accumulate = ab_primitive_sets()[0]->accumulate[how->operation][how->type],
                   .fold = ab_primitive_sets()[0]->fold[how->operation][how->type],
                   .square = stage == 0 && how->squares ? ab_primitive_for(ABELE_OP_SQUARE, how->type) : NULL,
                   .room = call->scratch};
    ab_walk_begin(&self.input, from, NULL);
    if (ab_reduce_side_by_side(&self, &shape, box, to))
        return true;

    assert(shape.segment_rows > 0);
    for (size_t table = box->begin[0]; table < box->end[0]; table++)
        for (size_t row = box->begin[1]; row < box->end[1]; row += shape.segment_rows)
            for (size_t column = box->begin[2]; column < box->end[2]; column += shape.strip_columns) {
                const size_t width = AB_MIN(shape.strip_columns, shape.columns - column);
                fold(&self, &shape, (table * shape.rows + row) * shape.columns + column,
                     AB_MIN(shape.segment_rows, shape.rows - row), width);
                store(&self, to, (table * shape.segments + row / shape.segment_rows) * shape.columns + column,
                      self.room->totals, width);
            }
    return true;
}

__attribute__((constructor)) static void register_reduce(void)
{
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_REDUCE_KERNEL,
                                          .version = 1,
                                          .plan = plan_reduce,
                                          .run_box = run_reduce,
                                          .touch = touch_reduce});
}
