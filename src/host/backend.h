/* The state that the parts of the host back end share. */
#ifndef AB_HOST_BACKEND_H
#define AB_HOST_BACKEND_H

#include "base/error.h"
#include "codelet/library.h"
#include "host/choices.h"
#include "host/tuning.h"
#include "optimise/optimise.h"
#include "runtime/backend.h"
#include "runtime/copy.h"
#include "runtime/pool.h"
#include "runtime/stopwatch.h"
#include "runtime/storage.h"
#include "runtime/vertex_code.h"

/* Pages for the vertices or kernels to use, whose size is known once planning is over. */
typedef struct ab_area {
    char *pages;
    size_t part_bytes, parts;
} ab_area;

/* An area that would be larger is refused when it is reserved, without overflowing first. */
#define AB_LARGEST_AREA ((size_t)1 << 50)

typedef enum ab_area_kind { AB_IN_STORAGE, AB_IN_SCRATCH, AB_IN_OBJECTS, AB_IN_WORKSPACE } ab_area_kind;

typedef struct ab_location {
    ab_area_kind area;
    ptrdiff_t offset; /* in bytes from the replica's or the thread's part */
} ab_location;

/* Copies that share a shape. */
typedef struct ab_copy_group {
    const ab_copy_shape *shape;
    size_t count;
    const ab_copy_pair *pairs;
} ab_copy_group;

static inline char *ab_area_part(const ab_area *area, size_t part)
{
    return area->pages + part * area->part_bytes;
}

/* What vertices share, so that the next can find it. They are empty once all are bound. */
typedef struct ab_binding_tables {
    ab_table pattern_numbers, staging_numbers, lasting_copies;
    AB_ARRAY(const struct ab_pattern *) patterns;
    AB_ARRAY(const struct ab_staged_field *) stagings;
    AB_ARRAY(int64_t) key; /* of the pattern in hand */
} ab_binding_tables;

typedef struct ab_host {
    ab_backend backend;
    ab_optimised *optimised;            /* NULL if no pass has run */
    const abele_executable *executable; /* the optimiser's copy, if there is one */
    ab_backend_options options;         /* with the real number of threads */
    ab_tuning tuning;
    ab_host_choices *choices, own_choices;
    uint64_t epoch; /* of the cycle counter */

    ab_arena arena;    /* holds the plans */
    ab_arena planning; /* holds what is needed only to make them */
    ab_copy_shapes shapes;
    ab_storage storage;
    ab_vertex_code *code;
    ab_pool *pool;
    ab_area objects;        /* the vertex objects and their state; a part for each replica */
    ab_area scratch;        /* a part for each thread */
    ab_area kernel_scratch; /* likewise, for the kernels themselves */
    ab_area workspace;      /* for the kernel step that is running */

    struct ab_bound_set *sets; /* by the executable's index */
    ab_binding_tables binding;
    struct ab_builds *builds;
    AB_ARRAY(ab_work *) works;
    AB_ARRAY(ab_access *) accesses;
    struct ab_kept_steps *kept; /* NULL if there are none */
    AB_ARRAY(struct ab_window *) windows;
    struct ab_step_plan *step_plans; /* by the executable's index */

    ab_error_relay *failure;   /* of a kernel, until the run that it ends has reported it */
    atomic_bool is_in_bracket; /* see ab_is_bracket */
    ab_table kernel_kinds, routine_numbers, loop_numbers;
    size_t kernel_kind_count;
    AB_ARRAY(const struct ab_routine *) routines; /* for pieces of pointwise kernels */
    AB_ARRAY(struct ab_loop_slot *) loops;        /* NULL for code that has none */
    AB_ARRAY(struct ab_whole_operands *) whole_operands;
} ab_host;

static inline bool ab_host_is_interrupted(const ab_host *host)
{
    return ab_backend_is_interrupted(&host->backend) && !host->is_in_bracket;
}

/* Whether the rest of the run's work is to be skipped. */
static inline bool ab_host_is_stopping(const ab_host *host)
{
    return ab_error_relay_has_error(host->failure) || ab_host_is_interrupted(host);
}

/* Where one execution of a plan finds its data. */
typedef struct ab_frame {
    const ab_host *host;
    size_t replica;
    char *to; /* the bases of copies */
    const char *from;
} ab_frame;

#endif
