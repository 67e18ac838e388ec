#include "host/batch.h"

#include "base/clock.h"
#include "runtime/crash.h"

#include <string.h>

typedef struct builder {
    AB_ARRAY(ab_batch) batches;
    char *next_operand;
} builder;

static void append(builder *self, ab_batch like, const void *operand, size_t size)
{
    ab_batch *last = self->batches.count ? &self->batches.items[self->batches.count - 1] : NULL;
    if (last && last->kind == like.kind && last->key == like.key && last->count < UINT32_MAX)
        last->count++;
    else
        AB_PUSH(&self->batches, (ab_batch){like.kind, 1, like.key, self->next_operand});
    memcpy(self->next_operand, operand, size);
    self->next_operand += size;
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
    if (!timer || count == 0 || items[order ? *order : 0].step == AB_ABSENT)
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

ab_batches ab_batches_make(ab_host *host, const ab_item *items, const uint32_t *order, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t vertices = items[order ? order[i] : i].vertex_count;
        bytes += vertices ? vertices * sizeof(void *) : sizeof(ab_copy_pair);
    }

    builder self = {.next_operand = ab_arena_alloc(&host->arena, bytes, 1)};
    for (size_t i = 0; i < count; i++) {
        const ab_item *item = &items[order ? order[i] : i];
        if (item->kind == AB_ITEM_JOB)
            append(&self, (ab_batch){.kind = AB_BATCH_JOBS}, &item->job, sizeof(ab_kernel_job *));
        if (item->kind == AB_ITEM_MOVE)
            append(&self, (ab_batch){.kind = AB_BATCH_COPIES, .key = item->copy.shape}, &item->copy.pair,
                   sizeof item->copy.pair);
        for (size_t v = 0; v < item->vertex_count; v++) {
            const ab_bound_vertex *vertex = item->vertices[v];
            const void *operand =
                vertex->staging ? (const void *)vertex : host->objects.pages + vertex->object;
            append(&self,
                   (ab_batch){.kind = vertex->staging ? AB_BATCH_STAGED : AB_BATCH_VERTICES,
                              .key = vertex->callee->same_as},
                   &operand, sizeof operand);
        }
    }
    const ab_batches batches = {self.batches.count,
                                AB_ARENA_COPY(&host->arena, self.batches.items, self.batches.count),
                                add_stopwatch(host, &self, items, order, count)};
    free(self.batches.items);
    return batches;
}

static void call(const ab_callee *callee, void *const *objects, size_t count, const ab_frame *frame,
                 ab_running_code *running)
{
    const ab_host *host = frame->host;
    if (!callee->entry) {
        ab_vertex_code_run(host->code, callee->type, objects, count, frame->replica);
        return;
    }
    running->executable = host->executable;
    running->replica = frame->replica;
    if (callee->entry(objects, count, 0, (uint32_t)host->executable->target.values[ABELE_TARGET_WORKERS],
                      &running->vertex))
        ab_vertex_code_note_false(host->code, callee->type);
    running->vertex = NULL;
}

static void call_in_replica(const ab_batch *batch, const ab_frame *frame, ab_running_code *running)
{
    void *const *first_replica = batch->operands, *objects[64];
    for (size_t done = 0, count; done < batch->count; done += count) {
        count = AB_MIN(AB_COUNT_OF(objects), batch->count - done);
        for (size_t v = 0; v < count; v++)
            objects[v] = (char *)first_replica[done + v] + frame->replica * frame->host->objects.part_bytes;
        call(batch->key, objects, count, frame, running);
    }
}

static void copy_groups(const ab_copy_group *groups, size_t count, char *to, const char *from)
{
    for (const ab_copy_group *group = groups; group < groups + count; group++)
        group->shape->run(group->shape, group->pairs, group->count, to, from);
}

static void call_staged(const ab_batch *batch, const ab_frame *frame, size_t thread, ab_running_code *running)
{
    const ab_bound_vertex *const *vertices = batch->operands;
    char *scratch = ab_area_part(&frame->host->scratch, thread);
    for (size_t v = 0; v < batch->count; v++) {
        const ab_staging *staging = vertices[v]->staging;
        void *object = ab_area_part(&frame->host->objects, frame->replica) + vertices[v]->object;
        for (size_t p = 0; p < staging->pointer_count; p++)
            memcpy((char *)object + staging->pointers[p].to, &(char *){scratch + staging->pointers[p].from},
                   sizeof(char *));
        copy_groups(staging->gathers, staging->gather_count, scratch, frame->from);
        call(batch->key, &object, 1, frame, running);
        copy_groups(staging->scatters, staging->scatter_count, frame->to, scratch);
    }
}

__attribute__((always_inline)) static inline void run_batch(const ab_batch *batch, const ab_frame *frame,
                                                            size_t thread, ab_running_code *running)
{
    const ab_copy_shape *shape = batch->key;
    if (batch->kind == AB_BATCH_COPIES)
        shape->run(shape, batch->operands, batch->count, frame->to, frame->from);
    else if (batch->kind == AB_BATCH_STAGED)
        call_staged(batch, frame, thread, running);
    else if (batch->kind == AB_BATCH_JOBS)
        ab_jobs_run(batch->operands, batch->count, frame, thread);
    else if (frame->replica)
        call_in_replica(batch, frame, running);
    else
        call(batch->key, batch->operands, batch->count, frame, running);
}

__attribute__((noinline)) static void run_timed(const ab_batches *batches, const ab_frame *frame,
                                                size_t thread)
{
    const uint64_t start = ab_nanoseconds();
    uint64_t before = start;
    for (size_t b = 0; b < batches->count; b++) {
        run_batch(&batches->items[b], frame, thread, ab_running_here());
        const uint64_t now = ab_nanoseconds();
        ab_stopwatch_lap(batches->watch, b, now - before);
        before = now;
    }
    ab_stopwatch_stop(batches->watch, before - start);
}

void ab_batches_run(const ab_batches *batches, const ab_frame *frame, size_t thread)
{
    if (batches->watch && ab_stopwatch_is_due(batches->watch)) {
        run_timed(batches, frame, thread);
        return;
    }
    ab_running_code *running = ab_running_here();
    for (const ab_batch *batch = batches->items, *end = batch + batches->count; batch < end; batch++)
        run_batch(batch, frame, thread, running);
}
