#include "codelet/toolchain/cache.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "codelet/toolchain/cache_directory.h"

#include <abele/binding.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const ab_archive_format entry_format = {"ABELECHE", 1, "cache entry"};

/* The directory, for the caller to free, and its limit. NULL if there is no cache. */
static char *find_cache(size_t *limit)
{
    const bool had_error = ab_error_pending();
    abele_error error;
    if (!ab_cache_limit(limit) && !had_error && abele_error_take(&error) != ABELE_OK)
        abele_warn_once("%s", error.message);
    return *limit ? ab_cache_directory() : NULL;
}

/* Drops the error of a failed access, unless the record is an earlier one of the caller's. */
static void forgive(bool had_error)
{
    abele_error error;
    if (!had_error && abele_error_take(&error) != ABELE_OK)
        ab_log(AB_LOG_DEBUG, "codelet cache: %s", error.message);
}

bool ab_cache_get(ab_digest key, ab_cache_format *format, void *entry, size_t size, ab_arena *arena)
{
    const bool had_error = ab_error_pending();
    size_t limit, file_size = 0;
    char *directory = find_cache(&limit), *path = directory ? ab_cache_entry_path(directory, key) : NULL;
    char *file = path ? ab_file_read(path, &file_size) : NULL;
    ab_archive archive;
    bool found = file && ab_archive_open(&archive, &entry_format, arena, file, file_size, NULL);
    if (found) {
        ab_digest stored = {0};
        ab_digest_archive(&archive, &stored);
        if (ab_archive_require(&archive, ab_digest_equal(stored, key), "it has another's name"))
            format(&archive, entry);
        found = ab_archive_close(&archive);
    }
    if (found)
        utimensat(AT_FDCWD, path, NULL, 0); /* the time of last use, which reading alone may not record */
    else
        memset(entry, 0, size);
    free(file);
    free(path);
    free(directory);
    forgive(had_error);
    return found;
}

void ab_cache_put(ab_digest key, ab_cache_format *format, void *entry)
{
    size_t limit;
    char *directory = find_cache(&limit);
    if (!directory)
        return;
    const bool had_error = ab_error_pending();
    ab_archive archive = ab_archive_begin(&entry_format);
    ab_digest_archive(&archive, &key);
    format(&archive, entry);
    size_t size;
    void *file = ab_archive_finish(&archive, &size);
    char *path = ab_cache_entry_path(directory, key);
    ab_make_parents(path, 0700);
    rmdir(path); /* whatever else is in the way gets replaced */
    if (file && size <= limit)
        ab_file_replace(path, file, size);
    ab_cache_trim(directory, limit);
    free(file);
    free(path);
    free(directory);
    forgive(had_error);
}
