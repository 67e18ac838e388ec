/* abele-halo, on a few tiles. */
#include "splice.h"
#include "support/commands.h"

#include <spng.h>
#include <sys/stat.h>

static const char halo_path[] = BUILD_DIR "/bin/abele-halo", abele_path[] = BUILD_DIR "/bin/abele";
#define halo(...) command(halo_path, "--tiles", "12", __VA_ARGS__)

static void save_noise(const char *path, size_t rank, const size_t *shape)
{
    generator random = {rank};
    double values[2000];
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = (double)random_below(&random, 10000) / 7 - 500;
    assert_ok(abele_npy_save(path, ABELE_DOUBLE, rank, shape, values));
}

static float *load_floats(const char *path, size_t rank, const size_t *shape)
{
    abele_npy array;
    assert_ok(abele_npy_load(path, &array));
    assert_int_equal(array.type, ABELE_FLOAT);
    assert_int_equal(array.rank, rank);
    assert_memory_equal(array.shape, shape, rank * sizeof *shape);
    return array.data;
}

static void assert_five_agree(int status)
{
    assert_succeeds(status);
    assert_int_equal(json_array_size(member("runs")), 5);
    const bool first_is_standard = strcmp(json_string_value(member("comparedWith")), "implicit") == 0;
    for (size_t s = 0; s < 5; s++)
        assert_ptr_equal(json_object_get(json_array_get(member("runs"), s), "sameBits"),
                         s == 0 && first_is_standard ? json_null() : json_true());
}

static void all_strategies_agree_with_the_plain_loop(void **state)
{
    assert_five_agree(halo("--compare", "--verify", "-b", "5", "-n", "3", "--num-ipus", "2", "--json"));
    assert_int_equal(integer("shape/0"), 60);
    assert_int_equal(integer("shape/1"), 10);
    assert_string_equal(json_string_value(member("runs/3/strategy")), "explicitOneTensor2Wave");
    assert_int_equal(integer("runs/0/model/exchangesPerStep"), 1);
    assert_int_equal(integer("runs/1/model/exchangesPerStep"), 1);
    assert_int_equal(integer("runs/2/model/exchangesPerStep"), 1);
    assert_int_equal(integer("runs/3/model/exchangesPerStep"), 2);
    assert_int_equal(integer("runs/4/model/exchangesPerStep"), 1);
    assert_true(integer("runs/3/model/cycles") > integer("runs/2/model/cycles"));
    assert_true(integer("runs/2/model/tileBytes") > 2 * 7 * 7 * 4);

    assert_five_agree(halo("--compare", "-b", "1", "--json"));
    assert_string_equal(json_string_value(member("comparedWith")), "implicit");
}

/* With no neighbours there is nothing to move, so all of the model's cycles must be put down to compute. */
static void the_model_counts_each_cell_and_shows_halos_apart(void **state)
{
    save_noise("noise.npy", ABELE_DIMS(20, 30, 2));
    assert_succeeds(halo("-m", "-h", "explicitOneTensor", "-i", "noise.npy", "-n", "3", "--json"));
    assert_int_equal(integer("runs/0/model/cycles"), 2 * 3 * 2 * 20 * 30 * 19 * 6);
    assert_int_equal(integer("runs/0/model/haloCycles"), 0);
    assert_true(json_is_true(member("runs/0/model/fits")));

    assert_succeeds(halo("-m", "-h", "explicitOneTensor", "-b", "40", "--json"));
    assert_in_range(integer("runs/0/model/haloCycles"), 2 * (110 + 2 * 40),
                    integer("runs/0/model/cycles") / 20);

    assert_succeeds(command(halo_path, "--tiles", "2", "-b", "240", "--compare", "--json"));
    assert_true(json_is_false(member("runs/0/model/fits"))); /* implicit has a third copy of each block */
    assert_true(json_is_true(member("runs/1/model/fits")));
}

static void json_names_an_output_that_is_not_utf8(void **state)
{
    assert_succeeds(halo("-b", "2", "-o", "caf\xE9 \"1\".npy", "--json"));
    assert_string_equal(json_string_value(member("output")), "caf? \"1\".npy");
}

static void they_agree_on_ragged_blocks_and_on_the_model(void **state)
{
    save_noise("noise.npy", ABELE_DIMS(17, 23, 2));
    assert_five_agree(halo("--compare", "--verify", "-i", "noise.npy", "-b", "8", "-n", "2", "--json"));
    assert_five_agree(halo("--compare", "--verify", "-i", "noise.npy", "-b", "8", "-n", "2", "--json", "-m"));
    save_noise("cell.npy", ABELE_DIMS(1, 1));
    assert_five_agree(halo("--compare", "--verify", "-i", "cell.npy", "--json"));
}

/* Two steps spread a point into the outer product of 1 2 3 2 1, over 81. */
static void a_point_spreads_across_the_corners_of_blocks(void **state)
{
    const uint8_t point[8][8] = {[4][4] = 81};
    assert_ok(abele_npy_save("point.npy", ABELE_UINT8, ABELE_DIMS(8, 8), point));
    assert_succeeds(halo("-h", "explicitOneTensor", "-b", "4", "-i", "point.npy", "-o", "spread é.npy"));
    float *spread = load_floats("spread é.npy", ABELE_DIMS(8, 8));
    const float weights[8] = {0, 0, 1, 2, 3, 2, 1, 0};
    for (size_t i = 0; i < 64; i++)
        assert_true(spread[i] == weights[i / 8] * weights[i % 8]);
    abele_free(spread);
}

/* With no iterations, the command only converts. */
static void convert(const char *from, const char *to)
{
    assert_succeeds(halo("-n", "0", "-i", from, "-o", to));
}

static void pictures_keep_their_colours_and_their_scale(void **state)
{
    const uint8_t samples[7][9][3] = {[3][4] = {162, 0, 81}};
    assert_ok(abele_npy_save("dot.npy", ABELE_UINT8, ABELE_DIMS(7, 9, 3), samples));
    convert("dot.npy", "dot.png");
    assert_succeeds(halo("-i", "dot.png", "-o", "blur.PNG", "-b", "3", "--verify"));
    convert("blur.PNG", "blur.npy");
    float *values = load_floats("blur.npy", ABELE_DIMS(7, 9, 3));
    assert_memory_equal(values + 3 * (3 * 9 + 4), ((float[]){18, 0, 9, 12, 0, 6}), 6 * sizeof(float));
    abele_free(values);

    assert_succeeds(halo("-b", "2", "-n", "0", "-o", "numbers.png"));
    convert("numbers.png", "numbers.npy");
    values = load_floats("numbers.npy", ABELE_DIMS(12, 4));
    assert_true(values[0] == 0 && values[2] == 23 && values[12 * 4 - 1] == 255); /* blocks 1, 2 and 12 */
    abele_free(values);
}

/* Two rows of two pixels. `chunks` go before the samples or after them, with whatever checksums they have. */
static void write_deep_png(const char *path, uint8_t colour_type, size_t channels, const char *chunks,
                           size_t chunk_bytes, bool are_last)
{
    enum { END_OF_HEADER = 33, END_BYTES = 12 };
    static const uint16_t samples[] = {1, 2, 3, 4, 255, 256, 257, 258, 65535, 10, 11, 12, 40000, 14, 15, 16};
    spng_ctx *encoder = spng_ctx_new(SPNG_CTX_ENCODER);
    spng_set_option(encoder, SPNG_ENCODE_TO_BUFFER, 1);
    spng_set_ihdr(encoder,
                  &(struct spng_ihdr){.width = 2, .height = 2, .bit_depth = 16, .color_type = colour_type});
    assert_int_equal(spng_encode_image(encoder, samples, 4 * channels * sizeof *samples, SPNG_FMT_PNG,
                                       SPNG_ENCODE_FINALIZE),
                     0);
    size_t size;
    char *png = spng_get_png_buffer(encoder, &size, &(int){0});
    const size_t cut = are_last ? size - END_BYTES : END_OF_HEADER;
    assert_ok(ab_file_write(path, png, size));
    splice_file(path, path, cut, cut, chunks, chunk_bytes);
    free(png);
    spng_ctx_free(encoder);
}

/* Both the picture and a copy that the command makes of it. */
static void expect_samples(const char *path, size_t channels, const float *expected)
{
    convert(path, "copy.png");
    for (int is_copy = 0; is_copy < 2; is_copy++) {
        convert(is_copy ? "copy.png" : path, "samples.npy");
        float *values = load_floats("samples.npy", channels > 1 ? 3 : 2, (size_t[]){2, 2, channels});
        assert_memory_equal(values, expected, 4 * channels * sizeof *values);
        abele_free(values);
    }
}

static void deep_pictures_keep_all_their_bits(void **state)
{
    write_deep_png("deep.png", SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, 2, "", 0, false);
    expect_samples("deep.png", 1, (float[]){1, 3, 255, 257});
    write_deep_png("deep.png", SPNG_COLOR_TYPE_TRUECOLOR, 3, "", 0, false);
    expect_samples("deep.png", 3, (float[]){1, 2, 3, 4, 255, 256, 257, 258, 65535, 10, 11, 12});
    write_deep_png("deep.png", SPNG_COLOR_TYPE_TRUECOLOR_ALPHA, 4, "", 0, false);
    expect_samples("deep.png", 3, (float[]){1, 2, 3, 255, 256, 257, 65535, 10, 11, 40000, 14, 15});
}

static void only_the_orientation_of_ancillary_chunks_counts(void **state)
{
#define TURNED                                                                                               \
    "\0\0\0\x1A"                                                                                             \
    "eXIfMM\0*\0\0\0\x08\0\1"                                                                                \
    "\1\x12\0\3\0\0\0\1\0\x08\0\0"                                                                           \
    "\0\0\0\0"
    static const char chunks[] = "\0\0\0\0eXIf????"
                                 "\0\0\0\2iCCPxx????"
                                 "\0\0\0\1tRNSx????" TURNED "????";
    for (int are_last = 0; are_last < 2; are_last++) {
        write_deep_png("odd.png", SPNG_COLOR_TYPE_GRAYSCALE, 1, chunks, sizeof chunks - 1, are_last);
        expect_samples("odd.png", 1, (float[]){1, 2, 3, 4});
        size_t size;
        char *copy = ab_file_read("copy.png", &size);
        assert_non_null(memmem(copy, size, TURNED, sizeof TURNED - 1));
        free(copy);
    }
    assert_int_equal(truncate("odd.png", 45), 0);
    assert_refused(halo("-i", "odd.png"), 1, "not a sound PNG");
}

static void a_long_run_in_laps_does_every_iteration(void **state)
{
    const char *const counts[] = {"2002", "2003"}; /* two equal laps, and a prime */
    for (size_t i = 0; i < 2; i++) {
        assert_succeeds(halo("-b", "12", "-n", counts[i], "--verify", "-o", "cooled.npy"));
        float *cooled = load_floats("cooled.npy", ABELE_DIMS(72, 24));
        assert_true(cooled[36 * 24 + 12] > 0); /* or any number of iterations would verify */
        abele_free(cooled);
    }
}

static void a_saved_executable_gives_the_same_result(void **state)
{
    assert_succeeds(halo("-h", "explicitManyTensors", "-b", "3", "-n", "4", "--compile-only"));
    assert_succeeds(command(abele_path, "run", "graph.exe", "-p", "0", "-p", "1", "-o", "cells=saved.npy"));
    assert_succeeds(halo("-b", "3", "-n", "4", "-o", "direct.npy", "-d"));
    assert_holds(out, "cycles");
    float *saved = load_floats("saved.npy", ABELE_DIMS(18, 6)),
          *direct = load_floats("direct.npy", ABELE_DIMS(18, 6));
    assert_memory_equal(saved, direct, 18 * 6 * sizeof(float));
    abele_free(saved);
    abele_free(direct);
}

/* Multiplying by a ninth is not dividing by nine. */
static void a_difference_is_reported_and_nothing_is_written(void **state)
{
    save_noise("noise.npy", ABELE_DIMS(30, 30));
    assert_refused(command("env", "ABELE_CODELET_FLAGS=-freciprocal-math", halo_path, "-i", "noise.npy",
                           "--verify", "-o", "wrong.npy"),
                   3, "implicit: row ");
    assert_holds(out, "DIFFERENT");
    assert_int_not_equal(access("wrong.npy", F_OK), 0);
}

static void mistakes_are_explained(void **state)
{
    assert_succeeds(halo("--help"));
    assert_holds(out, "explicitOneTensorGroupedDirs");
    assert_succeeds(halo("--version"));
    assert_holds(out, ABELE_VERSION);
    assert_refused(halo("-h", "explicit"), 2, "explicitOneTensor2Wave");
    assert_refused(halo("-b", "0"), 2, "--block-size");
    assert_refused(halo("-n", "-1"), 2, "--num-iters");
    assert_refused(halo("--num-ipus", "65"), 2, "1 to 64");
    assert_refused(halo("--compile-only", "--verify"), 2, "needs a run");
    assert_refused(halo("--compile-only", "-o", "x.png"), 2, "an executable");
    assert_refused(halo("--compare", "-h", "implicit"), 2, "every strategy");
    assert_refused(halo("-o", "x.jpg"), 2, ".png or .npy");
    assert_refused(command(halo_path, "-b", "65536"), 1, "memory");
    assert_refused(command("env", "ABELE_MEMORY_LIMIT=200M", halo_path, "--verify"), 1,
                   "needs 235520000 bytes");

    assert_refused(halo("-i", "absent.png"), 1, "absent.png");
    write_scratch_file("text.png", "not a picture");
    assert_refused(halo("-i", "text.png"), 1, "text.png");
    write_scratch_file("text.npy", "not an array");
    assert_refused(halo("-i", "text.npy"), 1, "text.npy");
    save_noise("line.npy", ABELE_DIMS(5));
    assert_refused(halo("-i", "line.npy"), 1, "rank 1");
    save_noise("empty.npy", ABELE_DIMS(0, 5));
    assert_refused(halo("-i", "empty.npy"), 1, "0 elements");
    save_noise("pairs.npy", ABELE_DIMS(20, 20, 2));
    assert_refused(halo("-i", "pairs.npy", "-o", "x.png"), 1, "1 or 3 channels");
    assert_refused(halo("-i", "pairs.npy", "-b", "2"), 2, "--block-size of 7");
    assert_refused(halo("-b", "2", "-o", "missing/x.npy"), 1, "missing/x.npy");
    assert_int_equal(mkdir("folder.npy", 0700), 0);
    assert_refused(halo("-b", "2", "-o", "folder.npy"), 1, "'folder.npy': Is a directory");
    assert_string_equal(out, ""); /* before the run */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_strategies_agree_with_the_plain_loop),
                                       cmocka_unit_test(the_model_counts_each_cell_and_shows_halos_apart),
                                       cmocka_unit_test(json_names_an_output_that_is_not_utf8),
                                       cmocka_unit_test(they_agree_on_ragged_blocks_and_on_the_model),
                                       cmocka_unit_test(a_point_spreads_across_the_corners_of_blocks),
                                       cmocka_unit_test(pictures_keep_their_colours_and_their_scale),
                                       cmocka_unit_test(deep_pictures_keep_all_their_bits),
                                       cmocka_unit_test(only_the_orientation_of_ancillary_chunks_counts),
                                       cmocka_unit_test(a_long_run_in_laps_does_every_iteration),
                                       cmocka_unit_test(a_saved_executable_gives_the_same_result),
                                       cmocka_unit_test(a_difference_is_reported_and_nothing_is_written),
                                       cmocka_unit_test(mistakes_are_explained)};
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
