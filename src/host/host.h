/* The host back end: runs an executable fast on this machine's CPUs, once optimise/ has rewritten it.
 *
 *   vertices.c    binds each vertex's fields, in place or through scratch memory (patterns.c, staging.c)
 *   gangs.c       does the same for vertices that run together, in the lanes of a vector
 *   sets.c        binds whole compute sets with those two
 *   specialise.c  chooses the shapes to compile vertex types for; speculation.c adds their Inputs' values
 *   builds.c      compiles what the work repays, at once or on a spare thread
 *   calls.c       calls the best code that there is so far
 *   items.c       cuts steps into items: one move, or vertices that must run together
 *   plan.c        cuts runs of steps into windows; window.c chooses, for each, between the next two
 *   phase.c       runs independent items, on one thread or on all
 *   tiling.c      fuses dependent items, over several iterations, into cache-sized tasks
 *   task_graph.c  runs those tasks
 *   search.c      races other choices against that one while the program runs
 *   batch.c       the form in which phases and tasks hold their items, and its interpreter
 *   kernels.c     cuts kernel steps into jobs, which are items too; pointwise.c does so in place
 *   loops.c       compiles hot maps into native loops
 */
#ifndef AB_HOST_HOST_H
#define AB_HOST_HOST_H

#include "host/choices.h"
#include "host/tuning.h"
#include "runtime/backend.h"
#include "runtime/storage.h"

/* The executable must outlive the back end. */
ab_backend *ab_host_create(const abele_executable *executable, const ab_backend_options *options);

/* Where a host back end keeps its variables. */
const ab_storage *ab_host_storage(const ab_backend *backend);

/* Like ab_host_create, with other numbers. The back end adds to `choices`, which must outlive it. */
ab_backend *ab_host_create_tuned(const abele_executable *executable, const ab_backend_options *options,
                                 const ab_tuning *tuning, ab_host_choices *choices);

#endif
