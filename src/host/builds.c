#include "host/builds.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"

#include <pthread.h>
#include <signal.h>

/* One build at a time is made during runs, so as to take little from them. */
typedef struct ab_builds {
    const ab_host *host;
    AB_ARRAY(ab_build *) all;

    atomic_bool is_claimed; /* by the one thread that may use the rest */
    ab_build *latest;       /* NULL once its thread has been joined */
    pthread_t thread;
    unsigned generation; /* of the process that started it */
} ab_builds;

void ab_builds_create(ab_host *host)
{
    host->builds = AB_NEW(ab_builds, 1);
    host->builds->host = host;
}

ab_build *ab_build_add(ab_host *host, ab_build_maker *make, void *context, const char *purpose)
{
    if (!host->options.specialise)
        return NULL;
    ab_build *build = AB_ARENA_NEW(&host->arena, ab_build, 1);
    *build = (ab_build){.make = make, .context = context, .purpose = ab_arena_strdup(&host->arena, purpose)};
    AB_PUSH(&host->builds->all, build);
    return build;
}

/* A machine with no compiler can still run a saved executable, so a failure is no error. */
static void make(const ab_host *host, ab_build *build)
{
    abele_error waiting, cause;
    abele_error_take(&waiting);
    const uint64_t start = ab_nanoseconds(), spent_ns = build->spent_ns;
    build->library = build->make(host, build->context);
    const double seconds = (double)(ab_nanoseconds() - start) * 1e-9;
    if (abele_error_take(&cause) != ABELE_OK)
        ab_log(AB_LOG_INFO, "could not %s: %s", build->purpose, cause.message);
    else if (spent_ns)
        ab_log(AB_LOG_INFO, "took %.3f s on a spare thread to %s, after %.1f ms of such work", seconds,
               build->purpose, (double)spent_ns * 1e-6);
    else
        ab_log(AB_LOG_INFO, "took %.3f s to %s", seconds, build->purpose);
    ab_error_restore(&waiting);
    build->is_over = true;
}

bool ab_build_is_promising(const ab_host *host, const ab_build *build)
{
    return build->guessed_ns > 0 && build->guessed_ns >= host->tuning.specialise_above_ns;
}

static void make_if_promising(void *context, size_t number, size_t thread)
{
    (void)thread;
    const ab_builds *builds = context;
    ab_build *build = builds->all.items[number];
    if (ab_build_is_promising(builds->host, build) && !atomic_exchange(&build->is_begun, true))
        make(builds->host, build);
}

void ab_builds_make_promising(ab_host *host)
{
    if (host->builds->all.count)
        ab_pool_for(host->pool, host->builds->all.count, make_if_promising, host->builds);
}

/* ---- During runs ---- */

static void *make_latest(void *context)
{
    const ab_builds *builds = context;
    make(builds->host, builds->latest);
    return NULL;
}

/* In the child of a fork the thread is gone, and its build may be begun again. */
static void join_latest(ab_builds *builds)
{
    if (builds->latest && builds->generation == ab_process_generation())
        pthread_join(builds->thread, NULL);
    else if (builds->latest)
        builds->latest->is_begun = builds->latest->is_over;
    builds->latest = NULL;
}

static void begin(ab_builds *builds, ab_build *build)
{
    /* Signals that are meant for the program go to its own threads. */
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    builds->latest = build;
    builds->generation = ab_process_generation();
    if (pthread_create(&builds->thread, &attributes, make_latest, builds) != 0) {
        builds->latest = NULL;
        build->is_over = true;
    }
    pthread_attr_destroy(&attributes);
}

void ab_build_charge(const ab_host *host, ab_build *build, uint64_t nanoseconds)
{
    const uint64_t enough_ns = host->tuning.compile_after_ns;
    if (!build || !enough_ns || build->is_over ||
        atomic_fetch_add(&build->spent_ns, nanoseconds) + nanoseconds < enough_ns)
        return;
    ab_builds *builds = host->builds;
    if (atomic_exchange(&builds->is_claimed, true))
        return;
    if (!builds->latest || builds->latest->is_over || builds->generation != ab_process_generation()) {
        join_latest(builds);
        if (!atomic_exchange(&build->is_begun, true))
            begin(builds, build);
    }
    builds->is_claimed = false;
}

void ab_builds_wait(const ab_host *host)
{
    join_latest(host->builds);
}

void ab_builds_destroy(ab_host *host)
{
    ab_builds_wait(host);
    for (size_t b = 0; b < host->builds->all.count; b++)
        ab_library_unload(host->builds->all.items[b]->library);
    free(host->builds->all.items);
    free(host->builds);
}
