#include "codelet/toolchain/workspace.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "codelet/toolchain/embedded.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A library may not take over its program's signals. So a shell leads the jobs' process group, and clears up
 * when its input ends, as that does if this process dies. A dying compiler may still make a file. */
static const char guard_script[] =
    "trap '' HUP INT TERM; read word; kill -TERM 0; command -p rm -rf -- \"$0\" || "
    "{ command -p sleep 1; command -p rm -rf -- \"$0\"; }";

/* ---- Processes ---- */

/* The caller's, but with messages in English, as some are parsed. */
static ab_words job_environment(ab_workspace *workspace)
{
    ab_arena *arena = workspace->arena;
    ab_words variables = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (!ab_is_listed(*variable, "LC_ALL=* TMPDIR=*"))
            AB_APPEND(arena, &variables, *variable);
    ab_words_add(arena, &variables, "LC_ALL=C", ab_arena_format(arena, "TMPDIR=%s", workspace->directory),
                 NULL);
    return variables;
}

/* The input is a socket, as writing to one need raise no SIGPIPE. */
static bool spawn(ab_workspace *workspace, ab_job *job, const char *const *command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return ab_fail(ABELE_ERROR_CODELET, "cannot run '%s': %s", *command, strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, job->log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    if (job->prints_output)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, job->output, O_WRONLY | O_CREAT, 0600);

    /* What the program blocks or ignores is its own affair. */
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setpgroup(&attributes, workspace->guard.process);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    pid_t process;
    const int cause = posix_spawn(&process, *command, &actions, &attributes, (char *const *)command,
                                  (char *const *)job_environment(workspace).items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    if (cause) {
        close(ends[1]);
        return ab_fail(ABELE_ERROR_CODELET, "cannot run '%s': %s", *command, strerror(cause));
    }
    job->process = process;
    job->input = ends[1];
    return true;
}

/* Ends the input, even if a fork holds a copy of it. A program that ignores SIGCHLD gets the status 0. */
static int await(ab_job *job)
{
    shutdown(job->input, SHUT_WR);
    close(job->input);
    int status = 0;
    while (waitpid(job->process, &status, 0) < 0 && errno == EINTR)
        continue;
    job->process = 0;
    return status;
}

/* ---- The directory ---- */

bool ab_write_temporary(const char *path, const void *data, size_t size)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    int descriptor = open(path, flags, 0600);
    if (descriptor < 0) {
        ab_make_parents(path, 0700);
        descriptor = open(path, flags, 0600);
    }
    const bool is_written = descriptor >= 0 && ab_write_all(descriptor, data, size);
    const int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    return is_written || ab_fail(ABELE_ERROR_FILE,
                                 "cannot write '%s': %s; compiling codelets needs room for temporary files, "
                                 "so make some, or set TMPDIR",
                                 path, strerror(cause));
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

static bool make_directory(ab_workspace *workspace)
{
    const char *const places[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < AB_COUNT_OF(places) && !workspace->directory; i++) {
        char *parent = places[i] ? realpath(places[i], NULL) : NULL;
        if (parent)
            workspace->directory =
                mkdtemp(ab_arena_format(workspace->arena, "%s/abele-build-XXXXXX", parent));
        free(parent);
    }
    if (!workspace->directory)
        return ab_fail(ABELE_ERROR_FILE,
                       "cannot make a directory to compile codelets in (%s); set TMPDIR to a writable one",
                       strerror(errno));
    workspace->tree = ab_arena_format(workspace->arena, "%s/tree", workspace->directory);
    workspace->guard.log = "/dev/null";
    if (spawn(workspace, &workspace->guard,
              (const char *[]){"/bin/sh", "-c", guard_script, workspace->directory, NULL}))
        return true;
    rmdir(workspace->directory);
    return false;
}

ab_workspace *ab_workspace_create(void)
{
    ab_workspace *workspace = AB_NEW(ab_workspace, 1);
    workspace->arena = AB_NEW(ab_arena, 1);
    if (make_directory(workspace) && write_headers(workspace))
        return workspace;
    ab_workspace_destroy(workspace);
    return NULL;
}

void ab_workspace_destroy(ab_workspace *workspace)
{
    if (!workspace)
        return;
    for (size_t i = 0; i < workspace->jobs.count; i++)
        ab_job_cancel(workspace->jobs.items[i]);
    if (workspace->guard.process)
        await(&workspace->guard);
    ab_arena_free(workspace->arena);
    free(workspace->arena);
    free(workspace);
}

static const char *new_path(ab_workspace *workspace, const char *ending)
{
    return ab_arena_format(workspace->arena, "%s/%u%s", workspace->directory, workspace->serial++, ending);
}

const char *ab_workspace_write(ab_workspace *workspace, const char *ending, ab_bytes contents)
{
    const char *path = new_path(workspace, ending);
    return ab_write_temporary(path, contents.data, contents.size) ? path : NULL;
}

const char *ab_workspace_hide(ab_workspace *workspace, const char *text)
{
    text = ab_arena_replace(workspace->arena, text, workspace->headers, "<abele>");
    return ab_arena_replace(workspace->arena, text, workspace->tree, "");
}

/* ---- Jobs ---- */

static void log_command(ab_arena *arena, const ab_words *command)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    for (size_t i = 0; i < command->count; i++)
        fprintf(out, " %s", command->items[i]);
    ab_log(AB_LOG_DEBUG, "running%s", ab_arena_adopt(arena, ab_text_close(&text)));
}

static ab_job *start(ab_workspace *workspace, ab_words command, bool prints_output)
{
    if (!command.items[0])
        return NULL;
    ab_job *job = AB_ARENA_NEW(workspace->arena, ab_job, 1);
    *job = (ab_job){
        .program = command.items[0], .output = new_path(workspace, ".out"), .prints_output = prints_output};
    job->log = new_path(workspace, ".log");
    if (ab_log_enabled(AB_LOG_DEBUG))
        log_command(workspace->arena, &command);
    if (!prints_output)
        ab_words_add(workspace->arena, &command, "-o", job->output);
    AB_APPEND(workspace->arena, &command, NULL);
    AB_APPEND(workspace->arena, &workspace->jobs, job);
    return spawn(workspace, job, command.items) ? job : NULL;
}

ab_job *ab_job_start(ab_workspace *workspace, ab_words command)
{
    return start(workspace, command, false);
}

ab_job *ab_job_start_printing(ab_workspace *workspace, ab_words command)
{
    return start(workspace, command, true);
}

void ab_job_send(ab_job *job, ab_bytes input)
{
    if (!job)
        return;
    for (size_t sent = 0; sent < input.size;) {
        const ssize_t count = send(job->input, input.data + sent, input.size - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            break; /* the job has ended, and its status says why */
        sent += count > 0 ? (size_t)count : 0;
    }
    shutdown(job->input, SHUT_WR);
}

void ab_job_cancel(ab_job *job)
{
    if (job && job->process) {
        kill(job->process, SIGKILL);
        await(job);
    }
}

/* A job that the machine stopped says nothing about its source, and nothing learnt from it may be cached. The
 * disk may have been too full even for the message. Returns whether it recorded an error. */
static bool blame_machine(const ab_job *job, int status, const char *messages)
{
    static const char no_room[] = "has no room for temporary files; make some, or set TMPDIR",
                      too_large[] = "may not write files this large; see ulimit -f",
                      no_memory[] = "ran out of memory or was killed";
    static const char *const signs[][2] = {
        {"No space left on device", no_room},    {"Disk quota exceeded", no_room},
        {"File size limit exceeded", too_large}, {"memory exhausted", no_memory},
        {"File too large", too_large},           {"LLVM ERROR: out of memory", no_memory},

        {"failed due to signal", no_memory}};
    for (size_t i = 0; i < AB_COUNT_OF(signs); i++)
        if (strstr(messages, signs[i][0])) {
            abele_error_raise(signs[i][1] == no_memory ? ABELE_ERROR_CODELET : ABELE_ERROR_FILE,
                              "the compiler '%s' %s:\n%s", job->program, signs[i][1], messages);
            return true;
        }
    /* clang has room to say this once the linker, which had none, has removed its output. */
    const bool is_silent = !*messages || ab_starts_with(messages, "clang: error: linker command failed");
    if (WIFSIGNALED(status))
        abele_error_raise(ABELE_ERROR_CODELET, "the compiler '%s' was ended by signal %d (%s)", job->program,
                          WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (is_silent)
        abele_error_raise(ABELE_ERROR_CODELET,
                          "the compiler '%s' ended with status %d, and gave no output and no message; check "
                          "that it works, and that TMPDIR or /tmp has room",
                          job->program, WEXITSTATUS(status));
    return WIFSIGNALED(status) || is_silent;
}

bool ab_job_finish(ab_workspace *workspace, ab_job *job, ab_bytes input, ab_bytes *output,
                   const char **messages)
{
    *messages = NULL;
    if (!job)
        return false;
    ab_job_send(job, input);
    const int status = await(job);
    ab_bytes log = {"", 0};
    if (access(job->log, R_OK) == 0 && !ab_bytes_read(workspace->arena, job->log, &log))
        return false;
    const bool succeeded = status == 0 && access(job->output, R_OK) == 0;
    const char *printed = ab_workspace_hide(workspace, log.data);
    if (succeeded ? ab_bytes_read(workspace->arena, job->output, output)
                  : !blame_machine(job, status, printed))
        *messages = printed;
    unlink(job->output);
    return succeeded && *messages;
}
