/* Vertices bound to host memory.
 *
 * A field whose rows are contiguous points straight into its variables, on whichever tile they are. Any other
 * is staged (staging.h). A gang (gangs.h) is bound as one vertex whose fields are those of all its lanes. */
#ifndef AB_HOST_VERTICES_H
#define AB_HOST_VERTICES_H

#include "host/builds.h"
#include "host/meter.h"
#include "host/staging.h"
#include "optimise/families.h"
#include "runtime/crash.h"

/* The code that runs some vertices, or some gangs, of one type. */
typedef struct ab_callee {
    uint32_t type;
    /* NULL if the type needs ab_vertex_code_run, or while gangs have to run as plain vertices. */
    ab_vertex_entry *_Atomic entry;
    ab_build *build;                    /* that makes a better entry, or NULL */
    struct ab_speculation *speculation; /* or NULL */
    const ab_gang_shape *gang_shape;    /* NULL for plain vertices */
    bool may_run_plain;                 /* gangs may do so at any time, if that is faster */
    _Atomic int64_t trial_ns;           /* that may still be lost in trying which is */
    ab_meter meter;
} ab_callee;

typedef struct ab_bound_field {
    size_t offset;             /* in the storage, or for state among a replica's objects */
    const ab_pattern *pattern; /* NULL for state, and where none is needed */
} ab_bound_field;

typedef struct ab_bound_vertex {
    const ab_vertex *vertex; /* for a gang, a stand-in on the tile of its first member */
    ab_callee *callee;
    size_t object; /* its offset among a replica's objects */
    const ab_bound_field *fields;
    const ab_staging *staging; /* NULL if every field is in place */
    size_t bytes;              /* in its fields */
    double cost_ns;            /* a guess */

    /* Of a gang, and otherwise none. */
    const ab_running_gang *lanes;
    size_t member_count;
    const struct ab_bound_vertex *members; /* in order of lane */
    size_t member_step; /* between their objects, if that is even and one call can run them all; else 0 */
} ab_bound_vertex;

/* What one call costs, as far as that has been measured. */
static inline double ab_vertex_cost_ns(const ab_bound_vertex *bound)
{
    return ab_meter_correct(&bound->callee->meter, bound->cost_ns);
}

typedef struct ab_bound_set {
    double runs; /* a guess at how often it runs in one run; 0 if it never does */

    /* The vertices that are in no gang, by tile, or in program order if the set is serial; then the gangs. */
    size_t count, gang_count; /* the first includes the second */
    ab_bound_vertex *vertices;
    size_t member_count;
    ab_bound_vertex *members; /* of all the gangs */

    bool is_serial;        /* it runs in order on the calling thread */
    bool has_hidden_state; /* its vertices touch more than their fields */
    bool has_globals;
    /* A vertex changes its own object, but has no conflicts that keep two runs apart. */
    bool can_overlap_own_runs;
    double cost_ns;
} ab_bound_set;

/* Takes room among each replica's objects, with `before` more bytes in front, and returns its offset. */
size_t ab_objects_reserve(ab_host *host, size_t before, size_t bytes, size_t alignment);

/* Binds `bound->vertex` as a plain vertex, with no callee yet. */
void ab_bind_vertex(ab_host *host, ab_bound_vertex *bound);

/* A field's sizes, stride and table, for one lane of `lanes`. */
abele_rows_layout ab_bound_layout(const abele_field *described, const ab_field *field,
                                  const ab_bound_field *bound, unsigned lanes);

/* ab_library_widen, but it fails if any shape is refused. */
ab_library *ab_gangs_widen(const ab_vertex_type *type, size_t count, const ab_gang_shape *shapes);

#endif
