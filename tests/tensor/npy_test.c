/* .npy files: the bytes that are written, the forms that NumPy writes, and damage. */
#include "base/file.h"
#include "support/support.h"

static scratch_path file_with(int version, const char *header, const void *data, size_t bytes)
{
    const scratch_path path = scratch_file("array.npy");
    FILE *file = fopen(path.text, "wb");
    assert_non_null(file);
    const size_t length = strlen(header);
    fprintf(file, "\x93NUMPY%c%c", version, 0);
    for (int i = 0; i < (version == 1 ? 2 : 4); i++)
        fputc((int)(length >> 8 * i & 0xFF), file);
    fputs(header, file);
    fwrite(data, 1, bytes, file);
    fclose(file);
    return path;
}

static void a_saved_file_is_laid_out_as_numpy_does_it(void **state)
{
    const scratch_path path = scratch_file("saved.npy");
    assert_ok(abele_npy_save(path.text, ABELE_INT16, ABELE_DIMS(3), (int16_t[]){1, 2, -1}));
    size_t size;
    char *file = ab_file_read(path.text, &size);
    const char start[] =
        "\x93NUMPY\x01\x00\x76\x00{'descr': '<i2', 'fortran_order': False, 'shape': (3,), }   ";
    assert_int_equal(size, 128 + 6);
    assert_memory_equal(file, start, sizeof start - 1);
    assert_memory_equal(file + 126, " \n\x01\x00\x02\x00\xFF\xFF", 8);
    free(file);
}

static void every_type_and_shape_comes_back(void **state)
{
    const scratch_path path = scratch_file("again.npy");
    generator random = {0};
    for (size_t i = 0; i < seed_count(100); i++) {
        const abele_type type = (abele_type)(ABELE_BOOL + i % ABELE_DOUBLE);
        size_t shape[4], rank = random_below(&random, 5), count = 1;
        for (size_t d = 0; d < rank; d++)
            count *= shape[d] = random_below(&random, 4);
        uint8_t data[81 * 8];
        for (size_t b = 0; b < sizeof data; b++)
            data[b] = (uint8_t)random_below(&random, type == ABELE_BOOL ? 2 : 256);

        abele_npy array = {0};
        assert_ok(abele_npy_save(path.text, type, rank, shape, data) && abele_npy_load(path.text, &array));
        assert_int_equal(array.type, type == ABELE_CHAR      ? ABELE_INT8
                                     : type == ABELE_QUARTER ? ABELE_UINT8
                                                             : type);
        assert_int_equal(array.rank, rank);
        assert_int_equal(array.count, count);
        assert_memory_equal(array.shape, shape, rank * sizeof *shape);
        assert_memory_equal(array.data, data, count * abele_type_size(type));
        abele_free(array.data);
    }
}

static void expect_elements(scratch_path path, const void *expected, size_t bytes)
{
    abele_npy array;
    assert_ok(abele_npy_load(path.text, &array));
    assert_int_equal(array.count * abele_type_size(array.type), bytes);
    assert_memory_equal(array.data, expected, bytes);
    abele_free(array.data);
}

static void other_orders_and_spellings_are_read(void **state)
{
    expect_elements(
        file_with(1, "{'descr': '>i2', 'fortran_order': False, 'shape': (2,), }\n", "\1\2\0\3", 4),
        (int16_t[]){258, 3}, 4);
    expect_elements(
        file_with(2, "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3, 2), }\n", "agciekbhdjfl", 12),
        "abcdefghijkl", 12);
    expect_elements(file_with(3, "{\"shape\":(1L,2L),\"fortran_order\":False,\"descr\":\"i1\"}\r\n", "xy", 2),
                    "xy", 2);
    expect_elements(file_with(1, "{'descr': '|b1', 'fortran_order': True, 'shape': (), }", "\7", 1), "\1", 1);
}

static void expect_refusal(const char *descr, const char *shape, const char *words)
{
    char header[400];
    snprintf(header, sizeof header, "{'descr': %s, 'fortran_order': False, 'shape': %s, }", descr, shape);
    abele_npy array;
    assert_fails(abele_npy_load(file_with(1, header, "12345678", 8).text, &array), ABELE_ERROR_FILE,
                 "array.npy", words);
}

static void what_cannot_be_read_is_refused_with_the_reason(void **state)
{
    expect_refusal("'<c8'", "(1,)", "'<c8', not bools");
    expect_refusal("'|O'", "(1,)", "'|O', not bools");
    expect_refusal("[('x', '<f4')]", "(2,)", "records");
    expect_refusal("'<f4'", "(3,)", "takes 12 bytes, but 8 follow");
    expect_refusal("'<f4'", "(1,)", "takes 4 bytes, but 8 follow");
    expect_refusal("'<f4'", "(-2,)", "where the shape should be");
    expect_refusal("'<f4'", "(1 2)", "where the shape should be");
    expect_refusal("'<f4'", "(4294967296, 4294967296, 2)", "more than 70368744177664 elements");
    expect_refusal("'<f4'", "(0, 99999999999999999999999)", "more than 70368744177664 elements");
    expect_refusal("'<f4'", "(2,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)",
                   "more than 32 dimensions");
    expect_refusal("'<f4', 'descr': '<f4'", "(2,)", "damaged");

    abele_npy array;
    assert_fails(abele_npy_load(file_with(4, "{}", "", 0).text, &array), ABELE_ERROR_FILE, "version");
    assert_fails(abele_npy_load(write_scratch_file("a.npz", "PK\3\4").text, &array), ABELE_ERROR_FILE,
                 "numpy.save");
    assert_fails(abele_npy_load(write_scratch_file("a.csv", "1,2,3,4,5,6,7,8").text, &array),
                 ABELE_ERROR_FILE, "not an .npy");
    assert_fails(abele_npy_save(scratch_file("no/a.npy").text, ABELE_BOOL, 0, NULL, "\1"), ABELE_ERROR_FILE,
                 "no/a.npy");
}

static void a_damaged_file_is_refused_or_is_a_whole_array(void **state)
{
    const scratch_path path = scratch_file("damaged.npy");
    assert_ok(abele_npy_save(path.text, ABELE_INT32, ABELE_DIMS(2, 2), (int[]){1, 2, 3, 4}));
    size_t size;
    char *file = ab_file_read(path.text, &size);
    generator random = {0};
    for (size_t i = 0; i < seed_count(1000); i++) {
        const size_t at = random_below(&random, 72), length = i < size ? i : size;
        const char kept = file[at];
        file[at] = (char)random_below(&random, 128);
        assert_ok(ab_file_write(path.text, file, length));
        file[at] = kept;

        abele_npy array;
        if (abele_npy_load(path.text, &array)) {
            assert_true(array.count * abele_type_size(array.type) < length);
            abele_free(array.data);
        } else {
            assert_int_equal(abele_error_take(NULL), ABELE_ERROR_FILE);
        }
    }
    free(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_file_is_laid_out_as_numpy_does_it),
        cmocka_unit_test(every_type_and_shape_comes_back),
        cmocka_unit_test(other_orders_and_spellings_are_read),
        cmocka_unit_test(what_cannot_be_read_is_refused_with_the_reason),
        cmocka_unit_test(a_damaged_file_is_refused_or_is_a_whole_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
