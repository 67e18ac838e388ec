/* Threads for calls of the user's that may wait for as long as they like, such as a prefetch.
 *
 * Threads start as they are needed. A call that none has begun can be withdrawn and made by whoever needs it,
 * so nothing waits for a thread to come free, or depends on one having started. */
#ifndef AB_RUNTIME_CALLBACK_THREADS_H
#define AB_RUNTIME_CALLBACK_THREADS_H

#include <abele/common.h>

typedef struct ab_callback_threads ab_callback_threads;

/* Set the first two members and zero the rest, which the threads' lock guards. It must stay in place until
 * it has been withdrawn or has returned. */
typedef struct ab_background_call {
    void (*function)(void *context);
    void *context;

    enum { AB_CALL_IDLE, AB_CALL_QUEUED, AB_CALL_RUNNING } state;
    struct ab_background_call *next;
} ab_background_call;

ab_callback_threads *ab_callback_threads_create(size_t most);

/* No call may be queued. A thread that is still in one is left behind to finish it. NULL is ignored. */
void ab_callback_threads_destroy(ab_callback_threads *threads);

/* Queues a call that is idle. */
void ab_callback_threads_start(ab_callback_threads *threads, ab_background_call *call);

/* Takes a call out of the queue, and returns whether it was there. */
bool ab_callback_threads_withdraw(ab_callback_threads *threads, ab_background_call *call);

#define AB_NO_DEADLINE UINT64_MAX

/* Waits until the call is idle or ab_nanoseconds() reaches `deadline`, and returns whether it is idle. In the
 * child of a fork, a call that was running is idle without having returned. */
bool ab_callback_threads_await(ab_callback_threads *threads, const ab_background_call *call,
                               uint64_t deadline);

#endif
