#include "profile/tracepoints.h"

#include "base/clock.h"
#include "base/process.h"
#include "profile/words.h"
#include "runtime/stopwatch.h"

#include <abele/profile.h>
#include <math.h>
#include <string.h>

enum { MOST_TRACEPOINTS = 20000 };

/* All under the process's lock. Once `points` is full, spans are only counted; so that their ends do not
 * close earlier spans of the same name, each thread counts how many of those it is inside. */
static struct {
    AB_ARRAY(ab_tracepoint) points;
    AB_ARRAY(size_t) open;
    uint64_t omitted;
    ab_arena names;
} trace;
static _Thread_local uint64_t omitted_depth;

/* Returns whether there was room. Called under the lock. */
static bool add(const char *channel, const char *label, bool is_value, double value)
{
    if (trace.points.count == MOST_TRACEPOINTS) {
        trace.omitted++;
        return false;
    }
    AB_PUSH(&trace.points,
            (ab_tracepoint){ab_arena_strdup(&trace.names, ab_short_name(channel ? channel : "").text),
                            ab_arena_strdup(&trace.names, ab_short_name(label ? label : "").text),
                            ab_thread_number(), is_value, ab_nanoseconds(), 0, value});
    return true;
}

void abele_trace_begin(const char *channel, const char *label)
{
    ab_process_lock();
    if (add(channel, label, false, 0))
        AB_PUSH(&trace.open, trace.points.count - 1);
    else
        omitted_depth++;
    ab_process_unlock();
}

void abele_trace_end(const char *channel, const char *label)
{
    if (omitted_depth > 0) {
        omitted_depth--;
        return;
    }
    const ab_phrase short_channel = ab_short_name(channel ? channel : "");
    const ab_phrase short_label = ab_short_name(label ? label : "");
    const uint32_t thread = ab_thread_number();
    ab_process_lock();
    for (size_t i = trace.open.count; i-- > 0;) {
        ab_tracepoint *point = &trace.points.items[trace.open.items[i]];
        if (point->thread == thread && strcmp(point->channel, short_channel.text) == 0 &&
            strcmp(point->label, short_label.text) == 0) {
            point->end = ab_nanoseconds();
            memmove(trace.open.items + i, trace.open.items + i + 1,
                    (--trace.open.count - i) * sizeof(size_t));
            break;
        }
    }
    ab_process_unlock();
}

void abele_trace_value(const char *channel, const char *label, double value)
{
    ab_process_lock();
    if (isfinite(value)) /* JSON has no other numbers */
        add(channel, label, true, value);
    else
        trace.omitted++;
    ab_process_unlock();
}

ab_tracepoints ab_tracepoints_copy(void)
{
    ab_process_lock();
    const ab_tracepoints copy = {AB_NEW(ab_tracepoint, trace.points.count), trace.points.count,
                                 trace.omitted};
    for (size_t p = 0; p < copy.count; p++)
        copy.items[p] = trace.points.items[p];
    for (size_t i = 0; i < trace.open.count; i++)
        copy.items[trace.open.items[i]].end = ab_nanoseconds();
    ab_process_unlock();
    return copy;
}
