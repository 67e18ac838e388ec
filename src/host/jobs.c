#include "host/jobs.h"

#include "runtime/crash.h"

/* A thread's kernel scratch begins with the operands of the call in progress. */
static size_t operands_bytes(const ab_routine *routine)
{
    return ab_round_up(routine->planned.call.operand_count * sizeof(abele_array), AB_CACHE_LINE);
}

size_t ab_routine_scratch_bytes(const ab_routine *routine)
{
    return operands_bytes(routine) + AB_MIN(routine->planned.plan.scratch_bytes, AB_LARGEST_AREA);
}

/* Calls the native loop, which does the last two dimensions, for each index of the others from `dim` on. */
static void sweep(const ab_routine *routine, char **data, size_t dim, ab_map_lookahead *lookahead)
{
    const abele_array *arrays = routine->planned.arrays;
    if (dim + 2 == arrays->rank) {
        routine->slot->loop(data, routine->row_bytes, arrays->shape[dim], arrays->shape[dim + 1],
                            routine->slot->primitives, lookahead);
        return;
    }
    const ptrdiff_t extent = (ptrdiff_t)arrays->shape[dim];
    for (ptrdiff_t i = 1; i <= extent; i++) {
        sweep(routine, data, dim + 1, lookahead);
        for (size_t o = 0; o < routine->planned.call.operand_count; o++)
            data[o] += (i < extent ? 1 : 1 - extent) * arrays[o].strides[dim] *
                       (ptrdiff_t)abele_type_size(arrays[o].type);
    }
}

static bool call_kernel(const ab_command *command, char *const *areas, char *scratch, size_t replica,
                        ab_map_lookahead *lookahead)
{
    const ab_routine *routine = command->routine;
    const ab_kernel_call *planned = &routine->planned;
    if (routine->slot && routine->slot->loop) {
        char **data = (char **)scratch;
        for (size_t o = 0; o < planned->call.operand_count; o++)
            data[o] = areas[command->operands[o].area] + command->operands[o].offset;
        sweep(routine, data, 0, lookahead);
        return true;
    }
    abele_array *arrays = (abele_array *)scratch;
    for (size_t o = 0; o < planned->call.operand_count; o++) {
        arrays[o] = planned->arrays[o];
        arrays[o].data = areas[command->operands[o].area] + command->operands[o].offset;
    }
    abele_kernel_call call = planned->call;
    call.operands = arrays;
    call.workspace = areas[AB_IN_WORKSPACE];
    call.scratch = scratch + operands_bytes(routine);
    const abele_box box = command->box ? *command->box : ab_space_whole(planned->plan.spaces);
    return ab_run_kernel_box(planned->kernel, &call, planned->saturates, replica, command->stage, &box);
}

static void run_job(const ab_kernel_job *job, char *const *areas, const ab_frame *frame, size_t thread)
{
    const ab_host *host = frame->host;
    ab_map_lookahead lookahead = {frame->to + job->next_input, job->bytes_per_strip};
    for (const ab_command *command = job->commands; command < job->commands + job->command_count; command++) {
        const ab_copy_group *copies = &command->copies;
        if (!command->routine) {
            copies->shape->run(copies->shape, copies->pairs, copies->count, areas[command->to],
                               areas[command->from]);
        } else if (!call_kernel(command, areas, ab_area_part(&host->kernel_scratch, thread), frame->replica,
                                &lookahead)) {
            ab_error_relay_send(host->failure);
            return;
        }
    }
}

void ab_jobs_run(const ab_kernel_job *const *jobs, size_t count, const ab_frame *frame, size_t thread)
{
    const ab_host *host = frame->host;
    char *const areas[] = {[AB_IN_STORAGE] = frame->to,
                           [AB_IN_SCRATCH] = ab_area_part(&host->scratch, thread),
                           [AB_IN_WORKSPACE] = host->workspace.pages};
    bool has_streamed = false;
    for (size_t j = 0; j < count && !ab_error_relay_has_error(host->failure); j++) {
        run_job(jobs[j], areas, frame, thread);
        has_streamed |= jobs[j]->streams;
    }
    if (has_streamed)
        ab_map_end_streaming();
}
