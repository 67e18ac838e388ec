/* Tells which instructions stand for one of the IPU's builtins, once those have been inlined and optimised.
 * That goes by their lines. The headers give builtins none, so that a fault is reported at the call. */
#include "worker.h"

#include <llvm-c/DebugInfo.h>

static const char builtins_file[] = "abele_codelet/builtins/", quarters_file[] = "abele_codelet/quarter.hpp";

static void give_line(LLVMDIBuilderRef builder, LLVMMetadataRef file, LLVMValueRef function)
{
    LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero);
    const char *name = ir_name(function);
    LLVMMetadataRef scope = LLVMDIBuilderCreateFunction(builder, file, name, strlen(name), "", 0, file, 1,
                                                        type, true, true, 1, LLVMDIFlagZero, true);
    LLVMSetSubprogram(function, scope);
    LLVMMetadataRef line = LLVMDIBuilderCreateDebugLocation(LLVMGetGlobalContext(), 1, 0, scope, NULL);
    IR_EACH_INSTRUCTION (instruction, function)
        LLVMInstructionSetDebugLoc(instruction, line);
}

void worker_mark_builtins(const ir_program *program)
{
    LLVMDIBuilderRef builder = LLVMCreateDIBuilder(program->module);
    LLVMMetadataRef file = LLVMDIBuilderCreateFile(builder, builtins_file, strlen(builtins_file), "", 0);
    LLVMDIBuilderCreateCompileUnit(builder, LLVMDWARFSourceLanguageC, file, "", 0, true, "", 0, 0, "", 0,
                                   LLVMDWARFEmissionLineTablesOnly, 0, false, false, "", 0, "", 0);
    IR_EACH_FUNCTION (function, program->module)
        if (!LLVMIsDeclaration(function) && !LLVMGetSubprogram(function) &&
            strstr(ir_name(function), "__builtin_ipu_"))
            give_line(builder, file, function);
    LLVMDIBuilderFinalize(builder);
    LLVMDisposeDIBuilder(builder);
}

LLVMMetadataRef worker_builtin_call_of(LLVMValueRef instruction)
{
    LLVMMetadataRef call = NULL;
    for (LLVMMetadataRef at = LLVMInstructionGetDebugLoc(instruction); at;
         at = LLVMDILocationGetInlinedAt(at)) {
        LLVMMetadataRef file = LLVMDIScopeGetFile(LLVMDILocationGetScope(at));
        unsigned length = 0;
        const char *name = file ? LLVMDIFileGetFilename(file, &length) : "";
        if (memmem(name, length, builtins_file, strlen(builtins_file)) ||
            memmem(name, length, quarters_file, strlen(quarters_file)))
            call = LLVMDILocationGetInlinedAt(at);
    }
    return call;
}
