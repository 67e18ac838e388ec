/* What a compiled function can reach besides its arguments. */
#ifndef AB_CLUSTER_CODE_REACH_H
#define AB_CLUSTER_CODE_REACH_H

#include <stdbool.h>

/* Whether it is sure that the function, and all that it calls, uses only arguments, constants, and library
 * functions that keep no state. Such code does the same in any process. NULL is self-contained. */
bool ab_is_self_contained(const void *function);

#endif
