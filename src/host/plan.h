/* The plan of a stretch of work: a list of phases and task graphs, and how often it runs. */
#ifndef AB_HOST_PLAN_H
#define AB_HOST_PLAN_H

#include "host/phase.h"
#include "host/task_graph.h"
#include "host/whole_operands.h"

/* One of the pointers is set. */
typedef struct ab_action {
    ab_phase *phase;
    ab_task_graph *tasks;
    uint64_t repetitions; /* of the tasks */
    ab_whole_operands *gather, *scatter;
} ab_action;

typedef struct ab_actions {
    size_t count;
    const ab_action *items;
} ab_actions;

struct ab_work {
    ab_stretch stretch; /* with only its copies, compute sets and kernels */
    ab_actions actions;
    uint64_t repeats; /* of the actions; 1 if a task graph has taken the loop over */
};

/* Plans all the host's works. The vertices must be bound, and their objects reserved. */
bool ab_plan_works(ab_host *host);

bool ab_work_run(const ab_work *work, const ab_frame *frame);

#endif
