#include "cluster/membership.h"

#include "base/error.h"
#include "base/text.h"
#include "cluster/worker.h"
#include "cluster/world.h"
#include "launch.h"
#include "runtime/machine.h"
#include "runtime/pool.h"

#include <abele/binding.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Seconds for which a host that fails lets the other hosts finish what they are printing. */
enum { FAILURE_PATIENCE = 2 };

static ab_world world;
static const ab_transport *transport;
static bool is_worker, reports_traffic;
static char *progress_path;
static int exit_status;

/* ---- Leaving ---- */

static void note_exit_status(int status, void *unused)
{
    (void)unused;
    exit_status = status;
}

/* A handler that a library's constructor registered would run only after the libraries have been shut down.
 */
static void watch_exit(void)
{
    on_exit(note_exit_status, NULL);
}

typedef struct farewell {
    ab_sent sent;
    long peak_kib;
} farewell;

static void report_traffic(const farewell *rows)
{
    fputs("rank     rounds  neighbours   messages     bytes sent  largest message  waiting s  peak MiB\n",
          stderr);
    for (size_t rank = 0; rank < world.ranks; rank++) {
        const ab_sent *row = &rows[rank].sent;
        fprintf(stderr,
                "%4zu %10" PRIu64 " %11" PRIu64 " %10" PRIu64 " %14" PRIu64 " %16" PRIu64 " %10.3f %9.1f\n",
                rank, row->exchanges, row->most_neighbours, row->messages, row->bytes, row->largest_message,
                (double)row->waiting_ns * 1e-9, (double)rows[rank].peak_kib / 1024);
    }
}

static void leave_mark(char mark)
{
    FILE *progress = fopen(progress_path, "ae");
    if (progress) {
        fputc(mark, progress);
        fclose(progress);
    }
}

static void leave_job(void)
{
    fflush(stdout);
    for (size_t rank = 1; !is_worker && !world.has_all_hosts && rank < world.ranks; rank++)
        ab_send(rank, AB_TAG_JOB, &(unsigned){AB_TAG_JOB}, sizeof(unsigned));
    static farewell *rows; /* MPI may still write to them if some rank is late */
    rows = AB_NEW(farewell, world.ranks);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    rows[world.rank] = (farewell){ab_world_sent(), usage.ru_maxrss};
    if (transport->leave(rows, sizeof *rows, exit_status ? FAILURE_PATIENCE : 0)) {
        if (reports_traffic && world.rank == 0)
            report_traffic(rows);
        leave_mark(AB_LAUNCH_LEFT);
    }
    ab_world_exit();
}

/* ---- Joining ---- */

static int is_mpi_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "/libmpi") != NULL;
}

void ab_warn_if_not_launched(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK"), *ranks = getenv("OMPI_COMM_WORLD_SIZE");
    if (!rank || !ranks || strcmp(rank, "0") != 0 || strcmp(ranks, "1") == 0 || getenv(AB_LAUNCH_USED))
        return;
    if (!dlsym(RTLD_DEFAULT, "MPI_Init") && !dl_iterate_phdr(is_mpi_library, NULL))
        abele_warn_once(
            "mpirun started %s copies of this program, and each runs the whole graph; to divide it "
            "among them, use 'mpirun -n %s abele launch PROGRAM'",
            ranks, ranks);
}

/* 0 if the variable is not set. */
static size_t take_number(const char *variable)
{
    const char *text = getenv(variable);
    const size_t number = text ? strtoul(text, NULL, 10) : 0;
    unsetenv(variable);
    return number;
}

/* A wrapper may have put other libraries on either side. */
static void stop_preloading(const char *library)
{
    const char *all = getenv("LD_PRELOAD"), *own = all ? strstr(all, library) : NULL;
    if (!own)
        return;
    const char *after = own + strlen(library);
    char *others = ab_format("%.*s%s", (int)(own - all), all, after + strspn(after, ": "));
    if (*others)
        setenv("LD_PRELOAD", others, true);
    else
        unsetenv("LD_PRELOAD");
    free(others);
}

static void join(void)
{
    leave_mark(AB_LAUNCH_JOINED);
    const ab_transport_place place =
        transport->join(&(ab_transport_setup){world.has_all_hosts, leave_job, AB_POOL_THREAD_NAME});
    world.rank = place.rank;
    world.ranks = place.ranks;
    world.local_rank = place.local_rank;
    world.threads = AB_MAX(ab_machine_here().cores / place.sharers, 1);
    ab_world_enter(world, transport, is_worker);
    pthread_atfork(NULL, NULL, ab_world_leave);
}

/* What other libraries' constructors print, rank 0 prints for all. */
static int worker_output = -1;

static void mute_constructors(void)
{
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    worker_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
}

/* It leaves without the program's destructors, whose effects are the host's to have. */
static _Noreturn void be_worker(void)
{
    fflush(stdout);
    dup2(worker_output, STDOUT_FILENO);
    close(worker_output);
    join();
    ab_worker_serve();
    leave_job();
    _exit(EXIT_SUCCESS);
}

static const char *own_path(void)
{
    Dl_info own = {0};
    return dladdr(&world, &own) ? own.dli_fname : "";
}

static const char *own_name(void)
{
    const char *slash = strrchr(own_path(), '/');
    return slash ? slash + 1 : own_path();
}

/* The program has opened this library from `main`. It starts again with the library preloaded: by its name,
 * since LD_PRELOAD cannot hold a path with a space. */
static _Noreturn void restart_as_worker(void)
{
    const char *others = getenv("LD_PRELOAD"), *folders = getenv("LD_LIBRARY_PATH");
    setenv("LD_PRELOAD", ab_format("%s:%s", others ? others : "", own_name()), true);
    setenv("LD_LIBRARY_PATH",
           ab_format("%.*s%s%s", (int)(own_name() - own_path()), own_path(), folders && *folders ? ":" : "",
                     folders ? folders : ""),
           true);
    execl("/proc/self/exe", program_invocation_name, (char *)NULL);
    ab_world_end("cannot start '%s' again as a worker: %s", program_invocation_name, strerror(errno));
}

__attribute__((constructor)) static void join_job(void)
{
    const char *path = secure_getenv(AB_LAUNCH_LIBRARY), *progress = secure_getenv(AB_LAUNCH_PROGRESS);
    if (!path || !progress)
        return;
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    transport = library ? dlsym(library, AB_TRANSPORT_SYMBOL) : NULL;
    if (!transport)
        ab_world_end("cannot load Abele's MPI library: %s", dlerror());
    if (transport->version != AB_TRANSPORT_VERSION)
        ab_world_end("'%s' belongs to another version of Abele; use the `abele launch` that was installed "
                     "with the program's libabele",
                     path);
    if (getenv(AB_LAUNCH_WORKER) && !transport->before_main(be_worker, true))
        restart_as_worker();

    progress_path = ab_strdup(progress);
    is_worker = take_number(AB_LAUNCH_WORKER);
    reports_traffic = take_number(AB_LAUNCH_TRAFFIC);
    world.has_all_hosts = take_number(AB_LAUNCH_ALL_RANKS);
    world.replicas = take_number(AB_LAUNCH_REPLICAS);
    world.ipus_per_replica = take_number(AB_LAUNCH_IPUS);
    if (is_worker)
        stop_preloading(own_name());
    stop_preloading(path);
    unsetenv(AB_LAUNCH_LIBRARY);
    unsetenv(AB_LAUNCH_PROGRESS);
    if (is_worker) {
        mute_constructors();
    } else {
        join();
        if (!transport->before_main(watch_exit, false))
            watch_exit();
    }
}
