/* What the passes of abele-ir share: walking LLVM's IR, and running LLVM's own passes.
 *
 * The program does one task and ends, so all its memory comes from one arena and none is given back. */
#ifndef AB_IR_IR_H
#define AB_IR_IR_H

#include "base/table.h"
#include "codelet/analysis/ir_task.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

/* The functions that clang itself calls for a sanitizer. The program that loads the code has them. */
#define AB_SANITIZER_SYMBOLS "__ubsan_* __asan_* __sanitizer_* __msan_* __tsan_*"

typedef struct ir_program {
    ab_arena *arena;
    LLVMTargetMachineRef machine;
    LLVMModuleRef module;
} ir_program;

typedef AB_ARRAY(LLVMValueRef) ir_values;

/* The body may erase the item in hand, and does not see what it inserts next to that. */
#define IR_EACH(Type, item, first, next)                                                                     \
    for (Type item = (first), after_##item; item && (after_##item = next(item), true); item = after_##item)
#define IR_EACH_FUNCTION(function, module)                                                                   \
    IR_EACH (LLVMValueRef, function, LLVMGetFirstFunction(module), LLVMGetNextFunction)
#define IR_EACH_VARIABLE(variable, module)                                                                   \
    IR_EACH (LLVMValueRef, variable, LLVMGetFirstGlobal(module), LLVMGetNextGlobal)
#define IR_EACH_USE(use, value) IR_EACH (LLVMUseRef, use, LLVMGetFirstUse(value), LLVMGetNextUse)
#define IR_EACH_INSTRUCTION(instruction, function)                                                           \
    IR_EACH (LLVMBasicBlockRef, block_, LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock)             \
        IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(block_), LLVMGetNextInstruction)

/* Prints the message, which libabele passes on, and ends the program. */
__attribute__((noreturn, format(printf, 1, 2))) void ir_fail(const char *format, ...);

const char *ir_name(LLVMValueRef value);

/* As C++ spells it. */
const char *ir_readable_name(ab_arena *arena, LLVMValueRef value);

/* The functions, variables and aliases of a module. */
ir_values ir_globals(const ir_program *program);

/* The function of one of a type's symbols, or NULL. */
LLVMValueRef ir_function_of(const ir_program *program, const ab_codelet_type *type, const char *suffix);

/* Adds a value to a set, and returns whether it is new there. */
bool ir_visit(ab_table *set, const void *value);

static inline unsigned ir_operand_count(LLVMValueRef user)
{
    return (unsigned)LLVMGetNumOperands(user);
}

/* Of a vector's elements, or else the type itself. */
static inline LLVMTypeRef ir_lane_type(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

/* What a phi takes from a block that leads to it. */
LLVMValueRef ir_incoming(LLVMValueRef phi, LLVMBasicBlockRef from);

bool ir_is_call(LLVMValueRef value);

/* The function that a call names; NULL for any other value, a call through a pointer included. */
LLVMValueRef ir_callee(LLVMValueRef value);

/* Whether the value calls one of `names` (see ab_is_among). */
bool ir_calls(LLVMValueRef value, const char *names);

/* A pointer without its offsets. */
LLVMValueRef ir_base(LLVMValueRef pointer);

/* The terms that a getelementptr adds to its pointer, one at a time: each is `index` times `scale` bytes. */
typedef struct ir_address_walk {
    LLVMValueRef index;
    uint64_t scale;

    LLVMTargetDataRef layout;
    LLVMValueRef address;
    LLVMTypeRef type;
    unsigned operand;
} ir_address_walk;

ir_address_walk ir_address_begin(LLVMTargetDataRef layout, LLVMValueRef address);
bool ir_address_next(ir_address_walk *walk);

/* 0 for what is neither a pointer nor an integer of at most 64 bits. */
unsigned ir_bits_of(LLVMValueRef value);

size_t ir_bytes(const ir_program *program, LLVMTypeRef type);

/* The kind of the metadata on a variable of which a source's two builds each keep their own. Both have the
 * same node there. */
static inline unsigned ir_twin_kind(void)
{
    return LLVMGetMDKindID("abele.twin", sizeof "abele.twin" - 1);
}

/* The kind of an attribute, and the index of those that are on no parameter. */
unsigned ir_attribute(const char *name);
#define IR_WHOLE_FUNCTION ((LLVMAttributeIndex)LLVMAttributeFunctionIndex)

/* Calls one of the functions of Abele's headers, just before an instruction and on its line. */
LLVMValueRef ir_insert_call(const ir_program *program, LLVMValueRef before, const char *name, size_t count,
                            const LLVMValueRef *arguments);

/* Calls one of LLVM's intrinsics. `overloads` are the types that its full name ends with. */
LLVMValueRef ir_build_intrinsic(LLVMBuilderRef builder, const char *name, size_t overload_count,
                                const LLVMTypeRef *overloads, size_t count, const LLVMValueRef *arguments);

static inline LLVMValueRef ir_i64(uint64_t value)
{
    return LLVMConstInt(LLVMInt64Type(), value, false);
}

/* Whether a function of Abele's headers calls into libabele. Those are neither inlined nor checked. */
bool ir_is_hook(LLVMValueRef function);

/* Lets LLVM change or remove a definition as it likes. */
void ir_make_internal(LLVMValueRef global);

/* `passes` is in the syntax of `opt -passes`. */
void ir_run(const ir_program *program, const char *passes);

/* The same, but LLVM's ready-made pipelines unroll no loop. */
void ir_run_keeping_loops(const ir_program *program, const char *passes);

/* Removes the calls of sanitizers' checks, which pass on the address of everything. */
void ir_remove_sanitizers(const ir_program *program);

/* Inlines all that is not large, and turns locals into values. It moves no access and removes no effect. */
void ir_simplify(const ir_program *program);

#endif
