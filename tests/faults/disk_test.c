/* Full disks, and limits on the size of a file. */
#include "faults/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

enum { PAGE = 4096, DISK_PAGES = 512 };

static bool put(const char *path, const char *text)
{
    const int descriptor = open(path, O_WRONLY);
    const bool is_written = descriptor >= 0 && ab_write_all(descriptor, text, strlen(text));
    close(descriptor);
    return is_written;
}

/* Mounts a small disk that only this child sees, or skips the test where the system forbids that. */
static void mount_disk(scratch_path place)
{
    const ab_phrase user = ab_phrase_of("0 %u 1", geteuid()), group = ab_phrase_of("0 %u 1", getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 || !put("/proc/self/setgroups", "deny") ||
        !put("/proc/self/uid_map", user.text) || !put("/proc/self/gid_map", group.text) ||
        mount("disk", place.text, "tmpfs", 0, ab_phrase_of("size=%d", DISK_PAGES * PAGE).text) != 0)
        _exit(CHILD_SKIPPED);
}

/* Fills the disk with a file, but for some pages. */
static void leave_free(scratch_path disk, size_t pages)
{
    static const char page[PAGE];
    const int ballast = open(ab_phrase_of("%s/ballast", disk.text).text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    off_t bytes = 0;
    while (write(ballast, page, PAGE) == PAGE)
        bytes += PAGE;
    assert_int_equal(errno, ENOSPC);
    assert_int_equal(ftruncate(ballast, AB_MAX(bytes - (off_t)pages * PAGE, 0)), 0);
    close(ballast);
}

static void limit_files(rlim_t bytes)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = AB_MIN(bytes, limit.rlim_max);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

/* ---- Outputs ---- */

static abele_executable *saved;

static bool save_executable(const char *path)
{
    return abele_executable_save(saved, path);
}

static bool save_array(const char *path)
{
    return abele_npy_save(path, ABELE_INT32, ABELE_DIMS(100), (int[100]){1});
}

static bool save_profile(const char *path)
{
    abele_profile *profile = abele_executable_profile(saved);
    const bool is_saved = abele_profile_save(profile, ABELE_PROFILE_JSON, path);
    abele_profile_destroy(profile);
    return is_saved;
}

static bool (*const writers[])(const char *path) = {save_executable, save_array, save_profile};

static void expect_outputs_refused(scratch_path old, const char *reason)
{
    for (size_t i = 0; i < AB_COUNT_OF(writers); i++) {
        assert_fails(writers[i](old.text), ABELE_ERROR_FILE, "cannot write", old.text, reason);
        expect_contents(old.text, "old");
    }
}

static void expect_outputs_written(scratch_path path)
{
    assert_int_equal(chmod(path.text, 0604), 0);
    for (size_t i = AB_COUNT_OF(writers); i-- > 0;)
        assert_ok(writers[i](path.text));
    expect_result(abele_executable_load(path.text), 1);
    struct stat status;
    assert_int_equal(stat(path.text, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0604);
}

static void a_full_disk_leaves_the_old_output(void)
{
    saved = compile_constant(1);
    const scratch_path disk = use_directory(NULL, "full");
    mount_disk(disk);
    const scratch_path old = write_scratch_file("full/output", "old");
    leave_free(disk, 0);
    expect_outputs_refused(old, "No space left");
    assert_int_equal(count_files(disk.text), 2);
    leave_free(disk, DISK_PAGES);
    expect_outputs_written(old);
}

static void a_size_limit_leaves_the_old_output_and_kills_nothing(void)
{
    /* Pricing the code for the profile then fails too, with a warning that is too long for the log. */
    use_directory("ABELE_CACHE_DIR", "cache of the limited");
    saved = compile_constant(1);
    const scratch_path folder = use_directory(NULL, "limited"),
                       old = write_scratch_file("limited/output", "old");
    limit_files(200);
    expect_outputs_refused(old, "ulimit -f");
    assert_fails(abele_engine_create(abele_executable_retain(saved), NULL), ABELE_ERROR_FILE, "too large");
    limit_files(RLIM_INFINITY);
    assert_int_equal(count_files(folder.text), 1);
    expect_outputs_written(old);
}

static void a_profile_that_does_not_fit_spares_the_run(void)
{
    const scratch_path disk = use_directory("ABELE_PROFILE", "profile");
    mount_disk(disk);
    leave_free(disk, 0);
    expect_working_codelet(1);
    assert_ok(true);
    assert_non_null(strstr(ab_file_read(scratch_file("log").text, &(size_t){0}), "profile was not written"));
    assert_int_equal(count_files(disk.text), 1);

    leave_free(disk, DISK_PAGES);
    setenv("ABELE_PROFILE", scratch_file("profile/again").text, 1);
    expect_working_codelet(1);
    assert_ok(abele_profile_load(scratch_file("profile/again").text));
}

/* ---- Compiling ---- */

static void a_full_cache_is_only_slow(void)
{
    const scratch_path disk = use_directory("ABELE_CACHE_DIR", "full cache");
    mount_disk(disk);
    leave_free(disk, 0);
    expect_working_codelet(2);
    assert_int_equal(count_files(disk.text), 1);
    leave_free(disk, DISK_PAGES);
    expect_working_codelet(2);
    assert_true(describe_system().cache_entries > 0);
}

/* With more room each time, the failure moves from Abele's own writes to the compiler's and the linker's. */
static void temporary_files_may_run_out_at_any_step(void)
{
    use_directory("ABELE_CACHE_DIR", "cache of the tries");
    const scratch_path disk = use_directory("TMPDIR", "temporary");
    mount_disk(disk);
    abele_executable *executable = NULL;
    size_t in_compiler = 0;
    for (size_t pages = 0; !executable; pages += 2) {
        assert_true(pages < DISK_PAGES);
        leave_free(disk, pages);
        executable = compile_constant(3);
        abele_error error;
        if (abele_error_take(&error) != ABELE_OK && !strstr(error.message, "TMPDIR"))
            fail_msg("with %zu pages: %s", pages, error.message);
        in_compiler += strstr(error.message, "the compiler") != NULL;
        assert_int_equal(count_files(disk.text), 1);
    }
    assert_true(in_compiler > 0);
    expect_result(executable, 3);
}

/* A vertex type whose trial compilation fails is marked as broken, which must not happen to this one. */
static void a_compiler_that_was_stopped_is_not_believed(void)
{
    static const char *const stops[][2] = {
        {"echo abele_run: No space left on device; exit 1", "set TMPDIR"},
        {"echo clang: error: command failed due to signal; exit 1", "out of memory or was killed"},
        {"kill -KILL $$", "signal 9"},
        {"exit 1", "no message"}};
    use_directory("ABELE_CACHE_DIR", "cache of the stopped");
    for (size_t i = 0; i < AB_COUNT_OF(stops); i++) {
        use_compiler(
            "stopped",
            ab_phrase_of("case \" $* \" in *' -g1 '*) %s ;; esac; exec clang-19 \"$@\"", stops[i][0]).text);
        assert_fails(compile_constant(4), i ? ABELE_ERROR_CODELET : ABELE_ERROR_FILE, stops[i][1]);
        assert_int_equal(describe_system().cache_entries, 0);
    }
    unsetenv("ABELE_CLANG");
    expect_working_codelet(4);
}

int main(void)
{
    setenv("ABELE_LOG_LEVEL", "warn", 1);
    setenv("ABELE_LOG_DEST", scratch_file("log").text, 1);
    const struct CMUnitTest tests[] = {
        IN_CHILD(a_full_disk_leaves_the_old_output),
        IN_CHILD(a_size_limit_leaves_the_old_output_and_kills_nothing),
        IN_CHILD(a_profile_that_does_not_fit_spares_the_run),
        IN_CHILD(a_full_cache_is_only_slow),
        IN_CHILD(temporary_files_may_run_out_at_any_step),
        IN_CHILD(a_compiler_that_was_stopped_is_not_believed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
