/* `abele launch`: starts one rank's process with the MPI library preloaded, and stays to say how it ended. */
#include "command.h"

#include "launch.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ALL_RANKS, REPLICAS, IPUS, TRAFFIC };

static const command_option options[] = {
    [ALL_RANKS] = {"all-ranks", 0, NULL, "run the program on every rank, not only on rank 0"},
    [REPLICAS] = {"replicas", 0, "N", "the replicas that PopDist deals to the ranks (default: one each)"},
    [IPUS] = {"ipus-per-replica", 0, "N", "the IPUs that PopDist gives a replica (default: 1)"},
    [TRAFFIC] = {"traffic", 0, NULL, "end with a table of each rank's messages and memory"},
};

static const char *const option_variables[] = {[ALL_RANKS] = AB_LAUNCH_ALL_RANKS,
                                               [REPLICAS] = AB_LAUNCH_REPLICAS,
                                               [IPUS] = AB_LAUNCH_IPUS,
                                               [TRAFFIC] = AB_LAUNCH_TRAFFIC};

enum { STATUS_NOT_STARTED = 127, STATUS_SIGNALLED = 128 };

static const int passed_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
static volatile sig_atomic_t child, is_rank_0, was_ended_by_launcher;

/* mpirun gives no reason for ending a rank, and kills it soon after, so this cannot wait for the program. */
static void say_ended_by_launcher(void)
{
    static const char words[] = "abele: the launcher stopped the job with signal 15 (Terminated); it was "
                                "interrupted, unless a rank has failed\n";
    if (is_rank_0 && !was_ended_by_launcher)
        (void)!write(STDERR_FILENO, words, sizeof words - 1);
    was_ended_by_launcher = true;
}

static void pass_on(int signal_number, siginfo_t *signal_info, void *unused)
{
    (void)unused;
    if (signal_number == SIGTERM && signal_info->si_pid == getppid())
        say_ended_by_launcher();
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

static _Noreturn void become_program(const invocation *call, const char *library, const char *progress)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGXFSZ, SIG_DFL);
    setenv(AB_LAUNCH_LIBRARY, library, true);
    setenv(AB_LAUNCH_PROGRESS, progress, true);
    setenv(AB_LAUNCH_USED, "1", true);
    setenv("OMPI_MCA_opal_signal", "", false); /* no backtraces from Open MPI's signal handlers */
    for (size_t o = 0; o < sizeof options / sizeof *options; o++)
        if (option_text(call, o))
            setenv(option_variables[o], options[o].value ? option_text(call, o) : "1", true);
    if (!getenv(AB_LAUNCH_ALL_RANKS) && !is_rank_0)
        setenv(AB_LAUNCH_WORKER, "1", true);
    prepend("LD_PRELOAD", library);
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0"); /* a sanitized program objects to any preloading */
    execvp(call->operands[0], call->operands);
    fprintf(stderr, "abele: cannot run '%s': %s\n", call->operands[0], strerror(errno));
    _exit(STATUS_NOT_STARTED);
}

/* Returns the status to exit with. No more is said of a rank that mpirun has ended. */
static int report(int status, int progress)
{
    char marks[8] = "";
    const bool has_joined = pread(progress, marks, sizeof marks - 1, 0) > 0;
    const int code = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
    if (was_ended_by_launcher || (code == 0 && (!has_joined || strchr(marks, AB_LAUNCH_LEFT))))
        return code;
    if (WIFSIGNALED(status))
        fprintf(stderr, "abele: rank %s was killed by signal %d (%s)\n", rank_name(), WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    else
        fprintf(stderr, "abele: rank %s exited with status %d%s\n", rank_name(), code,
                code ? "" : ", but without waiting for the others");
    return code ? code : STATUS_FAILED;
}

static int supervise(const invocation *call, const char *library, int progress)
{
    is_rank_0 = strcmp(rank_name(), "0") == 0;
    char progress_path[PATH_MAX];
    snprintf(progress_path, sizeof progress_path, "/proc/%d/fd/%d", getpid(), progress);

    /* Signals wait until there is a child to pass them to. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const pid_t started = child = progress < 0 ? -1 : fork();
    const struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_RESTART | SA_SIGINFO},
                           usual = {.sa_handler = SIG_DFL};
    for (size_t s = 0; s < sizeof passed_signals / sizeof *passed_signals; s++)
        sigaction(passed_signals[s], started ? &passing : &usual, NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (started == 0)
        become_program(call, library, progress_path);
    int status;
    if (started > 0 && waitpid(started, &status, 0) == started) {
        child = 0;
        return report(status, progress);
    }
    abele_error_raise(ABELE_ERROR_RUNTIME, "cannot start '%s': %s", call->operands[0], strerror(errno));
    return STATUS_FAILED;
}

static exit_status launch(const invocation *call)
{
    char library[PATH_MAX];
    size_t count;
    if (!option_number(call, REPLICAS, 1, ABELE_MAX_IPUS, &count) ||
        !option_number(call, IPUS, 1, ABELE_MAX_IPUS, &count))
        return STATUS_USAGE;
    if (!load_mpi_library(library))
        return STATUS_FAILED;
    const int progress = memfd_create("progress of the rank", MFD_CLOEXEC);
    const int status = supervise(call, library, progress);
    if (progress >= 0)
        close(progress);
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
        "Under mpirun, as in 'mpirun -n 4 abele launch ./program', runs an unchanged program on rank 0, "
        "with\n"
        "its engines divided among all ranks. Options come before PROGRAM, whose exit status is passed on.",
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .run = launch,
};
