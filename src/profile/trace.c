/* A profile in Chrome's trace format. Measured and modelled times never share a track: process 1 is the host,
 * and each later one is a program on the model, with a track for each kind of phase and for a few tiles. */
#include "profile/document.h"
#include "profile/series.h"
#include "profile/words.h"

#include <math.h>
#include <string.h>

/* An event takes about 130 bytes, and up to twice that with a long name. */
enum { HOST_PROCESS = 1, MOST_TILE_EVENTS = 30000, MOST_TILE_TRACKS = 8 };

static const char *const lanes[] = {"not drawn", "compute", "copy", "exchange", "host", "collective", "sync"};

typedef struct tracer {
    FILE *out;
    const json_t *root;
    size_t events;
    double microseconds_per_cycle;
} tracer;

typedef struct track {
    size_t process, thread;
} track;

/* Takes over `members`. */
static void emit(tracer *self, const char *type, track on, json_t *members)
{
    json_object_update_new(members, AB_OBJECT({"ph", json_string(type)}, {"pid", ab_index(on.process)},
                                              {"tid", ab_index(on.thread)}));
    fputs(self->events++ ? ",\n" : "\n", self->out);
    json_dumpf(members, self->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(members);
}

/* `what` is "process_name" or "thread_name". */
static void emit_name(tracer *self, const char *what, track on, const char *name)
{
    emit(self, "M", on,
         AB_OBJECT({"name", json_string(what)}, {"args", AB_OBJECT({"name", ab_json_text(name)})}));
}

/* Times are in microseconds. Viewers round them to nanoseconds, so that is done here, where it cannot make
 * neighbours overlap. */
static void emit_span(tracer *self, track on, const char *category, const char *name, double begin,
                      double end)
{
    begin = round(begin * 1e3);
    emit(self, "X", on,
         AB_OBJECT({"name", ab_name(name)}, {"cat", ab_name(category)}, {"ts", json_real(begin / 1e3)},
                   {"dur", json_real((round(end * 1e3) - begin) / 1e3)}));
}

static const json_t *cell(const json_t *table, const char *column, size_t row)
{
    return json_array_get(json_object_get(table, column), row);
}

static double number_in(const json_t *table, const char *column, size_t row)
{
    return json_number_value(cell(table, column, row));
}

static const char *text_in(const json_t *table, const char *column, size_t row)
{
    return json_string_value(cell(table, column, row));
}

/* ---- The host ---- */

typedef struct host_span {
    size_t row, thread; /* the track's: the engine and the tracepoints have one each for every real thread */
    double begin, end;  /* in nanoseconds */
} host_span;

/* Track by track, and a span before those that are inside it. */
static int compare_spans(const void *left, const void *right)
{
    const host_span *a = left, *b = right;
    if (a->thread != b->thread)
        return AB_COMPARE(a->thread, b->thread);
    if (a->begin != b->begin)
        return AB_COMPARE(a->begin, b->begin);
    return a->end != b->end ? AB_COMPARE(b->end, a->end) : AB_COMPARE(a->row, b->row);
}

/* For the caller to free. */
static host_span *sort_spans(const json_t *table, size_t count)
{
    host_span *spans = AB_NEW(host_span, count);
    for (size_t s = 0; s < count; s++) {
        const bool is_engine = strcmp(text_in(table, "channel", s), "abele") == 0;
        spans[s] = (host_span){s, 2 * (size_t)number_in(table, "thread", s) + is_engine,
                               number_in(table, "begin", s), number_in(table, "end", s)};
    }
    AB_SORT(spans, count, compare_spans);
    return spans;
}

/* An end of an asynchronous span, to which viewers give a track of its own. */
static void emit_edge(tracer *self, const char *type, const json_t *table, const host_span *span, double time)
{
    emit(self, type, (track){HOST_PROCESS, span->thread},
         AB_OBJECT({"name", ab_name(text_in(table, "label", span->row))},
                   {"cat", ab_name(text_in(table, "channel", span->row))}, {"id", ab_index(span->row + 1)},
                   {"ts", json_real(time / 1e3)}));
}

/* Tracepoints may end in any order, but viewers drop a span that overlaps another of its track without being
 * inside it. Such a one is made asynchronous. */
static void trace_spans(tracer *self, const json_t *table)
{
    const size_t count = json_array_size(ab_find(table, "begin"));
    host_span *spans = sort_spans(table, count);
    double *open_ends = AB_NEW(double, count);
    for (size_t s = 0, depth = 0; s < count; s++) {
        const host_span *span = &spans[s];
        const track on = {HOST_PROCESS, span->thread};
        if (s == 0 || spans[s - 1].thread != on.thread) {
            emit_name(
                self, "thread_name", on,
                ab_phrase_of("thread %zu: %s", on.thread / 2, on.thread % 2 ? "engine" : "tracepoints").text);
            depth = 0;
        }
        while (depth > 0 && open_ends[depth - 1] <= span->begin)
            depth--;
        if (depth > 0 && open_ends[depth - 1] < span->end) {
            emit_edge(self, "b", table, span, span->begin);
            emit_edge(self, "e", table, span, span->end);
        } else {
            open_ends[depth++] = span->end;
            emit_span(self, on, text_in(table, "channel", span->row), text_in(table, "label", span->row),
                      span->begin / 1e3, span->end / 1e3);
        }
    }
    free(open_ends);
    free(spans);
}

static void trace_host(tracer *self)
{
    const json_t *values = ab_find(self->root, "host/values");
    emit_name(self, "process_name", (track){HOST_PROCESS, 0}, "Host (measured)");
    trace_spans(self, ab_find(self->root, "host/spans"));
    for (size_t v = 0; v < json_array_size(ab_find(values, "time")); v++)
        emit(self, "C", (track){HOST_PROCESS, 0},
             AB_OBJECT({"name", ab_name(text_in(values, "channel", v))},
                       {"ts", json_real(number_in(values, "time", v) / 1e3)},
                       {"args",
                        AB_OBJECT({text_in(values, "label", v), json_real(number_in(values, "value", v))})}));
}

/* ---- The model ---- */

typedef struct row {
    const json_t *phase; /* NULL if it is not drawn */
    const char *kind;
    ab_phrase name;
    double begin, end; /* in cycles */
} row;

static row row_at(const tracer *self, const json_t *timeline, size_t index)
{
    const json_t *step = ab_follow(self->root, "steps", cell(timeline, "step", index));
    const double number = number_in(timeline, "phase", index);
    row found = {.kind = lanes[0],
                 .begin = number_in(timeline, "begin", index),
                 .end = number_in(timeline, "end", index)};
    if (!step) {
        found.name = number > 0 ? ab_counted(number, "more run", "more runs") : ab_phrase_of("left out");
        return found;
    }
    found.phase = json_array_get(ab_find(step, "phases"), (size_t)number);
    found.kind = ab_text_at(found.phase, "kind");
    found.name =
        ab_short_name(*ab_text_at(step, "name") ? ab_text_at(step, "name") : ab_text_at(step, "kind"));
    return found;
}

/* Spans of one track must not overlap, so one that would begins when the track is free. */
static void emit_row(tracer *self, track on, const row *at, double *free_from)
{
    const double begin = fmax(at->begin, *free_from);
    *free_from = fmax(at->end, begin);
    emit_span(self, on, at->kind, at->name.text, begin * self->microseconds_per_cycle,
              *free_from * self->microseconds_per_cycle);
}

static void trace_lanes(tracer *self, const json_t *timeline, size_t process)
{
    double free_from[AB_COUNT_OF(lanes)] = {0};
    bool is_named[AB_COUNT_OF(lanes)] = {0};
    for (size_t r = 0; r < json_array_size(ab_find(timeline, "step")); r++) {
        const row next = row_at(self, timeline, r);
        size_t lane = 0;
        while (lane + 1 < AB_COUNT_OF(lanes) && strcmp(lanes[lane], next.kind) != 0)
            lane++;
        const track on = {process, process * 100 + lane};
        if (!is_named[lane])
            emit_name(self, "thread_name", on, ab_phrase_of("all tiles: %s", lanes[lane]).text);
        is_named[lane] = true;
        emit_row(self, on, &next, &free_from[lane]);
    }
}

/* Rows share series, so each is looked up once for each tile. */
static double value_at(const tracer *self, ab_table *known, const json_t *index, size_t tile)
{
    const json_int_t key = json_integer_value(index);
    size_t *value = ab_table_slot(known, &key, sizeof key);
    if (*value == AB_ABSENT)
        *value = ab_series_at(ab_follow(self->root, "series", index), tile);
    return (double)*value;
}

static void trace_tile(tracer *self, const json_t *timeline, track on, size_t tile, ab_table *known)
{
    double free_from = 0;
    emit_name(self, "thread_name", on, ab_phrase_of("tile %zu", tile).text);
    for (size_t r = 0; r < json_array_size(ab_find(timeline, "step")); r++) {
        row next = row_at(self, timeline, r);
        const double load = next.phase ? value_at(self, known, ab_find(next.phase, "load"), tile) : 0;
        if (load == 0)
            continue;
        next.begin += value_at(self, known, cell(timeline, "starts", r), tile);
        next.end = next.begin + load;
        emit_row(self, on, &next, &free_from);
    }
}

/* Tile 0, the tiles that findings are about, and others spread over the rest. Returns how many. */
static size_t choose_tiles(const json_t *root, size_t *chosen)
{
    const json_t *findings = ab_find(root, "findings");
    const size_t tiles = (size_t)ab_number_at(root, "target/tiles"), found = json_array_size(findings);
    size_t count = 1;
    chosen[0] = 0;
    for (size_t i = 0; i < found + MOST_TILE_TRACKS && count < MOST_TILE_TRACKS; i++) {
        chosen[count] = i < found ? (size_t)ab_number_at(json_array_get(findings, i), "tile")
                                  : (i - found) * tiles / MOST_TILE_TRACKS;
        size_t first = 0;
        while (chosen[first] != chosen[count])
            first++;
        count += first == count;
    }
    return count;
}

static void trace_model(tracer *self)
{
    const json_t *timelines = ab_find(self->root, "timelines");
    size_t tiles[MOST_TILE_TRACKS], rows = 1;
    ab_table known[MOST_TILE_TRACKS] = {0};
    for (size_t p = 0; p < json_array_size(timelines); p++)
        rows += 1 + json_array_size(ab_find(json_array_get(timelines, p), "step"));
    const size_t wanted = choose_tiles(self->root, tiles), tracks = AB_MIN(wanted, MOST_TILE_EVENTS / rows);

    for (size_t p = 0; p < json_array_size(timelines); p++) {
        const size_t process = HOST_PROCESS + 1 + p;
        const char *name = ab_text_at(json_array_get(ab_find(self->root, "programs"), p), "name");
        emit_name(self, "process_name", (track){process, 0},
                  ab_phrase_of("IPU model: one run of program %zu%s%s", p, *name ? " " : "", name).text);
        trace_lanes(self, json_array_get(timelines, p), process);
        for (size_t t = 0; t < tracks; t++)
            trace_tile(self, json_array_get(timelines, p),
                       (track){process, process * 100 + AB_COUNT_OF(lanes) + t}, tiles[t], &known[t]);
    }
    for (size_t t = 0; t < tracks; t++)
        ab_table_free(&known[t]);
}

void ab_write_trace(FILE *out, const json_t *root)
{
    tracer self = {
        .out = out, .root = root, .microseconds_per_cycle = 1e6 / ab_number_at(root, "target/clockHz")};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    trace_host(&self);
    trace_model(&self);
    fputs("\n]}\n", out);
}
