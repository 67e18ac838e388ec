#include "host/phase.h"

/* Whether independent items could repay being shared. Only moves have costs sure enough to say no. */
static bool may_share(const ab_host *host, const ab_item *items, const uint32_t *order, size_t count)
{
    double cost_ns = 0;
    for (size_t i = 0; i < count && count > 1 && host->options.threads > 1; i++) {
        const ab_item *item = &items[order ? order[i] : i];
        cost_ns += item->cost_ns;
        if (item->kind != AB_ITEM_MOVE || cost_ns >= (double)host->tuning.share_above_ns)
            return true;
    }
    return false;
}

ab_phase *ab_phase_plan(ab_host *host, ab_arena *arena, const ab_item *items, const uint32_t *order,
                        size_t count, bool are_independent)
{
    ab_phase *phase = AB_ARENA_NEW(arena, ab_phase, 1);
    phase->whole = ab_batches_make(host, arena, items, order, count);
    host->choices->phases++;
    if (!are_independent || !may_share(host, items, order, count))
        return phase;

    double left_ns = 0;
    for (size_t i = 0; i < count; i++)
        left_ns += items[order ? order[i] : i].cost_ns;
    const size_t most = AB_MIN(count, AB_CHUNKS_PER_THREAD * host->options.threads);
    ab_batches *chunks = AB_ARENA_NEW(arena, ab_batches, most);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        const size_t chunks_left = most - phase->chunk_count;
        const double stop_ns = left_ns - left_ns / (double)chunks_left;
        do {
            left_ns -= items[order ? order[end] : end].cost_ns;
            end++;
        } while (end < count && (chunks_left == 1 || (left_ns > stop_ns && count - end >= chunks_left)));
        chunks[phase->chunk_count++] = ab_batches_make(host, arena, order ? items : items + begin,
                                                       order ? order + begin : NULL, end - begin);
    }
    phase->chunks = chunks;
    return phase;
}

ab_phase *ab_phase_plan_view(ab_host *host, size_t step, const ab_view *view, bool to_view)
{
    ab_items items = {0};
    ab_items_add_view(&items, host, step, view, to_view);
    ab_phase *phase = ab_phase_plan(host, &host->arena, items.items, NULL, items.count, true);
    free(items.items);
    return phase;
}

typedef struct execution {
    const ab_batches *chunks;
    ab_frame frame;
} execution;

static void run_chunk(void *context, size_t chunk, size_t thread)
{
    const execution *self = context;
    ab_batches_run(&self->chunks[chunk], &self->frame, thread);
}

void ab_phase_run(ab_phase *phase, const ab_frame *frame)
{
    if (phase->chunk_count == 0) {
        ab_batches_run(&phase->whole, frame, 0);
        return;
    }
    const uint64_t start = ab_pace_begin(&phase->pace);
    if (phase->pace.is_small)
        ab_batches_run(&phase->whole, frame, 0);
    else
        ab_pool_for(frame->host->pool, phase->chunk_count, run_chunk, &(execution){phase->chunks, *frame});
    ab_pace_end(&phase->pace, &frame->host->tuning, start);
}
