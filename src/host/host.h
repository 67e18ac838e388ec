/* The host back end: runs an executable fast on this machine's CPUs. */
#ifndef AB_HOST_HOST_H
#define AB_HOST_HOST_H

#include "runtime/backend.h"

/* The executable must outlive the back end. */
ab_backend *ab_host_create(const abele_executable *executable, const ab_backend_options *options);

#endif
