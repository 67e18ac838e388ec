#include "support/support.h"

#include "runtime/pool.h"

#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS = 5, CHUNKS = 100 };

static void count_chunk(void *counts, size_t chunk, size_t thread)
{
    ((int *)counts)[chunk]++;
}

static bool does_each_chunk_once(ab_pool *pool, size_t count)
{
    int counts[CHUNKS] = {0};
    ab_pool_for(pool, count, count_chunk, counts);
    for (size_t chunk = 0; chunk < CHUNKS; chunk++)
        if (counts[chunk] != (chunk < count))
            return false;
    return true;
}

static void each_chunk_is_done_once(void **state)
{
    ab_pool *pool = ab_pool_create(THREADS);
    for (size_t turn = 0; turn < 5000; turn++)
        assert_true(does_each_chunk_once(pool, turn % (CHUNKS + 1)));
    ab_pool_destroy(pool);
}

static void meet(void *context, size_t thread)
{
    atomic_uint *present = context;
    *present |= 1U << thread;
    while (*present != (1U << THREADS) - 1)
        sched_yield();
}

/* The number of this process's other threads that are not asleep. */
static size_t awake_threads(void)
{
    size_t awake = 0;
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    for (const struct dirent *task = readdir(tasks); task; task = readdir(tasks)) {
        char path[300], line[512] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = task->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (!file)
            continue;
        awake += fgets(line, sizeof line, file) && strstr(line, ") R ");
        fclose(file);
    }
    closedir(tasks);
    return awake - 1;
}

static void idle_workers_sleep_and_all_wake_for_a_job(void **state)
{
    ab_pool *pool = ab_pool_create(THREADS);
    for (int turn = 0; turn < 3; turn++) {
        for (int waits = 0; awake_threads() > 0; waits++) {
            assert_true(waits < 60000);
            usleep(1000);
        }
        atomic_uint arrived = 0;
        ab_pool_share(pool, meet, &arrived);
    }
    ab_pool_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_chunk_is_done_once),
        cmocka_unit_test(idle_workers_sleep_and_all_wake_for_a_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
