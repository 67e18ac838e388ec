/* How an engine calls the user's callbacks. */
#ifndef AB_RUNTIME_CALLBACK_SETUP_H
#define AB_RUNTIME_CALLBACK_SETUP_H

#include "runtime/callback_threads.h"
#include "runtime/engine_lock.h"

typedef struct ab_callback_setup {
    bool prefetches;      /* a stream's callback is offered each transfer once the one before is complete */
    ab_engine_lock *lock; /* that a run gives up meanwhile, or NULL */
    ab_callback_threads *threads; /* for prefetches, or NULL to make them in the run; they need a lock */
} ab_callback_setup;

#endif
