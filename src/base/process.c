#include "base/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { COUNTERS = 64, PAUSE_MICROSECONDS = 50 };

/* The calls of other libraries that are under way. Threads count apart, so as to share no cache line. */
static struct {
    _Alignas(128) atomic_uint calls;
} counters[COUNTERS];
static atomic_uint counters_given, waiting_forks;
static _Thread_local atomic_uint *own_calls;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned generation; /* written only while the process has one thread */

void ab_process_lock(void)
{
    pthread_mutex_lock(&lock);
}

void ab_process_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

unsigned ab_process_generation(void)
{
    return generation;
}

void ab_process_enter_library(void)
{
    if (!own_calls)
        own_calls = &counters[counters_given++ % COUNTERS].calls;
    for (++*own_calls; waiting_forks; ++*own_calls) {
        --*own_calls;
        while (waiting_forks)
            usleep(PAUSE_MICROSECONDS);
    }
}

void ab_process_leave_library(void)
{
    --*own_calls;
}

static void prepare_fork(void)
{
    waiting_forks++;
    for (size_t i = 0; i < COUNTERS; i++)
        while (counters[i].calls)
            usleep(PAUSE_MICROSECONDS);
    ab_process_lock();
}

static void resume_parent(void)
{
    ab_process_unlock();
    waiting_forks--;
}

static void begin_child(void)
{
    for (size_t i = 0; i < COUNTERS; i++)
        counters[i].calls = 0;
    waiting_forks = 0;
    generation++;
    ab_process_unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(prepare_fork, resume_parent, begin_child);
}
