/* Tells the program's threads from those of MPI and of Abele's pools, by their names. */
#include "mpi_library.h"

#include <dirent.h>
#include <pthread.h>
#include <string.h>

#define MPI_THREAD_NAME "abele:mpi"

enum { NAME_BYTES = 16 };

static const char *pool_name;

void ab_threads_note_pool(const char *name)
{
    pool_name = name;
}

/* A thread begins with the name of its creator. */
int ab_start_mpi(int *argc, char ***argv, int *provided)
{
    char own[NAME_BYTES] = "";
    pthread_getname_np(pthread_self(), own, sizeof own);
    pthread_setname_np(pthread_self(), MPI_THREAD_NAME);
    const int status = PMPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, provided);
    pthread_setname_np(pthread_self(), own);
    return status;
}

static bool is_servant(const char *task)
{
    char path[FILENAME_MAX], name[NAME_BYTES + 1] = "";
    snprintf(path, sizeof path, "/proc/self/task/%s/comm", task);
    FILE *file = fopen(path, "re");
    const bool is_read = file && fgets(name, sizeof name, file);
    if (file)
        fclose(file);
    name[strcspn(name, "\n")] = '\0';
    return is_read && (strcmp(name, MPI_THREAD_NAME) == 0 || strcmp(name, pool_name) == 0);
}

static bool sees_only_servants(void)
{
    DIR *tasks = opendir("/proc/self/task");
    bool has_seen_self = false, has_seen_other = false;
    for (const struct dirent *task; tasks && !has_seen_other && (task = readdir(tasks));) {
        const long number = strtol(task->d_name, NULL, 10);
        has_seen_self |= number == gettid();
        has_seen_other = number > 0 && number != gettid() && !is_servant(task->d_name);
    }
    if (tasks)
        closedir(tasks);
    return has_seen_self && !has_seen_other;
}

/* A listing may miss threads if one ends while it is made. */
bool ab_is_only_thread(void)
{
    const bool seems_so = sees_only_servants();
    return seems_so && sees_only_servants();
}
