/* Widens the functions that a task names, and optimises the rest of its program.
 *
 * In: for each gang, a function that runs one vertex, from building/gang_entry.c. Out: in its place one that
 * runs all lanes, or else a reason why there is none. All the optimising that needs to understand the code is
 * done while it is still scalar, where it is cheap and sees no masks. */
#include "../passes.h"
#include "lanes.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>

#define COMBINE "instcombine<no-verify-fixpoint>"

/* Left out is whatever would make a uniform value into a phi of a branch that may diverge, as PRE and sinking
 * do, or copy code for a condition, as threading and unswitching do. */
static const char simplifying[] =
    "function(scalarizer,sroa,early-cse<memssa>," COMBINE ",correlated-propagation,simplifycfg,"
    "loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),"
    "simplifycfg," COMBINE ","
    "loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn<no-pre>,sccp," COMBINE
    ",dse,adce,loop-mssa(licm),loop-load-elim,"
    "simplifycfg<hoist-common-insts>," COMBINE ")";

static const char shaping[] = "function(scalarizer,instsimplify,adce,simplifycfg,lower-switch,mergereturn,"
                              "fix-irreducible,loop-simplify)";
static const char reshaping[] = "function(dce,loop-simplify,lcssa)";

static const char tidying[] = "globaldce,function(sroa,sccp,instsimplify,simplifycfg,early-cse<memssa>,adce,"
                              "loop-mssa(licm),gvn<no-pre>,instsimplify,dse,adce,simplifycfg)";

/* ---- Before simplifying ---- */

static bool replace_row_sizes(lanes_function *self, LLVMValueRef entry, LLVMValueRef size)
{
    IR_EACH_USE (use, entry) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsALoadInst(user) && LLVMTypeOf(user) == LLVMTypeOf(size))
            LLVMReplaceAllUsesWith(user, size);
        else if (LLVMIsAGetElementPtrInst(user) ? !replace_row_sizes(self, user, size)
                                                : !LLVMIsALoadInst(user) && !LLVMIsAICmpInst(user))
            return lanes_refuse(self, user, "it chooses between fields whose rows are unevenly spaced");
    }
    return true;
}

static void take_row_sizes(lanes_function *self)
{
    IR_EACH_INSTRUCTION (call, self->function)
        if (ir_calls(call, AB_MARKS_ROW_SIZE)) {
            LLVMValueRef table = LLVMGetOperand(call, 0), size = LLVMGetOperand(call, 1);
            LLVMInstructionEraseFromParent(call);
            replace_row_sizes(self, table, size);
        }
}

/* ---- After simplifying ---- */

static void erase(LLVMValueRef instruction)
{
    if (LLVMGetFirstUse(instruction))
        LLVMReplaceAllUsesWith(instruction, LLVMGetPoison(LLVMTypeOf(instruction)));
    LLVMInstructionEraseFromParent(instruction);
}

static void remove_marks_and_hints(lanes_function *self)
{
    IR_EACH_INSTRUCTION (instruction, self->function)
        if (ir_calls(instruction, AB_MARKS_CHANGE)) {
            AB_APPEND(self->arena, &self->gang->changed_state,
                      (size_t)LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0)));
            erase(instruction);
        } else if (ir_calls(instruction,
                            "llvm.lifetime.* llvm.assume llvm.experimental.noalias.scope.decl llvm.dbg.* "
                            "llvm.invariant.* llvm.prefetch* llvm.stacksave* llvm.stackrestore* "
                            "llvm.sideeffect llvm.donothing")) {
            erase(instruction);
        }
}

static void split_pointers(lanes_function *self)
{
    if (!lanes_check_instructions(self))
        return;
    lanes_find_order(self);
    lanes_split_choices_of_pointers(self);
}

static void expand_transfers(lanes_function *self)
{
    if (lanes_find_spaces(self))
        lanes_expand_transfers(self);
}

static void remove_blocks_before(LLVMValueRef function, LLVMBasicBlockRef kept)
{
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block != kept;
         block = LLVMGetNextBasicBlock(block))
        LANES_EACH_IN_BLOCK (instruction, block)
            erase(instruction);
    while (LLVMGetFirstBasicBlock(function) != kept)
        LLVMDeleteBasicBlock(LLVMGetFirstBasicBlock(function));
}

static void split_indices(lanes_function *self)
{
    if (lanes_analyse(self))
        lanes_split_choices_of_indices(self);
}

static void assess(lanes_function *self)
{
    if (!lanes_analyse(self))
        return;
    lanes_estimate_costs(self);
    lanes_consider_rounds(self);
}

static void widen(lanes_function *self)
{
    static const char narrowest[] = "min-legal-vector-width"; /* without it, LLVM uses the widest registers */
    if (!lanes_analyse(self))
        return;
    lanes_choose_prefetches(self);
    remove_blocks_before(self->function, lanes_emit(self));
    LLVMRemoveStringAttributeAtIndex(self->function, IR_WHOLE_FUNCTION, narrowest, sizeof narrowest - 1);
    if (LLVMVerifyFunction(self->function, LLVMPrintMessageAction))
        ir_fail("%s has been widened wrongly", self->gang->symbol);
}

/* ---- All gangs, a step at a time, as LLVM's passes run on a whole module ---- */

static void make_trap(lanes_function *self)
{
    LLVMBasicBlockRef block = LLVMAppendBasicBlock(self->function, "");
    LLVMPositionBuilderAtEnd(self->builder, block);
    LLVMSetCurrentDebugLocation2(self->builder, NULL);
    ir_build_intrinsic(self->builder, "llvm.trap", 0, NULL, 0, NULL);
    LLVMBuildUnreachable(self->builder);
    remove_blocks_before(self->function, block);
}

static void for_each_gang(const ir_program *program, ab_ir_task *task, void (*step)(lanes_function *))
{
    for (ab_ir_gang *gang = task->gangs.items; gang < task->gangs.items + task->gangs.count; gang++) {
        if (gang->refusal)
            continue;
        lanes_function self = {.program = program,
                               .arena = program->arena,
                               .gang = gang,
                               .function = LLVMGetNamedFunction(program->module, gang->symbol),
                               .builder = LLVMCreateBuilder()};
        step(&self);
        if (gang->refusal)
            make_trap(&self);
        LLVMDisposeBuilder(self.builder);
        ab_table_free(&self.numbers);
    }
}

void ir_widen(const ir_program *program, ab_ir_task *task)
{
    for_each_gang(program, task, lanes_check_inlining);
    lanes_inline_everything(program);
    for_each_gang(program, task, take_row_sizes);
    for_each_gang(program, task, lanes_split_vectors);
    ir_run(program, simplifying);
    for_each_gang(program, task, remove_marks_and_hints);
    for_each_gang(program, task, lanes_split_vectors);
    ir_run(program, shaping);
    ir_narrow_through_floats(program);
    for_each_gang(program, task, split_pointers);
    ir_run(program, reshaping);
    for_each_gang(program, task, expand_transfers);
    ir_run(program, reshaping);
    for_each_gang(program, task, split_indices);
    ir_run(program, reshaping);
    for_each_gang(program, task, assess);
    if (task->output == AB_IR_NOTHING)
        return;
    for_each_gang(program, task, widen);
    ir_run(program, tidying);
    ir_saturate_lazily(program);
}
