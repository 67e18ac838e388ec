#include "host/loops.h"

#include "base/log.h"
#include "base/text.h"

#include <string.h>

/* A loop adds some 20 ms to the compiler's run, so it needs this part of the work that would repay a run. */
static const double least_share = 0.05;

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

static bool is_due(const ab_host *host, const ab_loop_slot *slot)
{
    return slot && !slot->is_settled && slot->work_ns >= least_share * host->tuning.specialise_above_ns;
}

void ab_loops_compile(ab_host *host)
{
    double work_ns = 0;
    size_t count = 0;
    for (size_t s = 0; s < host->loops.count; s++)
        if (is_due(host, host->loops.items[s])) {
            work_ns += host->loops.items[s]->work_ns;
            count++;
        }
    if (!host->options.specialise || count == 0 || work_ns < host->tuning.specialise_above_ns)
        return;

    ab_text source;
    FILE *out = ab_text_open(&source);
    ab_map_loops_begin(out);
    for (size_t s = 0, built = 0; s < host->loops.count; s++)
        if (is_due(host, host->loops.items[s]))
            ab_map_loop_write(out, ab_phrase_of("loop%zu", built++).text, &host->loops.items[s]->request);
    char *text = ab_text_close(&source);
    ab_log(AB_LOG_TRACE, "%s", text);

    abele_error waiting, cause;
    abele_error_take(&waiting);
    ab_library *library = ab_library_build(text);
    free(text);
    if (abele_error_take(&cause) != ABELE_OK)
        ab_log(AB_LOG_INFO, "interpreting %zu element-wise loops: %s", count, cause.message);
    ab_error_restore(&waiting);
    for (size_t s = 0, built = 0; s < host->loops.count; s++) {
        ab_loop_slot *slot = host->loops.items[s];
        if (!is_due(host, slot))
            continue;
        slot->is_settled = true;
        if (library)
            *(void **)&slot->loop = ab_library_symbol(library, ab_phrase_of("loop%zu", built++).text);
    }
    if (!library)
        return;
    AB_PUSH(&host->specialised, library);
    host->choices->native_loops += count;
    ab_log(AB_LOG_INFO, "compiled %zu element-wise loops, which get about %.1f ms of work in a run", count,
           work_ns * 1e-6);
}
