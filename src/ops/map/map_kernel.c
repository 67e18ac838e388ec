/* An interpreter whose registers are blocks of elements. Each instruction is one vectorised primitive over a
 * block, which spreads the cost of interpreting it, and the registers stay in the first-level cache, so
 * memory sees each operand once. Contiguous operands are used where they lie. */
#include "ops/map/map_kernel.h"

#include "ops/walk.h"

#include <string.h>

/* Elements in a register. */
#define BLOCK 256

/* The extra line keeps registers from falling into the same cache sets. */
#define REGISTER_BYTES (BLOCK * sizeof(uint64_t) + AB_CACHE_LINE)

static size_t count_instructions(const abele_kernel_call *call)
{
    return ab_map_code_length(call->parameter_bytes);
}

/* An IPU computes in halves where the host widens them, so casts and what serves them can be left out. */
static uint64_t cycles_per_element(const abele_kernel_call *call, bool counts_casts)
{
    const ab_map_code *code = call->parameters;
    uint64_t cycles = 0;
    for (size_t i = 0; i < count_instructions(call); i++) {
        const ab_value *value = &code->instructions[i].value;
        if (counts_casts || (value->operation != ABELE_OP_CAST && !value->bits))
            cycles += ab_operation(value->operation)->cycles;
    }
    return AB_MAX(cycles, 1);
}

/* ---- Checking code, which may come from a file ---- */

/* `types` holds the type of what is in each register, or 0. */
static bool check_instruction(const abele_kernel_call *call, const ab_instruction *instruction,
                              uint8_t *types)
{
    const ab_map_code *code = call->parameters;
    const ab_value *value = &instruction->value;
    const uint64_t result = instruction->result;
    if (value->operation == ABELE_OP_TENSOR || value->operation >= AB_OPERATION_COUNT ||
        !ab_is_arithmetic(value->type) || result >= code->register_count)
        return false;
    if (result < call->operand_count &&
        (result >= code->output_count || value->operation == ABELE_OP_NUMBER ||
         value->type != call->operands[result].type))
        return false;

    for (size_t i = 0; i < AB_COUNT_OF(value->arguments); i++) {
        const uint32_t argument = value->arguments[i];
        const abele_type wanted =
            value->operation == ABELE_OP_SELECT && i == 2 ? ABELE_BOOL : value->argument_type;
        if (argument >= code->register_count ||
            (value->operation != ABELE_OP_NUMBER &&
             (argument == result || !ab_is_arithmetic(wanted) || types[argument] != wanted)))
            return false;
    }
    types[result] = value->type;
    return value->operation == ABELE_OP_NUMBER || value->operation == ABELE_OP_CAST ||
           (ab_primitive_for(value->operation, value->argument_type) &&
            value->type == (ab_gives_bool(value->operation) ? ABELE_BOOL : value->argument_type));
}

static bool check_code(const abele_kernel_call *call)
{
    const ab_map_code *code = call->parameters;
    if (call->parameter_bytes < sizeof *code ||
        (call->parameter_bytes - sizeof *code) % sizeof(ab_instruction) || code->output_count == 0 ||
        code->output_count > call->operand_count || code->register_count < call->operand_count ||
        code->register_count > call->operand_count + count_instructions(call))
        return false;

    uint8_t *types = AB_NEW(uint8_t, code->register_count);
    bool is_valid = true;
    for (size_t o = 0; is_valid && o < call->operand_count; o++) {
        const abele_array *operand = &call->operands[o];
        is_valid = operand->rank == call->operands->rank && ab_is_arithmetic(operand->type);
        for (size_t dim = 0; is_valid && dim < operand->rank; dim++)
            is_valid = operand->shape[dim] == call->operands->shape[dim];
        types[o] = o < code->output_count ? 0 : (uint8_t)operand->type;
    }
    for (size_t i = 0; is_valid && i < count_instructions(call); i++)
        is_valid = check_instruction(call, &code->instructions[i], types);
    for (size_t o = 0; is_valid && o < code->output_count; o++)
        is_valid = types[o] != 0;
    free(types);
    return is_valid;
}

/* ---- Running it ---- */

/* An instruction that is ready to run. */
typedef struct action {
    ab_primitive *primitive; /* NULL for a cast */
    const ab_instruction *instruction;
} action;

/* The state of one box. The arrays are in its scratch. */
typedef struct machine {
    const ab_map_code *code;
    size_t operand_count, action_count;
    char *blocks;
    ab_walk *walks;
    action *actions;
    void **registers; /* each is its block, or elements of an operand */
    bool writes_in_place;
} machine;

static size_t scratch_bytes(const abele_kernel_call *call)
{
    const ab_map_code *code = call->parameters;
    return code->register_count * (REGISTER_BYTES + sizeof(void *)) + call->operand_count * sizeof(ab_walk) +
           count_instructions(call) * sizeof(action);
}

static void *block_of(const machine *self, size_t number)
{
    return self->blocks + number * REGISTER_BYTES;
}

/* No result depends on the order of the elements, so they are taken as the first output lies in memory. */
static void order_by_strides(const abele_array *array, size_t *order)
{
    for (size_t dim = 0; dim < array->rank; dim++) {
        size_t place = dim;
        for (; place > 0 && labs(array->strides[order[place - 1]]) < labs(array->strides[dim]); place--)
            order[place] = order[place - 1];
        order[place] = dim;
    }
}

static void fill_register(char *block, const ab_value *number, size_t count)
{
    const size_t bytes = abele_type_size(number->type);
    memcpy(block, &number->bits, bytes);
    for (size_t done = 1; done < count; done *= 2)
        memcpy(block + done * bytes, block, AB_MIN(done, count - done) * bytes);
}

/* Sets up everything that is the same for each block of at most `count` elements. */
static machine start(const abele_kernel_call *call, size_t count)
{
    machine self = {call->parameters, call->operand_count, .blocks = call->scratch};
    self.walks = block_of(&self, self.code->register_count);
    self.actions = (action *)(self.walks + self.operand_count);
    self.registers = (void **)(self.actions + count_instructions(call));
    for (size_t r = 0; r < self.code->register_count; r++)
        self.registers[r] = block_of(&self, r);

    size_t order[ABELE_MAX_RANK];
    order_by_strides(call->operands, order);
    for (size_t o = 0; o < self.operand_count; o++) {
        ab_walk_begin(&self.walks[o], &call->operands[o], order);
        if (ab_walk_is_uniform(&self.walks[o]))
            ab_walk_read(&self.walks[o], 0, count, self.registers[o]);
    }
    for (size_t i = 0; i < count_instructions(call); i++) {
        const ab_instruction *instruction = &self.code->instructions[i];
        const ab_value *value = &instruction->value;
        if (value->operation == ABELE_OP_NUMBER)
            fill_register(block_of(&self, instruction->result), value, count);
        else
            self.actions[self.action_count++] =
                (action){ab_primitive_for(value->operation, value->argument_type), instruction};
    }
    /* One of several outputs may be an input that is still needed. */
    self.writes_in_place = self.code->output_count == 1 && ab_walk_is_contiguous(self.walks);
    return self;
}

static void run_block(const machine *self, size_t begin, size_t count)
{
    void **registers = self->registers;
    for (size_t o = self->writes_in_place ? 0 : self->code->output_count; o < self->operand_count; o++) {
        const ab_walk *walk = &self->walks[o];
        if (ab_walk_is_contiguous(walk))
            registers[o] = walk->data + begin * walk->element_bytes;
        else if (!ab_walk_is_uniform(walk))
            registers[o] = (void *)ab_walk_read(walk, begin, count, block_of(self, o));
    }

    for (size_t a = 0; a < self->action_count; a++) {
        const action *next = &self->actions[a];
        const ab_value *value = &next->instruction->value;
        void *result = registers[next->instruction->result];
        const void *first = registers[value->arguments[0]];
        if (next->primitive)
            next->primitive(result, first, registers[value->arguments[1]], registers[value->arguments[2]],
                            count);
        else if (ab_value_saturates(value))
            ab_saturate(result, value->argument_type, first, count);
        else
            ab_convert(value->type, result, value->argument_type, first, count);
    }

    for (size_t o = 0; !self->writes_in_place && o < self->code->output_count; o++)
        ab_walk_write(&self->walks[o], begin, count, registers[o]);
}

static bool run_map(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const size_t begin = box->begin[0], end = box->end[0];
    const machine self = start(call, AB_MIN(end - begin, BLOCK));
    for (size_t at = begin; at < end; at += BLOCK)
        run_block(&self, at, AB_MIN(end - at, BLOCK));
    return true;
}

static bool plan_map(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!check_code(call))
        return ab_fail(ABELE_ERROR_ARGUMENT, "map: the code is malformed, or does not fit its %zu operands",
                       call->operand_count);
    plan->never_fails = true;
    plan->strided = ABELE_ALL_OPERANDS;
    plan->spaces[0] =
        (abele_space){1, {call->operands->count}, .operations = 2 * (double)cycles_per_element(call, true)};
    plan->scratch_bytes = scratch_bytes(call);
    plan->is_pointwise = true;
    plan->cycles = call->operands->count * cycles_per_element(call, false);
    return true;
}

__attribute__((constructor)) static void register_map(void)
{
    abele_kernel_register(&(abele_kernel){
        .struct_size = sizeof(abele_kernel), .name = AB_MAP_KERNEL, .plan = plan_map, .run_box = run_map});
}
