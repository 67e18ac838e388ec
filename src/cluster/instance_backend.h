/* An engine that runs only some of its executable's replicas, while other instances of the program run the
 * rest. It is a host back end whose collectives reach those instances. */
#ifndef AB_CLUSTER_INSTANCE_BACKEND_H
#define AB_CLUSTER_INSTANCE_BACKEND_H

#include "runtime/backend.h"

/* What a process runs that is given `count` replicas from `first` on: `whole` if that is all of them or the
 * count is 0, and otherwise `narrowed`, which it makes a shallow copy. Fails with ABELE_ERROR_OPTION. */
const abele_executable *ab_instance_narrow(abele_executable *narrowed, const abele_executable *whole,
                                           size_t first, size_t count);

/* All instances call this, for their engines in the same order. */
ab_backend *ab_instance_create(const abele_executable *whole, const abele_executable *narrowed, size_t first,
                               const ab_backend_options *options);

#endif
