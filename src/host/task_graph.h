/* Running a tiling. Threads draw tasks in order from one counter, and wait only for the tasks that theirs
 * depends on. Those were drawn earlier, so some thread is always making progress, and there is no barrier
 * until the end. */
#ifndef AB_HOST_TASK_GRAPH_H
#define AB_HOST_TASK_GRAPH_H

#include "host/tiling.h"

typedef struct ab_task_graph ab_task_graph;

ab_task_graph *ab_task_graph_plan(ab_host *host, const ab_item *items, const ab_tiling *tiling);

/* Runs the tiling `repetitions` times in a row. */
void ab_task_graph_run(ab_task_graph *graph, const ab_frame *frame, uint64_t repetitions);

#endif
