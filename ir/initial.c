/* The values that a C++ vertex's member initialisers and default constructor give its state.
 *
 * None of the user's code is run to find them. Each type has a function that constructs an object and passes
 * its state to a marker, and the optimiser folds what it can of that to constants. The graph must set the
 * rest.
 *
 * Graphcore's compiler runs no constructor, so its vertices declare one and never define it, which lets their
 * state be const. Such a constructor is taken to do nothing, but it hides its class's initialisers. */
#include "passes.h"

static const char marker[] = "abele_marks_initial";

/* Sets the type's `initial`, and says for each field whether the probe gives it a constant. */
static bool *read_values(ab_arena *arena, LLVMValueRef probe, ab_vertex_type *type)
{
    bool *is_known = AB_ARENA_NEW(arena, bool, type->field_count);
    unsigned char *initial = AB_ARENA_NEW(arena, unsigned char, type->size);
    type->initial = NULL;
    IR_EACH_INSTRUCTION (instruction, probe) {
        LLVMValueRef value =
            ir_calls(instruction, marker) ? LLVMIsAConstantInt(LLVMGetOperand(instruction, 1)) : NULL;
        if (!value)
            continue;
        const size_t f = LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0));
        const uint64_t bits = LLVMConstIntGetZExtValue(value);
        memcpy(initial + type->fields[f].offset, &bits, abele_type_size(type->fields[f].type));
        type->initial = bits ? initial : type->initial;
        is_known[f] = true;
    }
    return is_known;
}

/* If the instruction calls a default constructor of the vertex or of a base that is not defined, or marks
 * that there is none, how many of the object's first bytes that could have set. Otherwise 0. */
static uint64_t bytes_unconstructed(LLVMValueRef instruction)
{
    LLVMValueRef callee = LLVMIsACallInst(instruction) ? ir_callee(instruction) : NULL;
    if (!callee || !LLVMIsDeclaration(callee))
        return 0;
    const char *name = ir_name(callee);
    if (ab_same(name, "abele_marks_no_constructor"))
        return UINT64_MAX;
    if (!ab_starts_with(name, "_ZN") ||
        !ab_is_listed(strchr(name, 0) - AB_MIN(strlen(name), 4), "C1Ev C2Ev") ||
        LLVMGetNumArgOperands(instruction) != 1)
        return 0;
    LLVMValueRef part = LLVMGetOperand(instruction, 0), object = LLVMIsAAllocaInst(ir_base(part));
    if (!object || LLVMGetTypeKind(LLVMGetAllocatedType(object)) != LLVMArrayTypeKind)
        return 0; /* it is not the probe's bytes, but some local of a constructor */
    LLVMAttributeRef size = LLVMGetCallSiteEnumAttribute(instruction, 1, ir_attribute("dereferenceable"));
    return size && part == object ? LLVMGetEnumAttributeValue(size) : UINT64_MAX;
}

/* Leaves in `needs_value` only the fields whose initialisers are hidden, and removes what hides them. */
static void skip_missing_constructors(ab_arena *arena, LLVMValueRef probe, ab_codelet_type *type)
{
    uint64_t hidden = 0;
    IR_EACH_INSTRUCTION (instruction, probe) {
        const uint64_t bytes = bytes_unconstructed(instruction);
        hidden = AB_MAX(hidden, bytes);
        if (bytes)
            LLVMInstructionEraseFromParent(instruction);
    }
    bool *needs_value = AB_ARENA_NEW(arena, bool, type->public.field_count);
    for (size_t f = 0; type->needs_value && f < type->public.field_count; f++)
        needs_value[f] = type->needs_value[f] && type->public.fields[f].offset < hidden;
    type->needs_value = needs_value;
}

static bool has_effects(LLVMValueRef probe)
{
    IR_EACH_INSTRUCTION (instruction, probe)
        if (LLVMIsAStoreInst(instruction) ||
            (ir_is_call(instruction) && !ir_calls(instruction, "llvm.* abele_marks_initial")))
            return true;
    return false;
}

/* Whether there is nothing in a probe that optimising could fold. */
static bool is_folded(LLVMValueRef probe)
{
    IR_EACH_INSTRUCTION (instruction, probe)
        if (ir_calls(instruction, marker) && !LLVMIsAConstantInt(LLVMGetOperand(instruction, 1)))
            return false;
    return !has_effects(probe);
}

static void fold_probes(const ir_program *program, const ab_ir_task *task)
{
    for (size_t i = 0; i < task->types.count; i++) {
        LLVMValueRef call = ir_function_of(program, &task->types.items[i], AB_SYMBOL_CALL);
        if (call)
            ir_make_internal(call);
    }
    ir_run(program, "globaldce,default<O2>");
}

static void settle(ab_arena *arena, LLVMValueRef probe, ab_codelet_type *type, ab_ir_task *task)
{
    const bool *is_known = read_values(arena, probe, &type->public);
    bool *needs_value = AB_ARENA_NEW(arena, bool, type->public.field_count), needs_any = false;
    for (size_t f = 0; f < type->public.field_count; f++)
        needs_any |= needs_value[f] =
            ab_field_is_inline(&type->public.fields[f]) && (type->needs_value[f] || !is_known[f]);
    type->needs_value = needs_any ? needs_value : NULL;
    if (!needs_any && has_effects(probe) && !ab_type_is_surplus(&task->types, type))
        task->warnings =
            ab_arena_format(arena,
                            "%sthe constructor of '%s' is not run, and only the values that it gives "
                            "to state are kept; move its other work to compute()\n",
                            task->warnings ? task->warnings : "", type->public.name);
}

void ir_find_initial_state(const ir_program *program, ab_ir_task *task)
{
    bool are_folded = true; /* simplifying is enough for most */
    for (size_t i = 0; i < task->types.count; i++) {
        LLVMValueRef probe = ir_function_of(program, &task->types.items[i], AB_SYMBOL_INITIAL);
        if (probe) {
            skip_missing_constructors(program->arena, probe, &task->types.items[i]);
            are_folded &= is_folded(probe);
        }
    }
    if (!are_folded)
        fold_probes(program, task);
    for (size_t i = 0; i < task->types.count; i++) {
        LLVMValueRef probe = ir_function_of(program, &task->types.items[i], AB_SYMBOL_INITIAL);
        if (probe)
            settle(program->arena, probe, &task->types.items[i], task);
    }
}
