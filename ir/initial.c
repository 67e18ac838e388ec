/* The values that a C++ vertex's member initialisers and default constructor give its state.
 *
 * None of the user's code is run to find them. Each type has a function that constructs an object and passes
 * its state to a marker, and the optimiser folds what it can of that to constants. */
#include "passes.h"

static const char marker[] = "abele_marks_initial";

/* What is left of such a function. */
typedef struct remains {
    const char *unknown; /* the first field whose value is no constant, or NULL */
    bool has_effects, lacks_constructor;
} remains;

static remains read_probe(ab_arena *arena, LLVMValueRef probe, ab_codelet_type *codelet)
{
    ab_vertex_type *type = &codelet->public;
    bool *is_unknown = AB_ARENA_NEW(arena, bool, type->field_count);
    unsigned char *initial = AB_ARENA_NEW(arena, unsigned char, type->size);
    remains found = {0};
    type->initial = NULL;
    IR_EACH_INSTRUCTION (instruction, probe) {
        if (ir_calls(instruction, marker)) {
            const abele_field *field =
                &type->fields[LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0))];
            LLVMValueRef value = LLVMIsAConstantInt(LLVMGetOperand(instruction, 1));
            const uint64_t bits = value ? LLVMConstIntGetZExtValue(value) : 0;
            memcpy(initial + field->offset, &bits, abele_type_size(field->type));
            type->initial = bits ? initial : type->initial;
            is_unknown[field - type->fields] = !value;
            found.unknown = found.unknown || value ? found.unknown : field->name;
        } else if (ir_callee(instruction) && LLVMIsDeclaration(ir_callee(instruction)) &&
                   ir_calls(instruction, "_ZN* abele_marks_no_compute")) {
            found.lacks_constructor = true;
        } else {
            found.has_effects |= LLVMIsAStoreInst(instruction) ||
                                 (ir_is_call(instruction) && !ir_calls(instruction, "llvm.*"));
        }
    }
    codelet->needs_value = found.unknown && !found.lacks_constructor ? is_unknown : NULL;
    return found;
}

static const char *consequence(ab_arena *arena, const ab_codelet_type *type, remains found)
{
    if (found.lacks_constructor && !type->has_initialisers)
        return NULL; /* Poplar's own vertices declare one, so that their state may be const */
    if (found.unknown)
        return ab_arena_format(
            arena, "gives '%s' no value that is known when compiling; %sset it in the graph", found.unknown,
            found.lacks_constructor ? "add the file that defines the constructor, or " : "");
    if (found.lacks_constructor)
        return "needs arguments, so all state starts as zero";
    return found.has_effects
               ? "only the values that it gives to state are kept; move its other work to compute()"
               : NULL;
}

/* Returns the warnings, or NULL if there are none. */
static const char *read_probes(const ir_program *program, ab_ir_task *task)
{
    const char *warnings = NULL;
    for (size_t i = 0; i < task->types.count; i++) {
        ab_codelet_type *type = &task->types.items[i];
        LLVMValueRef probe = ir_function_of(program, type, AB_SYMBOL_INITIAL);
        const char *text =
            probe ? consequence(program->arena, type, read_probe(program->arena, probe, type)) : NULL;
        if (text && !ab_type_is_surplus(&task->types, type))
            warnings = ab_arena_format(program->arena, "%sthe constructor of '%s' is not run, and %s\n",
                                       warnings ? warnings : "", type->public.name, text);
    }
    return warnings;
}

void ir_find_initial_state(const ir_program *program, ab_ir_task *task)
{
    if (!read_probes(program, task))
        return; /* simplifying was enough, as it is for most */
    for (size_t i = 0; i < task->types.count; i++) {
        LLVMValueRef call = ir_function_of(program, &task->types.items[i], AB_SYMBOL_CALL);
        if (call)
            ir_make_internal(call);
    }
    ir_run(program, "globaldce,default<O2>");
    const char *warnings = read_probes(program, task);
    task->warnings = warnings ? warnings : "";
}
