/* What an engine keeps about its runs, for its summary and its profile. */
#ifndef AB_ENGINE_RECORDER_H
#define AB_ENGINE_RECORDER_H

#include "profile/records.h"
#include "runtime/flow.h"

typedef struct ab_recorder {
    const abele_executable *executable;
    ab_flow *flow;    /* NULL until the engine has one */
    ab_timer *timer;  /* NULL unless steps are timed */
    size_t most_runs; /* of each program, that are recorded; 0 for all */
    bool is_off;      /* by the user's wish */
    bool is_paused;   /* the latest run is not recorded */
    ab_run_record *programs;
    uint64_t *node_runs;
    char *failure; /* the latest, or NULL */
} ab_recorder;

ab_recorder *ab_recorder_create(const abele_executable *executable, bool times_steps, size_t most_runs);

/* NULL is ignored. */
void ab_recorder_destroy(ab_recorder *recorder);

/* Decides whether the run that is about to begin is recorded. */
void ab_recorder_begin_run(ab_recorder *recorder, size_t program);

/* Each is called as the thing ends, with the ab_nanoseconds at which it began. */
void ab_recorder_note_load(ab_recorder *recorder, uint64_t begin);
void ab_recorder_note_run(ab_recorder *recorder, size_t program, uint64_t begin, const ab_ipu_time *modelled);

/* Keeps the message of the error that is waiting on this thread, and leaves it waiting. */
void ab_recorder_note_failure(ab_recorder *recorder);

void ab_recorder_clear(ab_recorder *recorder);

/* The records so far, but for what describes the engine. They last until the recorder is next used. */
ab_records ab_recorder_collect(ab_recorder *recorder);

#endif
