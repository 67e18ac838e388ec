/* What happened on the host and when: the engine's spans, and the process's tracepoints. */
#include "profile/tracepoints.h"
#include "profile/writer.h"

static ab_phrase label_of(const abele_executable *executable, const ab_span *span)
{
    if (span->kind == AB_SPAN_LOAD)
        return ab_phrase_of("plan and load");
    if (span->kind == AB_SPAN_RUN) {
        const char *name = executable->steps.items[executable->programs.items[span->index]].name;
        return ab_phrase_of("program %zu%s%s", span->index, *name ? " " : "", name);
    }
    const ab_step *step = &executable->steps.items[span->index];
    const ab_phrase first = ab_step_phrase(executable, step);
    const ab_phrase all =
        span->step_count > 1
            ? ab_phrase_of("%.80s and %s", first.text,
                           ab_counted((double)span->step_count - 1, "more step", "more steps").text)
            : first;
    return span->repeats > 1 ? ab_phrase_of("%s x %s", ab_grouped(span->repeats).text, all.text) : all;
}

static void append_row(json_t *table, json_t *row)
{
    const char *key;
    json_t *value;
    json_object_foreach (row, key, value)
        json_array_append(json_object_get(table, key), value);
    json_decref(row);
}

static void append_span(json_t *spans, const char *channel, const char *label, uint32_t thread,
                        uint64_t begin, uint64_t end)
{
    append_row(spans, AB_OBJECT({"channel", ab_name(channel)}, {"label", ab_name(label)},
                                {"thread", ab_count(thread)}, {"begin", ab_count((double)begin)},
                                {"end", ab_count((double)end)}));
}

void ab_write_host(ab_writer *writer)
{
    const ab_records *records = writer->analysis->records;
    const ab_timings timings = records->timings ? *records->timings : (ab_timings){0};
    const ab_tracepoints points = records->mode ? ab_tracepoints_copy() : (ab_tracepoints){0};
    const size_t span_count = AB_MIN(timings.spans.count, writer->budget.spans);
    const size_t point_count = AB_MIN(points.count, writer->budget.spans);
    uint64_t epoch = point_count ? points.items->begin : UINT64_MAX;
    for (size_t s = 0; s < span_count; s++)
        epoch = AB_MIN(epoch, timings.spans.items[s].begin);

    json_t *spans = AB_OBJECT({"channel", json_array()}, {"label", json_array()}, {"thread", json_array()},
                              {"begin", json_array()}, {"end", json_array()});
    json_t *values = AB_OBJECT({"channel", json_array()}, {"label", json_array()}, {"time", json_array()},
                               {"value", json_array()});
    for (size_t s = 0; s < span_count; s++) {
        const ab_span *span = &timings.spans.items[s];
        append_span(spans, "abele", label_of(writer->plan->executable, span).text, span->thread,
                    span->begin - epoch, span->end - epoch);
    }
    for (size_t p = 0; p < point_count; p++) {
        const ab_tracepoint *point = &points.items[p];
        if (point->is_value)
            append_row(values,
                       AB_OBJECT({"channel", ab_name(point->channel)}, {"label", ab_name(point->label)},
                                 {"time", ab_count((double)(point->begin - epoch))},
                                 {"value", json_real(point->value)}));
        else
            append_span(spans, point->channel, point->label, point->thread, point->begin - epoch,
                        point->end - epoch);
    }

    double elapsed = 0;
    for (size_t p = 0; records->programs && p < writer->plan->executable->programs.count; p++)
        elapsed += (double)records->programs[p].nanoseconds;
    const uint64_t omitted = timings.omitted_spans + (timings.spans.count - span_count) + points.omitted +
                             (points.count - point_count);
    if (omitted > 0)
        ab_writer_note_cut(writer, "The trace lacks %s, which came too late or had no finite value.",
                           ab_counted((double)omitted, "span or tracepoint", "spans and tracepoints").text);
    ab_writer_set(writer, "host",
                  AB_OBJECT({"threads", ab_index(records->mode ? records->threads : AB_ABSENT)},
                            {"elapsedNs", ab_count(elapsed)}, {"sampled", json_boolean(timings.is_sampled)},
                            {"spans", spans}, {"values", values}, {"omitted", ab_count((double)omitted)}));
    free(points.items);
}
