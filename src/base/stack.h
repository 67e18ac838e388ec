/* Recursion that is refused, rather than overflowing a thread's small stack. */
#ifndef AB_BASE_STACK_H
#define AB_BASE_STACK_H

#include <abele/common.h>

/* Fails with ABELE_ERROR_OVERFLOW unless the calling thread has the stack for any of Abele's walks through
 * `levels` levels of `what`, such as "a program". It trusts a stack whose size it cannot find. */
bool ab_stack_allows(size_t levels, const char *what);

/* The same for a walk that has reached level `depth`, and does not know how far it has to go. */
bool ab_stack_allows_deeper(size_t depth, const char *what);

#endif
