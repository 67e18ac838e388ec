#include "codelet/workspace.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "codelet/embedded.h"
#include "codelet/janitor.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool ab_write_temporary(const char *path, const void *data, size_t size)
{
    ab_make_parents(path, 0700);
    const bool is_written = ab_file_write(path, data, size);
    if (!is_written)
        ab_error_prefix("compiling codelets needs room for temporary files; make some, or set TMPDIR");
    return is_written;
}

static bool write_headers(ab_workspace *workspace)
{
    workspace->headers = ab_arena_format(workspace->arena, "%s/include", workspace->directory);
    for (const ab_embedded_header *header = ab_embedded_headers; header->name; header++) {
        const char *path = ab_arena_format(workspace->arena, "%s/%s", workspace->headers, header->name);
        if (!ab_write_temporary(path, header->text, strlen(header->text)))
            return false;
    }
    return true;
}

ab_workspace *ab_workspace_create(void)
{
    ab_workspace *workspace = AB_NEW(ab_workspace, 1);
    workspace->arena = AB_NEW(ab_arena, 1);
    workspace->janitor = ab_janitor_create();
    workspace->directory = workspace->janitor ? ab_janitor_directory(workspace->janitor) : NULL;
    if (!workspace->directory || !write_headers(workspace)) {
        ab_workspace_destroy(workspace);
        return NULL;
    }
    workspace->tree = ab_arena_format(workspace->arena, "%s/tree", workspace->directory);
    return workspace;
}

void ab_workspace_destroy(ab_workspace *workspace)
{
    if (!workspace)
        return;
    ab_janitor_destroy(workspace->janitor);
    ab_arena_free(workspace->arena);
    free(workspace->arena);
    free(workspace);
}

static const char *new_path(ab_workspace *workspace, const char *ending)
{
    return ab_arena_format(workspace->arena, "%s/%u%s", workspace->directory, workspace->serial++, ending);
}

const char *ab_workspace_write(ab_workspace *workspace, const char *ending, const void *data, size_t size)
{
    const char *path = new_path(workspace, ending);
    return ab_write_temporary(path, data, size) ? path : NULL;
}

const char *ab_workspace_hide(ab_workspace *workspace, const char *text)
{
    text = ab_arena_replace(workspace->arena, text, workspace->headers, "<abele>");
    return ab_arena_replace(workspace->arena, text, workspace->tree, "");
}

/* The caller's, but with messages in English, as some are parsed, and no dependency files. */
static ab_words job_environment(ab_workspace *workspace)
{
    ab_arena *arena = workspace->arena;
    ab_words variables = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (!ab_is_listed(*variable, "LC_ALL=* TMPDIR=* DEPENDENCIES_OUTPUT=* SUNPRO_DEPENDENCIES=*"))
            AB_APPEND(arena, &variables, *variable);
    ab_words_add(arena, &variables, "LC_ALL=C", ab_arena_format(arena, "TMPDIR=%s", workspace->directory),
                 NULL);
    return variables;
}

static void log_command(ab_arena *arena, const ab_words *command)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    for (size_t i = 0; i < command->count; i++)
        fprintf(out, " %s", command->items[i]);
    ab_log(AB_LOG_DEBUG, "running%s", ab_arena_adopt(arena, ab_text_close(&text)));
}

bool ab_job_start(ab_workspace *workspace, ab_words command, const char *ending, ab_job *job)
{
    *job = (ab_job){.program = command.items[0], .output = new_path(workspace, ending)};
    job->log = new_path(workspace, ".log");
    if (ab_log_enabled(AB_LOG_DEBUG))
        log_command(workspace->arena, &command);
    ab_words_add(workspace->arena, &command, "-o", job->output, NULL);

    const int cause = ab_janitor_spawn(workspace->janitor, &job->process, command.items,
                                       job_environment(workspace).items, job->log);
    return cause == 0 ||
           ab_fail(ABELE_ERROR_CODELET, "cannot run the compiler '%s': %s", job->program, strerror(cause));
}

/* A job that the machine stopped says nothing about its source, and nothing learnt from it may be cached. The
 * disk may have been too full even for the message. Returns whether it recorded an error. */
static bool blame_machine(const ab_job *job, int status, const char *messages)
{
    static const char no_room[] = "has no room for temporary files; make some, or set TMPDIR",
                      too_large[] = "may not write files this large; see ulimit -f",
                      no_memory[] = "ran out of memory or was killed";
    static const char *const signs[][2] = {
        {"No space left on device", no_room},     {"Disk quota exceeded", no_room},
        {"File size limit exceeded", too_large},  {"memory exhausted", no_memory},
        {"out of memory allocating", no_memory},  {"LLVM ERROR: out of memory", no_memory},
        {"signal terminated program", no_memory}, {"terminated with signal", no_memory},
        {"failed due to signal", no_memory}};
    for (size_t i = 0; i < AB_COUNT_OF(signs); i++)
        if (strstr(messages, signs[i][0])) {
            abele_error_raise(signs[i][1] == no_memory ? ABELE_ERROR_CODELET : ABELE_ERROR_FILE,
                              "the compiler '%s' %s:\n%s", job->program, signs[i][1], messages);
            return true;
        }
    if (WIFSIGNALED(status))
        abele_error_raise(ABELE_ERROR_CODELET, "the compiler '%s' was ended by signal %d (%s)", job->program,
                          WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (!*messages)
        abele_error_raise(ABELE_ERROR_CODELET,
                          "the compiler '%s' ended with status %d, and gave no output and no message; check "
                          "that it works, and that TMPDIR or /tmp has room",
                          job->program, WEXITSTATUS(status));
    return WIFSIGNALED(status) || !*messages;
}

bool ab_job_finish(ab_workspace *workspace, const ab_job *job, const char **messages)
{
    /* If the program ignores SIGCHLD there is no status, and the output alone tells. */
    int status = 0;
    while (waitpid(job->process, &status, 0) < 0 && errno == EINTR)
        continue;
    const bool succeeded = status == 0 && access(job->output, R_OK) == 0;

    ab_bytes log = {"", 0};
    if (access(job->log, R_OK) == 0)
        ab_bytes_read(workspace->arena, job->log, &log);
    *messages = ab_workspace_hide(workspace, log.data);
    if (!succeeded && blame_machine(job, status, *messages))
        *messages = NULL;
    return succeeded;
}
