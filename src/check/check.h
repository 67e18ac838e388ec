/* The check back end: replay, with an observer that finds the faults of faults.h. */
#ifndef AB_CHECK_CHECK_H
#define AB_CHECK_CHECK_H

#include "runtime/backend.h"

/* The result is a replay back end, and the functions of ipu/replay.h apply to it. */
ab_backend *ab_check_create(const abele_executable *executable, const ab_backend_options *options);

/* Fails with ABELE_ERROR_RUNTIME, listing what has been found since the last call, if anything has. If
 * another error is waiting, that stays and the list is logged. */
bool ab_check_conclude(ab_backend *backend);

/* The host has written a row of a remote buffer. */
void ab_check_define_row(ab_backend *backend, size_t buffer, size_t replica, size_t row);

#endif
