#include "fuzz/fuzz.h"

#include "base/archive.h"
#include "base/file.h"

#include <glob.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

enum { MAGIC_BYTES = 8, MOST_SECONDS = 10 };

static fuzz_inputs seeds;

void fuzz_abort(const char *condition, const char *file, int line)
{
    abele_error error;
    abele_error_take(&error);
    dprintf(STDERR_FILENO, "%s:%d: %s does not hold. %s\n", file, line, condition, error.message);
    abort();
}

void fuzz_add_seed(const void *data, size_t size)
{
    AB_PUSH(&seeds, (fuzz_input){ab_duplicate(data, size), size});
}

void fuzz_add_text(const char *text)
{
    fuzz_add_seed(text, strlen(text));
}

static void add_unpacked(const void *file, size_t size)
{
    ab_archive_format format = {.version = UINT8_MAX, .noun = "seed"};
    FUZZ_REQUIRE(file && size > MAGIC_BYTES);
    memcpy(format.magic, file, MAGIC_BYTES);
    ab_archive archive;
    FUZZ_REQUIRE(ab_archive_open(&archive, &format, NULL, file, size, NULL));
    const fuzz_input seed = {ab_alloc(archive.bytes.count + 1, 1), archive.bytes.count + 1};
    seed.data[0] = (char)archive.version;
    memcpy(seed.data + 1, archive.bytes.items, archive.bytes.count);
    AB_PUSH(&seeds, seed);
    free(archive.bytes.items);
}

void fuzz_add_executable(abele_executable *executable)
{
    size_t size = 0;
    void *file = abele_executable_encode(executable, &size);
    add_unpacked(file, size);
    free(file);
    abele_executable_release(executable);
}

void fuzz_add_fixtures(const char *pattern)
{
    glob_t found;
    FUZZ_REQUIRE(chdir(SOURCE_DIR "/tests/fixtures") == 0 && glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0, size = 0; i < found.gl_pathc; i++) {
        char *file = ab_file_read(found.gl_pathv[i], &size);
        add_unpacked(file, size);
        free(file);
    }
    globfree(&found);
}

void *fuzz_pack(const char *magic, const char *data, size_t *size)
{
    ab_archive_format format = {.version = (uint8_t)data[0], .noun = "input"};
    memcpy(format.magic, magic, MAGIC_BYTES);
    ab_archive archive = ab_archive_begin(&format);
    ab_archive_bytes(&archive, data + 1, *size ? *size - 1 : 0);
    return ab_archive_finish(&archive, size);
}

const char *fuzz_file(const void *data, size_t size)
{
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    FUZZ_REQUIRE(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size);
    return path;
}

static void give_up(int signal_number)
{
    static const char message[] = "one input has taken ten seconds of CPU time\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    abort();
}

const fuzz_inputs *fuzz_begin(void)
{
    setenv("ABELE_LOG_LEVEL", "off", 1);
    setenv("ABELE_MEMORY_LIMIT", "256M", 1); /* so that Abele refuses a huge claim before libFuzzer does */
    signal(SIGVTALRM, give_up);
    char *directory = getcwd(NULL, 0);
    fuzz_make_seeds();
    FUZZ_REQUIRE(directory && chdir(directory) == 0 && seeds.count > 0);
    free(directory);
    return &seeds;
}

bool fuzz_try(const void *data, size_t size)
{
    char *copy = ab_alloc(size + 1, 1);
    if (size > 0)
        memcpy(copy, data, size);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = MOST_SECONDS}, NULL);
    const bool is_accepted = fuzz_one(copy, size);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    free(copy);

    abele_error error;
    const bool has_error = abele_error_take(&error) != ABELE_OK;
    if (is_accepted == has_error)
        fuzz_abort(is_accepted ? error.message : "a refusal leaves an error", __FILE__, __LINE__);
    return is_accepted;
}
