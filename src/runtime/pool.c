#include "runtime/pool.h"

#include "base/error.h"
#include "base/process.h"
#include "runtime/crash.h"
#include "runtime/signal.h"

#include <abele/binding.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

/* The gate's value is the number of workers inside the job, plus OPEN while more may enter. */
#define OPEN (1U << 31)

typedef struct member {
    _Alignas(AB_CACHE_LINE) atomic_size_t next_chunk; /* of this thread's stretch; any thread takes from it */
    size_t end_chunk;
    ab_pool *pool;
    pthread_t thread;
    uintptr_t stack_end; /* written before the first job */
} member;

struct ab_pool {
    ab_signal bell; /* counts the jobs */
    ab_signal gate;

    /* The caller writes these while the gate is shut and empty; workers read them from inside it. */
    ab_pool_job *job;
    void *context;

    atomic_bool is_closing;
    unsigned generation;     /* of the process that started the workers */
    size_t threads, started; /* both count the caller */
    member members[];
};

static bool enter(ab_pool *pool)
{
    unsigned gate = pool->gate.value;
    while (gate & OPEN)
        if (atomic_compare_exchange_weak(&pool->gate.value, &gate, gate + 1))
            return true;
    return false;
}

static void *work(void *argument)
{
    member *self = argument;
    ab_pool *pool = self->pool;
    pthread_setname_np(pthread_self(), AB_POOL_THREAD_NAME);
    fesetmode(FE_DFL_MODE); /* rather than its creator's */
    for (unsigned rung = ab_signal_wait(&pool->bell, 0); !pool->is_closing;
         rung = ab_signal_wait(&pool->bell, rung)) {
        if (!enter(pool))
            continue;
        ab_crash_watch_worker(self->stack_end);
        pool->job(pool->context, (size_t)(self - pool->members));
        if (--pool->gate.value == 0)
            ab_signal_wake(&pool->gate);
    }
    return NULL;
}

/* Returns an errno. What the pool holds of any workers before a fork is forgotten. */
static int start_workers(ab_pool *pool)
{
    pool->generation = ab_process_generation();
    pool->bell.value = pool->bell.sleepers = pool->gate.sleepers = 0;
    ab_crash_watch_thread(); /* here, or a worker would install the handlers at no fixed time */

    /* Signals meant for the program go to its own threads; faults stay with the thread that caused them. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF};
    for (size_t f = 0; f < AB_COUNT_OF(faults); f++)
        sigdelset(&blocked, faults[f]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);

    int failure = 0;
    for (pool->started = 1; pool->started < pool->threads && !failure; pool->started += !failure) {
        member *worker = &pool->members[pool->started];
        worker->pool = pool;
        failure = pthread_create(&worker->thread, NULL, work, worker);
        worker->stack_end = failure ? 0 : ab_stack_end_of(worker->thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

ab_pool *ab_pool_create(size_t threads)
{
    ab_pool *pool = ab_alloc_aligned(sizeof *pool + threads * sizeof(member));
    pool->threads = threads;
    const int failure = start_workers(pool);
    if (!failure)
        return pool;
    abele_error_raise(ABELE_ERROR_MEMORY,
                      "cannot start more than %zu of %zu threads (%s); set ABELE_THREADS lower",
                      pool->started, threads, strerror(failure));
    ab_pool_destroy(pool);
    return NULL;
}

static void ring(ab_pool *pool)
{
    pool->bell.value++;
    ab_signal_wake(&pool->bell);
}

void ab_pool_destroy(ab_pool *pool)
{
    if (!pool)
        return;
    pool->is_closing = true;
    ring(pool);
    for (size_t t = 1; t < pool->started && pool->generation == ab_process_generation(); t++)
        pthread_join(pool->members[t].thread, NULL);
    free(pool);
}

void ab_pool_share(ab_pool *pool, ab_pool_job *job, void *context)
{
    if (pool->generation != ab_process_generation() && start_workers(pool) != 0)
        abele_warn_once("only %zu of %zu threads could be started after a fork", pool->started,
                        pool->threads);
    pool->job = job;
    pool->context = context;
    atomic_store_explicit(&pool->gate.value, OPEN, memory_order_release);
    ring(pool);
    job(context, 0);
    for (unsigned inside = atomic_fetch_and(&pool->gate.value, ~OPEN) & ~OPEN; inside;)
        inside = ab_signal_wait(&pool->gate, inside);
}

typedef struct chunk_loop {
    ab_pool *pool;
    ab_chunk_job *job;
    void *context;
} chunk_loop;

static void take_chunks(void *context, size_t thread)
{
    const chunk_loop loop = *(const chunk_loop *)context;
    for (size_t turn = 0; turn < loop.pool->threads; turn++) {
        member *owner = &loop.pool->members[(thread + turn) % loop.pool->threads];
        while (atomic_load_explicit(&owner->next_chunk, memory_order_relaxed) < owner->end_chunk) {
            const size_t chunk = atomic_fetch_add_explicit(&owner->next_chunk, 1, memory_order_relaxed);
            if (chunk < owner->end_chunk)
                loop.job(loop.context, chunk, thread);
        }
    }
}

void ab_pool_for(ab_pool *pool, size_t count, ab_chunk_job *job, void *context)
{
    for (size_t t = 0; t < pool->threads; t++) {
        atomic_store_explicit(&pool->members[t].next_chunk, count * t / pool->threads, memory_order_relaxed);
        pool->members[t].end_chunk = count * (t + 1) / pool->threads;
    }
    ab_pool_share(pool, take_chunks, &(chunk_loop){pool, job, context});
}
