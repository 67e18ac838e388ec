/* A cache that is missing, unwritable, damaged, over its limit, shared, or left by a killed process. */
#include "faults/rig.h"

#include "codelet/toolchain/cache.h"
#include "codelet/toolchain/cache_directory.h"

#include <fcntl.h>
#include <glob.h>
#include <time.h>

/* ---- With a compiler ---- */

static void no_cache_is_needed(void)
{
    const scratch_path locked = use_directory("ABELE_CACHE_DIR", "locked");
    assert_int_equal(chmod(locked.text, 0500), 0);
    drop_privileges();
    expect_working_codelet(1);
    assert_int_equal(count_files(locked.text), 0);

    assert_int_equal(chmod(locked.text, 0700), 0);
    setenv("ABELE_CACHE_LIMIT", "0", 1);
    expect_working_codelet(1);
    assert_int_equal(count_files(locked.text), 0);
    unsetenv("ABELE_CACHE_LIMIT");

    unsetenv("ABELE_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    expect_working_codelet(1);
    assert_string_equal(describe_system().cache_directory, "");
    assert_ok(abele_system_clear_cache());

    setenv("HOME", locked.text, 1);
    expect_working_codelet(1);
    assert_true(count_files(scratch_file("locked/.cache/abele").text) > 0);
}

typedef enum damage { EMPTY, CUT, FLIPPED, DIRECTORY, PIPE, LINK, DAMAGES } damage;

static void spoil(const char *path, damage kind)
{
    size_t size = 0;
    char *bytes = ab_file_read(path, &size);
    assert_non_null(bytes);
    assert_int_equal(unlink(path), 0);
    ((unsigned char *)bytes)[size / 2] ^= kind == FLIPPED;
    if (kind == DIRECTORY)
        assert_int_equal(mkdir(path, 0700), 0);
    else if (kind == PIPE)
        assert_int_equal(mkfifo(path, 0600), 0);
    else if (kind == LINK)
        assert_int_equal(symlink(scratch_file("bystander").text, path), 0);
    else
        assert_ok(ab_file_write(path, bytes, kind == EMPTY ? 0 : kind == CUT ? size - 1 : size));
    free(bytes);
}

static bool has_to_compile(void)
{
    const scratch_path tally = write_scratch_file("counting.tally", "");
    expect_working_codelet(2);
    size_t runs = 0;
    free(ab_file_read(tally.text, &runs));
    return runs > 0;
}

static void damage_is_repaired(void)
{
    use_directory("ABELE_CACHE_DIR", "damaged");
    use_compiler("counting",
                 "case \" $* \" in *' -E '*) ;; *) echo >>\"$0.tally\" ;; esac; exec clang-19 \"$@\"");
    const scratch_path bystander = write_scratch_file("bystander", "unharmed");
    assert_true(has_to_compile());
    glob_t entries;
    assert_int_equal(glob(scratch_file("damaged/*").text, 0, NULL, &entries), 0);
    for (damage kind = 0; kind < DAMAGES; kind++) {
        for (size_t i = 0; i < entries.gl_pathc; i++)
            spoil(entries.gl_pathv[i], kind);
        assert_true(has_to_compile());
        assert_false(has_to_compile());
    }
    expect_contents(bystander.text, "unharmed");
    globfree(&entries);
}

/* ---- With entries of noise ---- */

enum { WORDS = 1250 }; /* so that four entries fit in 40K, and five do not */

typedef struct noise {
    uint64_t words[WORDS];
} noise;

static noise noise_of(uint64_t key)
{
    noise made;
    for (size_t i = 0; i < WORDS; i++)
        made.words[i] = random_bits(&(generator){key * WORDS + i});
    return made;
}

static void archive_noise(ab_archive *archive, void *entry)
{
    const void *bytes = ab_archive_bytes(archive, entry, sizeof(noise));
    if (bytes)
        memmove(entry, bytes, sizeof(noise));
}

static void put(uint64_t key)
{
    noise entry = noise_of(key);
    ab_cache_put((ab_digest){0, key}, archive_noise, &entry);
    assert_ok(true);
}

static bool has(uint64_t key)
{
    noise entry, wanted = noise_of(key);
    ab_arena arena = {0};
    const bool found = ab_cache_get((ab_digest){0, key}, archive_noise, &entry, sizeof entry, &arena);
    ab_arena_free(&arena);
    assert_ok(!found || memcmp(&entry, &wanted, sizeof entry) == 0);
    return found;
}

static void set_age(const char *path, time_t seconds)
{
    const struct timespec then = {.tv_sec = time(NULL) - seconds};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static void the_least_recently_used_go_first(void)
{
    const scratch_path cache = use_directory("ABELE_CACHE_DIR", "small");
    setenv("ABELE_CACHE_LIMIT", "40K", 1);
    for (uint64_t key = 0; key < 4; key++) {
        put(key);
        char *path = ab_cache_entry_path(cache.text, (ab_digest){0, key});
        set_age(path, 100 - (time_t)key);
        free(path);
    }
    assert_true(has(0));
    put(4);
    put(5);
    for (uint64_t key = 0; key < 6; key++)
        assert_int_equal(has(key), key != 1 && key != 2);
    assert_in_range(describe_system().cache_bytes, 4 * sizeof(noise), 40 << 10);

    setenv("ABELE_CACHE_LIMIT", "1K", 1);
    put(6);
    assert_int_equal(count_files(cache.text), 0);
}

static void only_what_abele_made_is_removed(void)
{
    const scratch_path cache = use_directory("ABELE_CACHE_DIR", "shared");
    static const char *const others[] = {"shared/notes.txt", "shared/0123456789abcdef0123456789abcdef",
                                         "shared/mine.abele-cache", "shared/.abele-draft-of-a-letter"};
    for (size_t i = 0; i < AB_COUNT_OF(others); i++)
        set_age(write_scratch_file(others[i], "mine").text, 100000);
    const scratch_path stale = write_scratch_file("shared/.abele-draft-0123456789abcdef", "half"),
                       fresh = write_scratch_file("shared/.abele-draft-fedcba9876543210", "half");
    set_age(stale.text, 100000);
    put(1);
    assert_int_not_equal(access(stale.text, F_OK), 0);
    assert_int_equal(access(fresh.text, F_OK), 0);
    assert_int_equal(describe_system().cache_entries, 1);

    assert_int_equal(chmod(cache.text, 0500), 0);
    drop_privileges();
    assert_fails(abele_system_clear_cache(), ABELE_ERROR_FILE, "cannot remove", "Permission denied");
    assert_int_equal(chmod(cache.text, 0700), 0);
    assert_ok(abele_system_clear_cache());
    assert_int_equal(count_files(cache.text), AB_COUNT_OF(others));
    for (size_t i = 0; i < AB_COUNT_OF(others); i++)
        expect_contents(scratch_file(others[i]).text, "mine");
}

enum { KEYS = 8, RIVALS = 3 };

static _Noreturn void churn(generator random, int started)
{
    for (size_t turn = 0;; turn++) {
        put(random_below(&random, KEYS));
        has(random_below(&random, KEYS));
        if (random_below(&random, 50) == 0)
            assert_ok(ab_cache_trim(getenv("ABELE_CACHE_DIR"), 0));
        if (turn == 5)
            assert_int_equal(write(started, "", 1), 1);
    }
}

static void rivals_may_be_killed_while_they_fill_it(void)
{
    use_directory("ABELE_CACHE_DIR", "contested");
    setenv("ABELE_CACHE_LIMIT", "40K", 1);
    generator random = {0};
    for (size_t round = 0; round < seed_count(10); round++) {
        pid_t rivals[RIVALS];
        for (size_t i = 0; i < RIVALS; i++) {
            int ends[2];
            assert_int_equal(pipe(ends), 0);
            rivals[i] = start_child();
            if (rivals[i] == 0)
                churn((generator){round * RIVALS + i}, ends[1]);
            close(ends[1]);
            assert_int_equal(read(ends[0], &(char){0}, 1), 1);
            close(ends[0]);
        }
        for (size_t i = 0; i < RIVALS; i++) {
            usleep((useconds_t)random_below(&random, 2000));
            kill(rivals[i], SIGKILL);
            expect_end_by_signal(rivals[i], SIGKILL);
        }
        size_t whole = 0;
        for (uint64_t key = 0; key < KEYS; key++)
            whole += has(key);
        assert_int_equal(whole, describe_system().cache_entries);
        put(0);
        assert_in_range(describe_system().cache_bytes, sizeof(noise), 40 << 10);
    }
    expect_working_codelet(3);
}

static void limits_are_sizes(void)
{
    static const struct {
        const char *text;
        size_t bytes;
    } good[] = {{"", 256 << 20}, {"77", 77}, {"3k", 3072}, {"5MB", 5 << 20}, {"2GiB", (size_t)2 << 30}};
    use_directory("ABELE_CACHE_DIR", "sized");
    for (size_t i = 0; i < AB_COUNT_OF(good); i++) {
        setenv("ABELE_CACHE_LIMIT", good[i].text, 1);
        assert_int_equal(describe_system().cache_limit_bytes, good[i].bytes);
    }
    static const char *const bad[] = {"-1", "1.5G", "G", "5 M", "5iB", "8E", "99999999999999999999"};
    for (size_t i = 0; i < AB_COUNT_OF(bad); i++) {
        setenv("ABELE_CACHE_LIMIT", bad[i], 1);
        assert_fails(abele_system_describe(&(abele_system){.struct_size = sizeof(abele_system)}),
                     ABELE_ERROR_OPTION, "ABELE_CACHE_LIMIT", bad[i], "500M");
    }
    put(1);
    assert_true(has(1));
}

int main(void)
{
    use_directory("TMPDIR", "temporary");
    const struct CMUnitTest tests[] = {
        IN_CHILD(no_cache_is_needed),
        IN_CHILD(damage_is_repaired),
        IN_CHILD(the_least_recently_used_go_first),
        IN_CHILD(only_what_abele_made_is_removed),
        IN_CHILD(rivals_may_be_killed_while_they_fill_it),
        IN_CHILD(limits_are_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
