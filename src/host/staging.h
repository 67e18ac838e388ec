/* Staging: gathering fields into a thread's scratch memory just before their vertex runs, and scattering
 * those that are written just after. */
#ifndef AB_HOST_STAGING_H
#define AB_HOST_STAGING_H

#include "host/patterns.h"
#include "runtime/interleave.h"

typedef struct ab_staged_field {
    size_t pointer;   /* where the object has it */
    ab_location copy; /* among the objects if it has to last; else it is given a place in the scratch */
    const ab_pattern *pattern; /* or NULL for a gang's field that is one run of elements in each lane */
    size_t origin;             /* of the pattern, in the storage */
    ab_lane_runs runs;
    bool is_written;
} ab_staged_field;

typedef struct ab_staging {
    size_t count, scratch_bytes;
    ab_staged_field *fields;
    double cost_ns;
} ab_staging;

/* Adds a field of a vertex of `type`. `*staging` starts as NULL. */
void ab_staging_add(ab_host *host, ab_staging **staging, const ab_vertex_type *type, ab_staged_field field);

/* `areas` has the bases, by ab_area_kind. Gathering also points the object's fields at the copies. */
void ab_staging_gather(const ab_staging *staging, void *object, char *const *areas);
void ab_staging_scatter(const ab_staging *staging, char *const *areas);

#endif
