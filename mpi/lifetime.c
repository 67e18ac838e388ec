/* MPI is started before `main` and ended after it, so a program's own MPI_Init and MPI_Finalize may come at
 * any time. Through the profiling interface they are replaced by calls that only keep up appearances. */
#include "mpi_library.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pid_t member; /* the process that joined; its forked children have not */
static ab_transport_setup given;
static bool program_has_begun, program_has_ended;

static bool is_joined(void)
{
    return member == getpid();
}

static void require_all_hosts(void)
{
    if (!given.has_all_hosts)
        ab_give_up("the program calls MPI_Init, but only rank 0 runs it; to run it on every rank, use "
                   "'abele launch --all-ranks'");
}

static void survey_machine(const cpu_set_t *own, ab_transport_place *place)
{
    MPI_Comm machine;
    int rank, ranks;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_size(machine, &ranks);
    cpu_set_t *all = calloc((size_t)ranks, sizeof *all);
    if (!all)
        ab_give_up("there is no memory in which to compare the ranks' cores");
    MPI_Allgather(own, sizeof *own, MPI_BYTE, all, sizeof *own, MPI_BYTE, machine);
    place->local_rank = (size_t)rank;
    for (int other = 0; other < ranks; other++) {
        CPU_AND(&all[other], &all[other], own);
        place->sharers += CPU_COUNT(&all[other]) > 0;
    }
    free(all);
    MPI_Comm_free(&machine);
}

/* They are there if the program was built with a leak checker. */
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

/* Open MPI never frees some of what it allocates here. */
static void start_mpi(void)
{
    int threading;
    if (__lsan_disable)
        __lsan_disable();
    ab_start_mpi(NULL, NULL, &threading);
    if (__lsan_enable)
        __lsan_enable();
    if (threading != MPI_THREAD_MULTIPLE)
        ab_give_up("this MPI lacks MPI_THREAD_MULTIPLE; use one that was built with it");
}

static ab_transport_place join(const ab_transport_setup *setup)
{
    given = *setup;
    ab_threads_note_pool(given.pool_name);
    int is_started, rank, ranks;
    PMPI_Initialized(&is_started);
    if (is_started)
        require_all_hosts();
    else
        start_mpi();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    member = getpid();
    program_has_begun = is_started;

    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        memset(&cores, 0xff, sizeof cores);
    ab_transport_place place = {.rank = (size_t)rank, .ranks = (size_t)ranks};
    survey_machine(&cores, &place);
    ab_messages_begin(place.sharers > (size_t)CPU_COUNT(&cores), given.has_all_hosts);
    return place;
}

/* This runs after the program's own destructors, and before those of the MPI library. */
__attribute__((destructor)) static void leave_job(void)
{
    if (is_joined())
        given.leave();
}

/* ---- The program's own calls. In a process that has not joined they are the real ones. ---- */

AB_EXPORTED int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    if (!is_joined()) /* it will need threads if it opens libabele later */
        return ab_start_mpi(argc, argv, provided);
    (void)required;
    require_all_hosts();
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
    return is_joined() ? MPI_SUCCESS : PMPI_Finalize();
}

AB_EXPORTED int MPI_Initialized(int *flag)
{
    *flag = program_has_begun;
    return is_joined() ? MPI_SUCCESS : PMPI_Initialized(flag);
}

AB_EXPORTED int MPI_Finalized(int *flag)
{
    *flag = program_has_ended;
    return is_joined() ? MPI_SUCCESS : PMPI_Finalized(flag);
}

AB_EXPORTED const ab_transport abele_mpi_transport = {AB_TRANSPORT_VERSION, ab_before_main, join,
                                                      ab_messages_pass, ab_messages_leave};
