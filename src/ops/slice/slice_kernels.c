/* See slice_kernels.h.
 *
 * A slice shares out the elements of its windows. An update must apply overlapping windows in order, so its
 * boxes never share an element of the table: they take different groups, or different places within each
 * window, or all scan the offsets and each keeps the windows that start in its own band of the table.
 *
 * The offsets steer both, so a box touches only the entries of the table that its windows cover. */
#include "ops/slice/slice_kernels.h"

#include "ops/indices.h"
#include "ops/slice/combine.h"

#include <inttypes.h>
#include <string.h>

/* Work is measured in elements moved. Finding a window takes about as long as moving WINDOW_WORK of them. */
#define GRAIN_WORK ((size_t)1 << 15)
#define WINDOW_WORK 16
#define OPERATIONS_PER_WORK 4

/* Every band reads every offset, so bands pay only for windows that take longer to move than to find. */
#define MOST_BANDS 64
#define WINDOW_ELEMENTS_PER_BAND 16

/* On a tile. */
#define CYCLES_PER_WINDOW 20
#define BYTES_PER_CYCLE 8

enum { TABLE, OFFSETS, WINDOWS, SCALE };

/* The dimensions of the space. Where a slice has the windows of a group, an update has the bands. */
enum { GROUP, NUMBER, BAND = NUMBER, ELEMENT };

/* ---- Planning ---- */

static bool operands_fit(const abele_kernel_call *call)
{
    const ab_slice_parameters *parameters = call->parameters;
    const abele_array *table = &call->operands[TABLE], *offsets = &call->operands[OFFSETS],
                      *windows = &call->operands[WINDOWS];
    if (table->rank == 0 || offsets->rank != 3 || windows->rank != table->rank + 1 ||
        windows->type != table->type || !ab_is_index_type(offsets->type) ||
        offsets->shape[2] >= table->rank || offsets->shape[0] != table->shape[0] ||
        windows->shape[0] != table->shape[0] || windows->shape[1] != offsets->shape[1] ||
        parameters->bad_offset > ABELE_OFFSET_KEEPS || !ab_combiner_for(table->type, parameters->combination))
        return false;

    bool is_sliced[ABELE_MAX_RANK] = {false};
    for (size_t i = 0; i < offsets->shape[2]; i++) {
        const size_t dim = parameters->dims[i];
        if (dim == 0 || dim >= table->rank || is_sliced[dim])
            return false;
        is_sliced[dim] = true;
    }
    for (size_t dim = 1; dim < table->rank; dim++)
        if (is_sliced[dim] ? windows->shape[dim + 1] > table->shape[dim]
                           : windows->shape[dim + 1] != table->shape[dim])
            return false;
    return call->operand_count == SCALE ||
           (call->operands[SCALE].count == 1 && call->operands[SCALE].type != ABELE_QUARTER &&
            parameters->combination == ABELE_COMBINE_ADD);
}

static bool plan_windows(const abele_kernel_call *call, size_t most_operands, abele_kernel_plan *plan)
{
    if (call->operand_count < SCALE || call->operand_count > most_operands ||
        call->parameter_bytes != sizeof(ab_slice_parameters) || !operands_fit(call))
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the table, offsets and windows of a slice or update do not fit");
    const abele_array *windows = &call->operands[WINDOWS];
    if (windows->count > 0)
        plan->cycles = windows->shape[0] * windows->shape[1] * CYCLES_PER_WINDOW +
                       ab_divide_up(windows->count * abele_type_size(windows->type), BYTES_PER_CYCLE);
    plan->strided = ABELE_ALL_OPERANDS;
    plan->steering = 1 << OFFSETS;
    plan->never_fails = ((const ab_slice_parameters *)call->parameters)->bad_offset != ABELE_OFFSET_FAILS;
    return true;
}

/* The rest of this file deals only with windows that have elements. */
static size_t window_elements(const abele_array *windows)
{
    return windows->count / (windows->shape[0] * windows->shape[1]);
}

static abele_space slice_space(const abele_array *windows)
{
    const size_t count = windows->shape[1], elements = window_elements(windows),
                 work = elements + WINDOW_WORK;
    return (abele_space){3,
                         {windows->shape[0], count, elements},
                         {ab_divide_up(GRAIN_WORK, count * work), ab_divide_up(GRAIN_WORK, work), GRAIN_WORK},
                         OPERATIONS_PER_WORK * (double)work / (double)elements};
}

static abele_space update_space(const abele_kernel_call *call)
{
    const ab_slice_parameters *parameters = call->parameters;
    const abele_array *windows = &call->operands[WINDOWS];
    const size_t count = windows->shape[1], elements = window_elements(windows),
                 dim_count = call->operands[OFFSETS].shape[2];

    /* Windows one entry thick either coincide or are apart. */
    bool is_thin = true;
    for (size_t i = 0; i < dim_count; i++)
        is_thin = is_thin && windows->shape[parameters->dims[i] + 1] == 1;
    abele_space space = slice_space(windows);
    space.grains[ELEMENT] = is_thin || count == 1 ? GRAIN_WORK : elements;

    size_t bands = 1;
    const size_t other_boxes =
        ab_divide_up(windows->shape[0], space.grains[GROUP]) * ab_divide_up(elements, space.grains[ELEMENT]);
    if (is_thin && dim_count > 0 && other_boxes < MOST_BANDS) {
        const size_t worthwhile =
            AB_MIN(count * (elements + WINDOW_WORK) / GRAIN_WORK, elements / WINDOW_ELEMENTS_PER_BAND);
        bands = AB_MAX(AB_MIN(AB_MIN(worthwhile, count), MOST_BANDS), 1);
    }
    space.extents[BAND] = bands;
    space.grains[BAND] = 1;
    space.operations *= (double)count / (double)bands;
    return space;
}

static bool plan_slice(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!plan_windows(call, SCALE, plan))
        return false;
    if (call->operands[WINDOWS].count > 0)
        plan->spaces[0] = slice_space(&call->operands[WINDOWS]);
    return true;
}

static bool plan_update(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!plan_windows(call, SCALE + 1, plan))
        return false;
    if (call->operands[WINDOWS].count > 0)
        plan->spaces[0] = update_space(call);
    return true;
}

/* What a box does in each of its groups: elements [begin, end) of windows [first, last), if their first
 * offset is in the band. */
typedef struct share {
    size_t first, last;
    size_t begin, end;
    size_t band_start, band_width;
} share;

static share share_of(const abele_kernel_call *call, bool is_update, const abele_box *box)
{
    share part = {box->begin[NUMBER], box->end[NUMBER], box->begin[ELEMENT], box->end[ELEMENT], 0, SIZE_MAX};
    if (!is_update)
        return part;
    part.first = 0;
    part.last = call->operands[WINDOWS].shape[1];
    const size_t bands = part.last > 1 ? update_space(call).extents[BAND] : 1;
    if (bands > 1) {
        const ab_slice_parameters *parameters = call->parameters;
        const size_t width = ab_divide_up(call->operands[TABLE].shape[parameters->dims[0]], bands);
        part.band_start = box->begin[BAND] * width;
        part.band_width = (box->end[BAND] - box->begin[BAND]) * width;
    }
    return part;
}

/* ---- Finding one window ---- */

typedef struct window {
    /* In order of precedence, among the offsets of one window. */
    enum { FOUND, SKIPPED, KEPT, ELSEWHERE, REFUSED } fate;
    size_t starts[ABELE_MAX_RANK]; /* by dimension of the table; only those that are sliced are set */
    size_t bad_dim;                /* of one that is refused */
    int64_t bad_offset;
} window;

/* Returns where the window starts along a dimension that its offset is outside. */
static size_t settle_bad_offset(const abele_kernel_call *call, int64_t offset, size_t dim, window *found)
{
    const ab_slice_parameters *parameters = call->parameters;
    const int64_t extent = (int64_t)call->operands[TABLE].shape[dim];
    const bool is_padding = parameters->extent_skips && offset == extent;
    switch (is_padding ? ABELE_OFFSET_SKIPS : parameters->bad_offset) {
    case ABELE_OFFSET_WRAPS:
        return call->operands[OFFSETS].type == ABELE_UINT64 ? (uint64_t)offset % (uint64_t)extent
                                                            : (size_t)((offset % extent + extent) % extent);
    case ABELE_OFFSET_SKIPS:
        found->fate = AB_MAX(found->fate, SKIPPED);
        break;
    case ABELE_OFFSET_KEEPS:
        found->fate = KEPT;
        break;
    case ABELE_OFFSET_FAILS:
        found->fate = REFUSED;
        found->bad_dim = dim;
        found->bad_offset = offset;
        break;
    default:
        break;
    }
    return 0;
}

/* Reads nothing but the offsets. */
static void find_window(const abele_kernel_call *call, size_t group, size_t number, const share *part,
                        window *found)
{
    const ab_slice_parameters *parameters = call->parameters;
    const abele_array *offsets = &call->operands[OFFSETS];
    const ptrdiff_t first = (ptrdiff_t)group * offsets->strides[0] + (ptrdiff_t)number * offsets->strides[1];
    found->fate = FOUND;
    for (size_t i = 0; i < offsets->shape[2] && found->fate < ELSEWHERE; i++) {
        const size_t dim = parameters->dims[i];
        const int64_t offset = ab_index_at(offsets, first + (ptrdiff_t)i * offsets->strides[2]);
        found->starts[dim] = (uint64_t)offset < call->operands[TABLE].shape[dim]
                                 ? (size_t)offset
                                 : settle_bad_offset(call, offset, dim, found);
        if (i == 0 && found->starts[dim] - part->band_start >= part->band_width)
            found->fate = AB_MAX(found->fate, ELSEWHERE);
    }
}

/* ---- What a box touches ---- */

typedef struct toucher {
    const abele_array *table;
    const size_t *sizes; /* of a window, by dimension of the table */
    window found;
    size_t begin[ABELE_MAX_RANK], end[ABELE_MAX_RANK];
    abele_region_visitor *visit;
    void *context;
} toucher;

/* Visits elements [begin, end) of the `count` that a window has from dimension `dim` on, in as few boxes of
 * the table as its rows and its wrapping allow. */
static void touch_window(toucher *self, size_t dim, size_t count, size_t begin, size_t end)
{
    const abele_array *table = self->table;
    if (dim == table->rank) {
        self->visit(self->context, &(abele_region){TABLE, table->rank, table->shape, self->begin, self->end});
        return;
    }
    const size_t inner = count / self->sizes[dim], extent = table->shape[dim];
    while (begin < end) {
        const size_t place = (self->found.starts[dim] + begin / inner) % extent, within = begin % inner;
        const size_t length = AB_MIN(inner - within, end - begin);
        const size_t entries = length < inner ? 1 : AB_MIN((end - begin) / inner, extent - place);
        self->begin[dim] = place;
        self->end[dim] = place + entries;
        touch_window(self, dim + 1, inner, within, within + length);
        begin += entries * length;
    }
}

static void touch_windows(const abele_kernel_call *call, bool is_update, const abele_box *box,
                          abele_region_visitor *visit, void *context)
{
    const abele_array *offsets = &call->operands[OFFSETS], *windows = &call->operands[WINDOWS];
    const share part = share_of(call, is_update, box);
    const size_t elements = window_elements(windows), top = box->begin[GROUP], bottom = box->end[GROUP];
    visit(context, &(abele_region){OFFSETS, 3, offsets->shape, (size_t[]){top, part.first, 0},
                                   (size_t[]){bottom, part.last, offsets->shape[2]}});
    visit(context,
          &(abele_region){WINDOWS, 3, (size_t[]){windows->shape[0], windows->shape[1], elements},
                          (size_t[]){top, part.first, part.begin}, (size_t[]){bottom, part.last, part.end}});
    if (call->operand_count > SCALE)
        visit(context, &(abele_region){SCALE, 1, &(size_t){1}, &(size_t){0}, &(size_t){1}});

    toucher self = {&call->operands[TABLE], windows->shape + 1, .visit = visit, .context = context};
    for (size_t group = top; group < bottom; group++) {
        self.begin[0] = group;
        self.end[0] = group + 1;
        for (size_t number = part.first; number < part.last; number++) {
            find_window(call, group, number, &part, &self.found);
            if (self.found.fate == FOUND)
                touch_window(&self, 1, elements, part.begin, part.end);
        }
    }
}

/* ---- Moving one window ---- */

/* A dimension in which the window has several entries, merged with any whole ones inside it. */
typedef struct axis {
    size_t size, extent;
    ptrdiff_t table_stride, window_stride;
    size_t dim, unit; /* it starts at starts[dim] * unit */
} axis;

typedef struct mover {
    const abele_kernel_call *call;
    const abele_array *table, *offsets, *windows;
    const ab_slice_parameters *parameters;
    bool is_update;
    ptrdiff_t element_bytes;
    ab_line_combiner *combine;
    union {
        uint8_t bits8;
        uint16_t bits16;
        uint32_t bits32;
        uint64_t bits64;
        float single;
        double wide;
    } scale;
    size_t axis_count;
    axis axes[ABELE_MAX_RANK];

    /* The window in hand. */
    window found;
    ptrdiff_t table_offset, window_offset;
} mover;

static void find_axes(mover *self)
{
    bool is_sliced[ABELE_MAX_RANK] = {false};
    for (size_t i = 0; i < self->offsets->shape[2]; i++)
        is_sliced[self->parameters->dims[i]] = true;

    self->axes[0] = (axis){.size = 1, .extent = 1};
    for (size_t dim = 1; dim < self->table->rank; dim++) {
        const axis next = {self->windows->shape[dim + 1],
                           self->table->shape[dim],
                           self->table->strides[dim],
                           self->windows->strides[dim + 1],
                           dim,
                           1};
        if (next.size == 1)
            continue;
        axis *last = &self->axes[self->axis_count ? self->axis_count - 1 : 0];
        if (self->axis_count > 0 && !is_sliced[dim] &&
            last->table_stride == next.table_stride * (ptrdiff_t)next.size &&
            last->window_stride == next.window_stride * (ptrdiff_t)next.size)
            *last = (axis){last->size * next.size,
                           last->extent * next.size,
                           next.table_stride,
                           next.window_stride,
                           last->dim,
                           last->unit * next.size};
        else
            self->axes[self->axis_count++] = next;
    }
    self->axis_count = AB_MAX(self->axis_count, 1);
}

static void start_moving(mover *self, const abele_kernel_call *call, bool is_update)
{
    const ab_slice_parameters *parameters = call->parameters;
    const abele_type type = call->operands[TABLE].type;
    *self = (mover){.call = call,
                    .table = &call->operands[TABLE],
                    .offsets = &call->operands[OFFSETS],
                    .windows = &call->operands[WINDOWS],
                    .parameters = parameters,
                    .is_update = is_update,
                    .element_bytes = (ptrdiff_t)abele_type_size(type),
                    .combine =
                        ab_combiner_for(type, is_update ? parameters->combination : ABELE_COMBINE_REPLACE)};
    if (call->operand_count > SCALE)
        abele_type_convert(ab_combine_scale_type(type), &self->scale, call->operands[SCALE].type,
                           call->operands[SCALE].data, 1);
    else if (parameters->combination == ABELE_COMBINE_ADD)
        abele_type_convert(ab_combine_scale_type(type), &self->scale, ABELE_INT32, &(int32_t){1}, 1);
    find_axes(self);
}

/* The entry of the table that entry `index` of the window is. */
static inline size_t place_on(const mover *self, const axis *along, size_t index)
{
    const size_t place = self->found.starts[along->dim] * along->unit + index;
    return place < along->extent ? place : place - along->extent;
}

/* Moves elements [begin, end) of the window in hand. */
static void move_window(const mover *self, size_t begin, size_t end)
{
    static const uint64_t zero = 0;
    const axis *line = &self->axes[self->axis_count - 1];
    while (begin < end) {
        ptrdiff_t table_offset = self->table_offset, window_offset = self->window_offset;
        const size_t within = self->axis_count == 1 ? begin : begin % line->size;
        for (size_t a = self->axis_count - 1, outer = a ? begin / line->size : 0; a-- > 0;) {
            const axis *along = &self->axes[a];
            table_offset += (ptrdiff_t)place_on(self, along, outer % along->size) * along->table_stride;
            window_offset += (ptrdiff_t)(outer % along->size) * along->window_stride;
            outer /= along->size;
        }
        const size_t place = place_on(self, line, within),
                     count = AB_MIN(AB_MIN(line->size - within, line->extent - place), end - begin);
        char *table = (char *)self->table->data +
                      (table_offset + (ptrdiff_t)place * line->table_stride) * self->element_bytes;
        char *moved = (char *)self->windows->data +
                      (window_offset + (ptrdiff_t)within * line->window_stride) * self->element_bytes;
        if (self->is_update)
            self->combine(table, line->table_stride, moved, line->window_stride, count, &self->scale);
        else if (self->found.fate == SKIPPED)
            self->combine(moved, line->window_stride, &zero, 0, count, NULL);
        else
            self->combine(moved, line->window_stride, table, line->table_stride, count, NULL);
        begin += count;
    }
}

/* ---- Moving many windows ---- */

static bool refuse(const mover *self)
{
    const window *found = &self->found;
    return ab_fail(
        ABELE_ERROR_RUNTIME, "%s: offset %s is outside dimension %zu, of extent %zu",
        self->is_update ? "update" : "slice",
        ab_phrase_of(self->offsets->type == ABELE_UINT64 ? "%" PRIu64 : "%" PRId64, found->bad_offset).text,
        found->bad_dim - 1, self->table->shape[found->bad_dim]);
}

static bool move_any(mover *self, size_t group, size_t number, share part)
{
    find_window(self->call, group, number, &part, &self->found);
    if (self->found.fate > (self->is_update ? FOUND : SKIPPED))
        return self->found.fate != REFUSED || refuse(self);
    const abele_array *table = self->table, *windows = self->windows;
    self->table_offset = (ptrdiff_t)group * table->strides[0];
    self->window_offset = (ptrdiff_t)group * windows->strides[0] + (ptrdiff_t)number * windows->strides[1];
    for (size_t i = 0; i < self->offsets->shape[2]; i++) {
        const size_t dim = self->parameters->dims[i];
        if (windows->shape[dim + 1] == 1)
            self->table_offset += (ptrdiff_t)self->found.starts[dim] * table->strides[dim];
    }
    move_window(self, part.begin, part.end);
    return true;
}

/* The usual case, where one offset picks a window that is one line: a row of an embedding, or an element.
 * `copied_bytes` is a constant, the size of an element that is simply copied, or 0. */
static inline __attribute__((always_inline)) bool move_lines(mover *self, size_t group, share part,
                                                             size_t copied_bytes)
{
    const abele_array offsets = *self->offsets, *table = self->table, *windows = self->windows;
    const axis line = self->axes[0];
    const bool is_update = self->is_update;
    const size_t dim = self->parameters->dims[0], extent = table->shape[dim], length = part.end - part.begin;
    const ptrdiff_t bytes = self->element_bytes, entry_bytes = table->strides[dim] * bytes,
                    window_bytes = windows->strides[1] * bytes,
                    first_offset = (ptrdiff_t)group * offsets.strides[0], offset_stride = offsets.strides[1];
    char *const first_entry =
        (char *)table->data +
        ((ptrdiff_t)group * table->strides[0] + (ptrdiff_t)part.begin * line.table_stride) * bytes;
    char *const first_window =
        (char *)windows->data +
        ((ptrdiff_t)group * windows->strides[0] + (ptrdiff_t)part.begin * line.window_stride) * bytes;

    const size_t last = part.last, band_start = part.band_start, band_width = part.band_width;
    for (size_t number = part.first; number < last; number++) {
        const size_t start = (size_t)ab_index_at(&offsets, first_offset + (ptrdiff_t)number * offset_stride);
        if (start >= extent) {
            if (!move_any(self, group, number, part))
                return false;
        } else if (start - band_start < band_width) {
            char *entry = first_entry + (ptrdiff_t)start * entry_bytes,
                 *moved = first_window + (ptrdiff_t)number * window_bytes;
            if (copied_bytes)
                memcpy(is_update ? entry : moved, is_update ? moved : entry, copied_bytes);
            else if (is_update)
                self->combine(entry, line.table_stride, moved, line.window_stride, length, &self->scale);
            else
                self->combine(moved, line.window_stride, entry, line.table_stride, length, NULL);
        }
    }
    return true;
}

/* Gathering single elements by 32-bit offsets costs a few instructions each, so nothing is decided in the
 * loop. A negative offset reads as one past the extent. `bytes` is a constant. */
static inline __attribute__((always_inline)) bool gather_elements(mover *self, size_t group, share part,
                                                                  size_t bytes)
{
    const abele_array *offsets = self->offsets, *table = self->table, *windows = self->windows;
    const size_t dim = self->parameters->dims[0], extent = AB_MIN(table->shape[dim], (size_t)INT32_MAX);
    const ptrdiff_t size = (ptrdiff_t)bytes, entry_bytes = table->strides[dim] * size;
    const uint32_t *starts = (const uint32_t *)offsets->data + (ptrdiff_t)group * offsets->strides[0];
    const char *entries = (const char *)table->data + (ptrdiff_t)group * table->strides[0] * size;
    char *gathered = (char *)windows->data + (ptrdiff_t)group * windows->strides[0] * size;
    for (size_t number = part.first, last = part.last; number < last; number++)
        if (starts[number] < extent)
            memcpy(gathered + number * bytes, entries + (ptrdiff_t)starts[number] * entry_bytes, bytes);
        else if (!move_any(self, group, number, part))
            return false;
    return true;
}

static bool gathers_elements(const mover *self)
{
    return !self->is_update && self->axes[0].size == 1 && abele_type_size(self->offsets->type) == 4 &&
           self->offsets->strides[1] == 1 && self->windows->strides[1] == 1;
}

static bool move_windows(mover *self, size_t group, share part)
{
    if (self->offsets->shape[2] == 1 && self->windows->shape[self->parameters->dims[0] + 1] == 1 &&
        self->axis_count == 1) {
        if (gathers_elements(self) && self->element_bytes == 4)
            return gather_elements(self, group, part, 4);
        if (gathers_elements(self) && self->element_bytes == 2)
            return gather_elements(self, group, part, 2);
        const bool copies_elements =
            part.end - part.begin == 1 &&
            (!self->is_update || self->parameters->combination == ABELE_COMBINE_REPLACE);
        return copies_elements && self->element_bytes == 4 ? move_lines(self, group, part, 4)
                                                           : move_lines(self, group, part, 0);
    }
    for (size_t number = part.first; number < part.last; number++)
        if (!move_any(self, group, number, part))
            return false;
    return true;
}

/* ---- Running ---- */

static bool move_box(const abele_kernel_call *call, bool is_update, const abele_box *box)
{
    mover self;
    start_moving(&self, call, is_update);
    const share part = share_of(call, is_update, box);
    for (size_t group = box->begin[GROUP]; group < box->end[GROUP]; group++)
        if (!move_windows(&self, group, part))
            return false;
    return true;
}

static bool run_slice(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    return move_box(call, false, box);
}

static void touch_slice(const abele_kernel_call *call, size_t stage, const abele_box *box,
                        abele_region_visitor *visit, void *context)
{
    (void)stage;
    touch_windows(call, false, box, visit, context);
}

const abele_kernel ab_slice_kernel = {.struct_size = sizeof(abele_kernel),
                                      .name = "abele.slice",
                                      .plan = plan_slice,
                                      .run_box = run_slice,
                                      .touch = touch_slice};

static bool run_update(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    return move_box(call, true, box);
}

static void touch_update(const abele_kernel_call *call, size_t stage, const abele_box *box,
                         abele_region_visitor *visit, void *context)
{
    (void)stage;
    touch_windows(call, true, box, visit, context);
}

const abele_kernel ab_update_kernel = {.struct_size = sizeof(abele_kernel),
                                       .name = "abele.update",
                                       .plan = plan_update,
                                       .run_box = run_update,
                                       .touch = touch_update};

__attribute__((constructor)) static void register_slicing(void)
{
    abele_kernel_register(&ab_slice_kernel);
    abele_kernel_register(&ab_update_kernel);
}
