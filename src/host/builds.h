/* Builds: faster code for some of a plan, which is compiled only if the work would repay it.
 *
 * A build whose work is guessed to be large is made while the engine is. Any other waits until its work has
 * been measured to take a while, over however many runs, and is then made on a spare thread. The runs go on
 * with the code that they have, which gives the same bits, until the new code replaces it under the plan. */
#ifndef AB_HOST_BUILDS_H
#define AB_HOST_BUILDS_H

#include "host/backend.h"

typedef struct ab_build ab_build;

/* Compiles, and stores the entry points with release order where runs will find them. It may be called on any
 * thread during a run, so it reads only what is fixed. Returns NULL with an error if there is no compiler. */
typedef ab_library *ab_build_maker(const ab_host *host, void *context);

struct ab_build {
    ab_build_maker *make;
    void *context;
    const char *purpose; /* for the log: "specialise X" */
    double guessed_ns;   /* of its work in one run; infinite if the plan cannot do without it */

    _Atomic uint64_t spent_ns;
    atomic_bool is_begun, is_over;
    ab_library *library;
};

void ab_builds_create(ab_host *host);

/* Waits for a build that is under way, and unloads all their code. */
void ab_builds_destroy(ab_host *host);

/* Returns NULL if the options forbid compiling. */
ab_build *ab_build_add(ab_host *host, ab_build_maker *make, void *context, const char *purpose);

/* Whether it is to be made with the engine. */
bool ab_build_is_promising(const ab_host *host, const ab_build *build);

/* Makes, on the pool, all the builds that are guessed to repay it and have not begun. */
void ab_builds_make_promising(ab_host *host);

/* Notes time that the build would have shortened, and begins it if that is now enough. Any thread may call
 * this. NULL is ignored. */
void ab_build_charge(const ab_host *host, ab_build *build, uint64_t nanoseconds);

/* Returns when no build is under way. Nothing may be running. */
void ab_builds_wait(const ab_host *host);

/* Adds to one of the host's choices from any thread. */
static inline void ab_count_choice(size_t *choice, size_t more)
{
    __atomic_fetch_add(choice, more, __ATOMIC_RELAXED);
}

#endif
