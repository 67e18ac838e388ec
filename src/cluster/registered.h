/* Telling a worker where to find the vertex types and kernels that the host has registered. */
#ifndef AB_CLUSTER_REGISTERED_H
#define AB_CLUSTER_REGISTERED_H

#include "base/archive.h"
#include "executable/executable.h"

/* Writes where those that the part needs are; or reads that, and registers any that this process lacks. Fails
 * with ABELE_ERROR_UNKNOWN_VERTEX. */
bool ab_registered_archive(ab_archive *archive, const abele_executable *part);

#endif
