#include "base/process.h"

#include <pthread.h>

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

static void begin_child(void)
{
    generation++;
    ab_process_unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(ab_process_lock, ab_process_unlock, begin_child);
}
