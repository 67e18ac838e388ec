/* Reducing an input that does not lie in the order of its terms, such as a transposed matrix or activations
 * whose channels are adjacent. Several results advance together, each in the order that it would be alone. */
#include "ops/patch.h"
#include "ops/reduce/reduce_folder.h"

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

/* Whether the rows of the results that are side by side need neither gathering nor preparing. */
static bool can_combine_in_place(const folder *self, size_t width)
{
    const ab_walk *walk = &self->input;
    return width > 1 && walk->rank == 2 && walk->axes[0].extent == width && walk->axes[0].stride == 1 &&
           self->input_type == self->type && !self->square;
}

/* As `fold_halves`, for such rows from `first` on. The first halving reads them where they lie. */
static void fold_halves_in_place(const folder *self, size_t width, size_t first, size_t rows)
{
    char *totals = self->room->side_by_side;
    const size_t row_bytes = width * self->element_bytes, held = rows - rows / 2;
    const ptrdiff_t pitch = self->input.axes[1].stride * (ptrdiff_t)self->element_bytes;
    for (size_t row = 0; row < held; row++) {
        const char *terms = self->input.data + (ptrdiff_t)(first + row) * pitch;
        if (row + held < rows)
            self->combine(totals + row * row_bytes, terms, terms + (ptrdiff_t)held * pitch, terms, width);
        else
            memcpy(totals + row * row_bytes, terms, row_bytes);
    }
    fold_halves(self, totals, totals, held, width);
}

/* As `fold`, for rows from `first` on, but as many at a time as the staging holds. */
static void fold_side_by_side(const folder *self, size_t width, size_t block_rows, size_t first, size_t rows)
{
    if (rows <= block_rows && can_combine_in_place(self, width)) {
        fold_halves_in_place(self, width, first, rows);
        return;
    }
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

bool ab_reduce_side_by_side(folder *self, const cut *shape, const abele_box *box, const abele_array *to)
{
    axes found;
    const size_t most = choose_width(self, shape, &found);
    if (most > 0)
        run_side_by_side(self, shape, &found, most, box, to);
    return most > 0;
}
