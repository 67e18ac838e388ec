#include "cluster/whereabouts.h"

#include "base/error.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#define ADVICE "give every machine the same files at the same paths, or use 'abele launch --all-ranks'"

/* The file is "" for the program, and its size is 0 if there is no address. */
typedef struct location {
    const char *file;
    uint64_t file_bytes, offset;
} location;

static uint64_t size_of(const char *file)
{
    struct stat status;
    return stat(*file ? file : "/proc/self/exe", &status) == 0 ? (uint64_t)status.st_size : 0;
}

static void archive_location(ab_archive *archive, location *where)
{
    ab_archive_string(archive, &where->file);
    AB_ARCHIVE(archive, where->file_bytes, UINT64_MAX);
    AB_ARCHIVE(archive, where->offset, UINT64_MAX);
}

bool ab_whereabouts_write(ab_archive *archive, const char *name, const void *address)
{
    Dl_info unused;
    const struct link_map *object = NULL;
    const bool is_found = address && dladdr1(address, &unused, (void **)&object, RTLD_DL_LINKMAP);
    char *path = is_found && *object->l_name ? realpath(object->l_name, NULL) : NULL;
    location where = {.file = path ? path : ""};
    if (is_found && (path || !*object->l_name))
        where = (location){where.file, size_of(where.file), (uintptr_t)address - object->l_addr};
    archive_location(archive, &where);
    free(path);
    return !address || where.file_bytes ||
           ab_fail(ABELE_ERROR_UNKNOWN_VERTEX,
                   "the code of '%s' is in no file that the other ranks could load; put it in the program or "
                   "in a library, or use 'abele launch --all-ranks'",
                   name);
}

bool ab_whereabouts_read(ab_archive *archive, const char *name, void **address)
{
    location where = {0};
    archive_location(archive, &where);
    if (!address || !where.file_bytes)
        return true;
    const char *file = *where.file ? where.file : "the program";
    if (size_of(where.file) != where.file_bytes)
        return ab_fail(ABELE_ERROR_UNKNOWN_VERTEX,
                       "'%s' is in %s, which is missing or differs from rank 0's; " ADVICE, name, file);
    void *library = dlopen(*where.file ? where.file : NULL, RTLD_LAZY | RTLD_GLOBAL);
    const struct link_map *object;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &object) != 0)
        return ab_fail(ABELE_ERROR_UNKNOWN_VERTEX, "'%s' is in %s, which does not load (%s); " ADVICE, name,
                       file, dlerror());
    *address = (void *)(object->l_addr + where.offset); /* NOLINT(performance-no-int-to-ptr) */
    return true;
}
