#include "codelet/janitor.h"

#include "base/error.h"
#include "base/text.h"
#include "codelet/words.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PREFIX "abele-build-"

/* The name of a file in the directory that is made only once the lock is held. It holds the directory's own
 * name, so that a copy which the user has kept is not taken for Abele's. */
static ab_phrase marker_of(const char *directory)
{
    return ab_phrase_of(".in-%s", strrchr(directory, '/') + 1);
}

/* A shell, as a fork would share the program's memory and be its twin to whoever kills by name. It tries
 * twice because a dying compiler may still make a file. */
static const char script[] =
    "trap '' HUP INT TERM; read word && exit; kill -TERM 0; "
    "command -p rm -rf -- \"$1\" || { command -p sleep 1; command -p rm -rf -- \"$1\"; }";

struct ab_janitor {
    char *directory;
    int lock;      /* on the directory, or -1 */
    int socket;    /* or -1 */
    pid_t process; /* which leads the group; 0 if it could not be started */
};

/* The `index`th choice for temporary files, which may be NULL or missing. */
enum { PLACES = 4 };
static const char *place(size_t index)
{
    return (const char *[PLACES]){getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"}[index];
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void remove_if_abandoned(const char *path)
{
    const int directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        return;
    struct stat status;
    if (fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
        faccessat(directory, marker_of(path).text, F_OK, 0) == 0 && flock(directory, LOCK_EX | LOCK_NB) == 0)
        remove_tree(path);
    close(directory);
}

static void sweep(const char *parent)
{
    DIR *stream = parent ? opendir(parent) : NULL;
    if (!stream)
        return;
    for (const struct dirent *item; (item = readdir(stream));)
        if (ab_starts_with(item->d_name, PREFIX)) {
            char *path = ab_format("%s/%s", parent, item->d_name);
            remove_if_abandoned(path);
            free(path);
        }
    closedir(stream);
}

void ab_janitor_sweep(void)
{
    for (size_t i = 0; i < PLACES; i++)
        sweep(place(i));
}

/* For the caller to free. */
static char *make_directory(void)
{
    int cause = ENOENT;
    for (size_t i = 0; i < PLACES; i++) {
        char *parent = place(i) ? realpath(place(i), NULL) : NULL;
        if (!parent)
            continue;
        sweep(parent);
        char *path = ab_format("%s/" PREFIX "XXXXXX", parent);
        free(parent);
        if (mkdtemp(path))
            return path;
        cause = errno;
        free(path);
    }
    return ab_fail(ABELE_ERROR_FILE,
                   "cannot make a directory to compile codelets in (%s); set TMPDIR to a writable one",
                   strerror(cause));
}

/* `input` is a descriptor, or -1 for none. Group 0 is a new one. */
static int spawn(pid_t *process, pid_t group, const char *const *command, const char *const *environment,
                 int input, const char *log)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);

    /* What the program blocks or ignores is its own affair. */
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    const int cause = posix_spawn(process, *command, &actions, &attributes, (char *const *)command,
                                  (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* Compiling works without a janitor, so a failure here is no error. */
static void start(ab_janitor *janitor)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    const char *const command[] = {"/bin/sh", "-c", script, "janitor", janitor->directory, NULL};
    if (spawn(&janitor->process, 0, command, (const char *const[]){NULL}, ends[0], "/dev/null") != 0)
        janitor->process = 0;
    close(ends[0]);
    janitor->socket = ends[1];
}

ab_janitor *ab_janitor_create(void)
{
    char *directory = make_directory();
    if (!directory)
        return NULL;
    ab_janitor *janitor = AB_NEW(ab_janitor, 1);
    *janitor = (ab_janitor){.directory = directory, .socket = -1};
    start(janitor);
    janitor->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (janitor->lock >= 0 && flock(janitor->lock, LOCK_EX) == 0)
        mknodat(janitor->lock, marker_of(directory).text, S_IFREG | 0600, 0);
    return janitor;
}

void ab_janitor_destroy(ab_janitor *janitor)
{
    if (!janitor)
        return;
    remove_tree(janitor->directory);
    if (janitor->lock >= 0)
        close(janitor->lock);
    if (janitor->socket >= 0) {
        send(janitor->socket, "\n", 1, MSG_NOSIGNAL);
        close(janitor->socket);
    }
    while (janitor->process && waitpid(janitor->process, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(janitor->directory);
    free(janitor);
}

const char *ab_janitor_directory(const ab_janitor *janitor)
{
    return janitor->directory;
}

int ab_janitor_spawn(const ab_janitor *janitor, pid_t *process, const char *const *command,
                     const char *const *environment, const char *log)
{
    return spawn(process, janitor->process ? janitor->process : getpgrp(), command, environment, -1, log);
}
