#include "host/loops.h"

#include "base/log.h"
#include "base/text.h"
#include "host/builds.h"

#include <string.h>

/* A loop adds some 20 ms to the compiler's run, so it needs this part of the work that would repay a run. */
static const double least_share = 0.05;

/* Loops with less work are built so many at a time, if they turn out to run often. */
enum { LATE_LOOPS_IN_BUILD = 16 };

void ab_loops_attach(ab_host *host, ab_routine *routine, const ab_kernel_step *step, bool looks_ahead,
                     uint32_t streamed)
{
    const abele_kernel_call *call = &routine->planned.call;
    if (strcmp(step->name, AB_MAP_KERNEL) != 0)
        return;
    const size_t count = call->operand_count, last = call->operands->rank - 1;
    ptrdiff_t *key =
        AB_ARENA_NEW(&host->planning, ptrdiff_t, 1 + 2 * count + call->parameter_bytes / sizeof *key);
    ptrdiff_t *row_bytes = AB_ARENA_NEW(&host->arena, ptrdiff_t, count);
    key[0] = (ptrdiff_t)(count << 33 | (size_t)looks_ahead << 32 | streamed);
    for (size_t o = 0; o < count; o++) {
        key[1 + o] = call->operands[o].strides[last];
        key[1 + count + o] = call->operands[o].type;
        row_bytes[o] =
            call->operands[o].strides[last - 1] * (ptrdiff_t)abele_type_size(call->operands[o].type);
    }
    memcpy(key + 1 + 2 * count, call->parameters, call->parameter_bytes);

    size_t *number =
        ab_table_slot(&host->loop_numbers, key, (1 + 2 * count) * sizeof *key + call->parameter_bytes);
    if (*number == AB_ABSENT) {
        *number = host->loops.count;
        const ab_map_loop_request request = {call->parameters, call->parameter_bytes, count,
                                             call->operands,   looks_ahead,           streamed};
        const ab_loop_slot slot = {request, .primitives = ab_map_loop_primitives(&request, &host->arena)};
        AB_PUSH(&host->loops, slot.primitives ? AB_ARENA_COPY(&host->arena, &slot, 1) : NULL);
    }
    routine->slot = host->loops.items[*number];
    routine->row_bytes = row_bytes;
}

/* ---- Builds ---- */

typedef struct loop_group {
    size_t count;
    ab_loop_slot *const *slots;
} loop_group;

static ab_library *make_loops(const ab_host *host, void *context)
{
    const loop_group *group = context;
    ab_text source;
    FILE *out = ab_text_open(&source);
    ab_map_loops_begin(out);
    for (size_t s = 0; s < group->count; s++)
        ab_map_loop_write(out, ab_phrase_of("loop%zu", s).text, &group->slots[s]->request);
    char *text = ab_text_close(&source);
    ab_log(AB_LOG_TRACE, "%s", text);
    ab_library *library = ab_library_build(text);
    free(text);
    for (size_t s = 0; library && s < group->count; s++) {
        ab_map_loop *loop;
        *(void **)&loop = ab_library_symbol(library, ab_phrase_of("loop%zu", s).text);
        group->slots[s]->loop = loop;
    }
    ab_count_choice(&host->choices->native_loops, library ? group->count : 0);
    return library;
}

static void add_build(ab_host *host, ab_loop_slot *const *slots, size_t count, bool may_be_promising)
{
    loop_group *group = AB_ARENA_NEW(&host->arena, loop_group, 1);
    *group = (loop_group){count, AB_ARENA_COPY(&host->arena, slots, count)};
    ab_build *build =
        ab_build_add(host, make_loops, group, ab_phrase_of("compile %zu element-wise loops", count).text);
    for (size_t s = 0; build && s < count; s++) {
        slots[s]->build = build;
        build->guessed_ns += may_be_promising ? slots[s]->work_ns : 0;
    }
}

/* The groups keep the order of the program, so that another process finds them in the cache. */
void ab_loops_add_builds(ab_host *host)
{
    AB_ARRAY(ab_loop_slot *) busy = {0}, others = {0};
    for (size_t s = 0; s < host->loops.count; s++) {
        ab_loop_slot *slot = host->loops.items[s];
        if (slot && slot->work_ns >= least_share * host->tuning.specialise_above_ns)
            AB_PUSH(&busy, slot);
        else if (slot)
            AB_PUSH(&others, slot);
    }
    if (busy.count)
        add_build(host, busy.items, busy.count, true);
    for (size_t s = 0; s < others.count; s += LATE_LOOPS_IN_BUILD)
        add_build(host, others.items + s, AB_MIN(others.count - s, LATE_LOOPS_IN_BUILD), false);
    free(busy.items);
    free(others.items);
}

void ab_loops_charge(const ab_host *host, const ab_kernel_job *const *jobs, size_t count,
                     uint64_t nanoseconds)
{
    for (size_t j = 0; j < count; j++)
        for (size_t c = 0; c < jobs[j]->command_count; c++) {
            const ab_routine *routine = jobs[j]->commands[c].routine;
            if (routine && routine->slot)
                ab_build_charge(host, routine->slot->build, nanoseconds / count / jobs[j]->command_count);
        }
}
