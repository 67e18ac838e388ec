/* Planning jobs: where their data lies, what they copy to and from scratch memory, and what they touch. */
#ifndef AB_HOST_JOB_BUILDER_H
#define AB_HOST_JOB_BUILDER_H

#include "executable/kernel_regions.h"
#include "host/items.h"

/* Blocks of these three stand for memory of the job's own: their offsets count elements of the area. */
#define AB_SCRATCH_VARIABLE UINT32_MAX
#define AB_WORKSPACE_VARIABLE (UINT32_MAX - 1)
#define AB_HELD_VARIABLE (UINT32_MAX - 2) /* scratch memory that is no copy of anything */

/* A kernel step, or one member of a fused step, while it is being bound. */
typedef struct ab_kernel_member {
    const ab_kernel_step *step;
    ab_routine *routine;  /* for the whole of its operands */
    ab_view_index *views; /* of each operand; one that lies in the workspace has that as its view */
    ab_block *homes;      /* the first element of each that is used where it lies; else AB_SCRATCH_VARIABLE */
} ab_kernel_member;

typedef struct ab_job_builder {
    ab_host *host;
    size_t step;
    double runs;         /* a guess at how often the step runs in one run */
    bool stays_in_cache; /* see ab_kernel_bind */
    ab_items items;

    /* Of the job in hand. */
    AB_ARRAY(ab_command) commands;
    AB_ARRAY(ab_copy_pair) pairs; /* of all its commands, in order */
    AB_ARRAY(ab_job_access) accesses;
    size_t scratch_bytes;
    double cost_ns, bytes;
    const ab_fusion *fusion; /* or NULL */
    ptrdiff_t *contracted;   /* where element 0 of each contracted variable would be in the scratch */
} ab_job_builder;

/* Takes scratch memory for places [first, end) of an array, and returns where place 0 would be, in elements.
 */
int64_t ab_job_reserve(ab_job_builder *builder, size_t first, size_t end, abele_type type);

ab_location ab_job_locate(const ab_job_builder *builder, const ab_block *block, abele_type type);

/* Notes that the job touches a block. */
void ab_job_access_block(ab_job_builder *builder, const ab_block *block, abele_type type, bool is_write);

/* Copies a region of an operand to or from an array in scratch memory whose place 0 is at element `base`. */
void ab_job_stage(ab_job_builder *builder, const ab_kernel_member *member, const abele_region *region,
                  int64_t base, bool is_scatter);

/* Calls a routine, with a copy of the locations and the box. */
void ab_job_call(ab_job_builder *builder, const ab_routine *routine, const ab_location *operands,
                 size_t stage, const abele_box *box);

/* Makes an item of the job in hand, if it does anything. */
void ab_job_end(ab_job_builder *builder);

void ab_job_builder_free(ab_job_builder *builder);

#endif
