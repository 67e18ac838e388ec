/* Only rank 0 changes the program's files. Where another rank would write one, it writes a shadow in its own
 * folder, and from then on it reads the shadow too. So a file is written once, and a rank that lags cannot
 * remove or replace what rank 0 has made since.
 *
 * Removing a file leaves a tombstone beside the place of its shadow. Calls are still sent to that place,
 * where they find nothing, whatever rank 0 has yet to do.
 *
 * What `mkstemp` makes is real, since no other rank has that name and a child may need it. Its shadow is a
 * symbolic link to it. */
#ifndef AB_MPI_SHADOWS_H
#define AB_MPI_SHADOWS_H

#undef _FORTIFY_SOURCE /* it would define `open` and `realpath` inline, so this header comes first */

#include "mpi_library.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define AB_CALLER __builtin_return_address(0)
#define AB_ALIAS(name, usual) AB_EXPORTED __typeof__(usual) name __attribute__((alias(#usual)))

typedef struct ab_path {
    char text[PATH_MAX];
} ab_path;

/* The definitions that this library's hide. */
typedef struct ab_real_calls {
    __typeof__(fopen) *fopen;
    __typeof__(freopen) *freopen;
    __typeof__(openat) *openat;
    __typeof__(mkostemps) *mkostemps;
    __typeof__(rename) *rename;
    __typeof__(unlinkat) *unlinkat;
    __typeof__(remove) *remove;
    __typeof__(fstatat) *fstatat;
    __typeof__(statx) *statx;
    __typeof__(faccessat) *faccessat;
    __typeof__(realpath) *realpath;
    __typeof__(fchmodat) *fchmodat;
    __typeof__(utimensat) *utimensat;
    __typeof__(truncate) *truncate;
} ab_real_calls;

const ab_real_calls *ab_real(void);

/* Names the shadow of a path, which is relative to the folder `at`, and is the same however the file's own
 * folder is spelled. Returns false if there can be none: devices, pipes and folders are real for all ranks.
 */
bool ab_shadow_name(int at, const char *path, ab_path *shadow);

/* The path to use: the shadow if it exists, was removed or is about to be written, and else `path` itself.
 * Abele's own files are real: they are written atomically, and other processes have to find them. */
const char *ab_shadow_choose(int at, const char *path, bool writes, const void *caller, ab_path *shadow);

bool ab_shadow_exists(const char *shadow);
bool ab_shadow_is_removed(const char *shadow);

/* Whether the shadow stands for a file from `mkstemp`, whose path is then given. */
bool ab_shadow_is_own(const char *shadow, ab_path *own);

/* Returns false, with errno set and no shadow made, if it cannot. */
bool ab_shadow_copy(const char *path, const char *shadow);

/* After the first the rank sees the real file again, and after the second none. They return 0 or -1. */
int ab_shadow_forget(const char *shadow);
int ab_shadow_remove(const char *shadow);

#endif
