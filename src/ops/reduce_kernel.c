/* Reducing with element-wise primitives alone.
 *
 * A strip of a table is folded into a block of running totals, as many whole rows at a time as fit, and the
 * rows of that block are then folded in halves. So even a single column fills the vectors, and a long sum has
 * hundreds of partial sums, which also keeps it accurate. If the strips are too few to share out, their rows
 * are cut into segments, and a second stage reduces the segments' results in the same way.
 *
 * All of this is decided by the shape, never by strides, threads or the width of vectors. Strides only choose
 * which results are worked on side by side, each in the order that it would be alone. */
#include "ops/reduce_kernel.h"

#include "ops/patch.h"
#include "ops/walk.h"

#include <string.h>

/* Elements in the block of totals. Changing any of these four changes how sums are rounded. */
#define BLOCK 512

/* With this many strips there is enough to share, and rows are not cut. */
#define ENOUGH_STRIPS 256

/* Blocks in a segment. */
#define SEGMENT_BLOCKS 128

/* Blocks are combined so many at a time, from places far apart. A core draws more from memory in several
 * streams than in one, and the totals are stored less often. */
#define STREAMS 3

#define BLOCK_BYTES (BLOCK * sizeof(uint64_t) + AB_CACHE_LINE)

/* Single columns so short are folded side by side, wherever they lie. */
#define SHORT_COLUMN 32

/* Columns so long are read down, a few at a time, if that is how they lie. */
#define LONG_COLUMN 128
#define FEW_COLUMNS 16
#define TURNED_ROWS 240 /* at once; no power of two, to spread the columns over the cache's sets */

/* For the totals of results that are side by side. */
#define SIDE_BY_SIDE_BYTES (BLOCK * 64 * sizeof(float))

/* Room for one block of terms on its way from the input. */
typedef struct staging {
    char gathered[BLOCK_BYTES], converted[BLOCK_BYTES];
} staging;

typedef struct scratch {
    char totals[BLOCK_BYTES];
    staging streams[STREAMS];
    char side_by_side[SIDE_BY_SIDE_BYTES];
    char turning[2][FEW_COLUMNS * TURNED_ROWS * sizeof(uint64_t)];
} scratch;

/* How one stage cuts its input into pieces, each a segment of a strip of a table. */
typedef struct cut {
    size_t tables, rows, columns;
    size_t strip_columns, strips, block_rows;
    size_t segment_rows, segments;
} cut;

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
    plan->strided = 1 << 1;
    const double operations = (double)ab_operation(how->operation)->cycles;
    plan->spaces[0] = space_of(&first, operations);
    /* These may be channels that lie side by side, and then a box should have whole cache lines. */
    if (call->operands[1].rank > 2 && first.columns == 1 && first.rows > BLOCK &&
        first.tables >= SHORT_COLUMN)
        plan->spaces[0].grains[0] = AB_CACHE_LINE / sizeof(float);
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

typedef struct folder {
    ab_walk input;
    abele_type input_type, type;
    size_t element_bytes;
    ab_primitive *combine, *accumulate, *fold, *square; /* the last three may be NULL */
    scratch *room;
} folder;

/* Makes `count` elements of the input ready to be combined. */
static inline const void *prepare(const folder *self, const void *terms, size_t count, staging *room)
{
    if (self->input_type != self->type) {
        ab_convert(self->type, room->converted, self->input_type, terms, count);
        terms = room->converted;
    }
    if (!self->square)
        return terms;
    self->square(room->converted, terms, terms, terms, count);
    return room->converted;
}

static inline const void *fetch(const folder *self, size_t begin, size_t count, staging *room)
{
    const void *terms = ab_walk_is_contiguous(&self->input)
                            ? self->input.data + begin * self->input.element_bytes
                            : ab_walk_read(&self->input, begin, count, room->gathered);
    return prepare(self, terms, count, room);
}

static void accumulate(const folder *self, char *totals, const void *const terms[STREAMS], size_t count)
{
    char *partial = self->room->streams[0].converted;
    if (self->accumulate) {
        self->accumulate(totals, terms[0], terms[1], terms[2], count);
        return;
    }
    self->combine(partial, terms[0], terms[1], terms[0], count);
    self->combine(partial, partial, terms[2], partial, count);
    self->combine(totals, totals, partial, totals, count);
}

/* Folds `held` rows of `width` elements into the first of `totals`, which may be where they are. */
static void fold_halves(const folder *self, char *totals, const char *rows, size_t held, size_t width)
{
    if (width == 1 && self->fold) {
        self->fold(totals, rows, rows, rows, held);
        return;
    }
    const size_t row_bytes = width * self->element_bytes;
    if (rows != totals && held % 2)
        memcpy(totals + held / 2 * row_bytes, rows + held / 2 * row_bytes, row_bytes);
    for (; held > 1; rows = totals) {
        const size_t folded = held / 2;
        held -= folded;
        self->combine(totals, rows, rows + held * row_bytes, rows, folded * width);
    }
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

static void store(const folder *self, const abele_array *to, size_t place, const void *totals, size_t count)
{
    ab_convert(to->type, (char *)to->data + place * abele_type_size(to->type), self->type, totals, count);
}

/* ---- Results side by side ---- */

/* Moves the axes that number the first `count` elements from `walk` to `inner`, if some do. */
static bool split_walk(ab_walk *walk, size_t count, ab_walk *inner)
{
    size_t taken = 0;
    for (inner->rank = 0; count > 1; inner->rank++) {
        const size_t extent = walk->axes[taken].extent, part = AB_MIN(extent, count);
        if (extent % part || count % part || inner->rank + 1 == ABELE_MAX_RANK)
            return false;
        inner->axes[inner->rank].extent = part;
        inner->axes[inner->rank].stride = walk->axes[taken].stride;
        walk->axes[taken].extent /= part;
        walk->axes[taken].stride *= (ptrdiff_t)part;
        taken += extent == part;
        count /= part;
    }
    walk->rank -= taken;
    memmove(walk->axes, walk->axes + taken, walk->rank * sizeof *walk->axes);
    return true;
}

static ptrdiff_t offset_in(const ab_walk *walk, size_t number)
{
    ptrdiff_t offset = 0;
    for (size_t a = 0; a < walk->rank; number /= walk->axes[a++].extent)
        offset += (ptrdiff_t)(number % walk->axes[a].extent) * walk->axes[a].stride;
    return offset;
}

/* The input's axes. Results that are side by side lie along the first of the columns' or else the tables'. */
typedef struct axes {
    ab_walk tables, rows, columns;
} axes;

/* Returns how many results to fold side by side, or 0 if that would not be quicker. */
static size_t choose_width(const folder *self, const cut *shape, axes *found)
{
    const size_t most = AB_MIN(BLOCK, SIDE_BY_SIDE_BYTES / self->element_bytes / AB_MIN(shape->rows, BLOCK));
    const bool is_short = shape->rows <= SHORT_COLUMN && shape->tables >= SHORT_COLUMN && shape->columns == 1;
    if (ab_walk_is_contiguous(&self->input) && !is_short)
        return 0;
    found->tables = self->input;
    if (!split_walk(&found->tables, shape->columns, &found->columns) ||
        !split_walk(&found->tables, shape->rows, &found->rows))
        return 0;
    const ab_walk *side = shape->columns > 1 ? &found->columns : &found->tables;
    if (side->rank == 0 || found->rows.rank == 0)
        return 0;
    const ptrdiff_t down = labs(found->rows.axes[0].stride), across = labs(side->axes[0].stride);
    if (shape->columns > 1)
        return down < across && shape->rows >= LONG_COLUMN && found->rows.rank == 1 ? FEW_COLUMNS : 0;
    if (is_short && side->axes[0].extent >= FEW_COLUMNS)
        return AB_MIN(BLOCK, 8 * BLOCK / shape->rows); /* which stay in the first-level cache */
    return across < down && side->axes[0].extent > 1 ? most : 0;
}

/* Whole rows, from a folder whose input is only the results that are side by side. */
static const void *fetch_rows(const folder *self, size_t width, size_t row, size_t rows, staging *room)
{
    const ab_walk *walk = &self->input;
    if (walk->rank != 2 || walk->axes[0].extent != width)
        return fetch(self, row * width, rows * width, room);
    char *first = walk->data + (ptrdiff_t)(row * walk->element_bytes) * walk->axes[1].stride;
    ab_patch_copy((ab_patch){room->gathered, self->input_type, (ptrdiff_t)width, 1},
                  (ab_patch){first, self->input_type, walk->axes[1].stride, walk->axes[0].stride}, rows,
                  width);
    return prepare(self, room->gathered, rows * width, room);
}

static bool lies_in_columns(const ab_walk *walk, size_t width)
{
    return width <= FEW_COLUMNS && walk->rank == 2 && walk->axes[0].extent == width &&
           walk->axes[1].stride == 1 && walk->axes[1].extent >= LONG_COLUMN;
}

/* The same from such an input. Unless `gap` is 0 they are combined with the other streams' before they are
 * turned. */
static const void *fetch_down(const folder *self, size_t width, size_t row, size_t rows, size_t gap)
{
    const ab_walk *walk = &self->input;
    char *columns = self->room->turning[0], *turned = self->room->turning[1];
    for (size_t column = 0; column < width; column++) {
        const char *first = walk->data + ((ptrdiff_t)column * walk->axes[0].stride + (ptrdiff_t)row) *
                                             (ptrdiff_t)walk->element_bytes;
        char *own = columns + column * rows * self->element_bytes;
        const void *so_far = prepare(self, first, rows, self->room->streams);
        for (size_t s = 1; gap > 0 && s < STREAMS; s++, so_far = own)
            self->combine(own, so_far,
                          prepare(self, first + s * gap * walk->element_bytes, rows, &self->room->streams[s]),
                          so_far, rows);
        if (gap == 0)
            memcpy(own, so_far, rows * self->element_bytes);
    }
    ab_patch_copy((ab_patch){turned, self->type, (ptrdiff_t)width, 1},
                  (ab_patch){columns, self->type, 1, (ptrdiff_t)rows}, rows, width);
    return turned;
}

/* Combines `rows` rows, each with the row of the totals that its number gives modulo `held`. */
static void add_rows(const folder *self, size_t width, size_t held, size_t row, size_t rows,
                     const char *terms)
{
    const size_t row_bytes = width * self->element_bytes;
    for (size_t done = 0, part; done < rows; done += part) {
        char *totals = self->room->side_by_side + (row + done) % held * row_bytes;
        part = AB_MIN(rows - done, held - (row + done) % held);
        self->combine(totals, totals, terms + done * row_bytes, totals, part * width);
    }
}

/* As `fold`, for rows from `first` on, but as many at a time as the staging holds. */
static void fold_side_by_side(const folder *self, size_t width, size_t block_rows, size_t first, size_t rows)
{
    char *totals = self->room->side_by_side;
    staging *rooms = self->room->streams;
    const size_t held = AB_MIN(rows, block_rows), gap = (rows - held) / (STREAMS * held) * held;
    const bool is_down = lies_in_columns(&self->input, width);
    const size_t most = is_down ? TURNED_ROWS : BLOCK / width, row_bytes = width * self->element_bytes;
    for (size_t row = 0, count; row < rows; row += count) {
        row += row == held + gap ? (STREAMS - 1) * gap : 0;
        count = AB_MIN(most, (row < held ? held : row < held + gap ? held + gap : rows) - row);
        if (count == 0)
            break;
        const bool has_streams = row >= held && row < held + gap;
        const void *terms[STREAMS] = {is_down
                                          ? fetch_down(self, width, first + row, count, has_streams ? gap : 0)
                                          : fetch_rows(self, width, first + row, count, rooms)};
        if (row < held) {
            memcpy(totals + row * row_bytes, terms[0], count * row_bytes);
            continue;
        }
        for (size_t s = 1; has_streams && !is_down && s < STREAMS; s++)
            terms[s] = fetch_rows(self, width, first + row + s * gap, count, &rooms[s]);
        if (terms[1] && row % held + count <= held) {
            accumulate(self, totals + row % held * row_bytes, terms, count * width);
            continue;
        }
        for (size_t s = 1; s < STREAMS && terms[s]; s++) {
            self->combine(rooms->converted, terms[0], terms[s], terms[0], count * width);
            terms[0] = rooms->converted;
        }
        add_rows(self, width, held, row, count, terms[0]);
    }
    fold_halves(self, totals, totals, held, width);
}

/* Makes the folder's input `width` results that are `stride` apart, row by row. */
static void narrow_input(folder *self, const ab_walk *rows, char *first, size_t width, ptrdiff_t stride)
{
    ab_walk *walk = &self->input;
    const bool merges = width == 1 || rows->axes[0].stride == stride * (ptrdiff_t)width;
    walk->data = first;
    walk->rank = rows->rank + !merges;
    memcpy(walk->axes + !merges, rows->axes, rows->rank * sizeof *rows->axes);
    walk->axes[0].extent = merges ? width * rows->axes[0].extent : width;
    walk->axes[0].stride = width == 1 ? rows->axes[0].stride : stride;
}

static void run_side_by_side(folder *self, const cut *shape, const axes *input, size_t most,
                             const abele_box *box, const abele_array *to)
{
    const bool by_tables = shape->columns == 1;
    const ab_walk *side = by_tables ? &input->tables : &input->columns;
    const size_t dim = by_tables ? 0 : 2, other = 2 - dim, run = side->axes[0].extent;
    char *data = self->input.data;
    for (size_t at[3] = {box->begin[0], 0, box->begin[2]}; at[other] < box->end[other]; at[other]++)
        for (at[1] = box->begin[1]; at[1] < box->end[1]; at[1] += shape->segment_rows)
            for (size_t width = 0, next = box->begin[dim]; next < box->end[dim]; next += width) {
                at[dim] = next;
                width = AB_MIN(AB_MIN(most, box->end[dim] - next), run - next % run);
                const ptrdiff_t offset = offset_in(&input->tables, at[0]) + offset_in(&input->columns, at[2]);
                narrow_input(self, &input->rows, data + offset * (ptrdiff_t)self->input.element_bytes, width,
                             side->axes[0].stride);
                fold_side_by_side(self, width, shape->block_rows, at[1],
                                  AB_MIN(shape->segment_rows, shape->rows - at[1]));
                const size_t place =
                    (at[0] * shape->segments + at[1] / shape->segment_rows) * shape->columns + at[2];
                const size_t together = by_tables && shape->segments > 1 ? 1 : width;
                for (size_t i = 0; i < width; i += together)
                    store(self, to, place + i * shape->segments,
                          self->room->side_by_side + i * self->element_bytes, together);
            }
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
    axes found;
    const size_t most = choose_width(&self, &shape, &found);
    if (most > 0) {
        run_side_by_side(&self, &shape, &found, most, box, to);
        return true;
    }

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
