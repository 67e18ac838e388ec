/* Makes the code count its own sites and ticks, as ab_library_load_metered describes. */
#include "worker.h"

static void add_to(LLVMBuilderRef builder, LLVMValueRef counters, size_t index, LLVMValueRef amount)
{
    LLVMValueRef counter =
        LLVMBuildGEP2(builder, LLVMInt64Type(), counters, (LLVMValueRef[]){ir_i64(index)}, 1, "");
    LLVMValueRef before = LLVMBuildLoad2(builder, LLVMInt64Type(), counter, "");
    LLVMBuildStore(builder, LLVMBuildAdd(builder, before, amount, ""), counter);
}

static void count(const worker_program *self, LLVMBuilderRef builder, LLVMValueRef meter, size_t site,
                  LLVMValueRef times)
{
    LLVMValueRef counters = LLVMBuildLoad2(builder, LLVMTypeOf(meter), meter, "");
    add_to(builder, counters, 0,
           LLVMBuildMul(builder, times, ir_i64(self->code->sites.items[site].ticks), ""));
    add_to(builder, counters, 1 + site, times);
}

static void meter_block(const worker_program *self, LLVMBuilderRef builder, LLVMValueRef meter,
                        LLVMBasicBlockRef block, size_t site)
{
    IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(block), LLVMGetNextInstruction) {
        const size_t bulk = worker_bulk_site(self, instruction);
        if (bulk == AB_ABSENT)
            continue;
        LLVMPositionBuilderBefore(builder, instruction);
        LLVMValueRef bytes = LLVMBuildIntCast2(builder, LLVMGetOperand(instruction, WORKER_LENGTH_OPERAND),
                                               LLVMInt64Type(), false, "");
        count(self, builder, meter, bulk, LLVMBuildUDiv(builder, bytes, ir_i64(WORKER_WORD_BYTES), ""));
    }
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(block));
    if (self->code->sites.items[site].ticks)
        count(self, builder, meter, site, ir_i64(1));
}

/* Any function may now write the counters, so what LLVM has found of their effects no longer holds. */
static void forget_effects(const ir_program *program)
{
    IR_EACH_FUNCTION (function, program->module) {
        if (LLVMIsDeclaration(function))
            continue;
        LLVMRemoveEnumAttributeAtIndex(function, IR_WHOLE_FUNCTION, ir_attribute("memory"));
        IR_EACH_USE (use, function)
            if (ir_is_call(LLVMGetUser(use)))
                LLVMRemoveCallSiteEnumAttribute(LLVMGetUser(use), IR_WHOLE_FUNCTION, ir_attribute("memory"));
    }
}

void worker_insert_meter(const worker_program *self)
{
    /* The codelets' constructors run before the meter is set, and count here. */
    LLVMTypeRef counters = LLVMArrayType2(LLVMInt64Type(), 1 + self->code->sites.count);
    LLVMValueRef unread = LLVMAddGlobal(self->program->module, counters, "abele_unread_counters");
    LLVMSetInitializer(unread, LLVMConstNull(counters));
    LLVMSetLinkage(unread, LLVMInternalLinkage);
    LLVMValueRef meter = LLVMAddGlobal(self->program->module, LLVMTypeOf(unread), AB_METER_SYMBOL);
    LLVMSetInitializer(meter, unread);
    LLVMSetVisibility(meter, LLVMProtectedVisibility);

    forget_effects(self->program);
    LLVMBuilderRef builder = LLVMCreateBuilder();
    for (size_t f = 0; f < self->functions.count; f++) {
        const worker_function *function = &self->functions.items[f];
        for (size_t n = 0; n < function->graph.nodes.count; n++)
            meter_block(self, builder, meter, function->graph.nodes.items[n]->block,
                        function->first_site + n);
    }
    LLVMDisposeBuilder(builder);
}
