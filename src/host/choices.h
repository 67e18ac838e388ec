/* What the planner chose, so that tests can tell which paths they have reached. */
#ifndef AB_HOST_CHOICES_H
#define AB_HOST_CHOICES_H

#include <stddef.h>

typedef struct ab_host_choices {
    size_t phases, task_graphs, blocked_loops, staged_vertices, listed_fields, specialisations;
    size_t rivals, unsettled_windows;
    size_t patterns, gathered_gangs, widenings, speculations;
    size_t native_loops, steered_operands, jobs_in_task_graphs;
} ab_host_choices;

#endif
