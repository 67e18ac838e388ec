#include "host/kernels.h"

#include "base/error.h"
#include "executable/kernel_cut.h"
#include "host/phase.h"
#include "runtime/crash.h"

typedef struct bound_operand {
    bool is_staged;
    size_t offset; /* in the workspace or in the replica's storage */
    ab_phase *gather, *scatter;
} bound_operand;

struct ab_bound_kernel {
    ab_kernel_call planned;
    bound_operand *operands;
    ab_cut cuts[ABELE_MAX_KERNEL_STAGES];
    ab_pace paces[ABELE_MAX_KERNEL_STAGES];

    /* A run that is timed takes the calling thread's time, and that of the chunks which others run. */
    ab_stopwatch *watch; /* or NULL */
    bool is_timed;
    _Atomic uint64_t helpers_ns;
};

/* `*workspace` is the number of its bytes that are taken. */
static void bind_operand(ab_host *host, const ab_kernel_operand *operand, bool is_strided, abele_array *array,
                         bound_operand *bound, size_t *workspace)
{
    ptrdiff_t *strides = AB_ARENA_NEW(&host->arena, ptrdiff_t, operand->rank);
    ptrdiff_t row_major = 1;
    for (size_t d = operand->rank; d-- > 0; row_major *= (ptrdiff_t)operand->shape[d])
        strides[d] = row_major;
    array->strides = strides;
    if (operand->view.count == 0)
        return;

    const size_t size = abele_type_size(array->type);
    ab_element first;
    int64_t found[ABELE_MAX_RANK];
    bool is_in_place = !operand->needs_copy &&
                       ab_view_is_strided(&operand->view, operand->rank, operand->shape, &first, found);
    for (size_t d = 0; d < operand->rank && is_in_place; d++)
        is_in_place = is_strided || operand->shape[d] == 1 || found[d] == strides[d];
    if (is_in_place) {
        for (size_t d = 0; d < operand->rank; d++)
            strides[d] = operand->shape[d] == 1 ? strides[d] : found[d];
        bound->offset = host->storage.offsets[first.variable] + (size_t)first.offset * size;
        return;
    }

    *bound = (bound_operand){
        true, *workspace,
        operand->use & ABELE_OPERAND_READ ? ab_phase_plan_view(host, &operand->view, false) : NULL,
        operand->use & ABELE_OPERAND_WRITE ? ab_phase_plan_view(host, &operand->view, true) : NULL};
    *workspace += ab_round_up(array->count * size, AB_CACHE_LINE);
}

ab_bound_kernel *ab_kernel_bind(ab_host *host, size_t index)
{
    const ab_kernel_step *step = host->executable->steps.items[index].kernel;
    ab_bound_kernel *bound = AB_ARENA_NEW(&host->arena, ab_bound_kernel, 1);
    bound->operands = AB_ARENA_NEW(&host->arena, bound_operand, step->operand_count);
    if (!ab_kernel_call_plan(&bound->planned, step, &host->arena))
        return NULL;
    const size_t threads = host->options.threads;
    for (size_t stage = 0; stage < ABELE_MAX_KERNEL_STAGES; stage++)
        bound->cuts[stage] =
            ab_cut_stage(&bound->planned, stage,
                         (ab_cut_aim){threads, threads > 1 ? threads * AB_CHUNKS_PER_THREAD : 1, 1000, 1e18});

    const size_t limit = (size_t)1 << 50; /* refused when it is reserved, without overflowing first */
    size_t workspace = ab_round_up(AB_MIN(bound->planned.plan.workspace_bytes, limit), AB_CACHE_LINE);
    for (size_t o = 0; o < step->operand_count; o++)
        bind_operand(host, &step->operands[o], bound->planned.plan.strided >> AB_MIN(o, 63) & 1,
                     &bound->planned.arrays[o], &bound->operands[o], &workspace);
    host->workspace.part_bytes = AB_MAX(host->workspace.part_bytes, workspace);
    host->scratch.part_bytes =
        AB_MAX(host->scratch.part_bytes, AB_MIN(bound->planned.plan.scratch_bytes, limit));
    if (host->options.timer) {
        bound->watch = ab_timer_add_stopwatch(host->options.timer, 1);
        ab_timer_assign_lap(host->options.timer, 0, index, AB_ABSENT, 1);
    }
    return bound;
}

typedef struct stage_run {
    ab_bound_kernel *bound;
    const ab_host *host;
    size_t replica, stage;
    atomic_bool has_failed;
    abele_error *error; /* the first failure, from whichever thread */
} stage_run;

static void run_chunk(void *context, size_t chunk, size_t thread)
{
    stage_run *self = context;
    abele_kernel_call call = self->bound->planned.call;
    call.scratch = ab_area_part(&self->host->scratch, thread);
    const abele_box box = ab_cut_box(&self->bound->cuts[self->stage], chunk);
    if (atomic_load_explicit(&self->has_failed, memory_order_relaxed) ||
        ab_run_kernel_box(self->bound->planned.kernel, &call, self->replica, self->stage, &box))
        return;
    abele_error_take(atomic_exchange(&self->has_failed, true) ? NULL : self->error);
}

static void run_timed_chunk(void *context, size_t chunk, size_t thread)
{
    const uint64_t start = thread ? ab_nanoseconds() : 0;
    run_chunk(context, chunk, thread);
    if (thread)
        ((stage_run *)context)->bound->helpers_ns += ab_nanoseconds() - start;
}

static bool run_stage(ab_bound_kernel *bound, const ab_host *host, size_t replica, size_t stage)
{
    const size_t chunks = bound->cuts[stage].count;
    const bool may_share = chunks > 1 && host->options.threads > 1;
    ab_pace *pace = &bound->paces[stage];
    abele_error error;
    stage_run run = {.bound = bound, .host = host, .replica = replica, .stage = stage, .error = &error};

    const uint64_t start = may_share ? ab_pace_begin(pace) : 0;
    if (may_share && !pace->is_small)
        ab_pool_for(host->pool, chunks, bound->is_timed ? run_timed_chunk : run_chunk, &run);
    else
        for (size_t chunk = 0; chunk < chunks; chunk++)
            run_chunk(&run, chunk, 0);
    ab_pace_end(pace, &host->tuning, start);
    return !run.has_failed || ab_fail(error.code, "%s", error.message);
}

static bool run_whole(ab_bound_kernel *bound, const ab_frame *frame)
{
    const ab_host *host = frame->host;
    bound->planned.call.workspace = host->workspace.pages;
    for (size_t o = 0; o < bound->planned.call.operand_count; o++) {
        const bound_operand *operand = &bound->operands[o];
        bound->planned.arrays[o].data =
            (operand->is_staged ? host->workspace.pages : frame->to) + operand->offset;
        if (operand->gather)
            ab_phase_run(operand->gather,
                         &(ab_frame){host, frame->replica, bound->planned.arrays[o].data, frame->from});
    }
    for (size_t stage = 0; stage < ABELE_MAX_KERNEL_STAGES; stage++)
        if (bound->cuts[stage].count && !run_stage(bound, host, frame->replica, stage))
            return false;
    for (size_t o = 0; o < bound->planned.call.operand_count; o++)
        if (bound->operands[o].scatter)
            ab_phase_run(bound->operands[o].scatter,
                         &(ab_frame){host, frame->replica, frame->to, bound->planned.arrays[o].data});
    return true;
}

bool ab_kernel_run(ab_bound_kernel *bound, const ab_frame *frame)
{
    bound->is_timed = bound->watch && ab_stopwatch_is_due(bound->watch);
    if (!bound->is_timed)
        return run_whole(bound, frame);
    const uint64_t start = ab_nanoseconds();
    const bool ok = run_whole(bound, frame);
    const uint64_t elapsed = ab_nanoseconds() - start;
    ab_stopwatch_lap(bound->watch, 0, elapsed + atomic_exchange(&bound->helpers_ns, 0));
    ab_stopwatch_stop(bound->watch, elapsed);
    return ok;
}
