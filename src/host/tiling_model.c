/* Choosing trapezoids: each candidate is played through a model of the caches and the threads. */
#include "base/log.h"
#include "host/tiling_trapezoids.h"

#include <math.h>

/* What a byte costs on top of its item's own time when it comes from beyond each cache. */
static const double private_miss_ns = 0.008, shared_miss_ns = 0.07;

/* A first-in, first-out cache that holds the data of whole homes. */
typedef struct cache {
    double capacity, miss_ns;
    double loaded;     /* bytes so far */
    double *loaded_at; /* for each home */
} cache;

/* Tasks go back to the same thread, so nothing misses if each thread's share of the data fits. */
static cache cache_of(const ab_conflicts *conflicts, size_t threads, size_t capacity, double miss_ns)
{
    return (cache){(double)capacity, (double)(threads * capacity) >= conflicts->footprint ? 0 : miss_ns,
                   (double)capacity + 1, AB_NEW(double, conflicts->count)};
}

static double touch(cache *self, uint32_t home, double bytes)
{
    if (self->loaded - self->loaded_at[home] <= self->capacity)
        return 0;
    self->loaded_at[home] = self->loaded;
    self->loaded += bytes;
    return bytes * self->miss_ns;
}

static double *task_times(const ab_tiling *tiling, const ab_host *host, const ab_conflicts *conflicts)
{
    double *home_bytes = AB_NEW(double, conflicts->count);
    for (uint32_t i = 0; i < conflicts->count; i++)
        home_bytes[conflicts->homes[i]] += conflicts->items[i].bytes * conflicts->own_share;

    cache near = cache_of(conflicts, host->options.threads, host->tuning.private_cache, private_miss_ns);
    cache far = cache_of(conflicts, host->options.threads, host->tuning.shared_cache, shared_miss_ns);
    double *times = AB_NEW(double, tiling->tasks.count);
    for (size_t t = 0; t < tiling->tasks.count; t++) {
        times[t] = host->tuning.task_ns;
        near.loaded += near.capacity; /* its thread was elsewhere before */
        for (size_t i = tiling->tasks.items[t].begin; i < tiling->tasks.items[t].end; i++) {
            const uint32_t item = tiling->instances[i].item, home = conflicts->homes[item];
            times[t] += conflicts->items[item].cost_ns + touch(&near, home, home_bytes[home]) +
                        touch(&far, home, home_bytes[home]);
        }
    }
    free(near.loaded_at);
    free(far.loaded_at);
    free(home_bytes);
    return times;
}

/* Gives each task to the thread that is free first, as stealing would, for a few repetitions. */
static double time_per_iteration(const ab_tiling *tiling, const ab_host *host, const ab_conflicts *conflicts,
                                 uint64_t repeats)
{
    const size_t count = tiling->tasks.count, threads = host->options.threads;
    const uint64_t repetitions = AB_MIN(repeats / tiling->iterations, 4);
    double *times = task_times(tiling, host, conflicts), *free_at = AB_NEW(double, threads);
    double *ends = AB_NEW(double, 2 * count), last_end = 0;
    for (uint64_t repetition = 0; repetition < repetitions; repetition++)
        for (size_t t = 0; t < count; t++) {
            double *thread = free_at;
            for (double *other = free_at; other < free_at + threads; other++)
                thread = *other < *thread ? other : thread;
            for (size_t w = tiling->tasks.items[t].first_wait; w < tiling->tasks.items[t].end_wait; w++) {
                const ab_wait wait = tiling->waits.items[w];
                *thread = fmax(*thread, ends[(repetition + wait.is_previous) % 2 * count + wait.task]);
            }
            ends[repetition % 2 * count + t] = *thread += times[t];
            last_end = fmax(last_end, *thread);
        }
    free(times);
    free(free_at);
    free(ends);
    return last_end / (double)(repetitions * tiling->iterations);
}

static double time_with_barriers(const ab_host *host, const ab_conflicts *conflicts)
{
    const double threads = (double)host->options.threads, per_thread = conflicts->footprint / threads;
    const double miss_ns = (per_thread > (double)host->tuning.private_cache ? private_miss_ns : 0) +
                           (per_thread > (double)host->tuning.shared_cache ? shared_miss_ns : 0);
    double total = 0, work = 0, longest = 0;
    for (uint32_t i = 0; i < conflicts->count; i++) {
        const ab_item *item = &conflicts->items[conflicts->order[i]];
        work += item->cost_ns + item->bytes * miss_ns;
        longest = fmax(longest, item->cost_ns + item->bytes * miss_ns);
        if (i + 1 == conflicts->count ||
            conflicts->levels[conflicts->order[i + 1]] != conflicts->levels[conflicts->order[i]]) {
            total += fmin(work, fmax(work / threads, longest) + 3 * host->tuning.task_ns);
            work = longest = 0;
        }
    }
    return total;
}

typedef struct contest {
    const ab_host *host;
    const ab_conflicts *conflicts;
    uint64_t repeats;
    ab_trapezoids best;
    double best_ns;
} contest;

/* Returns the candidate's time, and keeps it if that is the best so far. More parts even out costs that the
 * model cannot see, so fewer have to win clearly. */
static double try_shape(contest *self, uint32_t iterations, uint32_t parts)
{
    const ab_trapezoids shape = {iterations, parts, self->host->tuning.private_cache};
    ab_tiling tiling = ab_tile_trapezoids(self->host, self->conflicts, shape);
    const double time_ns = time_per_iteration(&tiling, self->host, self->conflicts, self->repeats);
    ab_log(AB_LOG_DEBUG, "  %u iterations in %u parts, %zu tasks in all: about %.1f us per iteration",
           iterations, parts, tiling.tasks.count, time_ns * 1e-3);
    ab_tiling_free(&tiling);
    if (time_ns < (parts < self->best.parts ? 0.96 : 1) * self->best_ns) {
        self->best = shape;
        self->best_ns = time_ns;
    }
    return time_ns;
}

/* Doubles the iterations, from `least` up to `most`, for as long as that helps. */
static void try_depths(contest *self, uint32_t parts, uint32_t least, uint32_t most)
{
    double before_ns = INFINITY;
    for (uint32_t limit = least;; limit = AB_MIN(limit < 2 ? 2 : 2 * limit + 1, most)) {
        const double time_ns = try_shape(self, ab_even_iterations(self->repeats, limit), parts);
        if (time_ns >= before_ns || limit == most)
            break;
        before_ns = time_ns;
    }
}

bool ab_trapezoids_choose(ab_trapezoids *shape, const ab_host *host, const ab_conflicts *conflicts,
                          uint64_t repeats, uint32_t most_iterations)
{
    const uint32_t threads = (uint32_t)host->options.threads;
    contest self = {.host = host, .conflicts = conflicts, .repeats = repeats, .best_ns = INFINITY};
    try_depths(&self, threads == 1 ? 1 : 4 * threads, 1, most_iterations);
    if (threads > 1) /* wider parts go deeper before they taper to nothing */
        try_depths(&self, threads, self.best.iterations, most_iterations);

    const double plain_ns = time_with_barriers(host, conflicts);
    ab_log(AB_LOG_DEBUG, "  with barriers: about %.1f us per iteration", plain_ns * 1e-3);
    *shape = self.best;
    return self.best_ns < plain_ns || host->tuning.fuse_above_ns == 0;
}
