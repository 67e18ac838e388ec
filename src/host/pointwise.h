/* Jobs for pointwise kernels, which work in place on views of many blocks.
 *
 * The operands are cut into pieces on which each is one strided block, and the kernel is planned and run on
 * each piece as if that were all of it. Only an operand whose blocks are tiny is copied, a range at a time.
 */
#ifndef AB_HOST_POINTWISE_H
#define AB_HOST_POINTWISE_H

#include "host/job_builder.h"

/* All fail if the kernel refuses a piece. */

/* Adds elements [begin, end) to the job in hand. */
bool ab_pointwise_add_range(ab_job_builder *builder, const ab_kernel_member *member, size_t begin,
                            size_t end);

/* Adds one piece to the job in hand: a block of each operand, all with the same extents. */
bool ab_pointwise_add_piece(ab_job_builder *builder, const ab_kernel_member *member, const ab_block *blocks);

/* Makes jobs of all the elements. */
bool ab_pointwise_add_jobs(ab_job_builder *builder, const ab_kernel_member *member);

#endif
