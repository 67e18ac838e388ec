/* abele-ir: all of Abele's work on LLVM's IR. libabele starts it, sends an ab_ir_task to its standard input,
 * and reads the finished task from the file named after -o. */
#include "budget.h"
#include "passes.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <llvm-c/Support.h>
#include <unistd.h>

/* A stencil needs an overlap test for each pair of rows before it vectorises, more than the default allows,
 * and does not vectorise once loads are carried from step to step. A loop pragma may not reorder a sum. Rows
 * are short, so it pays to vectorise a loop of a few steps, and what is left over from a longer one. */
static const char *const llvm_options[] = {"abele-ir",
                                           "-inline-threshold=2000",
                                           "-runtime-memory-check-threshold=64",
                                           "-enable-load-pre=false",
                                           "-hints-allow-reordering=false",
                                           "-vectorizer-min-trip-count=4",
                                           "-epilogue-vectorization-minimum-VF=4"};

static void report(LLVMDiagnosticInfoRef diagnostic, void *context)
{
    (void)context;
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        ir_fail("%s", LLVMGetDiagInfoDescription(diagnostic));
}

/* Each function names its own processor. */
static LLVMTargetMachineRef create_machine(LLVMModuleRef module, ab_ir_effort effort)
{
    static const LLVMCodeGenOptLevel levels[] = {[AB_IR_OPTIMISED] = LLVMCodeGenLevelAggressive,
                                                 [AB_IR_CHECKED] = LLVMCodeGenLevelLess,
                                                 [AB_IR_UNOPTIMISED] = LLVMCodeGenLevelNone};
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(LLVMGetTarget(module), &target, &message))
        ir_fail("%s", message);
    return LLVMCreateTargetMachine(target, LLVMGetTarget(module), "", "", levels[effort], LLVMRelocPIC,
                                   LLVMCodeModelDefault);
}

/* The analyses look at a simplified copy, so that they cannot change what is built. */
static void analyse(const ir_program *program, ab_ir_task *task)
{
    ir_program copy = *program;
    copy.module = LLVMCloneModule(program->module);
    const ir_values globals = ir_globals(&copy);
    for (size_t i = 0; i < globals.count; i++)
        if (!LLVMIsAGlobalVariable(globals.items[i]))
            ir_make_internal(globals.items[i]);
    for (size_t i = 0; i < 2 * task->types.count; i++) {
        LLVMValueRef root =
            ir_function_of(&copy, &task->types.items[i / 2], i % 2 ? AB_SYMBOL_INITIAL : AB_SYMBOL_CALL);
        if (root)
            LLVMSetLinkage(root, LLVMExternalLinkage);
    }
    ir_remove_sanitizers(&copy);
    ir_simplify(&copy);
    ir_find_effects(&copy, task);
    ir_find_initial_state(&copy, task);
}

/* Tells each entry point what its type needs done around compute(), and exports those that will be used. */
static void complete_entries(const ir_program *program, ab_ir_task *task)
{
    for (size_t i = 0; i < task->types.count; i++) {
        const ab_codelet_type *type = &task->types.items[i];
        if (type->problem_code != ABELE_OK || ab_type_is_surplus(&task->types, type))
            continue;
        const bool waits = type->public.traits & AB_TRAIT_WAITS;
        LLVMSetInitializer(
            LLVMGetNamedGlobal(program->module, ab_type_symbol(program->arena, type, AB_SYMBOL_NEEDS)),
            LLVMConstInt(LLVMInt32Type(),
                         waits                ? AB_NEEDS_TURNS
                         : type->uses_context ? AB_NEEDS_CONTEXT
                                              : 0,
                         false));
        if (waits) {
            const ir_reach reach = ir_reach_from(program, ir_function_of(program, type, AB_SYMBOL_CALL));
            ir_insert_polls(program, &reach);
        }
        AB_APPEND(program->arena, &task->exports, ab_type_symbol(program->arena, type, ""));
    }
}

static bool needs_cpp_library(const ir_program *program)
{
    const ir_values globals = ir_globals(program);
    for (size_t i = 0; i < globals.count; i++)
        if (LLVMIsDeclaration(globals.items[i]) && ab_is_listed(ir_name(globals.items[i]), AB_CPP_SYMBOLS))
            return true;
    return false;
}

static void perform(ab_arena *arena, ab_ir_task *task)
{
    ir_program program = {.arena = arena};
    if (task->exports.count)
        ir_limit_work(task);
    ir_link(&program, task);
    program.machine = create_machine(program.module, task->effort);
    task->inputs.count = task->alternatives.count = 0;
    if (task->exports.count == 0) {
        ir_obey_mode(&program, task);
        task->symbols = ir_symbols(&program);
        analyse(&program, task);
        complete_entries(&program, task);
        ir_lower_alignments(&program);
        ir_pin_maths(&program);
        task->bitcode = ir_emit(&program, AB_IR_BITCODE);
    }
    ir_keep_only(&program, &task->exports);
    if (task->effort == AB_IR_CHECKED)
        ir_instrument(&program);
    if (task->is_priced)
        ir_price(&program, task);
    else if (task->gangs.count)
        ir_widen(&program, task);
    else
        ir_optimise(&program, task->effort);
    task->needs_cpp_library = needs_cpp_library(&program);
    task->code = ir_emit(&program, task->output);
}

int main(int count, char **arguments)
{
    if (count != 3 || !ab_same(arguments[1], "-o"))
        ir_fail("abele-ir is a part of libabele, and has no use by itself\n");
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeAsmParser();
    LLVMParseCommandLineOptions(AB_COUNT_OF(llvm_options), llvm_options, NULL);
    LLVMContextSetDiagnosticHandler(LLVMGetGlobalContext(), report, NULL);

    ab_text input;
    FILE *copy = ab_text_open(&input);
    char part[1 << 16];
    for (size_t size; (size = fread(part, 1, sizeof part, stdin));)
        fwrite(part, 1, size, copy);
    ab_text_close(&input);

    ab_arena arena = {0};
    ab_ir_task task;
    if (ab_ir_task_read(&arena, (ab_bytes){input.data, input.size}, &task)) {
        perform(&arena, &task);
        const ab_bytes reply = ab_ir_task_write(&arena, &task);
        if (reply.data && ab_file_write(arguments[2], reply.data, reply.size))
            _exit(0); /* LLVM's destructors would only take time */
    }
    abele_error error;
    abele_error_take(&error);
    ir_fail("%s", error.message);
}
