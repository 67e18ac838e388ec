#include "codelet/workspace.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "codelet/embedded.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void ab_make_parents(const char *path)
{
    char *prefix = ab_strdup(path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, 0700);
        *slash = '/';
    }
    free(prefix);
}

static const char *make_directory(ab_arena *arena)
{
    const char *places[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < AB_COUNT_OF(places); i++) {
        char *place = places[i] ? realpath(places[i], NULL) : NULL;
        char *path = place ? ab_arena_format(arena, "%s/abele-XXXXXX", ab_arena_adopt(arena, place)) : NULL;
        if (path && mkdtemp(path))
            return path;
    }
    return ab_fail(ABELE_ERROR_FILE,
                   "cannot make a directory to compile codelets in (%s); set TMPDIR to a writable one",
                   strerror(errno));
}

static bool write_headers(ab_workspace *workspace)
{
    workspace->headers = ab_arena_format(workspace->arena, "%s/include", workspace->directory);
    for (const ab_embedded_header *header = ab_embedded_headers; header->name; header++) {
        const char *path = ab_arena_format(workspace->arena, "%s/%s", workspace->headers, header->name);
        ab_make_parents(path);
        if (!ab_file_write(path, header->text, strlen(header->text)))
            return false;
    }
    return true;
}

ab_workspace *ab_workspace_create(void)
{
    ab_workspace *workspace = AB_NEW(ab_workspace, 1);
    workspace->arena = AB_NEW(ab_arena, 1);
    workspace->directory = make_directory(workspace->arena);
    if (!workspace->directory || !write_headers(workspace)) {
        ab_workspace_destroy(workspace);
        return NULL;
    }
    workspace->tree = ab_arena_format(workspace->arena, "%s/tree", workspace->directory);
    return workspace;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void ab_workspace_destroy(ab_workspace *workspace)
{
    if (!workspace)
        return;
    if (workspace->directory)
        nftw(workspace->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    ab_arena_free(workspace->arena);
    free(workspace->arena);
    free(workspace);
}

const char *ab_workspace_path(ab_workspace *workspace, const char *ending)
{
    return ab_arena_format(workspace->arena, "%s/%u%s", workspace->directory, workspace->serial++, ending);
}

const char *ab_workspace_write(ab_workspace *workspace, const char *ending, const void *data, size_t size)
{
    const char *path = ab_workspace_path(workspace, ending);
    return ab_file_write(path, data, size) ? path : NULL;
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
    *job = (ab_job){.program = command.items[0], .output = ab_workspace_path(workspace, ending)};
    job->log = ab_workspace_path(workspace, ".log");
    if (ab_log_enabled(AB_LOG_DEBUG))
        log_command(workspace->arena, &command);
    ab_words_add(workspace->arena, &command, "-o", job->output, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, job->log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const int cause = posix_spawn(&job->process, job->program, &actions, NULL, (char *const *)command.items,
                                  (char *const *)job_environment(workspace).items);
    posix_spawn_file_actions_destroy(&actions);
    return cause == 0 ||
           ab_fail(ABELE_ERROR_CODELET, "cannot run the compiler '%s': %s", job->program, strerror(cause));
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
    if (!succeeded && !**messages)
        *messages =
            ab_arena_format(workspace->arena, "'%s' ended with %s %d, and gave no output and no message",
                            job->program, WIFSIGNALED(status) ? "signal" : "status",
                            WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return succeeded;
}
