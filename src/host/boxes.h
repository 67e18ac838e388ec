/* One box of a kernel that is not pointwise, as commands of a job. */
#ifndef AB_HOST_BOXES_H
#define AB_HOST_BOXES_H

#include "executable/kernel_cut.h"
#include "host/job_builder.h"

/* The places of one operand that a box touches lie in [first, end). */
typedef struct ab_box_extent {
    size_t first, end, count;
    int64_t base; /* of its copy in scratch memory */
} ab_box_extent;

/* One for each operand, for the caller to free. */
ab_box_extent *ab_measure_box(const ab_kernel_member *member, size_t stage, const abele_box *box);

/* Adds the call to the job in hand, with copies of the operands that have no home. */
void ab_job_add_box(ab_job_builder *builder, const ab_kernel_member *member, size_t stage,
                    const abele_box *box);

ab_cut ab_cut_for_jobs(const ab_host *host, const ab_kernel_member *member, size_t stage);

#endif
