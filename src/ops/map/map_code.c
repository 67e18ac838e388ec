#include "ops/map/map_code.h"

typedef struct allocator {
    ab_map_code *code;
    size_t instruction_count;
    uint32_t *registers; /* by value */
    size_t *last_uses;   /* by value: the last value that is made from it, or SIZE_MAX for a result */
    AB_ARRAY(uint32_t) unused;
} allocator;

static void emit(allocator *self, ab_value value, uint32_t result)
{
    for (size_t i = 0; ab_is_computed(&value) && i < AB_COUNT_OF(value.arguments); i++)
        value.arguments[i] = self->registers[value.arguments[i]];
    self->code->instructions[self->instruction_count++] = (ab_instruction){value, result};
}

/* Gives a computed value a register, and takes back those of the arguments that it is the last to use. */
static uint32_t place(allocator *self, const ab_value *values, size_t index)
{
    const uint32_t result = self->unused.count ? self->unused.items[--self->unused.count]
                                               : (uint32_t)self->code->register_count++;
    for (size_t i = 0; i < AB_COUNT_OF(values->arguments); i++) {
        const uint32_t argument = values[index].arguments[i];
        if (self->last_uses[argument] == index && ab_is_computed(&values[argument])) {
            AB_PUSH(&self->unused, self->registers[argument]);
            self->last_uses[argument] = 0;
        }
    }
    return result;
}

ab_map_code *ab_map_code_generate(const ab_value *values, size_t value_count, size_t input_count,
                                  size_t output_count, const size_t *results, size_t *bytes)
{
    allocator self = {
        .code = ab_alloc(1, sizeof(ab_map_code) + (value_count + output_count) * sizeof(ab_instruction)),
        .registers = AB_NEW(uint32_t, value_count),
        .last_uses = AB_NEW(size_t, value_count)};
    self.code->output_count = output_count;
    self.code->register_count = output_count + input_count;
    for (size_t v = 0; v < value_count; v++)
        for (size_t i = 0; ab_is_computed(&values[v]) && i < AB_COUNT_OF(values->arguments); i++)
            self.last_uses[values[v].arguments[i]] = v;
    for (size_t r = 0; r < output_count; r++)
        self.last_uses[results[r]] = SIZE_MAX;

    const bool ends_in_output =
        output_count == 1 && results[0] == value_count - 1 && ab_is_computed(&values[results[0]]);
    for (size_t v = 0; v < value_count; v++) {
        if (values[v].operation == ABELE_OP_TENSOR) {
            self.registers[v] = (uint32_t)(output_count + values[v].bits);
        } else if (ab_is_computed(&values[v]) || self.last_uses[v]) { /* a number may have been cast away */
            self.registers[v] = !ab_is_computed(&values[v])         ? (uint32_t)self.code->register_count++
                                : ends_in_output && v == results[0] ? 0
                                                                    : place(&self, values, v);
            emit(&self, values[v], self.registers[v]);
        }
    }
    for (size_t r = 0; !ends_in_output && r < output_count; r++) {
        const uint32_t from = (uint32_t)results[r];
        const uint8_t type = values[from].type;
        emit(&self, (ab_value){0, {from, from, from}, ABELE_OP_CAST, type, type}, (uint32_t)r);
    }
    free(self.registers);
    free(self.last_uses);
    free(self.unused.items);
    *bytes = sizeof(ab_map_code) + self.instruction_count * sizeof(ab_instruction);
    return self.code;
}

void ab_map_code_lift(const ab_map_code *code, size_t bytes, size_t *registers, ab_values *values)
{
    for (size_t i = 0; i < ab_map_code_length(bytes); i++) {
        ab_value value = code->instructions[i].value;
        for (size_t a = 0; a < AB_COUNT_OF(value.arguments); a++)
            value.arguments[a] = ab_is_computed(&value) ? (uint32_t)registers[value.arguments[a]] : 0;
        const bool is_move = value.operation == ABELE_OP_CAST && value.type == value.argument_type;
        registers[code->instructions[i].result] = is_move ? value.arguments[0] : values->count;
        if (!is_move)
            AB_PUSH(values, value);
    }
}

size_t ab_values_prune(ab_values *values, size_t result_count, size_t *results, size_t *inputs)
{
    bool *is_needed = AB_NEW(bool, values->count);
    for (size_t r = 0; r < result_count; r++)
        is_needed[results[r]] = true;
    for (size_t v = values->count; v-- > 0;)
        for (size_t a = 0;
             is_needed[v] && ab_is_computed(&values->items[v]) && a < AB_COUNT_OF(values->items->arguments);
             a++)
            is_needed[values->items[v].arguments[a]] = true;

    uint32_t *numbers = AB_NEW(uint32_t, values->count), kept = 0;
    size_t input_count = 0;
    for (size_t v = 0; v < values->count; v++) {
        ab_value value = values->items[v];
        if (!is_needed[v])
            continue;
        for (size_t a = 0; ab_is_computed(&value) && a < AB_COUNT_OF(value.arguments); a++)
            value.arguments[a] = numbers[value.arguments[a]];
        if (value.operation == ABELE_OP_TENSOR) {
            inputs[input_count] = value.bits;
            value.bits = input_count++;
        }
        numbers[v] = kept;
        values->items[kept++] = value;
    }
    values->count = kept;
    for (size_t r = 0; r < result_count; r++)
        results[r] = numbers[results[r]];
    free(numbers);
    free(is_needed);
    return input_count;
}
