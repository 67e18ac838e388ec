/* Compiling the maps that get much work into native loops. They give the interpreter's values. */
#ifndef AB_HOST_LOOPS_H
#define AB_HOST_LOOPS_H

#include "host/jobs.h"

/* Gives a slot to a routine for a piece of `step`, if that is a map which a native loop could do. The
 * last two are as in ab_map_loop_request. */
void ab_loops_attach(ab_host *host, ab_routine *routine, const ab_kernel_step *step, bool looks_ahead,
                     uint32_t streamed);

/* Builds, in one go, the loops whose work would repay it. Without a compiler the interpreter stays. */
void ab_loops_compile(ab_host *host);

#endif
