#include "host/task_graph.h"

#include "host/batch.h"
#include "runtime/signal.h"

typedef struct task {
    ab_batches batches;
    size_t wait_count;
    const ab_wait *waits;
} task;

struct ab_task_graph {
    size_t count;
    task *tasks;
    ab_signal *finished; /* for each task, how many of its repetitions have */
};

ab_task_graph *ab_task_graph_plan(ab_host *host, const ab_item *items, const ab_tiling *tiling)
{
    ab_arena *arena = &host->arena;
    const size_t count = tiling->tasks.count;
    ab_task_graph *graph = AB_ARENA_NEW(arena, ab_task_graph, 1);
    *graph = (ab_task_graph){count, AB_ARENA_NEW(arena, task, count),
                             ab_arena_alloc_aligned(arena, count * sizeof(ab_signal), AB_CACHE_LINE)};
    const ab_wait *waits = AB_ARENA_COPY(arena, tiling->waits.items, tiling->waits.count);
    for (size_t t = 0; t < count; t++) {
        const ab_tiled_task *tiled = &tiling->tasks.items[t];
        graph->tasks[t] = (task){ab_batches_make(host, &host->arena, items, tiling->instances + tiled->begin,
                                                 tiled->end - tiled->begin),
                                 tiled->end_wait - tiled->first_wait, waits + tiled->first_wait};
    }
    for (size_t i = 0; i < tiling->tasks.items[count - 1].end; i++)
        host->choices->jobs_in_task_graphs += items[tiling->instances[i]].kind == AB_ITEM_JOB;
    host->choices->task_graphs++;
    host->choices->blocked_loops += tiling->iterations > 1;
    return graph;
}

typedef struct execution {
    ab_task_graph graph;
    ab_frame frame;
    uint64_t tickets;
    _Alignas(AB_CACHE_LINE) _Atomic uint64_t next_ticket;
} execution;

static void take_tasks(void *context, size_t thread)
{
    execution *self = context;
    const ab_task_graph *graph = &self->graph;
    for (uint64_t ticket = self->next_ticket++; ticket < self->tickets; ticket = self->next_ticket++) {
        const size_t index = ticket % graph->count;
        const unsigned repetition = (unsigned)(ticket / graph->count);
        const task *next = &graph->tasks[index];
        for (const ab_wait *wait = next->waits; wait < next->waits + next->wait_count; wait++) {
            ab_signal *finished = &graph->finished[wait->task];
            for (unsigned seen = finished->value; seen < repetition + !wait->is_previous;)
                seen = ab_signal_wait(finished, seen);
        }
        ab_batches_run(&next->batches, &self->frame, thread);
        graph->finished[index].value = repetition + 1;
        ab_signal_wake(&graph->finished[index]);
    }
}

void ab_task_graph_run(ab_task_graph *graph, const ab_frame *frame, uint64_t repetitions)
{
    while (repetitions) {
        const uint64_t now = AB_MIN(repetitions, 1U << 30); /* the counters are 32 bits wide */
        for (size_t t = 0; t < graph->count; t++)
            atomic_store_explicit(&graph->finished[t].value, 0, memory_order_relaxed);
        ab_pool_share(frame->host->pool, take_tasks,
                      &(execution){.graph = *graph, .frame = *frame, .tickets = now * graph->count});
        repetitions -= now;
    }
}
