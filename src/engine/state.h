/* What an engine holds. */
#ifndef AB_ENGINE_STATE_H
#define AB_ENGINE_STATE_H

#include "engine/auto_report.h"
#include "engine/handles.h"
#include "engine/options.h"
#include "engine/recorder.h"

#include <abele/engine.h>

struct abele_engine {
    ab_engine_lock lock;
    /* The user's, and one for each call in progress, so a callback may destroy its engine. */
    atomic_uint references;

    abele_executable *executable;
    const abele_executable *own; /* the same, or `narrowed` */
    abele_executable narrowed;   /* a shallow copy with only the replicas of this instance */
    const ab_mode *mode;
    ab_backend *backend;
    ab_backend *cluster; /* the back end again, if it is divided among the ranks of a job */
    ab_host_io *io;
    ab_flow *flow;

    ab_handles handles;
    ab_port *reads, *writes; /* parallel to the executable's host reads and host writes */

    size_t threads; /* 0: one for each core */
    ab_recorder *recorder;
    ab_auto_report *report; /* or NULL */
    bool reports_runs, reports_each_run;
};

#endif
