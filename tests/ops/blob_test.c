/* The blobs of PopEF files. After raising their version, make a fixture by running this with --make PATH. */
#include "support/support.h"

#include "base/file.h"

#include <abele/popef.h>

#define FIXTURE SOURCE_DIR "/tests/fixtures/blob-1.popef"

static const int64_t numbers[] = {0, -1, INT64_MAX, INT64_MIN};
static const abele_blob_field fields[] = {{"name", "weights", 0, NULL}, {"name", "", 4, numbers}};
static const abele_blob sample = {sizeof sample, ABELE_BLOB_TENSOR, 2, fields, 5, "a\0b\377c"};

static void expect_sample(abele_blob *blob)
{
    assert_ok(blob);
    assert_int_equal(blob->kind, ABELE_BLOB_TENSOR);
    assert_int_equal(blob->field_count, 2);
    assert_string_equal(blob->fields[0].text, "weights");
    assert_string_equal(blob->fields[1].key, "name");
    assert_int_equal(blob->fields[1].count, 4);
    assert_memory_equal(blob->fields[1].numbers, numbers, sizeof numbers);
    assert_int_equal(blob->size, 5);
    assert_memory_equal(blob->data, sample.data, 5);
    abele_blob_destroy(blob);
}

static void the_first_version_still_opens(void **state)
{
    size_t size = 0;
    char *file = ab_file_read(FIXTURE, &size);
    assert_ok(file);
    expect_sample(abele_blob_decode(file, size, NULL));
    free(file);
}

static void joined_blobs_come_apart_and_damage_is_found(void **state)
{
    size_t size = 0, used = 0;
    char *one = abele_blob_encode(&sample, &size), *two = malloc(2 * size);
    memcpy(two, one, size);
    memcpy(two + size, one, size);
    expect_sample(abele_blob_decode(two, 2 * size, &used));
    assert_int_equal(used, size);
    for (size_t length = 0; length < size; length++)
        assert_fails(abele_blob_decode(one, length, &used), ABELE_ERROR_FILE, "PopEF file");
    one[size - 6] ^= 1;
    assert_fails(abele_blob_decode(one, size, &used), ABELE_ERROR_FILE, "damaged");
    abele_free(one);
    free(two);
}

static void impossible_shapes_are_refused(void **state)
{
    assert_int_equal(abele_blob_tensor_bytes(4, 2, (int64_t[]){3, 5}), 60);
    assert_fails(abele_blob_tensor_bytes(4, 2, (int64_t[]){3, -5}) >= 0, ABELE_ERROR_OVERFLOW, "-5");
    assert_fails(abele_blob_tensor_bytes(4, 1, (int64_t[]){INT64_MAX}) >= 0, ABELE_ERROR_OVERFLOW,
                 "dimension 0");
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "--make") == 0) {
        size_t size = 0;
        void *file = abele_blob_encode(&sample, &size);
        const bool saved = abele_blobs_save(argv[2], file, size);
        abele_free(file);
        return !saved;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_version_still_opens),
                                       cmocka_unit_test(joined_blobs_come_apart_and_damage_is_found),
                                       cmocka_unit_test(impossible_shapes_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
