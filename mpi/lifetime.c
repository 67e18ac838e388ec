/* MPI is started before `main` and ended after it, so a program's own MPI_Init and MPI_Finalize may come at
 * any time. Through the profiling interface they are replaced by calls that only keep up appearances. */
#include "mpi_library.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pid_t member; /* the process that joined; its forked children have not */
static void (*leave)(void);
static bool program_has_begun, program_has_ended;

bool ab_is_joined(void)
{
    return member == getpid();
}

_Noreturn void ab_give_up(const char *what)
{
    fprintf(stderr, "abele: error: cannot %s: %s\n", what, strerror(errno));
    _exit(EXIT_FAILURE);
}

static size_t count_sharers(const cpu_set_t *own)
{
    MPI_Comm machine;
    int ranks;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &ranks);
    cpu_set_t *all = calloc((size_t)ranks, sizeof *all);
    if (!all)
        ab_give_up("compare the ranks' cores");
    MPI_Allgather(own, sizeof *own, MPI_BYTE, all, sizeof *own, MPI_BYTE, machine);
    size_t sharers = 0;
    for (int rank = 0; rank < ranks; rank++) {
        CPU_AND(&all[rank], &all[rank], own);
        sharers += CPU_COUNT(&all[rank]) > 0;
    }
    free(all);
    MPI_Comm_free(&machine);
    return sharers;
}

/* They are there if the program was built with a leak checker. */
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

/* Open MPI never frees some of what it allocates here. Returns the level of threading. */
static int start_mpi(void)
{
    int threading;
    if (__lsan_disable)
        __lsan_disable();
    PMPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threading);
    if (__lsan_enable)
        __lsan_enable();
    return threading;
}

ab_transport_place ab_join(const ab_transport_setup *setup)
{
    int is_started, threading, rank, ranks;
    PMPI_Initialized(&is_started);
    if (is_started)
        MPI_Query_thread(&threading);
    else
        threading = start_mpi();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    member = getpid();
    leave = setup->leave;
    program_has_begun = is_started;

    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        memset(&cores, 0xff, sizeof cores);
    const size_t sharers = count_sharers(&cores);
    ab_messages_begin(sharers > (size_t)CPU_COUNT(&cores));
    if (ranks > 1 && threading == MPI_THREAD_MULTIPLE)
        ab_input_begin(rank);
    if (rank != 0 && !setup->shows_all && !is_started) {
        ab_output_hide(setup->folder);
        ab_files_begin(setup->folder, (const void *)leave);
        ab_files_set_hidden(true);
    }
    return (ab_transport_place){(size_t)rank, (size_t)ranks, sharers};
}

/* This runs after the program's own destructors, and before those of the MPI library and of the program's
 * libraries, which may yet write files. */
__attribute__((destructor)) static void leave_job(void)
{
    if (!ab_is_joined())
        return;
    const bool were_hidden = ab_files_set_hidden(false);
    leave();
    ab_input_end();
    member = 0;
    PMPI_Finalize();
    ab_files_set_hidden(were_hidden);
}

/* ---- The program's own calls. In a process that has not joined they are the real ones. ---- */

AB_EXPORTED int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    if (!ab_is_joined())
        return PMPI_Init_thread(argc, argv, required, provided);
    /* A program that knows about ranks chooses for itself which of them print and write. */
    ab_output_show();
    ab_files_set_hidden(false);
    program_has_begun = true;
    return MPI_Query_thread(provided);
}

AB_EXPORTED int MPI_Init(int *argc, char ***argv)
{
    int provided;
    return MPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

AB_EXPORTED int MPI_Finalize(void)
{
    program_has_ended = true;
    return ab_is_joined() ? MPI_SUCCESS : PMPI_Finalize();
}

AB_EXPORTED int MPI_Initialized(int *flag)
{
    *flag = program_has_begun;
    return ab_is_joined() ? MPI_SUCCESS : PMPI_Initialized(flag);
}

AB_EXPORTED int MPI_Finalized(int *flag)
{
    *flag = program_has_ended;
    return ab_is_joined() ? MPI_SUCCESS : PMPI_Finalized(flag);
}
