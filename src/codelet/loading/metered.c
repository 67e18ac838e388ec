/* A module's prices on an IPU's worker, and its metered code, from abele-ir by way of the cache. */
#include "base/error.h"
#include "base/table.h"
#include "codelet/building/build.h"
#include "codelet/loading/generated.h"
#include "codelet/loading/loader.h"
#include "codelet/mode_forms.h"

static bool ask(ab_arena *arena, const ab_module *module, ab_ir_output output, ab_ir_task *task)
{
    *task = (ab_ir_task){.is_priced = true, .output = output, .types = module->linked.types};
    ab_module_list_files(module, arena, &task->files);
    for (size_t i = 0; i < task->types.count; i++)
        if (task->types.items[i].problem_code == ABELE_OK)
            AB_APPEND(arena, &task->exports, ab_type_symbol(arena, &task->types.items[i], ""));
    if (task->exports.count == 0 || module->linked.bitcode.size == 0)
        return ab_fail(ABELE_ERROR_UNSUPPORTED,
                       "the file does not hold it as bitcode; compile the graph again");
    return ab_generate(arena, NULL, module, task);
}

bool ab_worker_code_build(const ab_module *module, ab_arena *arena, ab_worker_code *code)
{
    ab_ir_task task;
    if (!ask(arena, module, AB_IR_NOTHING, &task))
        return false;
    *code = task.prices;
    /* What stands in for assembly says nothing about the cost of that. */
    for (size_t i = 0; i < code->types.count; i++)
        if (module->linked.types.items[i].is_external)
            code->types.items[i].function = AB_ABSENT;
    return true;
}

bool ab_module_can_be_metered(const ab_module *module)
{
    for (size_t i = 0; i < module->linked.types.count; i++)
        if (ab_mode_fields(&module->linked.types.items[i].public))
            return false; /* what is priced does not obey the mode */
    return ab_module_suits(module);
}

ab_library *ab_library_load_metered(const ab_module *module, uint64_t *counters)
{
    ab_arena arena = {0};
    ab_ir_task task;
    ab_library *library =
        ask(&arena, module, AB_IR_OBJECT, &task) ? ab_library_open_as(module, module, task.code) : NULL;
    uint64_t **meter = library ? ab_library_symbol(library, AB_METER_SYMBOL) : NULL;
    if (meter)
        *meter = counters;
    else
        ab_library_unload(library);
    ab_arena_free(&arena);
    return meter ? library : NULL;
}
