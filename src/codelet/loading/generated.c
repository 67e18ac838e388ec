/* Libraries from C that Abele has generated: any that a back end asks for, and specialised entry points. */
#include "codelet/loading/generated.h"

#include "base/error.h"
#include "base/text.h"
#include "codelet/building/build.h"
#include "codelet/building/entry.h"
#include "codelet/loading/loader.h"
#include "codelet/toolchain/compiler.h"
#include "codelet/toolchain/programs.h"

static bool compile_alone(ab_workspace *workspace, const char *text, ab_arena *arena, ab_bytes *code)
{
    if (!ab_compile_generated(workspace, AB_C_TO_OBJECT, text, code) ||
        !ab_link(workspace, (ab_link_input){.code = *code}, code))
        return false;
    *code = ab_bytes_copy(arena, *code);
    return true;
}

/* The module's own bitcode is used, so none of its source is parsed again. */
static bool compile_into(ab_workspace *workspace, const char *text, const ab_module *module, ab_arena *arena,
                         ab_ir_task *task)
{
    ab_job *tool = ab_ir_start(workspace);
    ab_bytes *inputs = AB_ARENA_NEW(arena, ab_bytes, 2);
    inputs[0] = module->linked.bitcode;
    task->inputs = (ab_bitcodes){inputs, text ? 2 : 1, 2};
    task->effort = ab_module_is_unoptimised(module) ? AB_IR_UNOPTIMISED : AB_IR_OPTIMISED;
    if (text && !ab_compile_generated(workspace, AB_C_TO_BITCODE, text, &inputs[1]))
        return false;
    const bool ok = ab_ir_finish(workspace, tool, arena, task);
    if (!ok)
        ab_error_prefix("the stored bitcode of '%s' cannot be used",
                        module->sources.count ? module->sources.items->name : "");
    return ok;
}

static void archive_answer(ab_archive *archive, void *entry)
{
    ab_ir_task *task = entry;
    ab_ir_gangs_archive(archive, &task->gangs);
    ab_worker_code_archive(archive, &task->prices);
    ab_bytes_archive(archive, &task->code);
}

bool ab_generate(ab_arena *arena, const char *text, const ab_module *module, ab_ir_task *task)
{
    ab_digest key = ab_machine_digest(AB_THIS_CPU);
    ab_digest_add_string(&key, text ? text : "");
    if (module) {
        const ab_bytes question = ab_ir_task_write(arena, task);
        ab_digest_add(&key, question.data, question.size);
        ab_digest_add(&key, module->linked.bitcode.data, module->linked.bitcode.size);
    }
    ab_ir_task answer;
    if (ab_cache_get(key, archive_answer, &answer, sizeof answer, arena)) {
        *task = answer;
        return true;
    }
    const bool needs_clang = text || task->output != AB_IR_NOTHING;
    ab_workspace *workspace =
        !needs_clang || ab_program_require(arena, AB_CLANG) ? ab_workspace_create() : NULL;
    const bool ok = workspace && (module ? compile_into(workspace, text, module, arena, task)
                                         : compile_alone(workspace, text, arena, &task->code));
    if (ok)
        ab_cache_put(key, archive_answer, task);
    ab_workspace_destroy(workspace);
    return ok;
}

static ab_library *build(const char *text, const ab_module *module, const ab_words *exports)
{
    ab_arena arena = {0};
    ab_ir_task task = {.exports = *exports};
    ab_library *library =
        ab_generate(&arena, text, module, &task) ? ab_library_open(task.code, exports) : NULL;
    ab_arena_free(&arena);
    return library;
}

ab_library *ab_library_build(const char *c_source)
{
    return build(c_source, NULL, &(ab_words){0});
}

ab_library *ab_library_specialise(ab_module *module, size_t count, const ab_specialisation *specialisations)
{
    if (count == 0)
        return ab_library_open((ab_bytes){0}, &(ab_words){0});
    ab_module *built = ab_module_for_here(module);
    if (!built)
        return NULL;
    ab_arena arena = {0};
    ab_words exports = {0};
    ab_text text;
    FILE *out = ab_text_open(&text);
    fputs("#include <abele_codelet/entry.h>\n", out);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const ab_vertex_type *wanted = ab_module_type(module, specialisations[i].type_index);
        const ab_codelet_type *type = ab_types_find(&built->linked.types, wanted->name);
        AB_APPEND(&arena, &exports, ab_arena_format(&arena, "abele_specialised_%zu", i));
        ok = type && type->problem_code == ABELE_OK && ab_same_layout(wanted, &type->public);
        if (ok)
            ab_entry_write_specialised(out, &arena, type, built->workers, &specialisations[i],
                                       exports.items[i]);
        else
            abele_error_raise(ABELE_ERROR_CODELET, "vertex type '%s' cannot run on this machine",
                              wanted->name);
    }
    const char *source = ab_arena_adopt(&arena, ab_text_close(&text));
    ab_library *library = ok ? build(source, built, &exports) : NULL;
    ab_arena_free(&arena);
    ab_module_release(built);
    return library;
}
