/* Makes each vertex one function.
 *
 * In: the program. Out: the same with every call of its own functions inlined, but for recursive ones, and
 * with locals turned into values. Calls of libm go to the functions of wide_maths.h, which give the same
 * results. */
#include "lanes.h"

/* Of code that is not optimised, which shrinks about tenfold. */
enum { MOST_INSTRUCTIONS = 400000 };

static size_t inlined_length(ab_table *lengths, LLVMValueRef function)
{
    size_t *known = ab_table_slot(lengths, &function, sizeof function), length = 0;
    if (*known != AB_ABSENT)
        return *known;
    *known = 0; /* for a recursive call */
    IR_EACH_INSTRUCTION (instruction, function)
        length += 1 + (ir_callee(instruction) ? inlined_length(lengths, ir_callee(instruction)) : 0);
    return *known = AB_MIN(length, MOST_INSTRUCTIONS);
}

void lanes_check_inlining(lanes_function *self)
{
    if (inlined_length(&self->numbers, self->function) == MOST_INSTRUCTIONS)
        lanes_refuse(self, NULL, "its code is too long");
}

static void use_wide_maths(const ir_program *program)
{
    static const char prefix[] = "abele_wide_";
    IR_EACH_FUNCTION (wide, program->module) {
        if (!ab_starts_with(ir_name(wide), prefix))
            continue;
        ir_make_internal(wide);
        LLVMValueRef plain = LLVMGetNamedFunction(program->module, ir_name(wide) + strlen(prefix));
        if (!plain || !LLVMIsDeclaration(plain))
            continue;
        IR_EACH_USE (use, plain) {
            LLVMValueRef call = LLVMGetUser(use);
            if (ir_callee(call) == plain && LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)) != wide)
                LLVMSetOperand(call, ir_operand_count(call) - 1, wide);
        }
    }
}

#define ROUND                                                                                                \
    "always-inline,globaldce,function(lower-expect,sroa,early-cse,lower-constant-intrinsics,instsimplify,"   \
    "simplifycfg,sroa,adce),globalopt"

void lanes_inline_everything(const ir_program *program)
{
    use_wide_maths(program);
    IR_EACH_FUNCTION (function, program->module) {
        /* UBSan's tests are of addresses as a plain vertex has them. */
        IR_EACH_INSTRUCTION (instruction, function)
            if (ir_calls(instruction, "__ubsan_handle_*"))
                LLVMInstructionEraseFromParent(instruction);
        if (LLVMGetLinkage(function) != LLVMInternalLinkage)
            continue;
        LLVMRemoveEnumAttributeAtIndex(function, IR_WHOLE_FUNCTION, ir_attribute("optnone"));
        LLVMRemoveEnumAttributeAtIndex(function, IR_WHOLE_FUNCTION, ir_attribute("noinline"));
        LLVMAddAttributeAtIndex(
            function, IR_WHOLE_FUNCTION,
            LLVMCreateEnumAttribute(LLVMGetGlobalContext(), ir_attribute("alwaysinline"), 0));
    }
    /* The first round shows where calls through pointers go. */
    ir_run(program, "globaldce,inferattrs," ROUND "," ROUND);
}
