/* Running a tiling. There is no barrier until the end, and nothing waits for a thread that has not started.
 *
 * Where each team of threads has a queue, a thread meets the same data in every repetition. It claims the
 * first task near the head of its queue that is ready. If there is none, it looks at what holds up the head:
 * it waits if that is running, and otherwise helps in the queue that has it. That leads to ever earlier
 * tasks, so it ends.
 *
 * Where queues are dealt in turn, a task waits only for those of queues that threads have already taken. */
#ifndef AB_HOST_TASK_GRAPH_H
#define AB_HOST_TASK_GRAPH_H

#include "host/tiling.h"

typedef struct ab_task_graph ab_task_graph;

ab_task_graph *ab_task_graph_plan(ab_host *host, ab_arena *arena, const ab_item *items,
                                  const ab_tiling *tiling);

/* Runs any number of the loop's iterations, by repeating the tiling and cutting its last repetition short. */
void ab_task_graph_run(ab_task_graph *graph, const ab_frame *frame, uint64_t iterations);

#endif
