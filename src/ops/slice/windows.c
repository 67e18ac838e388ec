/* See windows.h. */
#include "ops/slice/windows.h"

#include "ops/indices.h"
#include "ops/slice/combine.h"

#include <inttypes.h>
#include <string.h>

/* ---- Finding one window ---- */

/* Returns where the window starts along a dimension that its offset is outside. */
static size_t settle_bad_offset(const abele_kernel_call *call, int64_t offset, size_t dim,
                                ab_slice_window *found)
{
    const ab_slice_parameters *parameters = call->parameters;
    const int64_t extent = (int64_t)call->operands[AB_SLICE_TABLE].shape[dim];
    const bool is_padding = parameters->extent_skips && offset == extent;
    switch (is_padding ? ABELE_OFFSET_SKIPS : parameters->bad_offset) {
    case ABELE_OFFSET_WRAPS:
        return call->operands[AB_SLICE_OFFSETS].type == ABELE_UINT64
                   ? (uint64_t)offset % (uint64_t)extent
                   : (size_t)((offset % extent + extent) % extent);
    case ABELE_OFFSET_SKIPS:
        found->fate = AB_MAX(found->fate, AB_WINDOW_SKIPPED);
        break;
    case ABELE_OFFSET_KEEPS:
        found->fate = AB_WINDOW_KEPT;
        break;
    case ABELE_OFFSET_FAILS:
        found->fate = AB_WINDOW_REFUSED;
        found->bad_dim = dim;
        found->bad_offset = offset;
        break;
    default:
        break;
    }
    return 0;
}

void ab_slice_find_window(const abele_kernel_call *call, size_t group, size_t number,
                          const ab_slice_share *part, ab_slice_window *found)
{
    const ab_slice_parameters *parameters = call->parameters;
    const abele_array *offsets = &call->operands[AB_SLICE_OFFSETS];
    const ptrdiff_t first = (ptrdiff_t)group * offsets->strides[0] + (ptrdiff_t)number * offsets->strides[1];
    found->fate = AB_WINDOW_FOUND;
    for (size_t i = 0; i < offsets->shape[2] && found->fate < AB_WINDOW_ELSEWHERE; i++) {
        const size_t dim = parameters->dims[i];
        const int64_t offset = ab_index_at(offsets, first + (ptrdiff_t)i * offsets->strides[2]);
        found->starts[dim] = (uint64_t)offset < call->operands[AB_SLICE_TABLE].shape[dim]
                                 ? (size_t)offset
                                 : settle_bad_offset(call, offset, dim, found);
        if (i == 0 && found->starts[dim] - part->band_start >= part->band_width)
            found->fate = AB_MAX(found->fate, AB_WINDOW_ELSEWHERE);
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
    ab_slice_window found;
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
    const abele_type type = call->operands[AB_SLICE_TABLE].type;
    *self = (mover){.call = call,
                    .table = &call->operands[AB_SLICE_TABLE],
                    .offsets = &call->operands[AB_SLICE_OFFSETS],
                    .windows = &call->operands[AB_SLICE_WINDOWS],
                    .parameters = parameters,
                    .is_update = is_update,
                    .element_bytes = (ptrdiff_t)abele_type_size(type),
                    .combine =
                        ab_combiner_for(type, is_update ? parameters->combination : ABELE_COMBINE_REPLACE)};
    if (call->operand_count > AB_SLICE_SCALE)
        abele_type_convert(ab_combine_scale_type(type), &self->scale, call->operands[AB_SLICE_SCALE].type,
                           call->operands[AB_SLICE_SCALE].data, 1);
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
        else if (self->found.fate == AB_WINDOW_SKIPPED)
            self->combine(moved, line->window_stride, &zero, 0, count, NULL);
        else
            self->combine(moved, line->window_stride, table, line->table_stride, count, NULL);
        begin += count;
    }
}

/* ---- Moving many windows ---- */

static bool refuse(const mover *self)
{
    const ab_slice_window *found = &self->found;
    return ab_fail(
        ABELE_ERROR_RUNTIME, "%s: offset %s is outside dimension %zu, of extent %zu",
        self->is_update ? "update" : "slice",
        ab_phrase_of(self->offsets->type == ABELE_UINT64 ? "%" PRIu64 : "%" PRId64, found->bad_offset).text,
        found->bad_dim - 1, self->table->shape[found->bad_dim]);
}

static bool move_any(mover *self, size_t group, size_t number, ab_slice_share part)
{
    ab_slice_find_window(self->call, group, number, &part, &self->found);
    if (self->found.fate > (self->is_update ? AB_WINDOW_FOUND : AB_WINDOW_SKIPPED))
        return self->found.fate != AB_WINDOW_REFUSED || refuse(self);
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
static inline __attribute__((always_inline)) bool move_lines(mover *self, size_t group, ab_slice_share part,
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
static inline __attribute__((always_inline)) bool gather_elements(mover *self, size_t group,
                                                                  ab_slice_share part, size_t bytes)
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

static bool move_windows(mover *self, size_t group, ab_slice_share part)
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

bool ab_slice_move(const abele_kernel_call *call, bool is_update, size_t first, size_t last,
                   ab_slice_share part)
{
    mover self;
    start_moving(&self, call, is_update);
    for (size_t group = first; group < last; group++)
        if (!move_windows(&self, group, part))
            return false;
    return true;
}
