#include "runtime/callback_threads.h"

#include "base/memory.h"
#include "base/process.h"

#include <pthread.h>
#include <time.h>

typedef struct worker {
    ab_callback_threads *owner;
    pthread_t thread;
    ab_background_call *call; /* that it is in, or NULL */
} worker;

struct ab_callback_threads {
    unsigned generation;  /* of the process that started the workers */
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t queued, returned;
    ab_background_call *queue;
    size_t unfinished; /* calls that are queued or running */
    bool is_closing;
    size_t most, started;
    worker workers[];
};

static void *work(void *argument)
{
    worker *self = argument;
    ab_callback_threads *threads = self->owner;
    pthread_mutex_lock(&threads->lock);
    while (!threads->is_closing) {
        ab_background_call *call = threads->queue;
        if (!call) {
            pthread_cond_wait(&threads->queued, &threads->lock);
            continue;
        }
        threads->queue = call->next;
        call->state = AB_CALL_RUNNING;
        self->call = call;
        pthread_mutex_unlock(&threads->lock);
        call->function(call->context);
        pthread_mutex_lock(&threads->lock);
        self->call = NULL;
        call->state = AB_CALL_IDLE;
        threads->unfinished--;
        pthread_cond_broadcast(&threads->returned);
    }
    pthread_mutex_unlock(&threads->lock);
    return NULL;
}

/* Also forgets the workers of before a fork. */
static void begin_without_workers(ab_callback_threads *threads)
{
    for (; threads->started > 0; threads->started--) {
        worker *lost = &threads->workers[threads->started - 1];
        if (lost->call) {
            lost->call->state = AB_CALL_IDLE;
            threads->unfinished--;
        }
    }
    threads->generation = ab_process_generation();
    pthread_mutex_init(&threads->lock, NULL);
    pthread_cond_init(&threads->queued, NULL);
    pthread_cond_init(&threads->returned, NULL);
}

static void lock(ab_callback_threads *threads)
{
    if (threads->generation != ab_process_generation())
        begin_without_workers(threads);
    pthread_mutex_lock(&threads->lock);
}

ab_callback_threads *ab_callback_threads_create(size_t most)
{
    ab_callback_threads *threads = ab_alloc(1, sizeof *threads + most * sizeof(worker));
    threads->most = most;
    begin_without_workers(threads);
    return threads;
}

void ab_callback_threads_destroy(ab_callback_threads *threads)
{
    if (!threads)
        return;
    lock(threads);
    threads->is_closing = true;
    const bool is_in_use = threads->unfinished > 0;
    pthread_cond_broadcast(&threads->queued);
    pthread_mutex_unlock(&threads->lock);
    for (size_t t = 0; t < threads->started; t++)
        if (is_in_use)
            pthread_detach(threads->workers[t].thread);
        else
            pthread_join(threads->workers[t].thread, NULL);
    if (!is_in_use)
        free(threads);
}

/* The link that points to `call`, or else the one at the end of the queue. */
static ab_background_call **link_to(ab_callback_threads *threads, const ab_background_call *call)
{
    ab_background_call **link = &threads->queue;
    while (*link && *link != call)
        link = &(*link)->next;
    return link;
}

void ab_callback_threads_start(ab_callback_threads *threads, ab_background_call *call)
{
    lock(threads);
    call->state = AB_CALL_QUEUED;
    call->next = NULL;
    *link_to(threads, NULL) = call;
    threads->unfinished++;
    if (threads->started < AB_MIN(threads->unfinished, threads->most)) {
        worker *added = &threads->workers[threads->started];
        *added = (worker){.owner = threads};
        threads->started += pthread_create(&added->thread, NULL, work, added) == 0;
    }
    pthread_cond_signal(&threads->queued);
    pthread_mutex_unlock(&threads->lock);
}

bool ab_callback_threads_withdraw(ab_callback_threads *threads, ab_background_call *call)
{
    lock(threads);
    const bool was_queued = call->state == AB_CALL_QUEUED;
    if (was_queued) {
        *link_to(threads, call) = call->next;
        call->state = AB_CALL_IDLE;
        threads->unfinished--;
        pthread_cond_broadcast(&threads->returned);
    }
    pthread_mutex_unlock(&threads->lock);
    return was_queued;
}

bool ab_callback_threads_await(ab_callback_threads *threads, const ab_background_call *call,
                               uint64_t deadline)
{
    const struct timespec until = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)};
    lock(threads);
    int failure = 0;
    while (call->state != AB_CALL_IDLE && !failure)
        failure = pthread_cond_clockwait(&threads->returned, &threads->lock, CLOCK_MONOTONIC, &until);
    const bool is_idle = call->state == AB_CALL_IDLE;
    pthread_mutex_unlock(&threads->lock);
    return is_idle;
}
