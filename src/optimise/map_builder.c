/* Each map's code is turned back into values, with each input bound to whatever value its view holds so far.
 * Storing a value and loading it again changes no bit, so neither does leaving both out. */
#include "optimise/map_builder.h"

#include "ops/map/map_code.h"

/* A view that some map has touched, and the value that it holds now. */
typedef struct binding {
    const ab_kernel_operand *operand;
    size_t value;
    bool is_result;
} binding;

typedef struct builder {
    ab_values values;
    AB_ARRAY(binding) bindings;
    AB_ARRAY(const ab_kernel_operand *) inputs;
} builder;

static binding *binding_of(builder *self, const ab_kernel_operand *operand)
{
    for (size_t b = self->bindings.count; b-- > 0;)
        if (!operand->needs_copy && !self->bindings.items[b].operand->needs_copy &&
            ab_views_hold_same_values(&self->bindings.items[b].operand->view, &operand->view))
            return &self->bindings.items[b];
    AB_PUSH(&self->bindings, (binding){operand, AB_ABSENT, false});
    return &self->bindings.items[self->bindings.count - 1];
}

static size_t value_in(builder *self, const ab_kernel_operand *operand)
{
    binding *bound = binding_of(self, operand);
    if (bound->value == AB_ABSENT) {
        bound->value = self->values.count;
        AB_PUSH(&self->values, (ab_value){.bits = self->inputs.count,
                                          .operation = ABELE_OP_TENSOR,
                                          .type = (uint8_t)operand->view.type});
        AB_PUSH(&self->inputs, operand);
    }
    return bound->value;
}

/* `is_wanted` may be NULL for all results. */
static void add_map(builder *self, const ab_kernel_step *map, const bool *is_wanted)
{
    const ab_map_code *code = map->parameters;
    size_t *values = AB_NEW(size_t, code->register_count);
    for (size_t o = code->output_count; o < map->operand_count; o++)
        values[o] = value_in(self, &map->operands[o]);
    ab_map_code_lift(code, map->parameter_bytes, values, &self->values);
    for (size_t o = 0; o < code->output_count; o++)
        if (!is_wanted || is_wanted[o])
            *binding_of(self, &map->operands[o]) = (binding){&map->operands[o], values[o], true};
    free(values);
}

static size_t finish(builder *self, ab_optimised *program, size_t count, const size_t *steps)
{
    ab_arena *arena = &program->executable.arena;
    AB_ARRAY(ab_kernel_operand) operands = {0};
    AB_ARRAY(size_t) results = {0};
    for (const binding *at = self->bindings.items; at < self->bindings.items + self->bindings.count; at++)
        if (at->is_result) {
            AB_PUSH(&operands, *at->operand);
            AB_PUSH(&results, at->value);
        }

    size_t *inputs = AB_NEW(size_t, self->inputs.count), bytes;
    const size_t input_count = ab_values_prune(&self->values, results.count, results.items, inputs);
    for (size_t i = 0; i < input_count; i++)
        AB_PUSH(&operands, *self->inputs.items[inputs[i]]);
    for (size_t o = 0; o < operands.count; o++) { /* the maps may have seen the views in other shapes */
        operands.items[o].rank = operands.items->rank;
        operands.items[o].shape = operands.items->shape;
    }
    ab_map_code *code = ab_map_code_generate(self->values.items, self->values.count, input_count,
                                             results.count, results.items, &bytes);

    ab_kernel_step map = *ab_step_at(program, *steps)->kernel;
    map.operand_count = operands.count;
    map.operands = AB_ARENA_COPY(arena, operands.items, operands.count);
    map.parameter_bytes = bytes;
    map.parameters = ab_arena_copy(arena, code, bytes, 1);
    free(code);
    free(inputs);
    free(results.items);
    free(operands.items);
    free(self->values.items);
    free(self->bindings.items);
    free(self->inputs.items);
    return ab_replace_by_kernel(program, count, steps, map);
}

size_t ab_maps_join(ab_optimised *program, size_t count, const size_t *steps)
{
    builder self = {0};
    for (size_t s = 0; s < count; s++)
        add_map(&self, ab_step_at(program, steps[s])->kernel, NULL);
    return finish(&self, program, count, steps);
}

size_t ab_map_keep_results(ab_optimised *program, size_t step, const bool *is_wanted)
{
    builder self = {0};
    add_map(&self, ab_step_at(program, step)->kernel, is_wanted);
    return finish(&self, program, 1, &step);
}
