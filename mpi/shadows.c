#include "shadows.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/sendfile.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char *shadow_folder;
static const void *exempt_base;
static atomic_bool is_hiding;
static ab_real_calls real_calls;

static void find_real_calls(void)
{
#define NEXT(name) .name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)
    real_calls =
        (ab_real_calls){NEXT(fopen),    NEXT(freopen),  NEXT(openat),    NEXT(mkostemps), NEXT(rename),
                        NEXT(unlinkat), NEXT(remove),   NEXT(fstatat),   NEXT(statx),     NEXT(faccessat),
                        NEXT(realpath), NEXT(fchmodat), NEXT(utimensat), NEXT(truncate)};
}

const ab_real_calls *ab_real(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_real_calls);
    return &real_calls;
}

/* Not later, since a signal handler may call `unlink`, and `dlsym` takes locks. */
__attribute__((constructor)) static void find_early(void)
{
    ab_real();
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

bool ab_shadow_name(int at, const char *path, ab_path *shadow)
{
    struct stat status;
    if (!is_hiding || !path || !*path ||
        (ab_real()->fstatat(at, path, &status, 0) == 0 && !S_ISREG(status.st_mode)))
        return false;
    char start[32] = "", whole[sizeof start + PATH_MAX];
    if (*path != '/')
        snprintf(start, sizeof start, at == AT_FDCWD ? "/proc/self/cwd/" : "/proc/self/fd/%d/", at);
    if (snprintf(whole, sizeof whole, "%s%s", start, path) >= (int)sizeof whole)
        return false;
    char *name = strrchr(whole, '/');
    *name++ = '\0';
    const char *folder = ab_real()->realpath(whole, shadow->text) ? shadow->text : whole;
    const unsigned long long hash =
        XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(folder, strlen(folder)));
    return snprintf(shadow->text, sizeof shadow->text, "%s/%016llx", shadow_folder, hash) <
           (int)sizeof shadow->text;
}

static const char *tombstone_of(const char *shadow, ab_path *tombstone)
{
    snprintf(tombstone->text, sizeof tombstone->text, "%s-removed", shadow);
    return tombstone->text;
}

bool ab_shadow_exists(const char *shadow)
{
    return ab_real()->faccessat(AT_FDCWD, shadow, F_OK, 0) == 0;
}

bool ab_shadow_is_removed(const char *shadow)
{
    ab_path tombstone;
    return !ab_shadow_exists(shadow) && ab_shadow_exists(tombstone_of(shadow, &tombstone));
}

const char *ab_shadow_choose(int at, const char *path, bool writes, const void *caller, ab_path *shadow)
{
    const int cause = errno;
    const bool is_hidden = ab_shadow_name(at, path, shadow) &&
                           (ab_shadow_exists(shadow->text) ||
                            (writes ? base_of(caller) != exempt_base : ab_shadow_is_removed(shadow->text)));
    errno = cause;
    return is_hidden ? shadow->text : path;
}

bool ab_shadow_copy(const char *path, const char *shadow)
{
    const int from = ab_real()->openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    const int to = ab_real()->openat(AT_FDCWD, shadow, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t copied = to < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(to, from, NULL, 1 << 30);
    const int cause = errno;
    close(from);
    if (to >= 0)
        close(to);
    if (copied < 0)
        ab_real()->unlinkat(AT_FDCWD, shadow, 0);
    errno = cause;
    return copied == 0;
}

bool ab_shadow_is_own(const char *shadow, ab_path *own)
{
    const ssize_t length = readlink(shadow, own->text, sizeof own->text - 1);
    own->text[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

int ab_shadow_forget(const char *shadow)
{
    ab_path own, tombstone;
    if (ab_shadow_is_own(shadow, &own))
        ab_real()->unlinkat(AT_FDCWD, own.text, 0);
    ab_real()->unlinkat(AT_FDCWD, tombstone_of(shadow, &tombstone), 0);
    return ab_real()->unlinkat(AT_FDCWD, shadow, 0) == 0 || errno == ENOENT ? 0 : -1;
}

int ab_shadow_remove(const char *shadow)
{
    ab_path tombstone;
    return ab_shadow_forget(shadow) == 0 ? mknod(tombstone_of(shadow, &tombstone), S_IFREG | 0600, 0) : -1;
}
