/* Chooses the accesses of a stencil that are to prefetch.
 *
 * In: the analysed function. Out: `prefetches`. A prefetch changes no result and cannot fault.
 *
 * A stencil walks along more rows than the processor follows by itself, but only two of them are new to the
 * cache: the furthest that it reads, and the one that it writes. */
#include "lanes.h"

/* With fewer loads than this, the processor copes and two more would show. */
enum { LEAST_LOADS = 5 };

/* Whether an iteration moves the access forward, by no more than a line of the cache. */
static bool is_stream(lanes_function *self, size_t header, LLVMValueRef access)
{
    LLVMValueRef address = lanes_address(access);
    if (!address || lanes_is_varying(self, address) || !lanes_space_of(self, address)->has_fields)
        return false;
    const double step = lanes_step_of(self, header, address) * self->gang->width;
    return step > 0 && step <= AB_CACHE_LINE;
}

static void choose_in_loop(lanes_function *self, size_t header)
{
    ir_values leaders = {0}; /* one for each space */
    size_t loads = 0;
    for (size_t b = header; b <= self->blocks[header].latch; b++)
        LANES_EACH_IN_BLOCK (access, self->blocks[b].scalar) {
            if (!is_stream(self, header, access))
                continue;
            loads += LLVMIsALoadInst(access) != NULL;
            size_t i = 0;
            while (i < leaders.count && lanes_space_of(self, lanes_address(leaders.items[i])) !=
                                            lanes_space_of(self, lanes_address(access)))
                i++;
            if (i == leaders.count)
                AB_APPEND(self->arena, &leaders, access);
            else if (lanes_first_offset(self, lanes_address(access)) >
                     lanes_first_offset(self, lanes_address(leaders.items[i])))
                leaders.items[i] = access;
        }
    for (size_t i = 0; i < leaders.count && loads >= AB_MAX(LEAST_LOADS, 2 * leaders.count); i++)
        lanes_fact_of(self, leaders.items[i])->prefetches = true;
}

void lanes_choose_prefetches(lanes_function *self)
{
    for (size_t b = 0; b < self->block_count; b++)
        if (self->blocks[b].loop == b && lanes_is_innermost(self, b))
            choose_in_loop(self, b);
}
