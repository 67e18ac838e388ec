/* The calls that C's and C++'s streams use, and their nearest relations, sent to a rank's shadows. In any
 * other process that has the library loaded, they only pass their arguments on. */
#include "shadows.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

/* ---- Opening ---- */

/* A file that is opened to be both read and changed begins as a copy. Returns NULL if that fails. */
static const char *choose_for_stream(const char *path, const char *mode, const void *caller, ab_path *shadow)
{
    const bool updates = *mode != 'w' && strchr(mode, '+');
    const char *chosen = ab_shadow_choose(AT_FDCWD, path, updates || *mode != 'r', caller, shadow);
    return chosen == path || !updates || ab_shadow_exists(chosen) || ab_shadow_is_removed(chosen) ||
                   ab_shadow_copy(path, chosen) || errno == ENOENT
               ? chosen
               : NULL;
}

AB_EXPORTED FILE *fopen(const char *path, const char *mode)
{
    ab_path shadow;
    const char *chosen = choose_for_stream(path, mode, AB_CALLER, &shadow);
    return chosen || !path ? ab_real()->fopen(chosen, mode) : NULL;
}

AB_EXPORTED FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    ab_path shadow;
    const char *chosen = choose_for_stream(path, mode, AB_CALLER, &shadow);
    return chosen || !path ? ab_real()->freopen(chosen, mode, stream) : NULL;
}

/* A file that is opened with plain O_RDWR stays real, as MPI's shared memory must. */
static int open_chosen(int at, const char *path, int flags, mode_t mode, const void *caller)
{
    const bool writes = flags & (O_TRUNC | O_APPEND) || (flags & O_ACCMODE) == O_WRONLY;
    ab_path shadow;
    const char *chosen = ab_shadow_choose(at, path, writes, caller, &shadow);
    if (chosen != path)
        flags = (flags & ~O_NOFOLLOW) | (writes ? O_CREAT : 0);
    return ab_real()->openat(at, chosen, flags, mode);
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
    return open_chosen(AT_FDCWD, path, flags, mode, AB_CALLER);
}

AB_EXPORTED int openat(int at, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = take_mode(flags, rest);
    va_end(rest);
    return open_chosen(at, path, flags, mode, AB_CALLER);
}

/* A fortified program calls this where its flags are not constant. */
int __open_2(const char *path, int flags);
AB_EXPORTED int __open_2(const char *path, int flags)
{
    return open_chosen(AT_FDCWD, path, flags, 0600, AB_CALLER);
}

AB_EXPORTED int creat(const char *path, mode_t mode)
{
    return open_chosen(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode, AB_CALLER);
}

AB_EXPORTED int mkostemps(char *pattern, int suffix_length, int flags)
{
    const int descriptor = ab_real()->mkostemps(pattern, suffix_length, flags);
    ab_path shadow, own;
    if (descriptor >= 0 && ab_shadow_name(AT_FDCWD, pattern, &shadow) &&
        ab_real()->realpath(pattern, own.text) && symlink(own.text, shadow.text) != 0)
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
AB_ALIAS(fopen64, fopen);
AB_ALIAS(freopen64, freopen);
AB_ALIAS(open64, open);
AB_ALIAS(openat64, openat);
AB_ALIAS(__open64_2, __open_2);
AB_ALIAS(creat64, creat);
AB_ALIAS(mkostemps64, mkostemps);
AB_ALIAS(mkostemp64, mkostemp);
AB_ALIAS(mkstemps64, mkstemps);
AB_ALIAS(mkstemp64, mkstemp);

/* ---- Renaming and removing ---- */

/* A real file that is missing is no error, since rank 0 may have been first. One that this rank removed is.
 */
static bool is_missing(const char *shadow)
{
    if (!ab_shadow_is_removed(shadow))
        return false;
    errno = ENOENT;
    return true;
}

static bool move_shadow(const char *from, const char *from_shadow, const char *to_shadow)
{
    ab_path own;
    if (ab_shadow_is_own(from_shadow, &own))
        return ab_real()->rename(own.text, to_shadow) == 0 || ab_shadow_copy(own.text, to_shadow);
    if (ab_shadow_exists(from_shadow))
        return ab_real()->rename(from_shadow, to_shadow) == 0;
    /* The file is real. Without a copy, this rank sees what rank 0 makes of it. */
    ab_shadow_copy(from, to_shadow);
    return true;
}

AB_EXPORTED int rename(const char *from, const char *to)
{
    ab_path from_shadow, to_shadow;
    if (!ab_shadow_name(AT_FDCWD, to, &to_shadow))
        return ab_real()->rename(from, to);
    if (ab_shadow_choose(AT_FDCWD, from, true, AB_CALLER, &from_shadow) == from)
        return ab_real()->rename(from, to) == 0 ? ab_shadow_forget(to_shadow.text) : -1;
    if (is_missing(from_shadow.text))
        return -1;
    if (strcmp(from_shadow.text, to_shadow.text) == 0)
        return 0;
    return ab_shadow_forget(to_shadow.text) == 0 && move_shadow(from, from_shadow.text, to_shadow.text)
               ? ab_shadow_remove(from_shadow.text)
               : -1;
}

static int remove_shadow(const char *shadow)
{
    return is_missing(shadow) ? -1 : ab_shadow_remove(shadow);
}

AB_EXPORTED int unlink(const char *path)
{
    ab_path shadow;
    return ab_shadow_choose(AT_FDCWD, path, true, AB_CALLER, &shadow) == path
               ? ab_real()->unlinkat(AT_FDCWD, path, 0)
               : remove_shadow(shadow.text);
}

AB_EXPORTED int remove(const char *path)
{
    ab_path shadow;
    return ab_shadow_choose(AT_FDCWD, path, true, AB_CALLER, &shadow) == path ? ab_real()->remove(path)
                                                                              : remove_shadow(shadow.text);
}

/* This is how a folder is emptied before it is removed, so the real file has to go too. */
AB_EXPORTED int unlinkat(int at, const char *path, int flags)
{
    ab_path shadow;
    if (flags || ab_shadow_choose(at, path, true, AB_CALLER, &shadow) == path)
        return ab_real()->unlinkat(at, path, flags);
    if (at != AT_FDCWD)
        ab_real()->unlinkat(at, path, 0);
    return at == AT_FDCWD ? remove_shadow(shadow.text) : ab_shadow_remove(shadow.text);
}

/* ---- std::filesystem::copy_file ----
 *
 * It refuses a destination that exists, which may only be rank 0's copy, made a moment ago. As with O_EXCL,
 * it is for rank 0 to judge the real file. In libstdc++'s ABI a path begins with a pointer to its text. */

#define COPY_FILE "_ZNSt10filesystem9copy_fileERKNS_7__cxx114pathES3_NS_12copy_optionsE"
#define COPY_FILE_WITH_CODE COPY_FILE "RSt10error_code"

enum { SKIP_EXISTING = 1, OVERWRITE_EXISTING = 2, UPDATE_EXISTING = 4 };

static unsigned short copy_options(const char *to, unsigned short options)
{
    ab_path shadow;
    const bool refuses = !(options & (SKIP_EXISTING | OVERWRITE_EXISTING | UPDATE_EXISTING));
    return refuses && ab_shadow_name(AT_FDCWD, to, &shadow) && !ab_shadow_exists(shadow.text)
               ? options | OVERWRITE_EXISTING
               : options;
}

/* The caller may be a plug-in, whose libraries are not in the global scope. */
static void *find_in_cxx_library(const char *name)
{
    void *found = dlsym(RTLD_NEXT, name), *library = found ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    found = library ? dlsym(library, name) : found;
    if (!found)
        ab_give_up("find std::filesystem::copy_file");
    return found;
}

bool ab_copy_file(const void *from, const char *const *to, unsigned short options) __asm__(COPY_FILE);
AB_EXPORTED bool ab_copy_file(const void *from, const char *const *to, unsigned short options)
{
    return ((__typeof__(ab_copy_file) *)find_in_cxx_library(COPY_FILE))(from, to, copy_options(*to, options));
}

bool ab_copy_file_with_code(const void *from, const char *const *to, unsigned short options,
                            void *code) __asm__(COPY_FILE_WITH_CODE);
AB_EXPORTED bool ab_copy_file_with_code(const void *from, const char *const *to, unsigned short options,
                                        void *code)
{
    return ((__typeof__(ab_copy_file_with_code) *)find_in_cxx_library(COPY_FILE_WITH_CODE))(
        from, to, copy_options(*to, options), code);
}
