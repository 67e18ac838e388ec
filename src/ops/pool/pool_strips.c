/* Pooling with flat loops alone.
 *
 * A strip is a run of the field's last dimension, for some channels. Each of its rows is brought into scratch
 * with its padding, and dealt into phases: entry q * stride + p goes to place q of phase p. Tap t of all the
 * windows is then phase t % stride, moved along by t / stride places, so one loop does a tap for the whole
 * strip. The channels of a place are adjacent if they are in the operand, and otherwise the places of a
 * channel are. Either way each result has its terms in one order. */
#include "ops/pool/pool_strips.h"

#include "base/integers.h"
#include "ops/patch.h"
#include "ops/vector/versions.h"

#include <math.h>
#include <string.h>

enum { ROW, NEXT, PHASES, TOTALS, PEAKS, WEIGHTS, BUFFERS }; /* the last two have an entry for each window */
enum {
    STRIP_ELEMENTS = 2048,  /* so that the buffers in use stay in the first-level cache */
    WINDOW_ELEMENTS = 16384 /* a long window leaves room for fewer channels */
};

typedef ab_pool_range range;

/* The windows from the first to the last that hold some of these entries. */
static range holders(const abele_pool_window *window, size_t outputs, range inputs)
{
    const int64_t begin =
        AB_MAX(ab_divide_down(inputs.begin + window->pad_lower - window->size, window->stride) + 1, 0);
    const int64_t end =
        AB_MIN(ab_divide_down(inputs.end - 1 + window->pad_lower, window->stride) + 1, (int64_t)outputs);
    return (range){begin, AB_MAX(begin, end)};
}

ab_pool_range ab_pool_sources(const abele_kernel_call *call, size_t dim, ab_pool_range results)
{
    const ab_pool_parameters *how = call->parameters;
    return (ab_pool_is_backward(how) ? holders : ab_pool_held)(&how->windows[dim - 2],
                                                               ab_pool_source(call)->shape[dim], results);
}

static size_t longest(const abele_pool_window *window)
{
    return AB_MAX(window->size, window->stride);
}

static size_t most_channels(const abele_pool_window *last)
{
    return AB_MIN(AB_MAX(WINDOW_ELEMENTS / longest(last), 1), AB_POOL_CHANNELS);
}

static size_t buffer_bytes(const abele_kernel_call *call)
{
    const abele_pool_window *last =
        &((const ab_pool_parameters *)call->parameters)->windows[call->operands->rank - 3];
    const size_t elements = STRIP_ELEMENTS + 4 * most_channels(last) * longest(last);
    return ab_round_up(elements * abele_type_size(ab_working_type(call->operands->type)), AB_CACHE_LINE) +
           AB_CACHE_LINE;
}

size_t ab_pool_scratch_bytes(const abele_kernel_call *call)
{
    return BUFFERS * buffer_bytes(call);
}

/* ---- Strips ---- */

typedef struct strip {
    const abele_kernel_call *call;
    const abele_pool_window *window; /* of the last dimension */
    ab_pool_task task;
    size_t last; /* that dimension */
    abele_type type;
    size_t bytes; /* of an element */
    ab_primitive *combine;
    char *buffers[BUFFERS];
    bool is_across;       /* channels are adjacent */
    size_t phases, reach; /* the last tap is moved along by `reach` places */

    size_t sample, channel, channels;
    range inputs, outputs; /* the entries that are read or written */
    int64_t first;         /* the window that begins at place 0 */
    size_t places, span;   /* in a phase, and in a row */
} strip;

/* The indices of a row, from the first dimension of the field to before the last. */
typedef struct cursor {
    range ranges[ABELE_MAX_RANK];
    int64_t at[ABELE_MAX_RANK];
} cursor;

static bool first_row(const strip *self, cursor *rows)
{
    bool is_any = true;
    for (size_t dim = 2; dim < self->last; dim++) {
        rows->at[dim] = rows->ranges[dim].begin;
        is_any &= rows->at[dim] < rows->ranges[dim].end;
    }
    return is_any;
}

static bool next_row(const strip *self, cursor *rows)
{
    for (size_t dim = self->last; dim-- > 2; rows->at[dim] = rows->ranges[dim].begin)
        if (++rows->at[dim] < rows->ranges[dim].end)
            return true;
    return false;
}

static bool first_source(const strip *self, const cursor *result, cursor *rows)
{
    for (size_t dim = 2; dim < self->last; dim++)
        rows->ranges[dim] = ab_pool_sources(self->call, dim, (range){result->at[dim], result->at[dim] + 1});
    return first_row(self, rows);
}

static ab_patch oriented(const strip *self, char *data, abele_type type, ptrdiff_t per_entry,
                         ptrdiff_t per_channel)
{
    return self->is_across ? (ab_patch){data, type, per_entry, per_channel}
                           : (ab_patch){data, type, per_channel, per_entry};
}

/* Every `step`th entry from `entry` on, of a buffer that has `length` for each channel. */
static ab_patch staged(const strip *self, char *buffer, size_t length, size_t entry, size_t step)
{
    const size_t per_entry = self->is_across ? self->channels : 1;
    return oriented(self, buffer + entry * per_entry * self->bytes, self->type, (ptrdiff_t)(step * per_entry),
                    self->is_across ? 1 : (ptrdiff_t)length);
}

static void copy_entries(const strip *self, ab_patch to, ab_patch from, size_t count)
{
    ab_patch_copy(to, from, self->is_across ? count : self->channels,
                  self->is_across ? self->channels : count);
}

/* Moves a row of an operand to a buffer, or from it if it is the result. */
static void move_row(const strip *self, size_t operand, const cursor *row, size_t buffer)
{
    const bool is_pooled = buffer >= TOTALS;
    const range entries = is_pooled ? self->outputs : self->inputs;
    if (entries.begin == entries.end)
        return;
    const abele_array *array = &self->call->operands[operand];
    const ptrdiff_t *strides = array->strides;
    ptrdiff_t offset = (ptrdiff_t)self->sample * strides[0] + (ptrdiff_t)self->channel * strides[1] +
                       entries.begin * strides[self->last];
    for (size_t dim = 2; dim < self->last; dim++)
        offset += row->at[dim] * strides[dim];
    const ab_patch lying =
        oriented(self, (char *)array->data + offset * (ptrdiff_t)abele_type_size(array->type), array->type,
                 strides[self->last], strides[1]);
    const int64_t origin =
        is_pooled ? self->first : self->first * self->window->stride - self->window->pad_lower;
    const ab_patch held = staged(self, self->buffers[buffer], is_pooled ? self->places : self->span,
                                 (size_t)(entries.begin - origin), 1);
    copy_entries(self, operand == RESULT ? lying : held, operand == RESULT ? held : lying,
                 (size_t)(entries.end - entries.begin));
}

static void fill(const strip *self, size_t buffer, size_t entries, double value)
{
    uint64_t element;
    if (value == 0) {
        memset(self->buffers[buffer], 0, entries * self->channels * self->bytes);
        return;
    }
    ab_convert(self->type, &element, ABELE_DOUBLE, &value, 1);
    ab_patch_copy((ab_patch){self->buffers[buffer], self->type, 0, 1},
                  (ab_patch){(char *)&element, self->type, 0, 0}, 1, entries * self->channels);
}

/* Where a tap of the first window is among some phases. */
static char *tap_in(const strip *self, char *phases, size_t tap)
{
    const size_t stride = self->window->stride;
    return staged(self, phases + tap % stride * self->places * self->channels * self->bytes, 0, tap / stride,
                  1)
        .data;
}

/* Deals a row into phases, or collects it from them. */
static void deal(const strip *self, char *row, char *phases, bool collects)
{
    for (size_t phase = 0; phase < self->phases; phase++) {
        const ab_patch spaced = staged(self, row, self->span, phase, self->window->stride);
        const ab_patch dense = staged(self, tap_in(self, phases, phase), self->places, 0, 1);
        copy_entries(self, collects ? spaced : dense, collects ? dense : spaced, self->places);
    }
}

static char *phases_of_row(const strip *self)
{
    if (self->window->stride == 1)
        return self->buffers[ROW];
    deal(self, self->buffers[ROW], self->buffers[PHASES], false);
    return self->buffers[PHASES];
}

/* The length of a loop in which no tap leaves its phase. */
static size_t loop_length(const strip *self, size_t tap)
{
    return self->places * self->channels -
           tap / self->window->stride * (self->is_across ? self->channels : 1);
}

#define DEFINE_ADD_WHERE_EQUAL(T)                                                                            \
    AB_INLINED void add_where_equal_##T(void *totals, const T *values, const T *peaks, const T *weights,     \
                                        size_t count)                                                        \
    {                                                                                                        \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++)                                               \
        {                                                                                                    \
            const T weight = weights[i];                                                                     \
            ((T *)totals)[i] += values[i] == peaks[i] ? weight : 0;                                          \
        }                                                                                                    \
    }
DEFINE_ADD_WHERE_EQUAL(float)
DEFINE_ADD_WHERE_EQUAL(double)

AB_INLINED void add_where_equal(const strip *self, void *totals, const void *values, size_t count)
{
    const void *peaks = self->buffers[PEAKS], *weights = self->buffers[WEIGHTS];
    if (self->type == ABELE_FLOAT)
        add_where_equal_float(totals, values, peaks, weights, count);
    else
        add_where_equal_double(totals, values, peaks, weights, count);
}

/* Adds to each total the weight of its window, if the value is that window's maximum. */
AB_VERSIONS(add_at_peaks, (self, totals, values, count), add_where_equal(self, totals, values, count),
            const strip *self, void *totals, const void *values, size_t count)

static void reduce_row(const strip *self, const cursor *row)
{
    char *so_far = self->buffers[ROW], *totals = self->buffers[TOTALS];
    cursor source;
    if (!first_source(self, row, &source)) {
        fill(self, TOTALS, self->places, self->task == AB_POOL_MAX ? NAN : 0);
    } else {
        move_row(self, INPUT, &source, ROW);
        while (next_row(self, &source)) {
            move_row(self, INPUT, &source, NEXT);
            self->combine(so_far, so_far, self->buffers[NEXT], so_far, self->span * self->channels);
        }
        char *phases = phases_of_row(self);
        const size_t taps = self->window->size, count = loop_length(self, taps - 1);
        if (taps == 1)
            memcpy(totals, phases, count * self->bytes);
        for (size_t tap = 1; tap < taps; tap++)
            self->combine(totals, tap == 1 ? phases : totals, tap_in(self, phases, tap), phases, count);
    }
    move_row(self, RESULT, row, TOTALS);
}

static void count_ties(const strip *self, const cursor *row)
{
    fill(self, TOTALS, self->places, 0);
    move_row(self, MAXIMA, row, PEAKS);
    cursor source;
    for (bool is_more = first_source(self, row, &source); is_more; is_more = next_row(self, &source)) {
        move_row(self, INPUT, &source, ROW);
        char *phases = phases_of_row(self);
        for (size_t tap = 0; tap < self->window->size; tap++)
            add_at_peaks(self, self->buffers[TOTALS], tap_in(self, phases, tap), loop_length(self, tap));
    }
    move_row(self, RESULT, row, TOTALS);
}

/* What a loop carries from one channel into the next lands in places before the strip's own. */
static void spread_row(const strip *self, const cursor *row)
{
    const bool is_max = self->task == AB_POOL_MAX_GRADIENT;
    if (is_max)
        move_row(self, INPUT, row, ROW);
    char *phases = is_max ? phases_of_row(self) : NULL;
    fill(self, TOTALS, self->phases * self->places, 0);
    cursor source;
    for (bool is_more = first_source(self, row, &source); is_more; is_more = next_row(self, &source)) {
        move_row(self, self->call->operand_count - 1, &source, WEIGHTS);
        if (is_max)
            move_row(self, MAXIMA, &source, PEAKS);
        for (size_t tap = 0; tap < self->window->size; tap++) {
            char *totals = tap_in(self, self->buffers[TOTALS], tap);
            if (is_max)
                add_at_peaks(self, totals, tap_in(self, phases, tap), loop_length(self, tap));
            else
                self->combine(totals, totals, self->buffers[WEIGHTS], totals, loop_length(self, tap));
        }
    }
    deal(self, self->buffers[NEXT], self->buffers[TOTALS], true);
    move_row(self, RESULT, row, NEXT);
}

/* Does the result's `entries`, in each of `rows`. */
static void run_strip(strip *self, range entries, cursor *rows)
{
    const abele_pool_window *window = self->window;
    const bool is_forward = self->task < AB_POOL_SUM_GRADIENT;
    const range met = ab_pool_sources(self->call, self->last, entries);
    self->inputs = is_forward ? met : entries;
    self->outputs = is_forward ? entries : met;
    if (is_forward) {
        self->first = entries.begin;
        self->places = (size_t)(entries.end - entries.begin) + self->reach;
        self->span = (self->places - 1) * window->stride + self->phases;
    } else {
        self->first =
            ab_divide_down(entries.begin + window->pad_lower, window->stride) - (int64_t)self->reach;
        self->places =
            (size_t)(ab_divide_down(entries.end - 1 + window->pad_lower, window->stride) + 1 - self->first);
        self->span = self->places * window->stride;
    }

    const double padding = is_forward && self->task != AB_POOL_SUM ? NAN : 0;
    fill(self, ROW, self->span, padding);
    fill(self, NEXT, self->span, padding);
    if (self->task > AB_POOL_MAX) {
        fill(self, PEAKS, self->places, 0);
        fill(self, WEIGHTS, self->places, is_forward);
    }
    for (bool is_more = first_row(self, rows); is_more; is_more = next_row(self, rows))
        (!is_forward ? spread_row : self->task == AB_POOL_TIES ? count_ties : reduce_row)(self, rows);
}

bool ab_pool_run(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const ab_pool_parameters *how = call->parameters;
    const abele_array *result = call->operands,
                      *input = ab_pool_is_backward(how) ? result : ab_pool_source(call);
    const size_t last = result->rank - 1;
    const abele_pool_window *window = &how->windows[last - 2];
    strip self = {call, window, how->task, last, .type = ab_working_type(result->type)};
    self.bytes = abele_type_size(self.type);
    self.combine = ab_primitive_for(how->task == AB_POOL_MAX ? ABELE_OP_MAX : ABELE_OP_ADD, self.type);
    for (size_t b = 0; b < BUFFERS; b++)
        self.buffers[b] = (char *)call->scratch + b * buffer_bytes(call);
    self.is_across = input->shape[1] > 1 && labs(input->strides[1]) < labs(input->strides[last]);
    self.phases = AB_MIN(window->stride, window->size);
    self.reach = (window->size - 1) / window->stride;

    cursor rows;
    rows.ranges[2] = (range){(int64_t)box->begin[2], (int64_t)box->end[2]};
    for (size_t dim = 3; dim <= last; dim++)
        rows.ranges[dim] = (range){0, (int64_t)result->shape[dim]};
    const range whole = rows.ranges[last];

    /* A strip is `length` entries of the result, from so many windows. */
    const size_t per_window = ab_pool_is_backward(how) ? window->stride : 1;
    size_t channels = AB_MIN(most_channels(window), box->end[1] - box->begin[1]);
    const size_t needed = ab_divide_up((size_t)(whole.end - whole.begin), per_window);
    const size_t windows = AB_MIN(
        needed, AB_MAX(STRIP_ELEMENTS / (self.is_across ? channels : 1) / window->stride, self.reach + 1));
    const int64_t length = (int64_t)(windows * per_window);
    if (!self.is_across)
        channels = AB_MIN(channels, AB_MAX(STRIP_ELEMENTS / (windows * window->stride), 1));

    for (self.sample = box->begin[0]; self.sample < box->end[0]; self.sample++)
        for (self.channel = box->begin[1]; self.channel < box->end[1]; self.channel += channels) {
            self.channels = AB_MIN(channels, box->end[1] - self.channel);
            for (int64_t at = whole.begin; at < whole.end; at += length)
                run_strip(&self, (range){at, AB_MIN(at + length, whole.end)}, &rows);
        }
    return true;
}
