/* Only rank 0 changes the program's files. Where another rank would write one, it writes a shadow in its own
 * folder, and from then on it reads the shadow too. So a file is written once, no rank sees one half written
 * or waits for it, and a rank that lags cannot remove or replace what rank 0 has made since.
 *
 * This takes the place of the calls that C's and C++'s streams use, and of `open`, `rename` and `remove`. */
#undef _FORTIFY_SOURCE /* it would define `open` inline */

#include "mpi_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The definition that this library's hides. */
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define CALLER __builtin_return_address(0)

static _Atomic(const char *) shadows; /* the folder, or NULL while files are real */
static const void *exempt_base;

typedef struct path_text {
    char text[PATH_MAX];
} path_text;

static const void *base_of(const void *address)
{
    Dl_info library;
    return dladdr(address, &library) ? library.dli_fbase : NULL;
}

void ab_files_hide(const char *folder, const void *exempt)
{
    exempt_base = base_of(exempt);
    shadows = folder;
}

void ab_files_show(void)
{
    shadows = NULL;
}

/* Names the shadow of a path. Returns false if there can be none: devices and pipes are real for all ranks.
 */
static bool name_shadow(const char *path, path_text *shadow)
{
    const char *folder = shadows;
    struct stat status;
    if (!folder || !path || !*path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return false;
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    path_text here = {""};
    char whole[2 * PATH_MAX];
    const int length = snprintf(whole, sizeof whole, "%s%s%s", here.text,
                                *path != '/' && getcwd(here.text, sizeof here.text) ? "/" : "", path);
    return length < (int)sizeof whole &&
           snprintf(shadow->text, sizeof shadow->text, "%s/%016llx", folder,
                    (unsigned long long)XXH3_64bits(whole, (size_t)length)) < (int)sizeof shadow->text;
}

/* The path to use: the shadow if it exists or is about to be written. Abele's own files are written
 * atomically, and other processes, such as the compiler, have to find them. */
static const char *choose(const char *path, bool writes, const void *caller, path_text *shadow)
{
    const int cause = errno;
    const bool is_hidden = name_shadow(path, shadow) &&
                           (access(shadow->text, F_OK) == 0 || (writes && base_of(caller) != exempt_base));
    errno = cause;
    return is_hidden ? shadow->text : path;
}

static bool mode_writes(const char *mode)
{
    return *mode != 'r';
}

AB_EXPORTED FILE *fopen(const char *path, const char *mode)
{
    path_text shadow;
    return NEXT(fopen)(choose(path, mode_writes(mode), CALLER, &shadow), mode);
}

AB_EXPORTED FILE *fopen64(const char *path, const char *mode)
{
    path_text shadow;
    return NEXT(fopen64)(choose(path, mode_writes(mode), CALLER, &shadow), mode);
}

AB_EXPORTED FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    path_text shadow;
    return NEXT(freopen)(choose(path, mode_writes(mode), CALLER, &shadow), mode, stream);
}

/* A file that is opened to be updated in place stays real, as MPI's shared memory must. */
static int open_chosen(int (*next)(const char *, int, ...), const char *path, int flags, va_list rest,
                       const void *caller)
{
    const bool writes = flags & (O_TRUNC | O_APPEND) || (flags & O_ACCMODE) == O_WRONLY;
    const mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0600;
    path_text shadow;
    const char *chosen = choose(path, writes, caller, &shadow);
    return next(chosen, chosen != path && writes ? flags | O_CREAT : flags, mode);
}

AB_EXPORTED int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const int descriptor = open_chosen(NEXT(open), path, flags, rest, CALLER);
    va_end(rest);
    return descriptor;
}

AB_EXPORTED int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const int descriptor = open_chosen(NEXT(open64), path, flags, rest, CALLER);
    va_end(rest);
    return descriptor;
}

/* The result of a change to a shadow. If there is none, the file is real, and rank 0 makes the change. */
static int forgive_absence(int result)
{
    return result != 0 && errno == ENOENT ? 0 : result;
}

AB_EXPORTED int rename(const char *from, const char *to)
{
    path_text from_shadow, to_shadow;
    if (choose(from, true, CALLER, &from_shadow) == from || !name_shadow(to, &to_shadow))
        return NEXT(rename)(from, to);
    return forgive_absence(NEXT(rename)(from_shadow.text, to_shadow.text));
}

AB_EXPORTED int unlink(const char *path)
{
    path_text shadow;
    return choose(path, true, CALLER, &shadow) == path ? NEXT(unlink)(path)
                                                       : forgive_absence(NEXT(unlink)(shadow.text));
}

AB_EXPORTED int remove(const char *path)
{
    path_text shadow;
    return choose(path, true, CALLER, &shadow) == path ? NEXT(remove)(path)
                                                       : forgive_absence(NEXT(remove)(shadow.text));
}
