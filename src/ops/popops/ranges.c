/* Copying ranges of rows that are known only at run time. Boxes are columns, so ranges keep their order. */
#include "ops/box.h"
#include "ops/indices.h"

#include <abele/popops.h>

#include <string.h>

enum { TO, FROM, LENGTHS, FROM_OFFSETS, TO_OFFSETS, OPERANDS };
enum { GRAIN_BYTES = 1024, BYTES_PER_CYCLE = 4 };

static bool plan_ranges(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands;
    bool fits = call->operand_count == OPERANDS && operands[TO].rank == 2 && operands[FROM].rank == 2 &&
                operands[TO].type == operands[FROM].type && operands[TO].shape[1] == operands[FROM].shape[1];
    for (size_t o = LENGTHS; fits && o < OPERANDS; o++)
        fits = operands[o].rank == 1 && operands[o].count == operands[LENGTHS].count &&
               ab_is_index_type(operands[o].type);
    if (!fits)
        return ab_fail(ABELE_ERROR_SHAPE, "a sequence slice takes two tensors with entries of one type and "
                                          "size, and three equally long vectors of integers");
    const size_t bytes = abele_type_size(operands[TO].type);
    plan->never_fails = true;
    plan->spaces[0] = (abele_space){operands[TO].count > 0 && operands[FROM].count > 0,
                                    {operands[TO].shape[1]},
                                    {GRAIN_BYTES / bytes},
                                    (double)(operands[TO].shape[0] + operands[LENGTHS].count)};
    plan->cycles = AB_MIN(operands[TO].count, operands[FROM].count) * bytes / BYTES_PER_CYCLE;
    return true;
}

static bool run_ranges(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *operands = call->operands, *to = &operands[TO], *from = &operands[FROM];
    const size_t width = to->shape[1], bytes = (box->end[0] - box->begin[0]) * abele_type_size(to->type);
    for (ptrdiff_t i = 0; i < (ptrdiff_t)operands[LENGTHS].count; i++) {
        size_t read = (size_t)ab_index_at(&operands[FROM_OFFSETS], i);
        size_t written = (size_t)ab_index_at(&operands[TO_OFFSETS], i);
        for (int64_t left = ab_index_at(&operands[LENGTHS], i);
             left > 0 && read < from->shape[0] && written < to->shape[0]; left--)
            memcpy(ab_element_at(to, written++ * width + box->begin[0]),
                   ab_element_at(from, read++ * width + box->begin[0]), bytes);
    }
    return true;
}

static void touch_ranges(const abele_kernel_call *call, size_t stage, const abele_box *box,
                         abele_region_visitor *visit, void *context)
{
    (void)stage;
    for (size_t o = 0; o < OPERANDS; o++) {
        const abele_array *operand = &call->operands[o];
        if (o < LENGTHS)
            ab_touch_matrix(call, o, operand->shape[0], 0, operand->shape[0], box->begin[0], box->end[0],
                            visit, context);
        else
            ab_touch_range(call, o, 0, operand->count, visit, context);
    }
}

static const abele_kernel ranges_kernel = {.struct_size = sizeof(abele_kernel),
                                           .name = "abele.copy_ranges",
                                           .plan = plan_ranges,
                                           .run_box = run_ranges,
                                           .touch = touch_ranges};

__attribute__((constructor)) static void register_ranges(void)
{
    abele_kernel_register(&ranges_kernel);
}

abele_program *abele_popops_copy_ranges(const abele_tensor *to, const abele_tensor *from,
                                        const abele_tensor *lengths, const abele_tensor *from_offsets,
                                        const abele_tensor *to_offsets)
{
    if (!ab_given(to) || !ab_given(from))
        return NULL;
    if (abele_tensor_rank(to) < 2 || abele_tensor_rank(from) < 2)
        return ab_fail(ABELE_ERROR_SHAPE, "sequence slice from %s to %s: both need two dimensions or more",
                       ab_operand_phrase(from).text, ab_operand_phrase(to).text);
    if (abele_tensor_shape(to)[0] == 0 || abele_tensor_shape(from)[0] == 0)
        return abele_program_sequence(0, NULL);
    const abele_operand operands[] = {
        {abele_tensor_flatten_dims(to, 1, abele_tensor_rank(to)), ABELE_OPERAND_UPDATE},
        {abele_tensor_flatten_dims(from, 1, abele_tensor_rank(from)), ABELE_OPERAND_READ},
        {lengths, ABELE_OPERAND_READ},
        {from_offsets, ABELE_OPERAND_READ},
        {to_offsets, ABELE_OPERAND_READ}};
    /* Any entry may go anywhere, so the metadata is not paired place by place. */
    return abele_program_copy_metadata(
        abele_program_kernel(ranges_kernel.name, OPERANDS, operands, NULL, 0),
        abele_tensor_broadcast(from, 0, abele_tensor_count(from) == abele_tensor_count(to) ? 2 : 1), to);
}
