/* Addresses that mean the same on every rank: a file that is loaded, and an offset there. A worker is the
 * program's own binary, and opens any library. `name` is for errors, which are ABELE_ERROR_UNKNOWN_VERTEX. */
#ifndef AB_CLUSTER_WHEREABOUTS_H
#define AB_CLUSTER_WHEREABOUTS_H

#include "base/archive.h"

/* The address may be NULL. */
bool ab_whereabouts_write(ab_archive *archive, const char *name, const void *address);

/* If `address` is NULL, or a null one was written, it only reads past it. Libraries stay open. */
bool ab_whereabouts_read(ab_archive *archive, const char *name, void **address);

#endif
