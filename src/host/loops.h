/* Compiling the maps that get much work into native loops. They give the interpreter's values. */
#ifndef AB_HOST_LOOPS_H
#define AB_HOST_LOOPS_H

#include "host/jobs.h"

/* Gives a slot to a routine for a piece of `step`, if that is a map which a native loop could do. The
 * last two are as in ab_map_loop_request. */
void ab_loops_attach(ab_host *host, ab_routine *routine, const ab_kernel_step *step, bool looks_ahead,
                     uint32_t streamed);

/* Gives every slot a build, once its work has been guessed. Until that is made the interpreter runs. */
void ab_loops_add_builds(ab_host *host);

/* Shares time that some jobs have taken among the builds of their maps. */
void ab_loops_charge(const ab_host *host, const ab_kernel_job *const *jobs, size_t count,
                     uint64_t nanoseconds);

#endif
