/* The state that the parts of the host back end share. */
#ifndef AB_HOST_BACKEND_H
#define AB_HOST_BACKEND_H

#include "codelet/library.h"
#include "host/host.h"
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

static inline char *ab_area_part(const ab_area *area, size_t part)
{
    return area->pages + part * area->part_bytes;
}

typedef struct ab_host {
    ab_backend backend;
    const abele_executable *executable;
    ab_backend_options options; /* with the real number of threads */
    ab_tuning tuning;
    ab_host_choices *choices, own_choices;
    uint64_t epoch; /* of the cycle counter */

    ab_arena arena; /* holds the plans */
    ab_copy_shapes shapes;
    ab_storage storage;
    ab_vertex_code *code;
    ab_pool *pool;
    ab_area objects;   /* the vertex objects and their state; a part for each replica */
    ab_area scratch;   /* a part for each thread */
    ab_area workspace; /* for the kernel step that is running */

    struct ab_bound_set *sets; /* by the executable's index */
    ab_table callee_numbers;
    AB_ARRAY(struct ab_callee *) callees;
    AB_ARRAY(ab_library *) specialised;
    AB_ARRAY(ab_work *) works;
} ab_host;

/* Where one execution of a plan finds its data. */
typedef struct ab_frame {
    const ab_host *host;
    size_t replica;
    char *to; /* the bases of copies */
    const char *from;
} ab_frame;

#endif
