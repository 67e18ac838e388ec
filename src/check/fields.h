/* Judges accesses within the sandbox that its shadow does not simply allow. */
#ifndef AB_CHECK_FIELDS_H
#define AB_CHECK_FIELDS_H

#include "check/checker.h"

/* The bytes are all in the sandbox. It may stop the vertex. */
void ab_watch_judge(ab_watch *watch, const char *at, size_t bytes, bool is_write, const void *caller);

/* Looks for a NaN or an infinity in what `store` covers, and forgets it. */
void ab_watch_inspect_store(ab_watch *watch);

/* Counts the fault that `load` holds, and forgets it. */
void ab_watch_report_load(ab_watch *watch);

#endif
