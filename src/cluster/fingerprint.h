/* Whether all ranks have built the same executable. */
#ifndef AB_CLUSTER_FINGERPRINT_H
#define AB_CLUSTER_FINGERPRINT_H

#include "cluster/world.h"
#include "executable/executable.h"

/* All ranks call this. If they differ it fails on all, with ABELE_ERROR_PROGRAM, saying which rank and where.
 */
bool ab_check_same_executable(const ab_world *world, const abele_executable *executable);

#endif
