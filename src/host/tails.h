/* Jobs for a layer with a map on its end: each makes one cell, and puts it through the map. */
#ifndef AB_HOST_TAILS_H
#define AB_HOST_TAILS_H

#include "host/job_builder.h"

/* `members` are the layer and the map. Fails if the map refuses a piece. */
bool ab_tail_add_jobs(ab_job_builder *builder, const ab_kernel_member *members);

#endif
