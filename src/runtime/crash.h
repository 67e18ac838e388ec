/* Naming the vertex or kernel that crashes.
 *
 * Each thread notes what it is running. If it then gets a fatal signal, a handler says what that was on
 * standard error, and passes the signal to whatever would have had it otherwise. */
#ifndef AB_RUNTIME_CRASH_H
#define AB_RUNTIME_CRASH_H

#include "runtime/running.h"

#include <pthread.h>

/* The initial-exec model would keep the library from being opened with dlopen. In this one a function finds
 * the address once, however often it uses it. */
extern _Thread_local ab_running_code ab_running
    __attribute__((visibility("hidden"), tls_model("local-dynamic")));

/* Call this on a thread before it runs vertices or kernels; again is cheap. It installs the handlers, once
 * for the process, and gives the thread a stack for them unless it has one. */
void ab_crash_watch_thread(void);

/* The same without allocating, for a thread that may start during a run. Its creator finds `stack_end`. */
void ab_crash_watch_worker(uintptr_t stack_end);
uintptr_t ab_stack_end_of(pthread_t thread);

/* &ab_running, for a hot loop to keep. Finding it is a call, which a compiler would repeat at each use. */
static inline ab_running_code *ab_running_here(void)
{
    ab_running_code *running = &ab_running;
    __asm__("" : "+r"(running));
    return running;
}

static inline void ab_running_begin_vertices(const abele_executable *executable, size_t replica)
{
    ab_running.executable = executable;
    ab_running.replica = replica;
}

static inline void ab_running_end_vertices(void)
{
    ab_running.vertex = NULL;
}

/* Runs a box of a kernel, or for one that has chunks, those in the box. A failure leaves an error. */
bool ab_run_kernel_box(const abele_kernel *kernel, const abele_kernel_call *call, bool saturates,
                       size_t replica, size_t stage, const abele_box *box);

#endif
