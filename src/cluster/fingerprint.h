/* Whether all ranks have built the same executable. */
#ifndef AB_CLUSTER_FINGERPRINT_H
#define AB_CLUSTER_FINGERPRINT_H

#include "executable/executable.h"

/* All hosts call this. Constants and initial values count if it is `with_values`. If they differ it fails on
 * all, with ABELE_ERROR_PROGRAM, saying which rank and where.
 */
bool ab_check_same_executable(const abele_executable *executable, bool with_values);

#endif
