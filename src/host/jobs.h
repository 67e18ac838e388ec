/* Jobs: what one thread does for one box of a kernel step, or for one slab of a fused step. A job is a short
 * list of copies and kernel calls, with every address worked out when it is planned. */
#ifndef AB_HOST_JOBS_H
#define AB_HOST_JOBS_H

#include "executable/kernel_call.h"
#include "host/backend.h"
#include "ops/map/map_source.h"

/* A map's code for one pattern of strides, and the native loop for it once there is one. */
typedef struct ab_loop_slot {
    ab_map_loop_request request;
    ab_primitive *const *primitives;
    double work_ns; /* a guess, for one run */
    struct ab_build *build;
    ab_map_loop *_Atomic loop;
} ab_loop_slot;

/* A kernel that is planned for some shapes, with the strides that its operands have on the host. */
typedef struct ab_routine {
    ab_kernel_call planned;
    ab_loop_slot *slot;         /* of a map, which then has two dimensions at least; or NULL */
    const ptrdiff_t *row_bytes; /* for each operand of such a map */
} ab_routine;

typedef struct ab_command {
    const ab_routine *routine; /* NULL for copies */
    union {
        struct {
            const ab_location *operands;
            size_t stage;
            const abele_box *box; /* NULL for the whole space */
        };
        struct {
            ab_copy_group copies;
            ab_area_kind to, from;
        };
    };
} ab_command;

/* A block of a variable that a job touches. */
typedef struct ab_job_access {
    ab_block block;
    bool is_write;
} ab_job_access;

typedef struct ab_kernel_job {
    size_t command_count, access_count;
    const ab_command *commands;
    const ab_job_access *accesses;

    /* A slab reads memory first and computes afterwards, so its loops fetch what the next will read. */
    size_t next_input; /* in the storage */
    size_t bytes_per_strip;
    bool streams;
} ab_kernel_job;

/* The bytes of a thread's kernel scratch that a call of the routine needs. */
size_t ab_routine_scratch_bytes(const ab_routine *routine);

/* A failure goes to the host's relay, and after one no job does anything. */
void ab_jobs_run(const ab_kernel_job *const *jobs, size_t count, const ab_frame *frame, size_t thread);

#endif
