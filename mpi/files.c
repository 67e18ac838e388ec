/* Only rank 0 changes the program's files. Where another rank would write one, it writes a shadow in its own
 * folder, and from then on it reads the shadow too. So a file is written once, and a rank that lags cannot
 * remove or replace what rank 0 has made since.
 *
 * What `mkstemp` makes is real, since no other rank has that name and a child may need it. Its shadow is a
 * symbolic link to it.
 *
 * This takes the place of the calls that C's and C++'s streams use, and of their nearest relations. In any
 * other process that has the library loaded, they only pass their arguments on. */
#undef _FORTIFY_SOURCE /* it would define `open` inline */

#include "mpi_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CALLER __builtin_return_address(0)

static const char *shadow_folder;
static const void *exempt_base;
static atomic_bool is_hiding;

typedef struct path_text {
    char text[PATH_MAX];
} path_text;

/* The definitions that this library's hide. */
static struct real_calls {
    __typeof__(fopen) *fopen;
    __typeof__(freopen) *freopen;
    __typeof__(openat) *openat;
    __typeof__(mkostemps) *mkostemps;
    __typeof__(rename) *rename;
    __typeof__(unlink) *unlink;
    __typeof__(remove) *remove;
} real_calls;

static void find_real_calls(void)
{
#define NEXT(name) .name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)
    real_calls = (struct real_calls){NEXT(fopen),  NEXT(freopen), NEXT(openat), NEXT(mkostemps),
                                     NEXT(rename), NEXT(unlink),  NEXT(remove)};
}

static const struct real_calls *real(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_real_calls);
    return &real_calls;
}

/* Not later, since a signal handler may call `unlink`, and `dlsym` takes locks. */
__attribute__((constructor)) static void find_early(void)
{
    real();
}

static const void *base_of(const void *address)
{
    Dl_info library;
    return dladdr(address, &library) ? library.dli_fbase : NULL;
}

void ab_files_begin(const char *folder, const void *exempt)
{
    exempt_base = base_of(exempt);
    shadow_folder = folder;
}

bool ab_files_set_hidden(bool is_hidden)
{
    return atomic_exchange(&is_hiding, is_hidden);
}

/* ---- Shadows ---- */

/* Names the shadow of a path, which is relative to the folder `at`, and is the same however the file's own
 * folder is spelled. Returns false if there can be none: devices and pipes are real for all ranks. */
static bool name_shadow(int at, const char *path, path_text *shadow)
{
    struct stat status;
    if (!is_hiding || !path || !*path || (fstatat(at, path, &status, 0) == 0 && !S_ISREG(status.st_mode)))
        return false;
    char start[32] = "", whole[sizeof start + PATH_MAX];
    if (*path != '/')
        snprintf(start, sizeof start, at == AT_FDCWD ? "/proc/self/cwd/" : "/proc/self/fd/%d/", at);
    if (snprintf(whole, sizeof whole, "%s%s", start, path) >= (int)sizeof whole)
        return false;
    char *name = strrchr(whole, '/');
    *name++ = '\0';
    const char *folder = realpath(whole, shadow->text) ? shadow->text : whole;
    const unsigned long long hash =
        XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(folder, strlen(folder)));
    return snprintf(shadow->text, sizeof shadow->text, "%s/%016llx", shadow_folder, hash) <
           (int)sizeof shadow->text;
}

/* The path to use: the shadow if it exists or is about to be written. Abele's own files are written
 * atomically, and other processes, such as the compiler, have to find them. */
static const char *choose(int at, const char *path, bool writes, const void *caller, path_text *shadow)
{
    const int cause = errno;
    const bool is_hidden = name_shadow(at, path, shadow) &&
                           (access(shadow->text, F_OK) == 0 || (writes && base_of(caller) != exempt_base));
    errno = cause;
    return is_hidden ? shadow->text : path;
}

/* Returns false, with errno set and no shadow made, if it cannot. */
static bool copy_to_shadow(const char *path, const char *shadow)
{
    const int from = real()->openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    const int to = real()->openat(AT_FDCWD, shadow, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t copied = to < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(to, from, NULL, 1 << 30);
    const int cause = errno;
    close(from);
    if (to >= 0)
        close(to);
    if (copied < 0)
        real()->unlink(shadow);
    errno = cause;
    return copied == 0;
}

/* Whether the shadow stands for a file from `mkstemp`, whose path is then given. */
static bool is_own(const char *shadow, path_text *own)
{
    const ssize_t length = readlink(shadow, own->text, sizeof own->text - 1);
    own->text[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

/* If there is no shadow the file is real, and rank 0 removes it. */
static int drop_shadow(const char *shadow)
{
    path_text own;
    if (is_own(shadow, &own))
        real()->unlink(own.text);
    return real()->unlink(shadow) == 0 || errno == ENOENT ? 0 : -1;
}

/* ---- Opening ---- */

/* A file that is opened to be both read and changed begins as a copy. Returns NULL if that fails. */
static const char *choose_for_stream(const char *path, const char *mode, const void *caller,
                                     path_text *shadow)
{
    const bool updates = *mode != 'w' && strchr(mode, '+');
    const char *chosen = choose(AT_FDCWD, path, updates || *mode != 'r', caller, shadow);
    return chosen == path || !updates || access(chosen, F_OK) == 0 || copy_to_shadow(path, chosen) ||
                   errno == ENOENT
               ? chosen
               : NULL;
}

AB_EXPORTED FILE *fopen(const char *path, const char *mode)
{
    path_text shadow;
    const char *chosen = choose_for_stream(path, mode, CALLER, &shadow);
    return chosen || !path ? real()->fopen(chosen, mode) : NULL;
}

AB_EXPORTED FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    path_text shadow;
    const char *chosen = choose_for_stream(path, mode, CALLER, &shadow);
    return chosen || !path ? real()->freopen(chosen, mode, stream) : NULL;
}

/* A file that is opened with plain O_RDWR stays real, as MPI's shared memory must. */
static int open_chosen(int at, const char *path, int flags, mode_t mode, const void *caller)
{
    const bool writes = flags & (O_TRUNC | O_APPEND) || (flags & O_ACCMODE) == O_WRONLY;
    path_text shadow;
    const char *chosen = choose(at, path, writes, caller, &shadow);
    if (chosen != path)
        flags = (flags & ~O_NOFOLLOW) | (writes ? O_CREAT : 0);
    return real()->openat(at, chosen, flags, mode);
}

static mode_t take_mode(int flags, va_list rest)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0600;
}

AB_EXPORTED int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = take_mode(flags, rest);
    va_end(rest);
    return open_chosen(AT_FDCWD, path, flags, mode, CALLER);
}

AB_EXPORTED int openat(int at, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = take_mode(flags, rest);
    va_end(rest);
    return open_chosen(at, path, flags, mode, CALLER);
}

/* A fortified program calls this where its flags are not constant. */
int __open_2(const char *path, int flags);
AB_EXPORTED int __open_2(const char *path, int flags)
{
    return open_chosen(AT_FDCWD, path, flags, 0600, CALLER);
}

AB_EXPORTED int creat(const char *path, mode_t mode)
{
    return open_chosen(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode, CALLER);
}

AB_EXPORTED int mkostemps(char *pattern, int suffix_length, int flags)
{
    const int descriptor = real()->mkostemps(pattern, suffix_length, flags);
    path_text shadow, own;
    if (descriptor >= 0 && name_shadow(AT_FDCWD, pattern, &shadow) && realpath(pattern, own.text) &&
        symlink(own.text, shadow.text) != 0)
        ab_give_up("keep track of a temporary file");
    return descriptor;
}

AB_EXPORTED int mkostemp(char *pattern, int flags)
{
    return mkostemps(pattern, 0, flags);
}

AB_EXPORTED int mkstemps(char *pattern, int suffix_length)
{
    return mkostemps(pattern, suffix_length, 0);
}

AB_EXPORTED int mkstemp(char *pattern)
{
    return mkostemps(pattern, 0, 0);
}

_Static_assert(sizeof(off_t) == sizeof(off64_t), "the calls for large files are the usual ones");
#define ALIAS(name, usual) AB_EXPORTED __typeof__(usual) name __attribute__((alias(#usual)))
ALIAS(fopen64, fopen);
ALIAS(freopen64, freopen);
ALIAS(open64, open);
ALIAS(openat64, openat);
ALIAS(__open64_2, __open_2);
ALIAS(creat64, creat);
ALIAS(mkostemps64, mkostemps);
ALIAS(mkostemp64, mkostemp);
ALIAS(mkstemps64, mkstemps);
ALIAS(mkstemp64, mkstemp);

/* ---- Renaming and removing ---- */

AB_EXPORTED int rename(const char *from, const char *to)
{
    path_text from_shadow, to_shadow, own;
    if (!name_shadow(AT_FDCWD, to, &to_shadow))
        return real()->rename(from, to);
    if (choose(AT_FDCWD, from, true, CALLER, &from_shadow) == from)
        return real()->rename(from, to) == 0 ? drop_shadow(to_shadow.text) : -1;
    if (strcmp(from_shadow.text, to_shadow.text) == 0)
        return 0;
    if (drop_shadow(to_shadow.text) != 0)
        return -1;
    if (is_own(from_shadow.text, &own))
        return real()->rename(own.text, to_shadow.text) == 0 || copy_to_shadow(own.text, to_shadow.text)
                   ? drop_shadow(from_shadow.text)
                   : -1;
    /* If there is no shadow the file is real, and rank 0 renames it. */
    return real()->rename(from_shadow.text, to_shadow.text) == 0 || errno == ENOENT ? 0 : -1;
}

AB_EXPORTED int unlink(const char *path)
{
    path_text shadow;
    return choose(AT_FDCWD, path, true, CALLER, &shadow) == path ? real()->unlink(path)
                                                                 : drop_shadow(shadow.text);
}

AB_EXPORTED int remove(const char *path)
{
    path_text shadow;
    return choose(AT_FDCWD, path, true, CALLER, &shadow) == path ? real()->remove(path)
                                                                 : drop_shadow(shadow.text);
}
