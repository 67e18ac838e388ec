/* The order of the work, and what each vertex type comes to. */
#include "worker.h"

static size_t number_of(worker_program *self, LLVMValueRef function)
{
    size_t *number = ab_table_slot(&self->function_numbers, &function, sizeof function);
    if (*number == AB_ABSENT) {
        *number = self->functions.count;
        AB_APPEND(self->arena, &self->functions,
                  (worker_function){.function = function, .graph = ir_graph_of(self->arena, function)});
        worker_price_function(self, &self->functions.items[*number]);
    }
    return *number;
}

static ab_worker_type price_type(worker_program *self, const ab_codelet_type *type)
{
    ab_worker_type priced = {AB_ABSENT, 0, {AB_ABSENT, AB_ABSENT}};
    LLVMValueRef root = worker_root_of(self->program, type);
    if (!root)
        return priced;
    priced.function = number_of(self, root);
    const ir_reach reach = ir_reach_from(self->program, root);
    for (const ir_reached *at = reach.items; at < reach.items + reach.count; at++) {
        if (!LLVMIsAFunction(at->global) || LLVMIsDeclaration(at->global))
            continue;
        const size_t number = number_of(self, at->global);
        const worker_function *function = &self->functions.items[number];
        priced.code_bytes += function->code_bytes;
        for (size_t lack = 0; lack < AB_LACK_KINDS; lack++)
            priced.lacks[lack] = AB_MIN(priced.lacks[lack], function->lacks[lack]);
    }
    return priced;
}

void ir_price(const ir_program *program, ab_ir_task *task)
{
    worker_program self = {
        .program = program, .arena = program->arena, .files = &task->files, .code = &task->prices};
    worker_prepare(program, &task->types);
    for (size_t i = 0; i < task->types.count; i++) {
        const ab_worker_type priced = price_type(&self, &task->types.items[i]);
        AB_APPEND(self.arena, &self.code->types, priced);
    }
    if (task->output == AB_IR_NOTHING) {
        worker_write_outline(&self);
    } else {
        worker_insert_meter(&self);
        ir_optimise(program, AB_IR_OPTIMISED);
    }
}
