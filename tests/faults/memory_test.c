/* Tensors that do not fit, and finding out what does. */
#include "faults/rig.h"

#include "base/cgroup.h"
#include "base/headroom.h"
#include "base/pages.h"

#include <abele/binding.h>
#include <sys/resource.h>

#define MIB ((size_t)1 << 20)

static abele_engine *engine_for(size_t bytes)
{
    abele_graph *graph = small_graph(4);
    const abele_tensor *big = abele_graph_add_variable(graph, "big", ABELE_INT32, ABELE_DIMS(4, bytes / 16));
    for (size_t tile = 0; tile < 4; tile++)
        abele_graph_map(graph, abele_tensor_index(big, tile), tile);
    abele_graph_add_host_read(graph, "big", big);
    abele_program *copy = abele_program_copy(abele_tensor_index(big, 0), abele_tensor_index(big, 3));
    abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(copy), NULL);
    assert_ok(executable);
    abele_graph_release(graph);
    return abele_engine_create(executable, NULL);
}

static void every_mode_refuses_what_cannot_fit(void)
{
    const size_t total = describe_system().memory_bytes;
    for (size_t m = 0; m < AB_COUNT_OF(all_modes); m++) {
        setenv("ABELE_MODE", all_modes[m], 1);
        unsetenv("ABELE_MEMORY_LIMIT");
        assert_fails(engine_for(total + 16), ABELE_ERROR_MEMORY, "Out of memory", "'big'", "iB)");
        assert_fails(engine_for((size_t)1 << 47), ABELE_ERROR_MEMORY, "Out of memory", "'big'", "TiB)");

        setenv("ABELE_MEMORY_LIMIT", "64M", 1);
        assert_fails(engine_for(65 * MIB), ABELE_ERROR_MEMORY, "'big'",
                     "ABELE_MEMORY_LIMIT allows 67108864 bytes");
        abele_engine *engine = engine_for(5 * MIB);
        assert_ok(abele_engine_run(engine, 0));
        abele_engine_destroy(engine);
    }
}

static void engines_share_the_memory(void)
{
    setenv("ABELE_MEMORY_LIMIT", "100M", 1);
    abele_engine *first = engine_for(60 * MIB);
    assert_ok(first);
    assert_fails(engine_for(60 * MIB), ABELE_ERROR_MEMORY, "already have", "(60.0 MiB)");
    abele_engine_destroy(first);
    assert_ok(engine_for(60 * MIB));

    setenv("ABELE_MEMORY_LIMIT", "plenty", 1);
    assert_fails(engine_for(60 * MIB), ABELE_ERROR_OPTION, "ABELE_MEMORY_LIMIT is 'plenty'");
}

static void a_file_that_does_not_fit_is_not_read(void)
{
    static char values[5 * MIB];
    const scratch_path path = scratch_file("large.npy");
    setenv("ABELE_MEMORY_LIMIT", "4M", 1);
    assert_ok(abele_npy_save(path.text, ABELE_UINT8, ABELE_DIMS(sizeof values), values));
    abele_npy array;
    assert_fails(abele_npy_load(path.text, &array), ABELE_ERROR_FILE, "large.npy", "fit in memory");
    unsetenv("ABELE_MEMORY_LIMIT");
    assert_ok(abele_npy_load(path.text, &array));
}

/* Each of `copies` sends 65,536 runs from one tile to another. */
static abele_executable *compile_transfers(size_t copies)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *halves[2];
    for (size_t tile = 0; tile < 2; tile++) {
        const abele_tensor *whole = abele_graph_add_variable(graph, "x", ABELE_INT32, ABELE_DIMS(1 << 16, 9));
        abele_graph_map(graph, whole, tile);
        halves[tile] = abele_tensor_slice(whole, 1, 0, 8);
    }
    abele_program *all = abele_program_sequence(0, NULL);
    for (size_t c = 0; c < copies; c++)
        all =
            abele_program_sequence(ABELE_PROGRAMS(all, abele_program_copy(halves[c % 2], halves[1 - c % 2])));
    abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(all), NULL);
    assert_ok(executable);
    abele_graph_release(graph);
    return executable;
}

static void too_many_transfers_are_not_planned(void)
{
    setenv("ABELE_MEMORY_LIMIT", "64M", 1);
    assert_ok(abele_executable_inspect(compile_transfers(1), ABELE_INSPECT_TEXT, ABELE_ALL_TILES, NULL));

    abele_executable *billion = compile_transfers(1 << 14);
    assert_fails(abele_executable_inspect(billion, ABELE_INSPECT_TEXT, ABELE_ALL_TILES, NULL),
                 ABELE_ERROR_MEMORY, "too many transfers", "MiB");
    assert_fails(abele_executable_intervals(billion, 0), ABELE_ERROR_MEMORY, "too many transfers");
    assert_fails(abele_executable_profile(billion), ABELE_ERROR_MEMORY, "too many transfers");
    abele_executable *several = compile_transfers(4);
    abele_engine *fast = abele_engine_create(abele_executable_retain(several), NULL);
    assert_ok(abele_engine_run(fast, 0));
    assert_fails(abele_engine_summary(fast), ABELE_ERROR_MEMORY, "too many transfers");
    assert_fails(abele_engine_profile(fast), ABELE_ERROR_MEMORY, "too many transfers");
    for (size_t m = 1; m < AB_COUNT_OF(all_modes); m++) {
        setenv("ABELE_MODE", all_modes[m], 1);
        assert_fails(abele_engine_create(abele_executable_retain(several), NULL), ABELE_ERROR_MEMORY,
                     "too many transfers");
    }
}

static void the_small_parts_of_a_file_add_up(void)
{
    size_t size;
    void *file = abele_executable_encode(compile_transfers(1 << 16), &size);
    setenv("ABELE_MEMORY_LIMIT", "12M", 1);
    assert_fails(abele_executable_decode(file, size, NULL), ABELE_ERROR_FILE,
                 "what it describes does not fit");
    setenv("ABELE_MEMORY_LIMIT", "40M", 1);
    assert_ok(abele_executable_decode(file, size, NULL));
    abele_free(file);
}

static void reserving_is_not_committing(void)
{
    setenv("ABELE_MEMORY_LIMIT", "100M", 1);
    for (size_t turn = 0; turn < 2; turn++) {
        void *pages = ab_pages_reserve(1024 * MIB, AB_PAGES_SPARSE, "the whole");
        assert_ok(pages && ab_pages_commit(pages, 50 * MIB, "a part") &&
                  ab_pages_commit(pages, 50 * MIB, "a part"));
        assert_fails(ab_pages_commit(pages, 50 * MIB, "a third part"), ABELE_ERROR_MEMORY,
                     "a third part needs");
        ab_pages_release(pages, 1024 * MIB);
    }
}

static void a_limit_on_addresses_is_an_error(void)
{
    if (IS_SANITIZED)
        _exit(CHILD_SKIPPED);
    setenv("ABELE_THREADS", "1", 1);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){1024 * MIB, 1024 * MIB}), 0);
    assert_fails(engine_for(1024 * MIB), ABELE_ERROR_MEMORY, "cannot reserve", "'big'");
    assert_ok(abele_engine_run(engine_for(5 * MIB), 0));
}

/* ---- Imitations of /proc and /sys ---- */

static void imitate(const char *name, const char *contents)
{
    ab_make_parents(scratch_file(name).text, 0700);
    write_scratch_file(name, contents);
}

static void expect_headroom(const char *root, size_t total, size_t unused, const char *source)
{
    const ab_headroom headroom = ab_headroom_measure(scratch_file(root).text);
    assert_int_equal(headroom.total, total);
    assert_int_equal(headroom.free, unused);
    assert_non_null(strstr(headroom.source, source));
}

static const char meminfo[] = "MemTotal:    1000 kB\nMemFree:     1 kB\nMemAvailable:   800 kB\n"
                              "SwapTotal:   100 kB\nSwapFree:    50 kB\n";

static void new_control_groups_limit_memory(void **state)
{
    imitate("new/proc/meminfo", meminfo);
    imitate("new/proc/self/cgroup", "0::/jobs/mine\n");
    imitate("new/sys/fs/cgroup/jobs/mine/memory.max", "max\n");
    expect_headroom("new", 1100 << 10, 850 << 10, "machine");

    imitate("new/sys/fs/cgroup/jobs/memory.max", "500000\n");
    imitate("new/sys/fs/cgroup/jobs/memory.current", "300000\n");
    imitate("new/sys/fs/cgroup/jobs/memory.stat",
            "anon 5\ninactive_file 70000\nactive_file 20000\nslab_reclaimable 10000\n");
    imitate("new/sys/fs/cgroup/jobs/memory.swap.max", "max\n");
    expect_headroom("new", 500000 + (100 << 10), 300000 + (50 << 10), "control group");
    imitate("new/sys/fs/cgroup/jobs/memory.swap.max", "0\n");
    expect_headroom("new", 500000, 300000, "control group");
}

static void old_control_groups_limit_a_container(void **state)
{
    imitate("old/proc/meminfo", meminfo);
    imitate("old/proc/self/cgroup", "12:cpu:/other\n11:memory:/outside/the/container\n0::/\n");
    imitate("old/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    expect_headroom("old", 1100 << 10, 850 << 10, "machine");

    imitate("old/sys/fs/cgroup/memory/memory.limit_in_bytes", "500000\n");
    imitate("old/sys/fs/cgroup/memory/memory.usage_in_bytes", "300000\n");
    imitate("old/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", "510000\n");
    imitate("old/sys/fs/cgroup/memory/memory.memsw.usage_in_bytes", "304000\n");
    imitate("old/sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 100000\n");
    expect_headroom("old", 510000, 306000, "control group");
}

static void control_groups_limit_cores(void **state)
{
    assert_int_equal(ab_cgroup_cores(scratch_file("none").text), SIZE_MAX);

    imitate("nested/proc/self/cgroup", "0::/jobs/mine\n");
    imitate("nested/sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
    assert_int_equal(ab_cgroup_cores(scratch_file("nested").text), SIZE_MAX);
    imitate("nested/sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
    imitate("nested/sys/fs/cgroup/cpu.max", "800000 100000\n");
    assert_int_equal(ab_cgroup_cores(scratch_file("nested").text), 3);

    imitate("first/proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/mine\n0::/\n");
    imitate("first/sys/fs/cgroup/cpu/mine/cpu.cfs_quota_us", "-1\n");
    imitate("first/sys/fs/cgroup/cpu/mine/cpu.cfs_period_us", "50000\n");
    assert_int_equal(ab_cgroup_cores(scratch_file("first").text), SIZE_MAX);
    imitate("first/sys/fs/cgroup/cpu/mine/cpu.cfs_quota_us", "100000\n");
    assert_int_equal(ab_cgroup_cores(scratch_file("first").text), 2);
}

int main(void)
{
    scratch_file("");
    setenv("ABELE_LOG_LEVEL", "err", 1); /* the model warns of overfull tiles */
    const struct CMUnitTest tests[] = {
        IN_CHILD(every_mode_refuses_what_cannot_fit),
        IN_CHILD(engines_share_the_memory),
        IN_CHILD(a_file_that_does_not_fit_is_not_read),
        IN_CHILD(too_many_transfers_are_not_planned),
        IN_CHILD(the_small_parts_of_a_file_add_up),
        IN_CHILD(reserving_is_not_committing),
        IN_CHILD(a_limit_on_addresses_is_an_error),
        cmocka_unit_test(new_control_groups_limit_memory),
        cmocka_unit_test(control_groups_limit_cores),
        cmocka_unit_test(old_control_groups_limit_a_container),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
