/* The thread pool.
 *
 * The calling thread does a job itself, and workers join in if they get there before it is over. It never
 * waits for a worker to wake or to be given a core, so surplus threads cost little. Idle workers sleep.
 * Workers compute in the default floating-point mode.
 * In the child of a fork, the first job starts new workers. One thread at a time may use a pool. */
#ifndef AB_RUNTIME_POOL_H
#define AB_RUNTIME_POOL_H

#include <abele/common.h>

/* What the system calls a worker. */
#define AB_POOL_THREAD_NAME "abele:pool"

typedef struct ab_pool ab_pool;

/* `threads` counts the caller. Fails with ABELE_ERROR_MEMORY if the system refuses a thread. */
ab_pool *ab_pool_create(size_t threads);

/* NULL is ignored. */
void ab_pool_destroy(ab_pool *pool);

/* Takes pieces of the work until there are none left. `thread` is 0 for the caller, and distinct for workers.
 */
typedef void ab_pool_job(void *context, size_t thread);

/* Calls `job` on this thread and on some of the workers, and returns when all those calls have. */
void ab_pool_share(ab_pool *pool, ab_pool_job *job, void *context);

typedef void ab_chunk_job(void *context, size_t chunk, size_t thread);

/* Equal to `for (chunk = 0; chunk < count; chunk++) job(context, chunk, 0)` for independent chunks. Each
 * thread starts on the same stretch every time, which keeps its data in its cache, and then helps with the
 * others'. */
void ab_pool_for(ab_pool *pool, size_t count, ab_chunk_job *job, void *context);

#endif
