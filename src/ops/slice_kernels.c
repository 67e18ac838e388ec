/* See slice_kernels.h.
 *
 * A slice shares out the elements of its windows. An update must apply overlapping windows in order, so its
 * chunks never share an element of the table: they take different groups, or different places within each
 * window, or all scan the offsets and each keeps the windows that start in its own band of the table. */
#include "ops/slice_kernels.h"

#include "ops/combine.h"
#include "ops/indices.h"

#include <inttypes.h>
#include <string.h>

/* Work is measured in elements moved. Finding a window takes about as long as moving WINDOW_WORK of them. */
#define CHUNK_WORK ((size_t)1 << 15)
#define WINDOW_WORK 16

/* Every band reads every offset, so bands pay only for windows that take longer to move than to find. */
#define MOST_BANDS 16
#define WINDOW_ELEMENTS_PER_BAND 16

/* On a tile. */
#define CYCLES_PER_WINDOW 20
#define BYTES_PER_CYCLE 8

enum { TABLE, OFFSETS, WINDOWS, SCALE };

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
    return true;
}

/* The rest of this file deals only with windows that have elements. */
static size_t window_elements(const abele_array *windows)
{
    return windows->count / (windows->shape[0] * windows->shape[1]);
}

static size_t slice_chunk_elements(const abele_array *windows)
{
    const size_t elements = window_elements(windows);
    return elements >= CHUNK_WORK ? CHUNK_WORK : ab_divide_up(CHUNK_WORK, elements + WINDOW_WORK) * elements;
}

static bool plan_slice(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!plan_windows(call, SCALE, plan))
        return false;
    const abele_array *windows = &call->operands[WINDOWS];
    if (windows->count > 0)
        plan->chunks[0] = ab_divide_up(windows->count, slice_chunk_elements(windows));
    plan->strided = ABELE_ALL_OPERANDS;
    return true;
}

/* An update has a chunk for each run of groups, part of a window and band. */
typedef struct update_split {
    size_t groups_per_run, runs, parts, bands;
} update_split;

static update_split split_update(const abele_kernel_call *call)
{
    const ab_slice_parameters *parameters = call->parameters;
    const abele_array *windows = &call->operands[WINDOWS];
    const size_t count = windows->shape[1], elements = window_elements(windows),
                 dim_count = call->operands[OFFSETS].shape[2], work = count * (elements + WINDOW_WORK);
    update_split split = {.groups_per_run = ab_divide_up(CHUNK_WORK, work), .parts = 1, .bands = 1};
    split.runs = ab_divide_up(windows->shape[0], split.groups_per_run);

    /* Windows one entry thick either coincide or are apart. */
    bool is_thin = true;
    for (size_t i = 0; i < dim_count; i++)
        is_thin = is_thin && windows->shape[parameters->dims[i] + 1] == 1;
    if (is_thin || count == 1)
        split.parts = ab_divide_up(elements, CHUNK_WORK);
    if (is_thin && dim_count > 0 && split.runs * split.parts < MOST_BANDS) {
        const size_t worthwhile = AB_MIN(work / CHUNK_WORK, elements / WINDOW_ELEMENTS_PER_BAND);
        split.bands = AB_MAX(AB_MIN(AB_MIN(worthwhile, count), MOST_BANDS), 1);
    }
    return split;
}

static bool plan_update(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!plan_windows(call, SCALE + 1, plan))
        return false;
    if (call->operands[WINDOWS].count > 0) {
        const update_split split = split_update(call);
        plan->chunks[0] = split.runs * split.parts * split.bands;
    }
    plan->strided = ABELE_ALL_OPERANDS;
    return true;
}

/* ---- Moving one window ---- */

/* A dimension in which the window has several entries, merged with any whole ones inside it. */
typedef struct axis {
    size_t size, extent;
    ptrdiff_t table_stride, window_stride;
    size_t dim, unit; /* it starts at starts[dim] * unit */
} axis;

typedef struct mover {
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
    bool is_skipped, is_kept;
    size_t starts[ABELE_MAX_RANK]; /* by dimension of the table */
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
    *self = (mover){.table = &call->operands[TABLE],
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

/* Settles an offset outside its dimension. Returns where the window starts, or -1 to end the run. */
static int64_t settle_bad_offset(mover *self, int64_t offset, size_t dim)
{
    const int64_t extent = (int64_t)self->table->shape[dim];
    const bool is_unsigned = self->offsets->type == ABELE_UINT64;
    const bool is_padding = self->parameters->extent_skips && offset == extent;
    switch (is_padding ? ABELE_OFFSET_SKIPS : self->parameters->bad_offset) {
    case ABELE_OFFSET_SKIPS:
        self->is_skipped = true;
        return 0;
    case ABELE_OFFSET_KEEPS:
        self->is_kept = true;
        return 0;
    case ABELE_OFFSET_WRAPS:
        return is_unsigned ? (int64_t)((uint64_t)offset % (uint64_t)extent)
                           : (offset % extent + extent) % extent;
    case ABELE_OFFSET_IS_ZERO:
        return 0;
    default:
        abele_error_raise(ABELE_ERROR_RUNTIME, "%s: offset %s is outside dimension %zu, of extent %" PRId64,
                          self->is_update ? "update" : "slice",
                          ab_phrase_of(is_unsigned ? "%" PRIu64 : "%" PRId64, offset).text, dim - 1, extent);
        return -1;
    }
}

static bool find_window(mover *self, size_t group, size_t number)
{
    const abele_array *table = self->table, *offsets = self->offsets, *windows = self->windows;
    const ptrdiff_t first = (ptrdiff_t)group * offsets->strides[0] + (ptrdiff_t)number * offsets->strides[1];
    self->is_skipped = self->is_kept = false;
    self->table_offset = (ptrdiff_t)group * table->strides[0];
    self->window_offset = (ptrdiff_t)group * windows->strides[0] + (ptrdiff_t)number * windows->strides[1];
    for (size_t i = 0; i < offsets->shape[2]; i++) {
        const size_t dim = self->parameters->dims[i];
        int64_t start = ab_index_at(offsets, first + (ptrdiff_t)i * offsets->strides[2]);
        if ((uint64_t)start >= table->shape[dim]) {
            start = settle_bad_offset(self, start, dim);
            if (start < 0)
                return false;
        }
        self->starts[dim] = (size_t)start;
        if (windows->shape[dim + 1] == 1)
            self->table_offset += start * table->strides[dim];
    }
    return true;
}

/* The entry of the table that entry `index` of the window is. */
static inline size_t place_on(const mover *self, const axis *along, size_t index)
{
    const size_t place = self->starts[along->dim] * along->unit + index;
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
        char *window = (char *)self->windows->data +
                       (window_offset + (ptrdiff_t)within * line->window_stride) * self->element_bytes;
        if (self->is_update)
            self->combine(table, line->table_stride, window, line->window_stride, count, &self->scale);
        else if (self->is_skipped)
            self->combine(window, line->window_stride, &zero, 0, count, NULL);
        else
            self->combine(window, line->window_stride, table, line->table_stride, count, NULL);
        begin += count;
    }
}

/* ---- Moving many windows ---- */

/* Elements [begin, end) of each window, if its first offset is in the band. */
typedef struct share {
    size_t begin, end;
    size_t band_start, band_width;
} share;

static bool move_any(mover *self, size_t group, size_t number, share part)
{
    if (!find_window(self, group, number))
        return false;
    const size_t start = self->offsets->shape[2] ? self->starts[self->parameters->dims[0]] : 0;
    if (start - part.band_start < part.band_width && !self->is_kept && !(self->is_update && self->is_skipped))
        move_window(self, part.begin, part.end);
    return true;
}

/* The usual case, where one offset picks a window that is one line: a row of an embedding, or an element.
 * `copied_bytes` is a constant, the size of an element that is simply copied, or 0. */
static inline __attribute__((always_inline)) bool move_lines(mover *self, size_t group, size_t number,
                                                             size_t end, share part, size_t copied_bytes)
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

    for (; number < end; number++) {
        const size_t start = (size_t)ab_index_at(&offsets, first_offset + (ptrdiff_t)number * offset_stride);
        if (start >= extent) {
            if (!move_any(self, group, number, part))
                return false;
        } else if (start - part.band_start < part.band_width) {
            char *entry = first_entry + (ptrdiff_t)start * entry_bytes,
                 *window = first_window + (ptrdiff_t)number * window_bytes;
            if (copied_bytes)
                memcpy(is_update ? entry : window, is_update ? window : entry, copied_bytes);
            else if (is_update)
                self->combine(entry, line.table_stride, window, line.window_stride, length, &self->scale);
            else
                self->combine(window, line.window_stride, entry, line.table_stride, length, NULL);
        }
    }
    return true;
}

/* Moves a share of windows [number, end) of one group. */
static bool move_windows(mover *self, size_t group, size_t number, size_t end, share part)
{
    if (self->offsets->shape[2] == 1 && self->windows->shape[self->parameters->dims[0] + 1] == 1 &&
        self->axis_count == 1) {
        const bool copies_elements =
            part.end - part.begin == 1 &&
            (!self->is_update || self->parameters->combination == ABELE_COMBINE_REPLACE);
        return copies_elements && self->element_bytes == 4 ? move_lines(self, group, number, end, part, 4)
                                                           : move_lines(self, group, number, end, part, 0);
    }
    for (; number < end; number++)
        if (!move_any(self, group, number, part))
            return false;
    return true;
}

/* ---- Running ---- */

static bool run_slice(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    (void)stage;
    mover self;
    start_moving(&self, call, false);
    const size_t count = self.windows->shape[1], elements = window_elements(self.windows),
                 per_chunk = slice_chunk_elements(self.windows), first = chunk * per_chunk;
    size_t group = first / elements / count, number = first / elements % count, begin = first % elements;
    for (size_t left = AB_MIN(per_chunk, self.windows->count - first); left > 0; begin = 0) {
        const size_t length = AB_MIN(elements - begin, left),
                     run = length < elements ? 1 : AB_MIN(left / elements, count - number);
        if (!move_windows(&self, group, number, number + run, (share){begin, begin + length, 0, SIZE_MAX}))
            return false;
        left -= run * length;
        number += run;
        if (number == count) {
            number = 0;
            group++;
        }
    }
    return true;
}

static bool run_update(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    (void)stage;
    mover self;
    start_moving(&self, call, true);
    const update_split split = split_update(call);
    const size_t band = chunk % split.bands, part = chunk / split.bands % split.parts,
                 first_group = chunk / split.bands / split.parts * split.groups_per_run,
                 end_group = AB_MIN(first_group + split.groups_per_run, self.windows->shape[0]),
                 band_width = split.bands > 1
                                  ? ab_divide_up(self.table->shape[self.parameters->dims[0]], split.bands)
                                  : SIZE_MAX;
    const share mine = {part * CHUNK_WORK,
                        part + 1 == split.parts ? window_elements(self.windows) : (part + 1) * CHUNK_WORK,
                        band * band_width, band_width};
    for (size_t group = first_group; group < end_group; group++)
        if (!move_windows(&self, group, 0, self.windows->shape[1], mine))
            return false;
    return true;
}

const abele_kernel ab_slice_kernel = {
    .struct_size = sizeof(abele_kernel), .name = "abele.slice", .plan = plan_slice, .run = run_slice};
const abele_kernel ab_update_kernel = {
    .struct_size = sizeof(abele_kernel), .name = "abele.update", .plan = plan_update, .run = run_update};

__attribute__((constructor)) static void register_slicing(void)
{
    abele_kernel_register(&ab_slice_kernel);
    abele_kernel_register(&ab_update_kernel);
}
