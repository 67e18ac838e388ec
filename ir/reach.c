/* The functions and variables that some code can get to, and the lines of source by which it does. */
#include "passes.h"

#include "codelet/toolchain/options.h"

#include <llvm-c/DebugInfo.h>

typedef struct search {
    ab_arena *arena;
    ir_reach reach;
    ab_table seen;
} search;

static void follow(search *self, LLVMValueRef value, LLVMValueRef instruction, size_t from)
{
    if (!value || !LLVMIsAConstant(value) || LLVMIsAConstantInt(value) || !ir_visit(&self->seen, value))
        return;
    if (LLVMIsAFunction(value) && ab_starts_with(ir_name(value), "abele_hook"))
        return; /* a checked build is to be judged as any other */
    if (LLVMIsAGlobalValue(value))
        AB_APPEND(self->arena, &self->reach, (ir_reached){value, instruction, from});
    else
        for (int i = 0; i < LLVMGetNumOperands(value); i++)
            follow(self, LLVMGetOperand(value, (unsigned)i), instruction, from);
}

ir_reach ir_reach_from(const ir_program *program, LLVMValueRef root)
{
    search self = {.arena = program->arena};
    follow(&self, root, NULL, AB_ABSENT);
    for (size_t at = 0; at < self.reach.count; at++) {
        LLVMValueRef global = self.reach.items[at].global;
        if (LLVMIsAGlobalVariable(global))
            follow(&self, LLVMGetInitializer(global), NULL, at);
        else if (LLVMIsAGlobalAlias(global))
            follow(&self, LLVMAliasGetAliasee(global), NULL, at);
        else if (LLVMIsAFunction(global))
            IR_EACH_INSTRUCTION (instruction, global)
                for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
                    follow(&self, LLVMGetOperand(instruction, (unsigned)i), instruction, at);
    }
    ab_table_free(&self.seen);
    return self.reach;
}

ab_code_line ir_users_line(ab_arena *arena, const ab_words *files, LLVMMetadataRef location)
{
    for (; location; location = LLVMDILocationGetInlinedAt(location)) {
        LLVMMetadataRef file = LLVMDIScopeGetFile(LLVMDILocationGetScope(location));
        if (!file || LLVMDILocationGetLine(location) == 0)
            continue;
        unsigned length;
        const char *name = LLVMDIFileGetFilename(file, &length);
        name = ab_arena_slice(arena, name, length);
        const char *directory = LLVMDIFileGetDirectory(file, &length);
        const char *path = ab_absolute_path(
            arena, *name == '/' ? name : ab_arena_format(arena, "%.*s/%s", (int)length, directory, name));
        if (ab_words_have(files, path))
            return (ab_code_line){path, LLVMDILocationGetLine(location)};
    }
    return (ab_code_line){"", 0};
}

const char *ir_place(const ir_program *program, const ab_words *files, const ir_reach *reach, size_t from,
                     LLVMValueRef instruction)
{
    for (; from != AB_ABSENT; instruction = reach->items[from].instruction, from = reach->items[from].from) {
        const ab_code_line line = ir_users_line(program->arena, files,
                                                instruction ? LLVMInstructionGetDebugLoc(instruction) : NULL);
        if (line.number)
            return ab_arena_format(program->arena, "at %s:%u, ", line.file, line.number);
    }
    return "";
}
