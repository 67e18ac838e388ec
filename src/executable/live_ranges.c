/* A variable that is dead between runs starts afresh with each program, and at each kill before which all of
 * it is dead. A fresh start is in force until the end of the branch that it is in. Any other event may need
 * values from the latest start in force, so the variable lives from there to the event, and through every
 * loop that has the event but not the start. */
#include "executable/live_ranges.h"

#include "executable/footprint.h"

typedef struct fresh_start {
    size_t since, branch_end; /* the moments in which it is in force */
    size_t life_begins;       /* AB_ABSENT until the variable is touched */
} fresh_start;

typedef struct tracer {
    ab_liveness *liveness;
    const ab_linear_order *order;
    AB_ARRAY(fresh_start) starts; /* those in force, the latest last */
} tracer;

void ab_live_range_extend(ab_live_range *range, ab_interval moments)
{
    while (range->intervals.count &&
           range->intervals.items[range->intervals.count - 1].last + 1 >= moments.first) {
        const ab_interval last = range->intervals.items[--range->intervals.count];
        moments = (ab_interval){AB_MIN(moments.first, last.first), AB_MAX(moments.last, last.last)};
    }
    AB_PUSH(&range->intervals, moments);
}

static const ab_scope *scope_at(const tracer *self, size_t moment)
{
    return &self->order->scopes.items[self->order->moments.items[moment].scope];
}

/* The outermost loop that has the moment but not the start, or else the moment. */
static ab_interval reach_from(const tracer *self, const fresh_start *start, size_t moment)
{
    ab_interval reach = {moment, moment};
    for (const ab_scope *scope = scope_at(self, moment); scope->begin >= start->since;
         scope = &self->order->scopes.items[scope->parent])
        if (scope->kind == AB_SCOPE_LOOP)
            reach = (ab_interval){scope->begin, scope->end - 1};
    return reach;
}

static void end_starts(tracer *self, size_t moment)
{
    while (self->starts.count && self->starts.items[self->starts.count - 1].branch_end <= moment)
        self->starts.count--;
}

static void start_program(tracer *self, size_t moment)
{
    const ab_scope *program = scope_at(self, moment);
    while (program->parent != 0)
        program = &self->order->scopes.items[program->parent];
    AB_PUSH(&self->starts, (fresh_start){program->begin, program->end, AB_ABSENT});
}

/* Of several kills in a row that each have a part of the variable, only the first is worth asking about. */
static bool starts_afresh(const tracer *self, const ab_event *event, bool is_first)
{
    if (!event->effect->kills || event->effect->is_whole)
        return event->effect->kills;
    const bool goes_on_killing = !is_first && event[-1].effect->kills &&
                                 scope_at(self, event[-1].tick / 2) == scope_at(self, event->tick / 2);
    return !goes_on_killing && !ab_is_live_before(self->liveness, *event);
}

static void trace_event(tracer *self, const ab_event *event, bool is_first, ab_live_range *range)
{
    const size_t moment = event->tick / 2;
    end_starts(self, moment);
    if (self->starts.count == 0)
        start_program(self, moment);
    if (starts_afresh(self, event, is_first)) {
        const size_t branch_end = self->order->scopes.items[scope_at(self, moment)->branch].end;
        end_starts(self, branch_end);
        AB_PUSH(&self->starts, (fresh_start){moment + 1, branch_end, AB_ABSENT});
    }
    if (event->effect->discards)
        return;

    fresh_start *starts = self->starts.items;
    for (size_t s = self->starts.count; s > 0 && starts[s - 1].life_begins == AB_ABSENT; s--)
        starts[s - 1].life_begins = reach_from(self, &starts[s - 1], moment).first;
    const fresh_start *latest = &starts[self->starts.count - 1];
    ab_live_range_extend(range, (ab_interval){latest->life_begins, reach_from(self, latest, moment).last});
}

static bool make_endless(void *ranges, const ab_block *block, ab_use use)
{
    (void)use;
    ((ab_live_range *)ranges)[block->variable].is_endless = true;
    return true;
}

ab_live_range *ab_live_ranges_find(ab_liveness *liveness)
{
    const ab_history *history = ab_liveness_history(liveness);
    const abele_executable *executable = history->executable;
    ab_live_range *ranges = AB_NEW(ab_live_range, executable->variables.count);
    for (size_t h = 0; h < executable->host_writes.count; h++)
        ab_view_footprint(&executable->host_writes.items[h].view, AB_USE_OVERWRITE, make_endless, ranges);

    tracer self = {liveness, &history->order, {0}};
    for (uint32_t v = 0; v < executable->variables.count; v++) {
        ranges[v].is_endless = ranges[v].is_endless || ab_is_live_between_runs(liveness, v);
        self.starts.count = 0;
        for (size_t e = 0; !ranges[v].is_endless && e < history->variables[v].event_count; e++)
            trace_event(&self, &history->variables[v].events[e], e == 0, &ranges[v]);
    }
    free(self.starts.items);
    return ranges;
}

void ab_live_ranges_free(ab_live_range *ranges, size_t count)
{
    for (size_t r = 0; r < count; r++)
        free(ranges[r].intervals.items);
    free(ranges);
}
