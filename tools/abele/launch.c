/* `abele launch`: starts one rank's program with the MPI library preloaded, and stays to say how it ended. */
#include "command.h"

#include "launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHOW_ALL, TRAFFIC };

static const command_option options[] = {
    [SHOW_ALL] = {"all-ranks", 0, NULL, "let every rank print and write files, not only rank 0"},
    [TRAFFIC] = {"traffic", 0, NULL, "end with a table of each rank's messages and memory"},
};

enum { MOST_SHOWN_BYTES = 16 << 10, STATUS_NOT_STARTED = 127, STATUS_SIGNALLED = 128 };

enum { RANK_0_PATIENCE = 5 }; /* seconds */

static const int passed_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
static volatile sig_atomic_t child, was_told_to_end;

static void pass_on(int signal_number)
{
    was_told_to_end |= signal_number != SIGUSR1 && signal_number != SIGUSR2;
    if (child > 0)
        kill(child, signal_number);
}

static const char *rank_name(void)
{
    const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t v = 0; v < sizeof variables / sizeof *variables; v++)
        if (getenv(variables[v]))
            return getenv(variables[v]);
    return "0";
}

/* mpirun removes its own folder even if this process is killed, so that is the best place. */
static bool make_folder(char folder[PATH_MAX])
{
    const char *parent = getenv("PMIX_SERVER_TMPDIR");
    parent = parent && access(parent, W_OK) == 0 ? parent : getenv("TMPDIR");
    parent = parent && *parent == '/' ? parent : "/tmp";
    snprintf(folder, PATH_MAX, "%s/abele-rank-XXXXXX", parent);
    if (mkdtemp(folder))
        return true;
    abele_error_raise(ABELE_ERROR_FILE, "cannot make a folder in '%s': %s", parent, strerror(errno));
    return false;
}

static void prepend(const char *variable, const char *value)
{
    const char *old = getenv(variable);
    char *joined;
    if (old && *old && asprintf(&joined, "%s:%s", value, old) >= 0) {
        setenv(variable, joined, true);
        free(joined);
    } else {
        setenv(variable, value, true);
    }
}

static _Noreturn void become_program(const invocation *call, const char *library, const char *folder)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGXFSZ, SIG_DFL);
    setenv(AB_LAUNCH_LIBRARY, library, true);
    setenv(AB_LAUNCH_FOLDER, folder, true);
    setenv(AB_LAUNCH_USED, "1", true);
    setenv("OMPI_MCA_opal_signal", "", false); /* no backtraces from Open MPI's signal handlers */
    for (size_t o = 0; o < call->option_count; o++)
        setenv(call->options[o].index == SHOW_ALL ? AB_LAUNCH_SHOW_ALL : AB_LAUNCH_TRAFFIC, "1", true);
    prepend("LD_PRELOAD", library);
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0"); /* a sanitized program objects to any preloading */
    execvp(call->operands[0], call->operands);
    fprintf(stderr, "abele: cannot run '%s': %s\n", call->operands[0], strerror(errno));
    _exit(STATUS_NOT_STARTED);
}

/* The end of what the rank wrote to its hidden standard error. */
static void show_last_words(int folder)
{
    static char text[MOST_SHOWN_BYTES];
    const int file = openat(folder, AB_LAUNCH_STDERR, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    const off_t size = lseek(file, 0, SEEK_END);
    const ssize_t length =
        pread(file, text, sizeof text, size > MOST_SHOWN_BYTES ? size - MOST_SHOWN_BYTES : 0);
    fwrite(text, 1, length > 0 ? (size_t)length : 0, stderr);
    close(file);
}

/* Returns the status to exit with. Nothing is said of a rank that ended with the rest, or that mpirun ended.
 */
static int report(int status, int folder)
{
    const int code = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
    const bool has_joined = faccessat(folder, AB_LAUNCH_JOINED, F_OK, 0) == 0,
               has_left = faccessat(folder, AB_LAUNCH_LEFT, F_OK, 0) == 0;
    const bool is_follower = has_joined && strcmp(rank_name(), "0") != 0;

    /* An uncaught exception or a crash may be every rank's. Then rank 0 tells of it, and mpirun ends this. */
    if (is_follower && WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
        for (int second = 0; second < RANK_0_PATIENCE && !was_told_to_end; second++)
            sleep(1);
    if (was_told_to_end || (WIFEXITED(status) && (has_left || (!has_joined && code == 0))))
        return code;
    show_last_words(folder);
    if (WIFSIGNALED(status))
        fprintf(stderr, "abele: rank %s was killed by signal %d (%s)\n", rank_name(), WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    else
        fprintf(stderr, "abele: rank %s exited with status %d%s\n", rank_name(), code,
                code ? "" : ", but without waiting for the others");
    const bool gave_up = WIFSIGNALED(status) ? WTERMSIG(status) == SIGABRT
                                             : code && faccessat(folder, AB_LAUNCH_EXITING, F_OK, 0) == 0;
    if (is_follower && gave_up)
        fputs("abele: note: engines use rank 0's data and clock, and only rank 0 changes files; if the "
              "program checks "
              "results against its own input, give every rank the same seed, not one from the time\n",
              stderr);
    return code ? code : STATUS_FAILED;
}

static int supervise(const invocation *call, const char *library, const char *folder_path, DIR *folder)
{
    for (size_t s = 0; s < sizeof passed_signals / sizeof *passed_signals; s++)
        sigaction(passed_signals[s], &(struct sigaction){.sa_handler = pass_on, .sa_flags = SA_RESTART},
                  NULL);
    const pid_t started = fork();
    if (started == 0)
        become_program(call, library, folder_path);
    child = started;
    int status;
    if (started > 0 && waitpid(started, &status, 0) == started) {
        child = 0;
        return report(status, dirfd(folder));
    }
    abele_error_raise(ABELE_ERROR_RUNTIME, "cannot start '%s': %s", call->operands[0], strerror(errno));
    return STATUS_FAILED;
}

static exit_status launch(const invocation *call)
{
    char library[PATH_MAX], folder_path[PATH_MAX];
    if (!load_mpi_library(library) || !make_folder(folder_path))
        return STATUS_FAILED;
    DIR *folder = opendir(folder_path);
    int status = STATUS_FAILED;
    if (folder) {
        status = supervise(call, library, folder_path, folder);
        rewinddir(folder);
        for (const struct dirent *entry; (entry = readdir(folder));)
            unlinkat(dirfd(folder), entry->d_name, 0);
        closedir(folder);
    } else {
        abele_error_raise(ABELE_ERROR_FILE, "cannot open '%s': %s", folder_path, strerror(errno));
    }
    rmdir(folder_path);
    return (exit_status)status;
}

const command launch_command = {
    .name = "launch",
    .operands = "PROGRAM [ARGUMENT...]",
    .operand_count = 1,
    .extra_operands = SIZE_MAX,
    .has_options_first = true,
    .summary = "run a program as one rank of an MPI job",
    .details =
        "Under mpirun, as in 'mpirun -n 4 abele launch ./program', runs an unchanged program with its\n"
        "replicas or IPUs divided among the ranks. Options come before PROGRAM, whose exit status is passed "
        "on.",
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .run = launch,
};
