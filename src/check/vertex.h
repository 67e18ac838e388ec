/* Runs one vertex in a sandbox, and works out what it wrote. */
#ifndef AB_CHECK_VERTEX_H
#define AB_CHECK_VERTEX_H

#include "check/checker.h"

/* Runs a vertex of the set in hand. */
void ab_watch_run(ab_watch *watch, size_t number);

#endif
