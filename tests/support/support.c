#include "support/support.h"

#include "base/file.h"

#include <ftw.h>
#include <unistd.h>

void check_ok(bool succeeded, const char *call, const char *file, int line)
{
    abele_error error;
    if (abele_error_take(&error) != ABELE_OK || !succeeded) {
        print_error("%s failed: %s\n", call, error.message);
        _fail(file, line);
    }
}

void check_fails(bool succeeded, abele_error_code code, const char *const *words, const char *file, int line)
{
    abele_error error;
    abele_error_take(&error);
    if (succeeded || error.code != code) {
        print_error("expected error %d, but the call %s with error %d: %s\n", code,
                    succeeded ? "succeeded" : "failed", error.code, error.message);
        _fail(file, line);
    }
    for (; *words; words++)
        if (!strstr(error.message, *words)) {
            print_error("the message lacks \"%s\": %s\n", *words, error.message);
            _fail(file, line);
        }
}

uint64_t random_bits(generator *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U; /* SplitMix64 */
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

size_t random_below(generator *random, size_t limit)
{
    return limit ? random_bits(random) % limit : 0;
}

size_t seed_count(size_t usual)
{
    const char *effort = getenv("ABELE_TEST_EFFORT");
    return effort ? usual * strtoul(effort, NULL, 10) : usual;
}

static char scratch_directory[] = "/tmp/abele tést XXXXXX";
static pid_t scratch_owner;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch_directory(void)
{
    if (getpid() == scratch_owner)
        nftw(scratch_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

scratch_path scratch_file(const char *name)
{
    if (!scratch_owner) {
        assert_non_null(mkdtemp(scratch_directory));
        scratch_owner = getpid();
        atexit(remove_scratch_directory);
    }
    scratch_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", scratch_directory, name);
    return path;
}

scratch_path write_scratch_file(const char *name, const char *contents)
{
    const scratch_path path = scratch_file(name);
    assert_ok(ab_file_write(path.text, contents, strlen(contents)));
    return path;
}
