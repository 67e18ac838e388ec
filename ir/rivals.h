/* Compares what two modules define under one name. */
#ifndef AB_IR_RIVALS_H
#define AB_IR_RIVALS_H

#include "ir.h"

static inline bool ir_is_local(LLVMValueRef global)
{
    return LLVMGetLinkage(global) == LLVMInternalLinkage || LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

/* Each module has types and addresses of its own, so those are not compared. */
bool ir_is_same_constant(LLVMValueRef a, LLVMValueRef b);

/* Linking keeps the first of two inline functions of one name, as C++ requires them to be the same. This adds
 * a warning for each that `next` defines in another place than the program does, and with other code. */
void ir_warn_of_rivals(const ir_program *program, LLVMModuleRef next, ab_ir_task *task);

#endif
