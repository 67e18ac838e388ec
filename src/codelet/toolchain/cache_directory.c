#include "codelet/toolchain/cache_directory.h"

#include "base/error.h"
#include "base/file.h"
#include "base/size.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ENTRY_ENDING ".abele-cache"

enum {
    KEY_DIGITS = 32,
    /* Some thousands of codelets. Each new entry costs a look at all the others. */
    USUAL_LIMIT = 256 << 20,
    /* No writer takes this long. */
    DRAFT_SECONDS = 3600
};

typedef struct cached_file {
    char name[KEY_DIGITS + sizeof ENTRY_ENDING];
    bool is_draft;
    size_t bytes;
    struct timespec used;
} cached_file;

typedef struct listing {
    AB_ARRAY(cached_file) files;
    ab_cache_usage usage;
} listing;

char *ab_cache_directory(void)
{
    static const char *const homes[][2] = {
        {"ABELE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/abele"}, {"HOME", "/.cache/abele"}};
    for (size_t i = 0; i < AB_COUNT_OF(homes); i++) {
        const char *home = getenv(homes[i][0]);
        if (home && *home) {
            char *expanded = ab_path_expand_home(home), *directory = ab_format("%s%s", expanded, homes[i][1]);
            free(expanded);
            return directory;
        }
    }
    return NULL;
}

char *ab_cache_entry_path(const char *directory, ab_digest key)
{
    return ab_format("%s/%016" PRIx64 "%016" PRIx64 ENTRY_ENDING, directory, key.high, key.low);
}

bool ab_cache_limit(size_t *bytes)
{
    *bytes = USUAL_LIMIT;
    return ab_size_from_environment("ABELE_CACHE_LIMIT", bytes);
}

static bool is_entry(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && ab_same(name + KEY_DIGITS, ENTRY_ENDING);
}

static bool list(const char *directory, listing *found)
{
    DIR *stream = opendir(directory);
    if (!stream)
        return errno == ENOENT ||
               ab_fail(ABELE_ERROR_FILE, "cannot read the cache '%s': %s; name another in ABELE_CACHE_DIR",
                       directory, strerror(errno));
    for (const struct dirent *item; (item = readdir(stream));) {
        cached_file file = {.is_draft = ab_file_is_draft(item->d_name)};
        struct stat status;
        if ((!file.is_draft && !is_entry(item->d_name)) ||
            fstatat(dirfd(stream), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        memcpy(file.name, item->d_name, strnlen(item->d_name, sizeof file.name - 1));
        file.bytes = file.is_draft ? 0 : (size_t)status.st_size;
        file.used = status.st_mtim;
        AB_PUSH(&found->files, file);
        found->usage.entries += !file.is_draft;
        found->usage.bytes += file.bytes;
    }
    closedir(stream);
    return true;
}

bool ab_cache_measure(const char *directory, ab_cache_usage *usage)
{
    listing found = {0};
    const bool is_listed = list(directory, &found);
    free(found.files.items);
    *usage = found.usage;
    return is_listed;
}

static int compare_use(const void *first, const void *second)
{
    const struct timespec a = ((const cached_file *)first)->used, b = ((const cached_file *)second)->used;
    return a.tv_sec != b.tv_sec ? AB_COMPARE(a.tv_sec, b.tv_sec) : AB_COMPARE(a.tv_nsec, b.tv_nsec);
}

static bool discard(const char *directory, const cached_file *file)
{
    char *path = ab_format("%s/%s", directory, file->name);
    const bool is_gone = unlink(path) == 0 || errno == ENOENT ||
                         ab_fail(ABELE_ERROR_FILE, "cannot remove '%s': %s", path, strerror(errno));
    free(path);
    return is_gone;
}

bool ab_cache_trim(const char *directory, size_t limit)
{
    listing found = {0};
    bool ok = list(directory, &found);
    AB_SORT(found.files.items, found.files.count, compare_use);
    const time_t long_ago = time(NULL) - DRAFT_SECONDS;
    for (size_t i = 0; i < found.files.count; i++) {
        const cached_file *file = &found.files.items[i];
        if (limit == 0 || (file->is_draft ? file->used.tv_sec < long_ago : found.usage.bytes > limit)) {
            const bool is_gone = discard(directory, file);
            found.usage.bytes -= is_gone ? file->bytes : 0;
            ok &= is_gone;
        }
    }
    free(found.files.items);
    return ok;
}
