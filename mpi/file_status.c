/* The calls that ask about a file or change its attributes, as std::filesystem does, see a rank's shadows
 * too. */
#include "shadows.h"

#include <errno.h>
#include <string.h>

/* A shadow that is a symbolic link stands for a plain file, so it is followed whatever the flags say. */
static const char *seen(int at, const char *path, int *flags, ab_path *shadow)
{
    const char *chosen = ab_shadow_choose(at, path, false, NULL, shadow);
    if (chosen != path)
        *flags &= ~AT_SYMLINK_NOFOLLOW;
    return chosen;
}

AB_EXPORTED int fstatat(int at, const char *path, struct stat *status, int flags)
{
    ab_path shadow;
    const char *chosen = seen(at, path, &flags, &shadow);
    return ab_real()->fstatat(at, chosen, status, flags);
}

AB_EXPORTED int statx(int at, const char *path, int flags, unsigned mask, struct statx *status)
{
    ab_path shadow;
    const char *chosen = seen(at, path, &flags, &shadow);
    return ab_real()->statx(at, chosen, flags, mask, status);
}

AB_EXPORTED int faccessat(int at, const char *path, int mode, int flags)
{
    ab_path shadow;
    const char *chosen = seen(at, path, &flags, &shadow);
    return ab_real()->faccessat(at, chosen, mode, flags);
}

AB_EXPORTED int fchmodat(int at, const char *path, mode_t mode, int flags)
{
    ab_path shadow;
    const char *chosen = seen(at, path, &flags, &shadow);
    return ab_real()->fchmodat(at, chosen, mode, flags);
}

AB_EXPORTED int utimensat(int at, const char *path, const struct timespec times[2], int flags)
{
    ab_path shadow;
    const char *chosen = seen(at, path, &flags, &shadow);
    return ab_real()->utimensat(at, chosen, times, flags);
}

_Static_assert(sizeof(struct stat) == sizeof(struct stat64), "the calls for large files are the usual ones");

AB_EXPORTED int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, 0);
}

AB_EXPORTED int lstat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

AB_EXPORTED int stat64(const char *path, struct stat64 *status)
{
    return stat(path, (struct stat *)status);
}

AB_EXPORTED int lstat64(const char *path, struct stat64 *status)
{
    return lstat(path, (struct stat *)status);
}

AB_EXPORTED int fstatat64(int at, const char *path, struct stat64 *status, int flags)
{
    return fstatat(at, path, (struct stat *)status, flags);
}

AB_EXPORTED int access(const char *path, int mode)
{
    return faccessat(AT_FDCWD, path, mode, 0);
}

AB_EXPORTED int chmod(const char *path, mode_t mode)
{
    return fchmodat(AT_FDCWD, path, mode, 0);
}

AB_EXPORTED int truncate(const char *path, off_t length)
{
    ab_path shadow;
    const char *chosen = ab_shadow_choose(AT_FDCWD, path, true, AB_CALLER, &shadow);
    if (chosen != path && !ab_shadow_exists(chosen) && !ab_shadow_is_removed(chosen) &&
        !ab_shadow_copy(path, chosen))
        return -1;
    return ab_real()->truncate(chosen, length);
}

AB_ALIAS(truncate64, truncate);

/* The path of a file that only this rank has so far: its folder's, and then its name. */
static bool resolve_by_folder(const char *path, ab_path *resolved)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    ab_path folder;
    snprintf(folder.text, sizeof folder.text, "%.*s.", (int)(name - path), path);
    if (!ab_real()->realpath(folder.text, resolved->text))
        return false;
    const size_t used = resolved->text[1] ? strlen(resolved->text) : 0, room = sizeof resolved->text - used;
    if ((size_t)snprintf(resolved->text + used, room, "/%s", name) < room)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

AB_EXPORTED char *realpath(const char *path, char *given)
{
    ab_path shadow, resolved;
    char *text = given ? given : resolved.text;
    const bool is_private = ab_shadow_choose(AT_FDCWD, path, false, NULL, &shadow) != path;
    if (is_private && !ab_shadow_exists(shadow.text))
        return NULL;
    if (!ab_real()->realpath(path, text)) {
        if (!is_private || !resolve_by_folder(path, &resolved))
            return NULL;
        memmove(text, resolved.text, strlen(resolved.text) + 1);
    }
    return given ? given : strdup(text);
}
