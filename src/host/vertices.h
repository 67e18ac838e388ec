/* Vertices bound to host memory.
 *
 * A field whose rows are contiguous and aligned points straight into its variables, on whichever tile they
 * are. Any other is staged: gathered into the thread's scratch memory just before its vertex runs, and
 * scattered just after if it is written. */
#ifndef AB_HOST_VERTICES_H
#define AB_HOST_VERTICES_H

#include "host/backend.h"

/* The vertices of one type that have the same shapes, and the code that runs them. */
typedef struct ab_callee {
    uint32_t type;
    ab_specialisation shapes;
    double work_ns;                  /* in one run */
    ab_vertex_entry *entry;          /* NULL if the type needs ab_vertex_code_run */
    const struct ab_callee *same_as; /* the first callee with this type and entry */
} ab_callee;

typedef struct ab_bound_field {
    ab_area_kind area;
    size_t offset;
    abele_rows_layout layout; /* but for `data` */
} ab_bound_field;

typedef struct ab_staging {
    size_t gather_count, scatter_count, pointer_count;
    const ab_copy_group *gathers, *scatters;
    const ab_copy_pair *pointers; /* `to` in the object points at `from` in the scratch */
} ab_staging;

typedef struct ab_bound_vertex {
    const ab_vertex *vertex;
    ab_callee *callee;
    size_t object; /* its offset among a replica's objects */
    const ab_bound_field *fields;
    const ab_staging *staging; /* NULL if every field is in place */
    size_t bytes;              /* in its fields */
    double cost_ns;
} ab_bound_vertex;

typedef struct ab_bound_set {
    double runs;               /* a guess at how often it runs in one run; 0 if it never does */
    ab_bound_vertex *vertices; /* by tile, or in program order if it is serial */
    bool is_serial;            /* it runs in order on the calling thread */
    bool has_hidden_state;     /* its vertices touch more than their fields */
    bool has_globals;
    bool may_meet_itself; /* a vertex changes its own object, but has no conflicts that keep two runs apart */
    double cost_ns;
} ab_bound_set;

/* Binds every set that runs, and sizes the objects and the scratch. */
void ab_bind_vertices(ab_host *host);

/* Writes every vertex object of every replica as it is at load. */
void ab_reset_vertices(const ab_host *host);

/* Gives every callee its entry point. */
void ab_choose_entries(ab_host *host);

#endif
