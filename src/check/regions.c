#include "check/regions.h"

#include "base/error.h"
#include "check/finite.h"
#include "executable/kernel_cut.h"
#include "executable/kernel_regions.h"
#include "runtime/copy.h"
#include "runtime/crash.h"

#include <string.h>

/* Enough to have boxes with neighbours on both sides, along more than one dimension. */
enum { BOXES = 8 };

typedef struct trial {
    const ab_kernel_call *planned;
    abele_kernel_call call; /* on copies */
    size_t suspect;
    ab_view_index places; /* of the suspect, as a variable of its own */
    char *truth;          /* its real values */
    bool is_after;        /* the box in hand */
} trial;

static size_t bytes_of(const abele_array *array)
{
    return array->count * abele_type_size(array->type);
}

static bool copy_block(void *context, const ab_block *block)
{
    const trial *self = context;
    const abele_array *seen = &self->call.operands[self->suspect];
    ab_gather_block(block, abele_type_size(seen->type), self->is_after ? self->truth : seen->data,
                    self->is_after ? seen->data : self->truth);
    return true;
}

static void copy_region(void *context, const abele_region *region)
{
    trial *self = context;
    if (region->operand == self->suspect)
        ab_kernel_region_select(region, &self->places, copy_block, self);
}

/* Floats become NaN. Integers may be indices, so they change only in their lowest bit. */
static void falsify(const abele_array *seen, const char *truth)
{
    if (ab_may_be_non_finite(seen->type)) {
        memset(seen->data, 0xff, bytes_of(seen));
        return;
    }
    unsigned char *bytes = memcpy(seen->data, truth, bytes_of(seen));
    for (size_t at = 0; at < bytes_of(seen); at += abele_type_size(seen->type))
        bytes[at] ^= 1;
}

static bool run_boxes(trial *self, size_t replica)
{
    const abele_array *seen = &self->call.operands[self->suspect];
    for (size_t stage = 0; stage < self->planned->stage_count; stage++) {
        const ab_cut cut =
            ab_cut_stage(self->planned, stage, (ab_cut_aim){.workers = BOXES, .most_bytes = 1e30});
        for (size_t b = 0; b < cut.count; b++) {
            const abele_box box = ab_cut_box(&cut, b);
            falsify(seen, self->truth);
            self->is_after = false;
            ab_kernel_call_touch(self->planned, NULL, stage, &box, copy_region, self);
            if (!ab_run_kernel_box(self->planned->kernel, &self->call, self->planned->saturates, replica,
                                   stage, &box)) {
                abele_error_take(NULL);
                return false;
            }
            self->is_after = true;
            ab_kernel_call_touch(self->planned, NULL, stage, &box, copy_region, self);
        }
    }
    memcpy(seen->data, self->truth, bytes_of(seen));
    return true;
}

static void *copy_of(ab_arena *arena, const abele_array *array)
{
    return memcpy(ab_arena_alloc_aligned(arena, bytes_of(array), AB_CACHE_LINE), array->data,
                  bytes_of(array));
}

static bool keeps_to_regions(const ab_replay_kernel_run *run, const ab_kernel_call *planned, size_t suspect,
                             const abele_array *results)
{
    ab_arena arena = {0};
    const size_t count = run->call->operand_count;
    abele_array *arrays = AB_ARENA_COPY(&arena, run->call->operands, count);
    for (size_t o = 0; o < count; o++)
        arrays[o].data = copy_of(&arena, &arrays[o]);
    const ab_view all = ab_view_of_range(&arena, arrays[suspect].type, 0, 0, arrays[suspect].count);
    trial self = {planned,
                  *run->call,
                  suspect,
                  ab_view_index_create(all.blocks, all.block_count, &arena),
                  copy_of(&arena, &arrays[suspect]),
                  false};
    self.call.operands = arrays;

    bool is_same = run_boxes(&self, run->replica);
    for (size_t o = 0; o < count && is_same; o++)
        is_same = !(run->step->operands[o].use & ABELE_OPERAND_WRITE) ||
                  memcmp(arrays[o].data, results[o].data, bytes_of(&arrays[o])) == 0;
    ab_view_index_destroy(&self.places);
    ab_arena_free(&arena);
    return is_same;
}

size_t ab_find_undeclared_touch(const ab_replay_kernel_run *run, const abele_array *results)
{
    ab_arena arena = {0};
    ab_kernel_call planned;
    size_t found = AB_ABSENT;
    if (ab_kernel_call_plan(&planned, run->step, &arena) && ab_kernel_call_is_transparent(&planned))
        for (size_t o = 0; o < run->call->operand_count && found == AB_ABSENT; o++)
            if (results[o].count && !keeps_to_regions(run, &planned, o, results))
                found = o;
    ab_arena_free(&arena);
    return found;
}
