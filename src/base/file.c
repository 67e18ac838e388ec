#include "base/file.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/headroom.h"
#include "base/memory.h"

#include <abele/binding.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

static char *read_all(FILE *file, const char *path, size_t *size)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode))
        return ab_fail(ABELE_ERROR_FILE, "cannot read '%s': it is not a regular file", path);

    *size = (size_t)status.st_size;
    char *data = ab_alloc_if_room(*size + 1);
    if (!data)
        return ab_fail(ABELE_ERROR_FILE, "cannot read '%s': its %zu bytes do not fit in memory", path, *size);
    if (fread(data, 1, *size, file) != *size) {
        free(data);
        return ab_fail(ABELE_ERROR_FILE, "cannot read all %zu bytes of '%s'", *size, path);
    }
    data[*size] = '\0';
    return data;
}

char *ab_file_read(const char *path, size_t *size)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!file)
        return ab_fail(ABELE_ERROR_FILE, "cannot read '%s': %s", path, strerror(errno));
    char *data = read_all(file, path, size);
    fclose(file);
    return data;
}

typedef struct contents {
    const char *head, *data;
    size_t head_size, size;
} contents;

bool ab_would_pass_size_limit(int descriptor, size_t size, bool appends)
{
    struct rlimit limit;
    struct stat status;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           size + (appends ? (size_t)status.st_size : 0) > limit.rlim_cur;
}

static bool write_pieces(int descriptor, contents whole)
{
    const size_t size = whole.head_size + whole.size;
    if (ab_would_pass_size_limit(descriptor, size, false)) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t count = done < whole.head_size
                                  ? write(descriptor, whole.head + done, whole.head_size - done)
                                  : write(descriptor, whole.data + (done - whole.head_size), size - done);
        if (count < 0 && errno == EAGAIN) /* the program, or another, has made its stdout non-blocking */
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (count < 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

bool ab_write_all(int descriptor, const void *data, size_t size)
{
    return write_pieces(descriptor, (contents){.data = data, .size = size});
}

/* The functions below return an errno, or 0. */

/* Some file systems report a full disk only on closing. */
static int close_after(int descriptor, bool succeeded)
{
    const int cause = succeeded ? 0 : errno;
    return descriptor >= 0 && close(descriptor) != 0 && !cause ? errno : cause;
}

static bool fill(int descriptor, const char *path, contents whole)
{
    struct stat old;
    if (descriptor >= 0 && lstat(path, &old) == 0 && S_ISREG(old.st_mode))
        fchmod(descriptor, old.st_mode & 0777);
    return descriptor >= 0 && write_pieces(descriptor, whole);
}

/* Gives `unnamed`, a file that is whole, the draft's name, or else writes the draft. Then renames it. */
static int publish(int unnamed, const char *draft, const char *path, contents whole)
{
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", unnamed);
    int cause;
    if (unnamed >= 0 && linkat(AT_FDCWD, link, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0) {
        cause = close_after(unnamed, true);
    } else {
        close_after(unnamed, true);
        const int named = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        cause = close_after(named, fill(named, path, whole));
    }
    if (!cause && rename(draft, path) != 0)
        cause = errno;
    if (cause)
        unlink(draft);
    return cause;
}

#define DRAFT_PREFIX ".abele-draft-"
enum { DRAFT_DIGITS = 16 };

bool ab_file_is_draft(const char *name)
{
    const size_t length = strlen(DRAFT_PREFIX);
    return strncmp(name, DRAFT_PREFIX, length) == 0 && strlen(name + length) == DRAFT_DIGITS &&
           strspn(name + length, "0123456789abcdef") == DRAFT_DIGITS;
}

/* Where the file system allows it, the data goes to a file with no name, which vanishes with a killed
 * process. For as long as the draft has a name, signals wait. */
static int replace(const char *directory, const char *path, contents whole)
{
    const int unnamed = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (unnamed >= 0 && !fill(unnamed, path, whole))
        return close_after(unnamed, false);

    uint64_t unique;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) != sizeof unique)
        unique = ab_nanoseconds();
    char *draft = ab_format("%s/" DRAFT_PREFIX "%0*" PRIx64, directory, DRAFT_DIGITS, unique);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const int cause = publish(unnamed, draft, path, whole);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(draft);
    return cause;
}

static bool report(const char *path, int cause)
{
    return cause == 0 || ab_fail(ABELE_ERROR_FILE, "cannot write '%s': %s%s", path, strerror(cause),
                                 cause == EFBIG ? " (see ulimit -f)" : "");
}

static int replace_beside(const char *path, contents whole)
{
    char *copy = ab_strdup(path);
    const int cause = replace(dirname(copy), path, whole);
    free(copy);
    return cause;
}

bool ab_file_replace(const char *path, const void *data, size_t size)
{
    return report(path, replace_beside(path, (contents){.data = data, .size = size}));
}

bool ab_file_write(const char *path, const void *data, size_t size)
{
    return ab_file_write_headed(path, NULL, 0, data, size);
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Opening one of the process's own descriptors by name would start again at the beginning of its file. */
static int open_in_proc(const char *directory, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *end;
    const long number = strtol(name, &end, 10);
    if (end == name || *end || number > INT_MAX ||
        (!is_same_file(directory, "/proc/self/fd") && !is_same_file(directory, "/proc/thread-self/fd")))
        return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (number == STDOUT_FILENO || number == STDERR_FILENO)
        fflush(number == STDOUT_FILENO ? stdout : stderr); /* what was printed before comes first */
    return fcntl((int)number, F_DUPFD_CLOEXEC, 0);
}

/* Links are followed one at a time, since those in /proc lead on to a name that must not be replaced. */
static int follow(const char *path, int links_left, char **replaced)
{
    char *copy = ab_strdup(path), link[PATH_MAX];
    const char *directory = dirname(copy);
    const ssize_t length = readlink(path, link, sizeof link - 1);
    struct statfs system;
    struct stat status;
    int descriptor = -1;
    if (statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        descriptor = open_in_proc(directory, path);
    } else if (length > 0 && links_left == 0) {
        errno = ELOOP;
    } else if (length > 0) {
        link[length] = '\0';
        char *next = *link == '/' ? ab_strdup(link) : ab_format("%s/%s", directory, link);
        descriptor = follow(next, links_left - 1, replaced);
        free(next);
    } else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        *replaced = ab_strdup(path);
    }
    free(copy);
    return descriptor;
}

int abele_file_destination(const char *path, char **replaced)
{
    enum { MOST_LINKS = 40 }; /* as the kernel has it */
    *replaced = NULL;
    return follow(path, MOST_LINKS, replaced);
}

bool ab_file_write_headed(const char *path, const void *head, size_t head_size, const void *data, size_t size)
{
    const contents whole = {head, data, head_size, size};
    char *replaced;
    const int descriptor = abele_file_destination(path, &replaced);
    const int cause = replaced ? replace_beside(replaced, whole)
                               : close_after(descriptor, descriptor >= 0 && write_pieces(descriptor, whole));
    free(replaced);
    return report(path, cause);
}

char *ab_path_expand_home(const char *path)
{
    if (*path != '~')
        return ab_strdup(path);
    const size_t length = strcspn(path, "/");
    const char *home = length == 1 ? getenv("HOME") : NULL;
    struct passwd entry, *found = NULL;
    char strings[4096];
    if (!home || !*home) {
        char *user = ab_format("%.*s", (int)length - 1, path + 1);
        if (*user)
            getpwnam_r(user, &entry, strings, sizeof strings, &found);
        else
            getpwuid_r(getuid(), &entry, strings, sizeof strings, &found);
        free(user);
        home = found ? found->pw_dir : NULL;
    }
    return home ? ab_format("%s%s", home, path + length) : ab_strdup(path);
}

void ab_make_parents(const char *path, unsigned mode)
{
    char *prefix = ab_strdup(path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, mode);
        *slash = '/';
    }
    free(prefix);
}
