/* Casts to and from FP8. The metadata is an operand with an element for each, and nearly always uniform. */
#include "ops/quarter.h"

#include "ops/box.h"
#include "ops/walk.h"

#include <abele/quarter.h>

enum { BLOCK = 256, OPERATIONS_PER_ELEMENT = 32, ELEMENTS_PER_CYCLE = 2 };

/* Where only one side is FP8, both sides have its metadata. */
enum { TO, FROM, TO_METADATA, FROM_METADATA, OPERANDS };

static bool plan_cast(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands;
    bool fits = call->operand_count == OPERANDS && call->parameter_bytes == 1 &&
                (operands[TO].type == ABELE_QUARTER || operands[FROM].type == ABELE_QUARTER);
    for (size_t o = FROM; fits && o < OPERANDS; o++)
        fits = operands[o].count == operands[TO].count && (o == FROM || operands[o].type == ABELE_UINT8);
    if (!fits)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "an FP8 cast takes two tensors and the metadata of each element");
    plan->never_fails = true;
    plan->strided = ABELE_ALL_OPERANDS;
    plan->is_pointwise = true;
    plan->spaces[0] = ab_flat_space(&operands[TO], OPERATIONS_PER_ELEMENT);
    plan->cycles = ab_divide_up(operands[TO].count, ELEMENTS_PER_CYCLE);
    return true;
}

static void cast_alike(const abele_kernel_call *call, void *to, uint8_t to_metadata, const void *from,
                       uint8_t from_metadata, size_t count)
{
    abele_type to_type = call->operands[TO].type, from_type = call->operands[FROM].type;
    if (to_type != ABELE_QUARTER) {
        abele_quarter_decode(to_type, to, from_metadata, from, count);
        return;
    }
    float values[BLOCK];
    if (from_type == ABELE_QUARTER) {
        abele_quarter_decode(ABELE_FLOAT, values, from_metadata, from, count);
        from = values;
        from_type = ABELE_FLOAT;
    }
    abele_quarter_encode(to, to_metadata, *(const uint8_t *)call->parameters != 0, from_type, from, count);
}

static bool run_cast(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    ab_walk walks[OPERANDS];
    for (size_t o = 0; o < OPERANDS; o++)
        ab_walk_begin(&walks[o], &call->operands[o], NULL);
    for (size_t begin = box->begin[0]; begin < box->end[0]; begin += BLOCK) {
        const size_t length = AB_MIN(box->end[0] - begin, BLOCK);
        uint64_t results[BLOCK], elements[BLOCK];
        uint8_t bytes[2][BLOCK];
        const char *from = ab_walk_read(&walks[FROM], begin, length, elements);
        const uint8_t *written = ab_walk_read(&walks[TO_METADATA], begin, length, bytes[0]);
        const uint8_t *read = ab_walk_read(&walks[FROM_METADATA], begin, length, bytes[1]);
        for (size_t first = 0, end = 0; first < length; first = end) {
            while (end < length && written[end] == written[first] && read[end] == read[first])
                end++;
            cast_alike(call, (char *)results + first * walks[TO].element_bytes, written[first],
                       from + first * walks[FROM].element_bytes, read[first], end - first);
        }
        ab_walk_write(&walks[TO], begin, length, results);
    }
    return true;
}

static const abele_kernel cast_kernel = {
    .struct_size = sizeof(abele_kernel), .name = "abele.quarter", .plan = plan_cast, .run_box = run_cast};

__attribute__((constructor)) static void register_quarter(void)
{
    abele_kernel_register(&cast_kernel);
}

abele_program *abele_op_convert_quarters(const abele_tensor *from, const abele_tensor *to, bool saturates)
{
    if (!ab_given(from) || !ab_given(to))
        return NULL;
    const bool reads = abele_tensor_type(from) == ABELE_QUARTER,
               writes = abele_tensor_type(to) == ABELE_QUARTER;
    if (abele_tensor_count(from) != abele_tensor_count(to) || !(reads || writes))
        return ab_fail(reads || writes ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "FP8 cast of %s to %s: one must hold quarters, and both equally many elements",
                       ab_operand_phrase(from).text, ab_operand_phrase(to).text);
    if (abele_tensor_count(to) == 0)
        return abele_program_sequence(0, NULL);
    from = abele_tensor_reshape(from, abele_tensor_rank(to), abele_tensor_shape(to));
    const abele_operand operands[] = {{to, ABELE_OPERAND_WRITE},
                                      {from, ABELE_OPERAND_READ | ABELE_OPERAND_ELEMENTWISE},
                                      {abele_tensor_metadata_of_each(writes ? to : from), ABELE_OPERAND_READ},
                                      {abele_tensor_metadata_of_each(reads ? from : to), ABELE_OPERAND_READ}};
    return abele_program_kernel(cast_kernel.name, OPERANDS, operands, &(uint8_t){saturates}, 1);
}

bool ab_needs_metadata(const abele_tensor *tensor, abele_values value)
{
    double number = 0;
    if (tensor && abele_tensor_type(tensor) == ABELE_QUARTER && value.type != ABELE_QUARTER &&
        abele_type_size(value.type) && value.count == 1 && value.data)
        abele_type_convert(ABELE_DOUBLE, &number, value.type, value.data, 1);
    return number != 0;
}

bool ab_quarter_constant(const char *verb, const abele_tensor *tensor, abele_values value, uint8_t *bits)
{
    if (value.type == ABELE_QUARTER)
        return abele_type_convert(ABELE_QUARTER, bits, ABELE_QUARTER, value.data, 1);
    if (!ab_needs_metadata(tensor, value))
        return abele_quarter_encode(bits, 0, false, value.type, value.data, 1);
    const abele_tensor *metadata = abele_tensor_metadata(tensor);
    const uint8_t *known = metadata ? abele_tensor_constant_value(metadata) : NULL;
    const abele_tensor *ends[] = {abele_tensor_metadata_of_each(tensor)};
    if (!known || !ends[0] || !ab_drop_aliases(1, ends) || abele_tensor_count(ends[0]) > 1)
        return ab_fail(ABELE_ERROR_UNSUPPORTED,
                       "%s of %s: a number other than 0 needs its metadata to be one constant", verb,
                       ab_operand_phrase(tensor).text);
    return abele_quarter_encode(bits, *known, false, value.type, value.data, 1);
}

abele_program *ab_fill_quarters(const abele_tensor *tensor, abele_values value)
{
    abele_graph *graph = abele_tensor_graph(tensor);
    const abele_tensor *number = abele_graph_add_constant(graph, "fill", value.type, 0, NULL, value);
    if (!abele_graph_map(graph, number, 0) || !ab_drop_aliases(1, &tensor))
        return NULL;
    return abele_op_convert_quarters(
        abele_tensor_broadcast_to(number, abele_tensor_rank(tensor), abele_tensor_shape(tensor)), tensor,
        false);
}
