/* Counts the cycles of vertices as replay runs them, for the modules in which data decides some branch. */
#ifndef AB_IPU_WORKER_METER_H
#define AB_IPU_WORKER_METER_H

#include "ipu/plan.h"
#include "runtime/vertex_code.h"

typedef struct ab_meter ab_meter;

/* The plan must outlive it. It changes the plan's compute phases to what it measures. */
ab_meter *ab_meter_create(ab_ipu_plan *plan);

/* NULL is ignored. The code that it loaded must have been unloaded. */
void ab_meter_destroy(ab_meter *meter);

ab_library_loader ab_meter_loader(ab_meter *meter);

/* Whether a type's code is metered, and so needs a table for each field of rows; and whether any of a stage's
 * is. For a NULL meter, none is. */
bool ab_meter_has_type(const ab_meter *meter, size_t type);
bool ab_meter_has_stage(const ab_meter *meter, size_t stage);

/* Runs the vertices of such a stage in order, and gives the stage the time of this run. */
void ab_meter_run(ab_meter *meter, ab_vertex_code *code, size_t stage, void *const *objects, size_t replica);

/* Gives the plan the means of all runs so far. NULL is ignored. */
void ab_meter_settle(ab_meter *meter);

#endif
