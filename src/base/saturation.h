/* Whether this thread's conversions to half saturate. Whatever runs a kernel's box or a collective of a graph
 * that saturates halves sets it meanwhile, so no kernel has to know, and one that is added later obeys too.
 */
#ifndef AB_BASE_SATURATION_H
#define AB_BASE_SATURATION_H

#include <stdbool.h>

#define AB_HALF_MAX 65504

extern _Thread_local bool ab_thread_saturates
    __attribute__((visibility("hidden"), tls_model("local-dynamic")));

#endif
