#include "codelet/analysis/ir_task.h"

#include "base/error.h"
#include "codelet/toolchain/compiler.h"
#include "codelet/toolchain/embedded.h"
#include "codelet/toolchain/programs.h"

#include <inttypes.h>

static const ab_archive_format task_format = {"ABELE.IR", 1, "task of abele-ir"};

const char *ab_type_symbol(ab_arena *arena, const ab_codelet_type *type, const char *suffix)
{
    ab_digest digest = {.low = type->is_alternative};
    ab_digest_add_string(&digest, type->public.name);
    return ab_arena_format(arena, "abele_run_%016" PRIx64 "%s", digest.low, suffix);
}

void ab_symbols_archive(ab_archive *archive, ab_symbols *symbols)
{
    ab_words_archive(archive, &symbols->defined);
    ab_words_archive(archive, &symbols->undefined);
    ab_words_archive(archive, &symbols->shared);
}

static void archive_bitcodes(ab_archive *archive, ab_bitcodes *bitcodes)
{
    AB_ARCHIVE_ARRAY(archive, bitcodes->items, bitcodes->count);
    for (size_t i = 0; i < bitcodes->count; i++)
        ab_bytes_archive(archive, &bitcodes->items[i]);
}

static void archive_task(ab_archive *archive, ab_ir_task *task)
{
    const char *fingerprint = ab_codelet_fingerprint;
    ab_archive_string(archive, &fingerprint);
    ab_archive_require(archive, ab_same(fingerprint, ab_codelet_fingerprint),
                       "libabele and abele-ir are from different builds");
    archive_bitcodes(archive, &task->inputs);
    archive_bitcodes(archive, &task->alternatives);
    AB_ARCHIVE(archive, task->effort, AB_IR_CHECKED);
    AB_ARCHIVE(archive, task->output, AB_IR_NOTHING);
    ab_words_archive(archive, &task->exports);
    ab_ir_gangs_archive(archive, &task->gangs);
    AB_ARCHIVE(archive, task->is_priced, 1);
    ab_worker_code_archive(archive, &task->prices);
    ab_types_archive(archive, &task->types, false);
    ab_words_archive(archive, &task->files);
    AB_ARCHIVE(archive, task->has_assembly, 1);
    AB_ARCHIVE(archive, task->saturates, 1);
    AB_ARCHIVE(archive, task->may_overflow_halves, 1);
    ab_symbols_archive(archive, &task->symbols);
    if (ab_archive_number(archive, task->warnings != NULL, 1))
        ab_archive_string(archive, &task->warnings);
    ab_bytes_archive(archive, &task->bitcode);
    ab_bytes_archive(archive, &task->code);
    AB_ARCHIVE(archive, task->needs_cpp_library, 1);
}

ab_bytes ab_ir_task_write(ab_arena *arena, ab_ir_task *task)
{
    ab_archive archive = ab_archive_begin(&task_format);
    archive_task(&archive, task);
    size_t size;
    char *file = ab_archive_finish(&archive, &size);
    const ab_bytes bytes = file ? ab_bytes_copy(arena, (ab_bytes){file, size}) : (ab_bytes){0};
    free(file);
    return bytes;
}

bool ab_ir_task_read(ab_arena *arena, ab_bytes bytes, ab_ir_task *task)
{
    ab_archive archive;
    *task = (ab_ir_task){0};
    if (!ab_archive_open(&archive, &task_format, arena, bytes.data, bytes.size, NULL))
        return false;
    archive_task(&archive, task);
    return ab_archive_close(&archive);
}

ab_job *ab_ir_start(ab_workspace *workspace)
{
    ab_words command = {0};
    AB_APPEND(workspace->arena, &command, ab_program_require(workspace->arena, AB_IR_TOOL));
    return ab_job_start(workspace, command);
}

bool ab_ir_finish(ab_workspace *workspace, ab_job *job, ab_arena *arena, ab_ir_task *task)
{
    const bool is_linked = task->output == AB_IR_OBJECT;
    if (task->effort == AB_IR_OPTIMISED && strstr(ab_environment_flags(), "-O0"))
        task->effort = AB_IR_UNOPTIMISED;
    if (is_linked && task->effort != AB_IR_CHECKED && ab_link_wants_bitcode())
        task->output = AB_IR_BITCODE;
    ab_bytes bytes = ab_ir_task_write(workspace->arena, task);
    const char *messages = NULL;
    if (!bytes.data || !ab_job_finish(workspace, job, bytes, &bytes, &messages))
        return messages && ab_fail(ABELE_ERROR_LINK, "the codelets do not link:\n%s", messages);
    if (!ab_ir_task_read(arena, bytes, task))
        return false;
    const ab_link_input input = {task->code, task->output == AB_IR_BITCODE, task->effort == AB_IR_UNOPTIMISED,
                                 task->needs_cpp_library};
    bytes = (ab_bytes){0};
    if (is_linked && task->exports.count && !ab_link(workspace, input, &bytes))
        return false;
    task->code = is_linked ? ab_bytes_copy(arena, bytes) : task->code;
    return true;
}
