#include "cluster/world.h"

#include "base/error.h"
#include "base/text.h"
#include "launch.h"
#include "runtime/machine.h"

#include <abele/binding.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

/* Seconds. A rank that has failed waits to see whether all have, in which case the program may carry on. One
 * that calls from a callback waits longer; the others may never get there, as they wait for it in the run. */
enum { FAILURE_PATIENCE = 5, CALLBACK_PATIENCE = 60 };

static ab_world world;
static bool is_member, reports_traffic;
static char *folder;
static int exit_status;

static pthread_mutex_t in_call = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static size_t depth;

ab_world *ab_world_get(void)
{
    return is_member ? &world : NULL;
}

/* `abele launch` sees the status and passes it on, and mpirun then ends the other ranks. */
__attribute__((format(printf, 1, 2))) static _Noreturn void end_job(const char *format, ...)
{
    char text[sizeof(abele_error) + 1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "abele: error: %s\n", text);
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

_Noreturn void ab_world_fail(void)
{
    end_job("rank %zu failed: %s", world.rank, ab_error_message());
}

/* ---- Agreeing ---- */

typedef struct call_record {
    uint64_t hash;
    bool is_failure;
    char words[503];
} call_record;

/* One rank speaks for all: the first that failed, or else the first that differs from rank 0. */
static _Noreturn void report_disagreement(const call_record *own)
{
    call_record *all = AB_NEW(call_record, world.ranks);
    all[world.rank] = *own;
    world.transport->gather(all, sizeof *all);
    size_t speaker = 0, other = 0;
    while (all[speaker].hash == all->hash)
        speaker++;
    for (size_t rank = world.ranks; rank-- > 0;)
        speaker = all[rank].is_failure ? rank : speaker;
    while (all[other].hash == all[speaker].hash)
        other++;
    if (world.rank != speaker) {
        fflush(NULL);
        sleep(FAILURE_PATIENCE);
    }
    end_job("rank %zu %s, but rank %zu %s%s%s", speaker, all[speaker].words, other, all[other].words,
            strcmp(all[speaker].words, all[other].words) == 0 ? " at another point of the run" : "",
            all[speaker].is_failure ? ""
                                    : "; every rank must make the same calls on its engines, so let nothing "
                                      "that differs between them, such as the time, choose the calls");
}

/* Ranks agree if they give the same `key`. */
static void agree(const char *key, const char *words, bool is_failure, unsigned patience)
{
    call_record own = {XXH3_64bits_withSeed(key, strlen(key), world.position), is_failure, ""};
    snprintf(own.words, sizeof own.words, "%s", words);
    int64_t bounds[] = {(int64_t)own.hash, ~(int64_t)own.hash};
    if (!world.transport->maximum(bounds, AB_COUNT_OF(bounds), patience))
        end_job("rank %zu %s, and some other rank has not done the same within %u s", world.rank, words,
                patience);
    if (bounds[0] != ~bounds[1])
        report_disagreement(&own);
}

static void note_exit_status(int status, void *unused)
{
    (void)unused;
    exit_status = status;
}

/* A handler that is registered before `main` would run only after the libraries have been shut down. So this
 * is called when the main thread begins to exit, and, since another thread may, by each call on an engine. */
static void watch_exit(void *unused)
{
    static bool is_watching;
    is_watching = is_watching || on_exit(note_exit_status, unused) == 0;
}

/* Ends the job unless this thread is the only one in a call. */
static void claim(const char *words)
{
    if (!is_member)
        end_job("a process that rank %zu forked, or that rank after its exit, %s; only the rank itself can",
                world.rank, words);
    if (pthread_mutex_trylock(&in_call) != 0)
        end_job("rank %zu %s while another of its threads uses an engine; under abele launch, use engines "
                "from one thread at a time",
                world.rank, words);
}

void ab_world_enter(const char *format, ...)
{
    ab_phrase words;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);

    claim(words.text);
    watch_exit(NULL);
    agree(words.text, words.text, false, depth++ ? CALLBACK_PATIENCE : 0);
}

bool ab_world_agree_on(bool succeeded)
{
    claim("finished a call");
    if (succeeded) {
        agree("success", "had no error", false, 0);
    } else {
        char *words = ab_format("failed (%s)", ab_error_message());
        agree("failure", words, true, FAILURE_PATIENCE);
        free(words);
    }
    pthread_mutex_unlock(&in_call);
    return succeeded;
}

void ab_world_leave(void)
{
    depth--;
    pthread_mutex_unlock(&in_call);
}

/* ---- The end of the process ---- */

static void report_traffic(void)
{
    struct row {
        ab_sent sent;
        long peak_kib;
    } *rows = AB_NEW(struct row, world.ranks);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    rows[world.rank] = (struct row){world.sent, usage.ru_maxrss};
    world.transport->gather(rows, sizeof *rows);
    if (world.rank == 0)
        fputs("rank     rounds  neighbours   messages     bytes sent  largest message  waiting s  peak MiB\n",
              stderr);
    for (size_t rank = 0; world.rank == 0 && rank < world.ranks; rank++) {
        const ab_sent *sent = &rows[rank].sent;
        fprintf(stderr,
                "%4zu %10" PRIu64 " %11" PRIu64 " %10" PRIu64 " %14" PRIu64 " %16" PRIu64 " %10.3f %9.1f\n",
                rank, sent->exchanges, sent->most_neighbours, sent->messages, sent->bytes,
                sent->largest_message, (double)sent->waiting_ns * 1e-9, (double)rows[rank].peak_kib / 1024);
    }
    free(rows);
}

/* Some warnings arise only where a vertex ran. Rank 0 gives those that it has not given itself. */
static void collect_warnings(void)
{
    static const char prefix[] = "abele: warning: ";
    enum { ROOM = 8192 };
    char(*all)[ROOM] = ab_alloc(world.ranks, ROOM);
    char *path = ab_format("%s/" AB_LAUNCH_STDERR, folder), *line = NULL, *own = all[world.rank];
    FILE *held = fopen(path, "re");
    for (size_t room = 0, used = 0; held && getline(&line, &room, held) > 0;)
        if (strncmp(line, prefix, strlen(prefix)) == 0 && used + strlen(line) < ROOM)
            used += (size_t)sprintf(own + used, "%s", line + strlen(prefix));
    if (held)
        fclose(held);
    world.transport->gather(all, ROOM);
    for (size_t rank = 1; world.rank == 0 && rank < world.ranks; rank++)
        for (char *rest, *warning = strtok_r(all[rank], "\n", &rest); warning;
             warning = strtok_r(NULL, "\n", &rest))
            abele_warn_once("%s", warning);
    free(line);
    free(path);
    free(all);
}

static void leave_mark(const char *name)
{
    char *path = ab_format("%s/%s", folder, name);
    FILE *mark = fopen(path, "we");
    if (mark)
        fclose(mark);
    free(path);
}

static void leave_job(void)
{
    fflush(NULL);
    leave_mark(AB_LAUNCH_EXITING);
    agree("exit", exit_status ? ab_phrase_of("exited with status %d", exit_status).text : "exited",
          exit_status != 0, exit_status || depth ? FAILURE_PATIENCE : 0);
    collect_warnings();
    if (reports_traffic)
        report_traffic();
    int first_status = exit_status;
    world.transport->broadcast(&first_status, sizeof first_status, 0);
    if (exit_status == first_status || exit_status == 0)
        leave_mark(AB_LAUNCH_LEFT);
    is_member = false;
}

/* ---- Joining ---- */

static int is_mpi_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "/libmpi") != NULL;
}

void ab_world_warn_if_not_launched(void)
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

static void forget_job(void)
{
    is_member = false;
}

static bool take_flag(const char *variable)
{
    const bool is_set = getenv(variable) != NULL;
    unsetenv(variable);
    return is_set;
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

/* The C library's way to run a destructor of a thread-local object, which `exit` does before all else. */
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *in_library);

/* Before `main`, since the program may read its input or print long before it makes an engine. */
__attribute__((constructor)) static void join_job(void)
{
    const char *path = secure_getenv(AB_LAUNCH_LIBRARY), *given_folder = secure_getenv(AB_LAUNCH_FOLDER);
    if (!path || !given_folder)
        return;
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    world.transport = library ? dlsym(library, AB_TRANSPORT_SYMBOL) : NULL;
    if (!world.transport)
        end_job("cannot load Abele's MPI library: %s", dlerror());
    if (world.transport->version != AB_TRANSPORT_VERSION)
        end_job(
            "'%s' belongs to another version of Abele; use the `abele launch` that was installed with the "
            "program's libabele",
            path);

    folder = ab_strdup(given_folder);
    reports_traffic = take_flag(AB_LAUNCH_TRAFFIC);
    const ab_transport_setup setup = {folder, take_flag(AB_LAUNCH_SHOW_ALL), leave_job};
    stop_preloading(path);
    unsetenv(AB_LAUNCH_LIBRARY);
    unsetenv(AB_LAUNCH_FOLDER);
    leave_mark(AB_LAUNCH_JOINED);

    const ab_transport_place place = world.transport->join(&setup);
    world.rank = place.rank;
    world.ranks = place.ranks;
    world.threads = AB_MAX(ab_machine_here().cores / place.sharers, 1);
    is_member = true;
    pthread_atfork(NULL, NULL, forget_job);
    __cxa_thread_atexit_impl(watch_exit, NULL, &world);
}
