/* Profiles from files, which may be anything. */
#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "profile/budget.h"
#include "profile/document.h"

#include <abele/executable.h>
#include <string.h>
#include <sys/stat.h>

/* A profile that has been indented is a few times longer than it was written, but has no more values. Parsed,
 * a value takes about 40 bytes, and a list or an object up to 300. */
enum { MOST_BYTES = 8 * AB_PROFILE_BYTES, MOST_VALUES = AB_PROFILE_BYTES / 2, MOST_CONTAINERS = 1000000 };

static bool is_small_enough(const char *text, size_t size)
{
    size_t values = 0, containers = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < size; i++) {
        is_quoted ^= text[i] == '"';
        values += !is_quoted && text[i] == ',';
        containers += !is_quoted && (text[i] == '[' || text[i] == '{');
        i += is_quoted && text[i] == '\\';
    }
    return (values <= MOST_VALUES && containers <= MOST_CONTAINERS) ||
           ab_fail(ABELE_ERROR_FILE,
                   "it has %zu values in %zu lists and objects, but a profile has at most %d in %d", values,
                   containers, MOST_VALUES, MOST_CONTAINERS);
}

abele_profile *ab_profile_parse(const char *text, size_t size)
{
    static const char byte_order_mark[] = {'\xEF', '\xBB', '\xBF'};
    const size_t skipped =
        size >= sizeof byte_order_mark && memcmp(text, byte_order_mark, sizeof byte_order_mark) == 0
            ? sizeof byte_order_mark
            : 0;
    if (!is_small_enough(text, size))
        return NULL;
    json_error_t fault;
    json_t *root = json_loadb(text + skipped, size - skipped, JSON_REJECT_DUPLICATES, &fault);
    if (!root)
        return ab_fail(ABELE_ERROR_FILE,
                       "it is not a profile or an executable, or it is damaged: its JSON ends or "
                       "goes wrong at line %d, column %d",
                       fault.line, fault.column);
    if (ab_profile_validate(root))
        return ab_profile_of(root);
    json_decref(root);
    return NULL;
}

static abele_profile *load_executable(const char *path)
{
    abele_executable *executable = abele_executable_load(path);
    abele_profile *profile = abele_executable_profile(executable);
    abele_executable_release(executable);
    const char *slash = strrchr(path, '/');
    if (profile)
        json_object_set_new(profile->root, "title", ab_name(slash ? slash + 1 : path));
    return profile;
}

static bool begins_with(const char *path, const char *magic)
{
    char start[16] = "";
    FILE *file = fopen(path, "rbe");
    const size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return size >= strlen(magic) && memcmp(start, magic, strlen(magic)) == 0;
}

static abele_profile *load_file(const char *path)
{
    struct stat status;
    const bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (is_regular && begins_with(path, "ABELEEXE"))
        return load_executable(path);
    if (is_regular && begins_with(path, "SQLite format"))
        return ab_fail(
            ABELE_ERROR_FILE,
            "cannot load '%s': it is a database, as the Poplar SDK's profiles are, and Abele reads only "
            "its own. Run the program again with ABELE_PROFILE set to a folder",
            path);
    if (is_regular && status.st_size > MOST_BYTES)
        return ab_fail(ABELE_ERROR_FILE, "cannot load '%s': it has %jd bytes, but a profile has at most %d",
                       path, (intmax_t)status.st_size, MOST_BYTES);

    const bool had_error = ab_error_pending();
    size_t size;
    char *text = ab_file_read(path, &size);
    abele_profile *profile = text ? ab_profile_parse(text, size) : NULL;
    if (text && !profile && !had_error)
        ab_error_prefix("cannot load '%s'", path);
    free(text);
    return profile;
}

/* The file that a path stands for, for the caller to free. Poplar's programs ask for profile.pop. */
static char *resolve(const char *path)
{
    struct stat status;
    const char *extension = strrchr(path, '.');
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? ab_format("%s/profile.json", path) : ab_strdup(path);
    return extension && strcmp(extension, ".pop") == 0 ? ab_format("%.*s.json", (int)(extension - path), path)
                                                       : ab_strdup(path);
}

abele_profile *abele_profile_load(const char *path)
{
    if (!ab_given(path))
        return NULL;
    char *file = resolve(path);
    abele_profile *profile = load_file(file);
    free(file);
    return profile;
}
