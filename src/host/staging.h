/* Staging: gathering fields into a thread's scratch memory just before their vertex runs, and scattering
 * those that are written just after.
 *
 * A family shares one list of what to do. All that a vertex or a gang has to itself is a list of offsets. */
#ifndef AB_HOST_STAGING_H
#define AB_HOST_STAGING_H

#include "host/patterns.h"
#include "runtime/interleave.h"

typedef struct ab_staged_field {
    size_t pointer;   /* where the object has it */
    ab_location copy; /* among the objects if it has to last; else it is given a place in the scratch */
    bool is_written;
    const ab_pattern *pattern; /* or NULL for a gang's field that is one run of elements in each lane */
    ab_lane_runs runs;

    /* Filled in by ab_staging_add. */
    bool is_listed; /* each lane has an offset of its own, rather than being `lane_step` after the one before
                     */
    size_t lane_step;
} ab_staged_field;

typedef struct ab_staging {
    size_t count;
    const ab_staged_field *fields;
    size_t offsets[]; /* in the storage, field after field */
} ab_staging;

/* A staging while it is made. Zeroed, it is empty. */
typedef struct ab_stager {
    AB_ARRAY(ab_staged_field) fields;
    AB_ARRAY(size_t) offsets;
    size_t scratch_bytes;
    double cost_ns;
} ab_stager;

/* `offsets` has the origin of the field's pattern, or where each lane's run begins. */
void ab_staging_add(ab_stager *stager, ab_staged_field field, const size_t *offsets);

/* Frees the stager's lists. Returns NULL if it has no fields. */
const ab_staging *ab_staging_finish(ab_host *host, const ab_stager *stager);

/* `areas` has the bases, by ab_area_kind. Gathering also points the object's fields at the copies. */
void ab_staging_gather(const ab_staging *staging, void *object, char *const *areas);
void ab_staging_scatter(const ab_staging *staging, char *const *areas);

#endif
