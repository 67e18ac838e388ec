#include "host/task_graph.h"

#include "host/batch.h"
#include "runtime/signal.h"

enum {
    /* Tasks that a thread looks at, for each thread of its team. That reaches into the next front of a wave.
     */
    LOOKAHEAD = 12,
    /* So few tasks are quick ones on data in cache, whose states get a cache line each. */
    FEW_TASKS = 512
};

/* Instances of one iteration. */
typedef struct segment {
    ab_batches batches;
    uint32_t iteration;
} segment;

/* Its segments and its waits end where those of the next begin. */
typedef struct task {
    uint32_t first_segment, first_wait, queue;
} task;

/* A place in a queue: a repetition in the high half, and an index in the low one. */
typedef uint64_t place;

typedef struct queue {
    _Alignas(AB_CACHE_LINE) _Atomic place head; /* all before it are claimed, and perhaps more */
    uint32_t count;
    uint32_t *tasks;
} queue;

struct ab_task_graph {
    _Alignas(AB_CACHE_LINE) atomic_uint sleepers;
    uint32_t count, iterations, queue_count, lookahead, state_stride;
    ab_dealing dealing;
    const task *tasks;
    const segment *segments;
    const ab_wait *waits;
    queue *queues;
    atomic_uint *states; /* of each task: twice its finished repetitions, plus 1 while it runs */
};

static atomic_uint *state_of(const ab_task_graph *graph, uint32_t number)
{
    return &graph->states[(size_t)number * graph->state_stride];
}

/* ---- Planning ---- */

static void add_tasks(ab_task_graph *graph, ab_host *host, ab_arena *arena, const ab_item *items,
                      const ab_tiling *tiling)
{
    AB_ARRAY(segment) segments = {0};
    task *tasks = AB_ARENA_NEW(arena, task, graph->count + 1);
    uint32_t *order = AB_NEW(uint32_t, tiling->tasks.items[graph->count - 1].end);
    for (uint32_t t = 0; t < graph->count; t++) {
        const ab_tiled_task *tiled = &tiling->tasks.items[t];
        tasks[t] = (task){(uint32_t)segments.count, tiled->first_wait, tiled->queue};
        for (uint32_t i = tiled->begin, count = 0; i < tiled->end; i++) {
            const ab_instance *instance = &tiling->instances[i];
            order[count++] = instance->item;
            host->choices->jobs_in_task_graphs += items[instance->item].kind == AB_ITEM_JOB;
            if (i + 1 < tiled->end && instance[1].iteration == instance->iteration)
                continue;
            AB_PUSH(&segments,
                    (segment){ab_batches_make(host, arena, items, order, count), instance->iteration});
            count = 0;
        }
    }
    tasks[graph->count] = (task){(uint32_t)segments.count, (uint32_t)tiling->waits.count, 0};
    graph->tasks = tasks;
    graph->segments = AB_ARENA_COPY(arena, segments.items, segments.count);
    graph->waits = AB_ARENA_COPY(arena, tiling->waits.items, tiling->waits.count);
    free(segments.items);
    free(order);
}

static void add_queues(ab_task_graph *graph, ab_arena *arena)
{
    graph->queues = ab_arena_alloc_aligned(arena, graph->queue_count * sizeof(queue), AB_CACHE_LINE);
    for (uint32_t t = 0; t < graph->count; t++)
        graph->queues[graph->tasks[t].queue].count++;
    for (queue *own = graph->queues; own < graph->queues + graph->queue_count; own++) {
        own->tasks = AB_ARENA_NEW(arena, uint32_t, own->count);
        own->count = 0;
    }
    for (uint32_t t = 0; t < graph->count; t++) {
        queue *own = &graph->queues[graph->tasks[t].queue];
        own->tasks[own->count++] = t;
    }
}

ab_task_graph *ab_task_graph_plan(ab_host *host, ab_arena *arena, const ab_item *items,
                                  const ab_tiling *tiling)
{
    ab_task_graph *graph = ab_arena_alloc_aligned(arena, sizeof *graph, AB_CACHE_LINE);
    graph->count = (uint32_t)tiling->tasks.count;
    graph->iterations = tiling->iterations;
    graph->queue_count = tiling->queues;
    graph->dealing = tiling->dealing;
    graph->lookahead = LOOKAHEAD * (uint32_t)ab_divide_up(host->options.threads, tiling->queues);
    graph->state_stride = graph->count <= FEW_TASKS ? AB_CACHE_LINE / sizeof(atomic_uint) : 1;
    graph->states = ab_arena_alloc_aligned(
        arena, ab_round_up((size_t)graph->count * graph->state_stride * sizeof(atomic_uint), AB_CACHE_LINE),
        AB_CACHE_LINE);
    add_tasks(graph, host, arena, items, tiling);
    add_queues(graph, arena);
    host->choices->task_graphs++;
    host->choices->blocked_loops += tiling->iterations > 1;
    return graph;
}

/* ---- Running ---- */

typedef struct execution {
    ab_task_graph *graph;
    ab_frame frame;
    uint32_t repetitions, last_iterations;
    _Atomic uint64_t *turns; /* queues that have been dealt in turn, in all repetitions */
} execution;

static uint32_t repetition_at(place at)
{
    return (uint32_t)(at >> 32);
}

static uint32_t task_at(const queue *own, place at)
{
    return own->tasks[(uint32_t)at];
}

static place place_after(const queue *own, place at)
{
    return (uint32_t)at + 1 < own->count ? at + 1 : (place)(repetition_at(at) + 1) << 32;
}

static unsigned read_state(const ab_task_graph *graph, uint32_t number)
{
    return atomic_load_explicit(state_of(graph, number), memory_order_acquire);
}

/* Returns false if every task of the queue has been claimed. */
static bool find_head(const execution *self, queue *own, place *head)
{
    const place before = *head = atomic_load_explicit(&own->head, memory_order_relaxed);
    if (own->count == 0)
        return false;
    while (read_state(self->graph, task_at(own, *head)) > 2 * repetition_at(*head))
        *head = place_after(own, *head);
    if (*head != before)
        atomic_store_explicit(&own->head, *head, memory_order_relaxed);
    return repetition_at(*head) < self->repetitions;
}

/* A task that this repetition of another must still wait for, with the state that it was seen in; or NULL. */
static const ab_wait *find_blocker(const ab_task_graph *graph, uint32_t number, uint32_t repetition,
                                   unsigned *seen)
{
    const ab_wait *end = graph->waits + graph->tasks[number + 1].first_wait;
    for (const ab_wait *wait = graph->waits + graph->tasks[number].first_wait; wait < end; wait++) {
        *seen = read_state(graph, wait->task);
        if (*seen < 2 * (repetition + !wait->is_previous))
            return wait;
    }
    return NULL;
}

static void run_task(const execution *self, uint32_t number, uint32_t repetition, size_t thread)
{
    ab_task_graph *graph = self->graph;
    const uint32_t iterations =
        repetition + 1 < self->repetitions ? graph->iterations : self->last_iterations;
    for (uint32_t s = graph->tasks[number].first_segment; s < graph->tasks[number + 1].first_segment; s++)
        if (graph->segments[s].iteration < iterations && !ab_host_is_stopping(self->frame.host))
            ab_batches_run(&graph->segments[s].batches, &self->frame, thread);
    *state_of(graph, number) = 2 * repetition + 2;
    ab_word_wake(state_of(graph, number), &graph->sleepers);
}

/* Returns false if the task is not ready, or is another thread's. */
static bool try_to_run(const execution *self, uint32_t number, uint32_t repetition, size_t thread)
{
    unsigned seen, unclaimed = 2 * repetition;
    if (read_state(self->graph, number) != unclaimed ||
        find_blocker(self->graph, number, repetition, &seen) ||
        !atomic_compare_exchange_strong(state_of(self->graph, number), &unclaimed, unclaimed + 1))
        return false;
    run_task(self, number, repetition, thread);
    return true;
}

/* Runs or waits for one task, on the way to running those of the queue from `head` on. */
static void serve(const execution *self, queue *own, place head, size_t thread)
{
    ab_task_graph *graph = self->graph;
    do {
        place at = head;
        for (uint32_t ahead = 0; ahead < graph->lookahead && repetition_at(at) < self->repetitions; ahead++) {
            if (try_to_run(self, task_at(own, at), repetition_at(at), thread))
                return;
            at = place_after(own, at);
        }
        unsigned seen;
        const ab_wait *blocker = find_blocker(graph, task_at(own, head), repetition_at(head), &seen);
        if (!blocker)
            return;
        if (seen % 2) {
            ab_word_wait(state_of(graph, blocker->task), seen, &graph->sleepers);
            return;
        }
        own = &graph->queues[graph->tasks[blocker->task].queue];
    } while (find_head(self, own, &head));
}

static void work_in_team(void *context, size_t thread)
{
    const execution self = *(const execution *)context;
    const size_t teams = self.graph->queue_count, team = thread * teams / self.frame.host->options.threads;
    for (size_t turn = 0; turn < teams; turn++) {
        queue *own = &self.graph->queues[(team + turn) % teams];
        for (place head; find_head(&self, own, &head);)
            serve(&self, own, head, thread);
    }
}

static void work_in_turn(void *context, size_t thread)
{
    const execution self = *(const execution *)context;
    ab_task_graph *graph = self.graph;
    for (uint64_t turn = (*self.turns)++; turn / graph->queue_count < self.repetitions;
         turn = (*self.turns)++) {
        const queue *own = &graph->queues[turn % graph->queue_count];
        const uint32_t repetition = (uint32_t)(turn / graph->queue_count);
        for (const uint32_t *number = own->tasks; number < own->tasks + own->count; number++) {
            unsigned seen;
            for (const ab_wait *blocker; (blocker = find_blocker(graph, *number, repetition, &seen));)
                ab_word_wait(state_of(graph, blocker->task), seen, &graph->sleepers);
            run_task(&self, *number, repetition, thread);
        }
    }
}

void ab_task_graph_run(ab_task_graph *graph, const ab_frame *frame, uint64_t iterations)
{
    /* A run that is stopping still goes through the tasks of its slice, though it skips their work. */
    enum { TASKS_IN_SLICE = 1 << 18, LEAST_PASSES = 8 };
    const uint64_t passes = LEAST_PASSES + TASKS_IN_SLICE / (graph->count + 1);
    while (iterations && !ab_host_is_stopping(frame->host)) {
        const uint64_t now = AB_MIN(iterations, graph->iterations * passes);
        for (uint32_t t = 0; t < graph->count; t++)
            atomic_store_explicit(state_of(graph, t), 0, memory_order_relaxed);
        for (uint32_t q = 0; q < graph->queue_count; q++)
            atomic_store_explicit(&graph->queues[q].head, 0, memory_order_relaxed);
        _Atomic uint64_t turns = 0;
        ab_pool_share(frame->host->pool, graph->dealing == AB_DEAL_IN_TURN ? work_in_turn : work_in_team,
                      &(execution){graph, *frame, (uint32_t)ab_divide_up(now, graph->iterations),
                                   (uint32_t)((now - 1) % graph->iterations) + 1, &turns});
        iterations -= now;
    }
}
