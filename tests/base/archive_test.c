#include "support/support.h"

#include "base/archive.h"

static const ab_archive_format format = {"ABELETST", 2, "sample"};

typedef struct sample {
    const char *name;
    size_t count;
    int64_t *numbers;
} sample;

static void archive_sample(ab_archive *archive, sample *value)
{
    ab_archive_string(archive, &value->name);
    AB_ARCHIVE_ARRAY(archive, value->numbers, value->count);
    for (size_t i = 0; i < value->count; i++)
        ab_archive_signed(archive, &value->numbers[i]);
}

static int64_t numbers[] = {0, -1, 127, 128, INT64_MIN, INT64_MAX};

static uint8_t *encode(size_t *size)
{
    ab_archive archive = ab_archive_begin(&format);
    archive_sample(&archive, &(sample){"naïve", AB_COUNT_OF(numbers), numbers});
    return ab_archive_finish(&archive, size);
}

static bool decodes_to_the_original(const uint8_t *file, size_t size)
{
    ab_arena arena = {0};
    ab_archive archive;
    sample value = {0};
    bool ok = ab_archive_open(&archive, &format, &arena, file, size, NULL);
    if (ok) {
        archive_sample(&archive, &value);
        ok = ab_archive_close(&archive);
    }
    if (ok) {
        assert_string_equal(value.name, "naïve");
        assert_int_equal(value.count, AB_COUNT_OF(numbers));
        assert_memory_equal(value.numbers, numbers, sizeof numbers);
    }
    ab_arena_free(&arena);
    return ok;
}

static void every_truncation_is_refused(void **state)
{
    size_t size;
    uint8_t *file = encode(&size);
    assert_ok(decodes_to_the_original(file, size));
    for (size_t kept = 0; kept < size; kept++)
        assert_fails(decodes_to_the_original(file, kept), ABELE_ERROR_FILE, "sample");
    free(file);
}

static void no_flipped_bit_changes_the_contents(void **state)
{
    size_t size, refused = 0;
    uint8_t *file = encode(&size);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        file[bit / 8] ^= (uint8_t)(1 << bit % 8);
        if (!decodes_to_the_original(file, size))
            refused += abele_error_take(NULL) == ABELE_ERROR_FILE;
        file[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_true(refused > 7 * size);
    free(file);
}

static void a_newer_version_is_named(void **state)
{
    size_t size;
    uint8_t *file = encode(&size);
    file[8] = 3;
    assert_fails(decodes_to_the_original(file, size), ABELE_ERROR_FILE, "version 3", "newer");
    free(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(no_flipped_bit_changes_the_contents),
        cmocka_unit_test(a_newer_version_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
