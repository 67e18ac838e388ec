/* The compute phase of a compute set: how a tile's vertices share its workers. */
#ifndef AB_IPU_WORKERS_H
#define AB_IPU_WORKERS_H

#include "ipu/planner.h"
#include "ipu/vertex_cycles.h"

/* Adds the phase to the stage in hand, and the vertices' state and code to their tiles. */
void ab_plan_workers(ab_planner *planner, const ab_compute_set *set);

/* Times a stage of this set again, with other counts for its vertices. */
void ab_retime_workers(const ab_ipu_plan *plan, ab_ipu_stage *stage, const ab_compute_set *set,
                       const ab_vertex_count *counts);

#endif
