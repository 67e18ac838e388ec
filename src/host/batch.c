#include "host/batch.h"

#include "base/clock.h"
#include "host/calls.h"
#include "host/loops.h"

#include <string.h>

/* The atomics are relaxed: two runs that overlap may lose a sample, and no more. */
typedef struct ab_sampler {
    _Alignas(AB_CACHE_LINE) _Atomic uint32_t countdown; /* runs until the next sample */
    _Atomic uint32_t interval;                          /* what that counted down from */
    _Atomic uint64_t last_ns;                           /* of all the batches, in the latest sample */
    const float *guessed_ns;                            /* of each */
} ab_sampler;

/* ---- Making batches ---- */

typedef struct builder {
    AB_ARRAY(ab_batch) batches;
    float *guessed_ns; /* for each; there is room for one for each operand */
    char *next_operand;
} builder;

static void append(builder *self, ab_batch like, const void *operand, size_t size, double cost_ns)
{
    ab_batch *last = self->batches.count ? &self->batches.items[self->batches.count - 1] : NULL;
    if (last && last->kind == like.kind && last->key == like.key && last->count < UINT32_MAX)
        last->count++;
    else
        AB_PUSH(&self->batches, (ab_batch){like.kind, 1, like.key, self->next_operand});
    self->guessed_ns[self->batches.count - 1] += (float)cost_ns;
    memcpy(self->next_operand, operand, size);
    self->next_operand += size;
}

static void append_vertex(builder *self, const ab_host *host, const ab_bound_vertex *vertex)
{
    const ab_batch like = {.kind = vertex->lanes     ? AB_BATCH_GANGS
                                   : vertex->staging ? AB_BATCH_STAGED
                                                     : AB_BATCH_VERTICES,
                           .key = vertex->callee};
    const void *operand =
        like.kind == AB_BATCH_VERTICES ? host->objects.pages + vertex->object : (const void *)vertex;
    append(self, like, &operand, sizeof operand, vertex->cost_ns);
}

typedef struct lap {
    ab_timer *timer;
    size_t number, vertex_type;
} lap;

static void assign_lap(void *context, size_t step, double weight)
{
    const lap *self = context;
    ab_timer_assign_lap(self->timer, self->number, step, self->vertex_type, weight);
}

/* A batch may hold the items of several steps, which then share its time by their guessed costs. */
static ab_stopwatch *add_stopwatch(const ab_host *host, const builder *self, const ab_item *items,
                                   const uint32_t *order, size_t count)
{
    ab_timer *timer = host->options.timer;
    if (!timer || self->batches.count == 0 || items[order ? *order : 0].step == AB_ABSENT)
        return NULL;
    ab_stopwatch *watch = ab_timer_add_stopwatch(timer, self->batches.count);
    for (size_t i = 0, batch = 0, taken = 0; i < count; i++) {
        const ab_item *item = &items[order ? order[i] : i];
        for (size_t v = 0; v < AB_MAX(item->vertex_count, 1); v++) {
            const ab_bound_vertex *vertex = item->vertex_count ? item->vertices[v] : NULL;
            lap own = {timer, batch, vertex ? vertex->vertex->type : AB_ABSENT};
            ab_optimised_each_origin(host->optimised, item->step, vertex ? vertex->cost_ns : item->cost_ns,
                                     assign_lap, &own);
            taken = taken + 1 == self->batches.items[batch].count ? 0 : taken + 1;
            batch += taken == 0;
        }
    }
    return watch;
}

static void add_races(ab_arena *arena, const builder *self)
{
    for (size_t b = 0; b < self->batches.count; b++)
        if (self->batches.items[b].kind == AB_BATCH_GANGS)
            self->batches.items[b].key = ab_race_create(arena, self->batches.items[b].key);
}

static ab_sampler *add_sampler(ab_arena *arena, const builder *self)
{
    size_t copies = 0;
    while (copies < self->batches.count && self->batches.items[copies].kind == AB_BATCH_COPIES)
        copies++;
    if (copies == self->batches.count)
        return NULL;
    ab_sampler *sampler = ab_arena_alloc_aligned(arena, sizeof *sampler, AB_CACHE_LINE);
    sampler->guessed_ns = AB_ARENA_COPY(arena, self->guessed_ns, self->batches.count);
    return sampler;
}

ab_batches ab_batches_make(ab_host *host, ab_arena *arena, const ab_item *items, const uint32_t *order,
                           size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t vertices = items[order ? order[i] : i].vertex_count;
        bytes += vertices ? vertices * sizeof(void *) : sizeof(ab_copy_pair);
    }

    builder self = {.guessed_ns = AB_NEW(float, bytes / sizeof(void *)),
                    .next_operand = ab_arena_alloc(arena, bytes, 1)};
    for (size_t i = 0; i < count; i++) {
        const ab_item *item = &items[order ? order[i] : i];
        if (item->kind == AB_ITEM_JOB)
            append(&self, (ab_batch){.kind = AB_BATCH_JOBS}, &item->job, sizeof(ab_kernel_job *),
                   item->cost_ns);
        if (item->kind == AB_ITEM_MOVE)
            append(&self, (ab_batch){.kind = AB_BATCH_COPIES, .key = item->copy.shape}, &item->copy.pair,
                   sizeof item->copy.pair, item->cost_ns);
        for (size_t v = 0; v < item->vertex_count; v++)
            append_vertex(&self, host, item->vertices[v]);
    }
    add_races(arena, &self);
    const ab_batches batches = {self.batches.count,
                                AB_ARENA_COPY(arena, self.batches.items, self.batches.count),
                                add_sampler(arena, &self), add_stopwatch(host, &self, items, order, count)};
    free(self.batches.items);
    free(self.guessed_ns);
    return batches;
}

/* ---- Running them ---- */

__attribute__((always_inline)) static inline void run_vertices(const ab_batch *batch, const ab_caller *caller)
{
    const ab_callee *callee = batch->key;
    ab_vertex_entry *entry = callee->entry;
    if (entry && !ab_speculative_entry(callee) && caller->frame->replica == 0)
        ab_call_entry(caller, callee->type, entry, batch->operands, batch->count);
    else
        ab_call_objects(caller, callee, batch->operands, batch->count);
}

__attribute__((always_inline)) static inline void run_batch(const ab_batch *batch, const ab_caller *caller)
{
    const ab_copy_shape *shape = batch->key;
    if (batch->kind == AB_BATCH_COPIES)
        shape->run(shape, batch->operands, batch->count, caller->frame->to, caller->frame->from);
    else if (batch->kind == AB_BATCH_VERTICES)
        run_vertices(batch, caller);
    else if (batch->kind == AB_BATCH_STAGED)
        ab_call_vertices(caller, batch->operands, batch->count);
    else if (batch->kind == AB_BATCH_GANGS)
        ab_call_gangs(caller, (ab_race *)batch->key, batch->operands, batch->count);
    else
        ab_jobs_run(batch->operands, batch->count, caller->frame, caller->thread);
}

/* An interruption of one sample must not count for all the runs that it stands for. */
static void learn(const ab_batches *batches, size_t number, const ab_frame *frame, uint64_t measured_ns)
{
    const ab_batch *batch = &batches->items[number];
    const ab_sampler *sampler = batches->sampler;
    const uint64_t last_ns = sampler->last_ns;
    const ab_sample sample = {measured_ns, (uint64_t)sampler->guessed_ns[number],
                              measured_ns + sampler->interval * AB_MIN(measured_ns, last_ns)};
    if (batch->kind == AB_BATCH_VERTICES)
        ab_learn_from_objects(frame, (ab_callee *)batch->key, batch->operands, batch->count, sample);
    else if (batch->kind == AB_BATCH_STAGED)
        ab_learn_from_vertices(frame, batch->operands, batch->count, sample);
    else if (batch->kind == AB_BATCH_GANGS)
        ab_learn_from_gangs(frame, batch->key, batch->operands, batch->count, sample);
    else if (batch->kind == AB_BATCH_JOBS)
        ab_loops_charge(frame->host, batch->operands, batch->count, sample.spent_ns);
}

static bool is_sample_due(ab_sampler *sampler)
{
    const uint32_t left = atomic_load_explicit(&sampler->countdown, memory_order_relaxed);
    if (__builtin_expect(left == 0, false))
        return true;
    atomic_store_explicit(&sampler->countdown, left - 1, memory_order_relaxed);
    return false;
}

/* The intervals double at first, as the first runs are cold and say least. */
static void plan_next_sample(ab_sampler *sampler, uint64_t running_ns, uint64_t learning_ns)
{
    enum { RUNNING_OVER_LEARNING = 500 };
    const uint64_t affordable = RUNNING_OVER_LEARNING * learning_ns / (running_ns + 1),
                   doubled = 2 * (uint64_t)sampler->interval + 1, interval = AB_MIN(affordable, doubled);
    sampler->last_ns = running_ns;
    sampler->countdown = sampler->interval = (uint32_t)AB_MIN(interval, 1U << 20);
}

__attribute__((noinline)) static void run_timed(const ab_batches *batches, const ab_caller *caller,
                                                bool is_sample, bool is_watched)
{
    const uint64_t start = ab_nanoseconds();
    uint64_t before = start, running_ns = 0;
    for (size_t b = 0; b < batches->count; b++) {
        run_batch(&batches->items[b], caller);
        const uint64_t now = ab_nanoseconds(), lap_ns = now - before;
        running_ns += lap_ns;
        if (is_watched)
            ab_stopwatch_lap(batches->watch, b, lap_ns);
        if (is_sample)
            learn(batches, b, caller->frame, lap_ns);
        before = is_sample ? ab_nanoseconds() : now;
    }
    if (is_watched)
        ab_stopwatch_stop(batches->watch, running_ns);
    if (is_sample) /* half of the readings of the clock are within the laps */
        plan_next_sample(batches->sampler, running_ns, 2 * (before - start - running_ns));
}

void ab_batches_run(const ab_batches *batches, const ab_frame *frame, size_t thread)
{
    const ab_caller caller = {frame, thread, ab_running_here()};
    const bool is_sample = batches->sampler && is_sample_due(batches->sampler),
               is_watched = batches->watch && ab_stopwatch_is_due(batches->watch);
    if (is_sample || is_watched) {
        run_timed(batches, &caller, is_sample, is_watched);
        return;
    }
    for (const ab_batch *batch = batches->items, *end = batch + batches->count; batch < end; batch++)
        run_batch(batch, &caller);
}
