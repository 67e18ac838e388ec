#include "engine/recorder.h"

#include "base/clock.h"
#include "base/error.h"

#include <string.h>

ab_recorder *ab_recorder_create(const abele_executable *executable, bool times_steps, size_t most_runs)
{
    ab_recorder *recorder = AB_NEW(ab_recorder, 1);
    recorder->executable = executable;
    recorder->timer = times_steps ? ab_timer_create(executable) : NULL;
    recorder->most_runs = most_runs;
    recorder->programs = AB_NEW(ab_run_record, executable->programs.count);
    return recorder;
}

void ab_recorder_destroy(ab_recorder *recorder)
{
    if (!recorder)
        return;
    ab_timer_destroy(recorder->timer);
    free(recorder->programs);
    free(recorder->node_runs);
    free(recorder->failure);
    free(recorder);
}

void ab_recorder_note_load(ab_recorder *recorder, uint64_t begin)
{
    if (recorder->timer)
        ab_timer_note(recorder->timer,
                      (ab_span){.kind = AB_SPAN_LOAD, .begin = begin, .end = ab_nanoseconds()});
}

void ab_recorder_note_run(ab_recorder *recorder, size_t program, uint64_t begin, const ab_ipu_time *modelled)
{
    if (recorder->is_paused)
        return;
    const uint64_t end = ab_nanoseconds();
    ab_run_record *record = &recorder->programs[program];
    record->runs++;
    record->nanoseconds += end - begin;
    if (modelled)
        ab_ipu_time_add(&record->modelled, modelled, 1);
    if (recorder->timer)
        ab_timer_note(recorder->timer,
                      (ab_span){.kind = AB_SPAN_RUN, .index = program, .begin = begin, .end = end});
}

void ab_recorder_note_failure(ab_recorder *recorder)
{
    if (!ab_error_pending())
        return;
    free(recorder->failure);
    recorder->failure = ab_strdup(ab_error_message());
}

static void take_node_runs(ab_recorder *recorder)
{
    if (!recorder->flow)
        return;
    if (!recorder->node_runs)
        recorder->node_runs = AB_NEW(uint64_t, ab_flow_node_count(recorder->flow));
    ab_flow_take_runs(recorder->flow, recorder->is_paused ? NULL : recorder->node_runs);
}

void ab_recorder_begin_run(ab_recorder *recorder, size_t program)
{
    const bool is_paused = recorder->is_off || (recorder->most_runs > 0 &&
                                                recorder->programs[program].runs >= recorder->most_runs);
    if (is_paused == recorder->is_paused)
        return;
    take_node_runs(recorder);
    if (recorder->timer)
        ab_timer_pause(recorder->timer, is_paused);
    recorder->is_paused = is_paused;
}

void ab_recorder_clear(ab_recorder *recorder)
{
    ab_flow_take_runs(recorder->flow, NULL);
    if (recorder->timer)
        ab_timer_clear(recorder->timer);
    memset(recorder->programs, 0, recorder->executable->programs.count * sizeof *recorder->programs);
    free(recorder->node_runs);
    free(recorder->failure);
    recorder->node_runs = NULL;
    recorder->failure = NULL;
}

ab_records ab_recorder_collect(ab_recorder *recorder)
{
    take_node_runs(recorder);
    return (ab_records){.failure = recorder->failure,
                        .programs = recorder->programs,
                        .node_runs = recorder->node_runs,
                        .timings = recorder->timer ? ab_timer_collect(recorder->timer) : NULL};
}
