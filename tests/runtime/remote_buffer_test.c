#include "support/rig.h"

#include <unistd.h>

enum { STORE_LISTED, LOAD_LISTED, LOAD_FIRST_LISTED, LOAD_LEADING };

/* A buffer with rows of two, and programs that copy between it and `x`, which has room for two rows. */
static abele_engine *table(size_t replicas, size_t rows)
{
    abele_graph *graph = rig_graph(replicas);
    const abele_remote_buffer *buffer = abele_graph_add_remote_buffer(graph, "table", ABELE_INT32, 2, rows);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 4),
                       *list = rig_vector(graph, "list", ABELE_INT32, 2);
    return rig_engine(
        graph, abele_program_store_rows(x, buffer, list), abele_program_load_rows(buffer, list, x),
        abele_program_load_rows(buffer, abele_tensor_slice(list, 0, 0, 1), abele_tensor_slice(x, 0, 1, 3)),
        abele_program_load_rows(buffer, abele_tensor_slice(list, 0, 0, 0), x));
}

static void programs_and_the_host_see_the_same_rows(void **state)
{
    abele_engine *engine = table(2, 5);
    rig_write(engine, "x", 1, 2, 3, 4, 5, 6, 7, 8);
    rig_write(engine, "list", 4, 1, 0, 4);
    assert_ok(abele_engine_run(engine, STORE_LISTED));
    int32_t row[2];
    assert_ok(abele_engine_read_row(engine, "table", 1, 4, row, sizeof row));
    assert_true(row[0] == 7 && row[1] == 8);

    assert_ok(abele_engine_write_row(engine, "table", 1, 1, (int32_t[]){50, 60}, ABELE_UNKNOWN_SIZE));
    assert_ok(abele_engine_run(engine, LOAD_LEADING));
    assert_holds(engine, "x", 0, 0, 3, 4, 5, 6, 50, 60);
    assert_ok(abele_engine_run(engine, LOAD_FIRST_LISTED));
    assert_holds(engine, "x", 0, 1, 2, 4, 5, 5, 6, 60);
    assert_ok(abele_engine_run(engine, LOAD_LISTED));
    assert_holds(engine, "x", 1, 2, 3, 4, 5, 6, 7, 8);

    assert_ok(abele_engine_reset(engine) && abele_engine_read_row(engine, "table", 1, 4, row, sizeof row));
    assert_true(row[0] == 0 && row[1] == 0);
    abele_engine_destroy(engine);
}

static void a_missing_row_is_an_error_and_nothing_is_copied(void **state)
{
    abele_engine *engine = table(1, 5);
    rig_write(engine, "x", 1, 2, 3, 4);
    rig_write(engine, "list", 0, 5);
    assert_fails(abele_engine_run(engine, STORE_LISTED), ABELE_ERROR_RUNTIME, "row 5", "'table'", "5 rows");
    rig_write(engine, "list", -1, 0);
    assert_fails(abele_engine_run(engine, LOAD_FIRST_LISTED), ABELE_ERROR_RUNTIME, "row -1");
    assert_ok(abele_engine_run(engine, LOAD_LEADING));
    assert_holds(engine, "x", 0, 0, 0, 0);

    int32_t row[2];
    assert_fails(abele_engine_read_row(engine, "table", 0, 5, row, 8), ABELE_ERROR_INDEX, "row 5");
    assert_fails(abele_engine_read_row(engine, "table", 1, 0, row, 8), ABELE_ERROR_INDEX, "replica 1");
    assert_fails(abele_engine_write_row(engine, "table", 0, 0, row, 4), ABELE_ERROR_STREAM, "8 bytes",
                 "not 4");
    abele_engine_destroy(engine);
}

static size_t resident_bytes(void)
{
    size_t pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    assert_int_equal(fscanf(file, "%*u %zu", &pages), 1);
    fclose(file);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

static void gigabytes_take_memory_only_where_they_are_written(void **state)
{
    const size_t before = resident_bytes(), rows = (size_t)1 << 31;
    abele_engine *engine = table(1, rows);
    assert_ok(abele_engine_reset(engine));
    for (size_t row = 0; row < rows; row += rows / 256)
        assert_ok(abele_engine_write_row(engine, "table", 0, row, (int32_t[]){1, 2}, 8));
    rig_write(engine, "list", INT32_MAX, 1 << 30);
    assert_ok(abele_engine_run(engine, LOAD_LISTED));
    assert_holds(engine, "x", 0, 0, 1, 2);
    assert_true(resident_bytes() < before + (64 << 20));
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_and_the_host_see_the_same_rows),
        cmocka_unit_test(a_missing_row_is_an_error_and_nothing_is_copied),
        cmocka_unit_test(gigabytes_take_memory_only_where_they_are_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
