/* From a linked program to machine code. */
#include "passes.h"

#include <llvm-c/BitWriter.h>

void ir_keep_only(const ir_program *program, const ab_words *exports)
{
    const ir_values globals = ir_globals(program);
    for (size_t i = 0; i < globals.count; i++) {
        LLVMValueRef global = globals.items[i];
        if (LLVMIsDeclaration(global))
            continue;
        /* The loader looks for the services, and later passes have yet to call the others. */
        if (ab_words_have(exports, ir_name(global)) ||
            ab_is_listed(ir_name(global), AB_SERVICES_SYMBOL " abele_hook* abele_wide_*")) {
            LLVMSetLinkage(global, LLVMExternalLinkage);
            LLVMSetVisibility(global, LLVMProtectedVisibility);
        } else {
            ir_make_internal(global);
        }
    }
    ir_run(program, "globaldce");
}

/* The analysis has shown that these are never called, but unoptimised code may still name them. */
static void define_missing_functions(const ir_program *program)
{
    LLVMBuilderRef builder = LLVMCreateBuilder();
    IR_EACH_FUNCTION (function, program->module)
        if (LLVMIsDeclaration(function) && !ir_is_provided(function)) {
            LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlock(function, ""));
            LLVMBuildUnreachable(builder);
            ir_make_internal(function);
        }
    LLVMDisposeBuilder(builder);
}

static bool may_baffle_vectoriser(const ir_program *program)
{
    IR_EACH_FUNCTION (function, program->module)
        IR_EACH_INSTRUCTION (instruction, function)
            if (LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMVectorTypeKind ||
                ir_narrows_to_half(instruction))
                return true;
    return false;
}

/* Only loops over the lanes of one vector are unrolled first. */
static void prepare_for_vectoriser(const ir_program *program)
{
    ir_run_keeping_loops(
        program, "thinlto-pre-link<O2>,"
                 "function(loop-unroll<O2;full-unroll-max=4;no-partial;no-runtime;no-peeling;no-upperbound>,"
                 "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-simplify,lcssa)");
    ir_reroll_loops(program);
    ir_narrow_through_floats(program);
    ir_hide_half_casts(program);
}

void ir_optimise(const ir_program *program, ab_ir_effort effort)
{
    static const char *const pipelines[] = {[AB_IR_OPTIMISED] = "default<O3>",
                                            [AB_IR_CHECKED] =
                                                "function(sroa,early-cse,simplifycfg),globaldce",
                                            [AB_IR_UNOPTIMISED] = "default<O0>"};
    if (effort == AB_IR_OPTIMISED && may_baffle_vectoriser(program))
        prepare_for_vectoriser(program);
    ir_run(program, pipelines[effort]);
    ir_reveal_half_casts(program);
    if (effort == AB_IR_OPTIMISED)
        ir_saturate_lazily(program);
    define_missing_functions(program);
}

ab_bytes ir_emit(const ir_program *program, ab_ir_output output)
{
    if (output == AB_IR_NOTHING)
        return (ab_bytes){0};
    if (output == AB_IR_TEXT) {
        const char *text = LLVMPrintModuleToString(program->module);
        return (ab_bytes){text, strlen(text)};
    }
    LLVMMemoryBufferRef buffer;
    char *message;
    if (output == AB_IR_BITCODE)
        buffer = LLVMWriteBitcodeToMemoryBuffer(program->module);
    else if (LLVMTargetMachineEmitToMemoryBuffer(program->machine, program->module,
                                                 output == AB_IR_OBJECT ? LLVMObjectFile : LLVMAssemblyFile,
                                                 &message, &buffer))
        ir_fail("%s", message);
    return (ab_bytes){LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}
