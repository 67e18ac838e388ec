/* Optimises each type's compute() by itself, into about what a compiler for the IPU would select from:
 * nothing is vectorised, and only short loops of a constant length are unrolled. The results keep their bits,
 * unless they obey the floating-point mode.
 *
 * That compiler tells pointers from data by their types, so it reads a field's pointers once for a loop. And
 * every list has a pointer for each row. Both are stated here, which is why metered code needs tables. */
#include "worker.h"

LLVMValueRef worker_root_of(const ir_program *program, const ab_codelet_type *type)
{
    return type->problem_code == ABELE_OK ? ir_function_of(program, type, AB_SYMBOL_CALL) : NULL;
}

static void set_flag(LLVMValueRef function, LLVMAttributeIndex index, const char *name)
{
    LLVMAddAttributeAtIndex(function, index,
                            LLVMCreateEnumAttribute(LLVMGetGlobalContext(), ir_attribute(name), 0));
}

static void keep_apart(LLVMValueRef root)
{
    LLVMSetLinkage(root, LLVMExternalLinkage);
    LLVMRemoveEnumAttributeAtIndex(root, IR_WHOLE_FUNCTION, ir_attribute("alwaysinline"));
    IR_EACH_USE (use, root)
        if (ir_callee(LLVMGetUser(use)) == root) {
            LLVMRemoveCallSiteEnumAttribute(LLVMGetUser(use), IR_WHOLE_FUNCTION,
                                            ir_attribute("alwaysinline"));
            LLVMAddCallSiteAttribute(
                LLVMGetUser(use), IR_WHOLE_FUNCTION,
                LLVMCreateEnumAttribute(LLVMGetGlobalContext(), ir_attribute("noinline"), 0));
        }
}

static void note(LLVMValueRef load, const char *kind)
{
    LLVMSetMetadata(load, LLVMGetMDKindID(kind, (unsigned)strlen(kind)), LLVMMDNode(NULL, 0));
}

static bool loads_table(LLVMValueRef load, LLVMValueRef object, const ab_vertex_type *type)
{
    LLVMValueRef address = LLVMIsALoadInst(load) ? LLVMIsAGetElementPtrInst(LLVMGetOperand(load, 0)) : NULL;
    if (!address || LLVMGetTypeKind(LLVMTypeOf(load)) != LLVMPointerTypeKind ||
        LLVMGetOperand(address, 0) != object || LLVMGetGEPSourceElementType(address) != LLVMInt8Type() ||
        !LLVMIsAConstantInt(LLVMGetOperand(address, 1)))
        return false;
    for (const abele_field *field = type->fields; field < type->fields + type->field_count; field++)
        if (field->form == ABELE_FORM_ROWS && LLVMConstIntGetZExtValue(LLVMGetOperand(address, 1)) ==
                                                  field->offset + offsetof(abele_rows_layout, table))
            return true;
    return false;
}

static void describe_object(LLVMValueRef root, const ab_vertex_type *type)
{
    LLVMValueRef object = LLVMGetParam(root, 0);
    if (!(type->traits & AB_TRAIT_WAITS))
        set_flag(root, 1, "noalias");
    LLVMAddAttributeAtIndex(root, 1,
                            LLVMCreateEnumAttribute(LLVMGetGlobalContext(), ir_attribute("dereferenceable"),
                                                    AB_MAX(type->size, 1)));
    IR_EACH_INSTRUCTION (instruction, root) {
        if (loads_table(instruction, object, type)) {
            note(instruction, "nonnull");
            note(instruction, "noundef");
        } else if (LLVMIsALoadInst(instruction) &&
                   loads_table(ir_base(LLVMGetOperand(instruction, 0)), object, type)) {
            note(instruction, "invariant.load");
        }
    }
}

/* A loop that became a call would lose its count. */
static void keep_copying_loops(LLVMValueRef function)
{
    static const char *const names[] = {"no-builtin-memcpy", "no-builtin-memmove", "no-builtin-memset"};
    for (size_t i = 0; i < AB_COUNT_OF(names); i++)
        LLVMAddTargetDependentFunctionAttr(function, names[i], "");
}

void worker_prepare(const ir_program *program, const ab_codelet_types *types)
{
    for (const ab_codelet_type *type = types->items; type < types->items + types->count; type++)
        if (worker_root_of(program, type))
            keep_apart(worker_root_of(program, type));
    ir_remove_sanitizers(program);
    ir_forget_mode(program);
    worker_mark_builtins(program);
    ir_simplify(program);
    ir_run(program, "function(instcombine<no-verify-fixpoint>)");
    for (const ab_codelet_type *type = types->items; type < types->items + types->count; type++)
        if (worker_root_of(program, type))
            describe_object(worker_root_of(program, type), &type->public);
    IR_EACH_FUNCTION (function, program->module)
        if (!LLVMIsDeclaration(function))
            keep_copying_loops(function);
    ir_run(program, "thinlto-pre-link<O3>,function(loop-simplify)");
}
