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

/* The engine's spans and the tracepoints have tracks of their own, since neither need nest in the other. */
static void trace_host(tracer *self)
{
    const json_t *spans = ab_find(self->root, "host/spans"), *values = ab_find(self->root, "host/values");
    emit_name(self, "process_name", (track){HOST_PROCESS, 0}, "Host (measured)");
    ab_table named = {0};
    for (size_t s = 0; s < json_array_size(ab_find(spans, "begin")); s++) {
        const char *channel = text_in(spans, "channel", s);
        const bool is_engine = strcmp(channel, "abele") == 0;
        const size_t thread = (size_t)number_in(spans, "thread", s);
        const track on = {HOST_PROCESS, 2 * thread + is_engine};
        size_t *seen = ab_table_slot(&named, &on.thread, sizeof on.thread);
        if (*seen == AB_ABSENT)
            emit_name(self, "thread_name", on,
                      ab_phrase_of("thread %zu: %s", thread, is_engine ? "engine" : "tracepoints").text);
        *seen = 1;
        emit_span(self, on, channel, text_in(spans, "label", s), number_in(spans, "begin", s) / 1e3,
                  number_in(spans, "end", s) / 1e3);
    }
    ab_table_free(&named);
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
