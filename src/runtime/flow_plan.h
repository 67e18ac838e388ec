/* The plan that the flow runs: the step tree, with all work merged into stretches for the back end and with
 * everything that does nothing left out. */
#ifndef AB_RUNTIME_FLOW_PLAN_H
#define AB_RUNTIME_FLOW_PLAN_H

#include "runtime/port.h"

typedef enum ab_flow_node_kind {
    AB_FLOW_WORK,
    AB_FLOW_SEQUENCE, /* of two or more children, none of them NULL */
    AB_FLOW_STEP      /* one step that is not work; its children are parallel to the step's */
} ab_flow_node_kind;

/* Nodes may be shared. A NULL node does nothing. */
typedef struct ab_flow_node {
    ab_flow_node_kind kind;
    ab_work *work;
    const ab_step *step;
    ab_port *ports; /* one for each of the step's views */
    size_t child_count;
    struct ab_flow_node **children;
    ab_stretch stretch; /* of work; other nodes have only the `frequency` */

    /* The flow's own state. */
    bool is_connected;      /* it is known that no stream or host function beneath is unconnected */
    uint64_t *start_cycles; /* of AB_STEP_COUNT_CYCLES, for each replica */
    uint64_t runs;
    struct ab_stopwatch *watch; /* or NULL */
} ab_flow_node;

typedef struct ab_flow_plan {
    ab_arena arena;
    AB_ARRAY(ab_flow_node *) nodes; /* those that a program can reach, children before parents */
    ab_flow_node **programs;
} ab_flow_plan;

/* The nodes alone, with no work and no ports. */
void ab_flow_plan_outline(ab_flow_plan *plan, const abele_executable *executable);

/* Plans every program, and has the back end plan each stretch and view. Free the plan even if this fails. */
bool ab_flow_plan_build(ab_flow_plan *plan, const abele_executable *executable, ab_backend *backend);
void ab_flow_plan_free(ab_flow_plan *plan);

#endif
