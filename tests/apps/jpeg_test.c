/* abele-jpeg, run as a user runs it, in the scratch directory. Its files must equal djpeg's byte for byte. */
#include "base/memory.h"
#include "base/text.h"
#include "jpeg_files.h"
#include "splice.h"
#include "support/commands.h"

#include <glob.h>
#include <limits.h>
#include <spng.h>
#include <sys/stat.h>

static const char program[] = BUILD_DIR "/bin/abele-jpeg";
#define DECODE(...) command(program, __VA_ARGS__)

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    const size_t count = glob(pattern, GLOB_PERIOD, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void assert_same_file(const char *path, const char *reference)
{
    size_t size = 0, expected_size = 0;
    char *bytes = ab_file_read(path, &size), *expected = ab_file_read(reference, &expected_size);
    assert_ok(bytes && expected);
    if (size != expected_size || memcmp(bytes, expected, size) != 0)
        fail_msg("%s differs from %s", path, reference);
    free(bytes);
    free(expected);
}

static void run_djpeg(const char *input, const char *output)
{
    assert_succeeds(command("djpeg", "-dct", "int", "-nosmooth", "-outfile", output, input));
}

static void assert_decoded(const char *input, const char *output)
{
    run_djpeg(input, "expected");
    assert_same_file(output, "expected");
    unlink(output);
    unlink("expected");
}

/* Decodes the files as one batch, once with each of the `ways`. */
typedef struct way {
    const char *mode, *idct, *tiles;
} way;

static void check_batch(size_t count, const jpeg_recipe *recipes, size_t way_count, const way *ways)
{
    enum { FIRST_INPUT = 10 };
    const char **arguments = AB_NEW(const char *, FIRST_INPUT + count + 1);
    ab_phrase *inputs = AB_NEW(ab_phrase, count);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = ab_phrase_of("%zu.jpg", i);
        arguments[FIRST_INPUT + i] = inputs[i].text;
        unlink(inputs[i].text);
        unlink(ab_phrase_of("%zu.expected", i).text);
        make_jpeg(inputs[i].text, recipes[i]);
        run_djpeg(inputs[i].text, ab_phrase_of("%zu.expected", i).text);
    }
    for (const way *at = ways; at < ways + way_count; at++) {
        const ab_phrase mode = ab_phrase_of("ABELE_MODE=%s", at->mode);
        const char *const start[FIRST_INPUT] = {"env",     mode.text, "ABELE_OUT_OF_MEMORY_IS_ERROR=true",
                                                program,   "--idct",  at->idct,
                                                "--tiles", at->tiles, "-o",
                                                "batch/"};
        memcpy(arguments, start, sizeof start);
        assert_succeeds(spawn(arguments));
        for (size_t i = 0; i < count; i++) {
            const ab_phrase output =
                ab_phrase_of("batch/%zu.%s", i, recipes[i].colours == JCS_GRAYSCALE ? "pgm" : "ppm");
            assert_same_file(output.text, ab_phrase_of("%zu.expected", i).text);
            unlink(output.text);
        }
    }
    free(inputs);
    free(arguments);
}

#define WAYS(...) ABELE_LIST(const way, __VA_ARGS__)

/* Every kind has all its components in one scan unless there are more than ten blocks in an MCU. */
static const jpeg_recipe kinds[] = {
    {.colours = JCS_GRAYSCALE, .sampling = "11"},
    {.colours = JCS_GRAYSCALE, .sampling = "22"},
    {.colours = JCS_YCbCr, .sampling = "11"},
    {.colours = JCS_YCbCr, .sampling = "21"},
    {.colours = JCS_YCbCr, .sampling = "22"},
    {.colours = JCS_YCbCr, .sampling = "12"},
    {.colours = JCS_YCbCr, .sampling = "41"},
    {.colours = JCS_YCbCr, .sampling = "14"},
    {.colours = JCS_YCbCr, .sampling = "42"},
    {.colours = JCS_YCbCr, .sampling = "32"},
    {.colours = JCS_YCbCr, .sampling = "222112"},
    {.colours = JCS_YCbCr, .sampling = "112222"},
    {.colours = JCS_YCbCr, .sampling = "44", .scans = SCAN_PER_COMPONENT},
    {.colours = JCS_RGB, .sampling = "11"},
    {.colours = JCS_RGB, .sampling = "22"},
    {.colours = JCS_CMYK, .sampling = "11"},
    {.colours = JCS_CMYK, .sampling = "44444444", .scans = SCAN_PER_COMPONENT},
    {.colours = JCS_YCCK, .sampling = "11"},
    {.colours = JCS_YCCK, .sampling = "22111122"},
};

static void every_kind_decodes_at_awkward_sizes_in_every_mode(void **state)
{
    static const unsigned sizes[][2] = {{1, 1}, {257, 131}, {3, 70}};
    jpeg_recipe recipes[AB_COUNT_OF(kinds) * AB_COUNT_OF(sizes)];
    for (size_t i = 0; i < AB_COUNT_OF(recipes); i++) {
        recipes[i] = kinds[i / AB_COUNT_OF(sizes)];
        recipes[i].width = sizes[i % AB_COUNT_OF(sizes)][0];
        recipes[i].height = sizes[i % AB_COUNT_OF(sizes)][1];
        recipes[i].quality = 85;
    }
    check_batch(AB_COUNT_OF(recipes), recipes,
                WAYS({"fast", "tiles", "16"}, {"fast", "host", "1"}, {"model", "tiles", "32"},
                     {"check", "tiles", "3"}, {"check", "host", "3"}));
}

static void random_files_decode_at_extreme_qualities(void **state)
{
    static const int qualities[] = {1, 2, 10, 50, 75, 95, 100};
    const size_t count = seed_count(150);
    jpeg_recipe *recipes = AB_NEW(jpeg_recipe, count);
    generator random = {0};
    for (jpeg_recipe *recipe = recipes; recipe < recipes + count; recipe++) {
        *recipe = kinds[random_below(&random, AB_COUNT_OF(kinds))];
        recipe->width = 1 + (unsigned)random_below(&random, 200);
        recipe->height = 1 + (unsigned)random_below(&random, 100);
        recipe->quality = qualities[random_below(&random, AB_COUNT_OF(qualities))];
        recipe->content = (scene)random_below(&random, SCENE_COUNT);
        if (recipe->scans == ONE_SCAN && random_below(&random, 2))
            recipe->scans = (scan_order)random_below(&random, DC_ONLY + 1);
        recipe->restart_interval = random_below(&random, 2) ? 0 : 1 + (unsigned)random_below(&random, 9);
        recipe->is_arithmetic = random_below(&random, 8) == 0;
    }
    check_batch(count, recipes, WAYS({"fast", "tiles", "3"}, {"fast", "host", "16"}));
    free(recipes);
}

static void pictures_larger_than_the_tiles_memory_go_in_passes(void **state)
{
    const jpeg_recipe recipes[] = {
        {1501, 1003, JCS_YCbCr, "22", 95, SCENE_NOISE, ONE_SCAN, 0, false},
        {1000, 700, JCS_YCbCr, "21", 95, SCENE_NOISE, PROGRESSIVE, 7, false},
        {65500, 2, JCS_YCbCr, "22", 75, SCENE_CHEQUERS, ONE_SCAN, 0, false},
        {2, 65500, JCS_GRAYSCALE, "11", 75, SCENE_CHEQUERS, ONE_SCAN, 0, false},
        {256, 32, JCS_YCbCr, "22", 75, SCENE_WAVES, ONE_SCAN, 0, false}, /* exactly fills two tiles */
    };
    check_batch(AB_COUNT_OF(recipes), recipes, WAYS({"model", "tiles", "2"}, {"fast", "tiles", "1376"}));
}

static jpeg_recipe plain(J_COLOR_SPACE colours, scan_order scans)
{
    return (jpeg_recipe){301, 403, colours, "22", 90, SCENE_NOISE, scans, 0, false};
}

static void check_png(J_COLOR_SPACE colours, int channels)
{
    make_jpeg("in.jpg", plain(colours, ONE_SCAN));
    assert_succeeds(DECODE("in.jpg", "-o", "out.PNG"));
    assert_succeeds(DECODE("in.jpg", "-o", ".", "--format", "png"));
    assert_same_file("in.png", "out.PNG");
    run_djpeg("in.jpg", "expected");

    size_t file_size, expected_size, size;
    char *file = ab_file_read("in.png", &file_size), *expected = ab_file_read("expected", &expected_size);
    spng_ctx *decoder = spng_ctx_new(0);
    assert_int_equal(spng_set_png_buffer(decoder, file, file_size), 0);
    assert_int_equal(spng_decoded_image_size(decoder, SPNG_FMT_PNG, &size), 0);
    assert_int_equal(size, 301 * 403 * channels);
    char *samples = AB_NEW(char, size);
    assert_int_equal(spng_decode_image(decoder, samples, size, SPNG_FMT_PNG, 0), 0);
    assert_memory_equal(samples, expected + expected_size - size, size);
    spng_ctx_free(decoder);
    free(samples);
    free(expected);
    free(file);
}

static void png_files_hold_the_same_samples(void **state)
{
    check_png(JCS_YCbCr, 3);
    check_png(JCS_GRAYSCALE, 1);
}

/* Overwrites the bytes that lie `offset` after the first `marker`. */
static void patch(const char *path, const char *marker, size_t offset, const char *bytes, size_t count)
{
    size_t size;
    char *file = ab_file_read(path, &size);
    memcpy((char *)memmem(file, size, marker, 2) + offset, bytes, count);
    assert_ok(ab_file_write(path, file, size));
    free(file);
}

static void make_cut_file(const char *path, scan_order scans, off_t missing)
{
    make_jpeg(path, plain(JCS_YCbCr, scans));
    struct stat status;
    assert_int_equal(stat(path, &status) || truncate(path, status.st_size - missing), 0);
}

static void damaged_files_are_named_and_the_batch_goes_on(void **state)
{
    make_jpeg("first.jpg", plain(JCS_YCbCr, ONE_SCAN));
    make_jpeg("last.jpg", plain(JCS_GRAYSCALE, PROGRESSIVE));
    make_cut_file("cut.jpg", ONE_SCAN, 20000);
    make_cut_file("cut-scans.jpg", PROGRESSIVE, 20000);
    make_cut_file("last-byte.jpg", ONE_SCAN, 3);
    make_jpeg("marker.jpg", plain(JCS_YCbCr, ONE_SCAN));
    patch("marker.jpg", "\xFF\xDA", 60000, "\xFF\xD3", 2);
    make_jpeg("ratio.jpg", plain(JCS_YCbCr, ONE_SCAN));
    patch("ratio.jpg", "\xFF\xC0", 14, "\x31", 1);
    make_jpeg("two.jpg", plain(JCS_UNKNOWN, ONE_SCAN));
    write_scratch_file("empty.jpg", "");
    write_scratch_file("text.jpg", "no picture");
    assert_int_equal(mkdir("mixed", 0700) || mkdir("folder.jpg", 0700), 0);
    write_scratch_file("mixed/cut.ppm", "older");
    write_scratch_file("older", "older");

    for (int on_host = 0; on_host < 2; on_host++) {
        assert_refused(DECODE("first.jpg", "cut.jpg", "cut-scans.jpg", "last-byte.jpg", "marker.jpg",
                              "ratio.jpg", "two.jpg", "empty.jpg", "text.jpg", "absent.jpg", "folder.jpg",
                              "last.jpg", "-o", "mixed", "--tiles", "2", "--idct",
                              on_host ? "host" : "tiles"),
                       1, "10 of 12 files failed");
        static const char *const messages[] = {
            "'cut.jpg': the file ends too soon", "'cut-scans.jpg': the file ends",
            "'last-byte.jpg': the file ends",    "'marker.jpg': Corrupt JPEG data",
            "'ratio.jpg': its sampling",         "'two.jpg': it has 2 components",
            "'empty.jpg': the file ends",        "'text.jpg': Not a JPEG file",
            "'absent.jpg': No such file",        "'folder.jpg': Is a directory"};
        for (size_t i = 0; i < AB_COUNT_OF(messages); i++)
            assert_holds(err, messages[i]);
        assert_decoded("first.jpg", "mixed/first.ppm");
        assert_decoded("last.jpg", "mixed/last.pgm");
        assert_same_file("mixed/cut.ppm", "older");
        assert_int_equal(count_files("mixed/*[!.]"), 1);
    }
}

static void unused_fields_of_a_header_are_no_damage(void **state)
{
    make_jpeg("sound.jpg", plain(JCS_YCbCr, ONE_SCAN));
    make_jpeg("lax.jpg", plain(JCS_YCbCr, ONE_SCAN));
    patch("lax.jpg", "\xFF\xE0", 9, "\0", 1);  /* JFIF's major version */
    patch("lax.jpg", "\xFF\xDA", 12, "\0", 1); /* the scan's last coefficient */
    assert_int_equal(command("djpeg", "-outfile", "warned", "lax.jpg"), 2);
    assert_succeeds(DECODE("lax.jpg", "-o", "lax.ppm"));
    assert_decoded("sound.jpg", "lax.ppm");
}

/* Where the first or last such marker is. */
static size_t find_marker(const char *path, int code, bool is_last)
{
    size_t size, found = 0;
    unsigned char *file = (unsigned char *)ab_file_read(path, &size);
    for (size_t at = 0; at + 1 < size && (is_last || !found); at++)
        found = file[at] == 0xFF && file[at + 1] == code ? at : found;
    free(file);
    return found;
}

enum { START_OF_SCAN = 0xDA, HUFFMAN_TABLE = 0xC4 };

static const jpeg_recipe small_files[] = {
    {40, 24, JCS_YCbCr, "22", 30, SCENE_WAVES, ONE_SCAN, 0, false},
    {40, 24, JCS_YCbCr, "21", 30, SCENE_WAVES, ONE_SCAN, 2, false},
    {40, 24, JCS_GRAYSCALE, "22", 30, SCENE_WHITE, ONE_SCAN, 0, false},
    {40, 24, JCS_YCbCr, "22", 30, SCENE_WAVES, PROGRESSIVE, 0, false},
    {40, 24, JCS_YCbCr, "11", 30, SCENE_WAVES, SCAN_PER_COMPONENT, 0, false},
};

static void padding_stray_bytes_and_trailers_change_nothing(void **state)
{
    static const char zeros[300000], junk[] = "\x12\xFF\xD8\xFF\xDA\0\2\xFF\x77maker's notes";
    for (size_t f = 0; f < AB_COUNT_OF(small_files); f++) {
        make_jpeg("clean.jpg", small_files[f]);
        run_djpeg("clean.jpg", "clean");
        const size_t end = find_marker("clean.jpg", JPEG_EOI, true),
                     scan = find_marker("clean.jpg", START_OF_SCAN, true),
                     table = find_marker("clean.jpg", HUFFMAN_TABLE, false),
                     restart = find_marker("clean.jpg", JPEG_RST0, false);
        const struct {
            size_t begin, end;
            const char *bytes;
            size_t count;
        } changes[] = {{2, 2, zeros, 3},
                       {0, 0, "\0\0\xFF\xFF\xD8", 5},
                       {table, table, "stray\xFF\xFF", 7},
                       {scan, scan, zeros, 40},
                       {restart ? restart : end, restart ? restart : end, zeros, 30},
                       {end, end, zeros, sizeof zeros},
                       {end, end, "\xFF\xD5", 2},
                       {end, end, junk, sizeof junk},
                       {end, end + 2, "", 0},
                       {end + 1, end + 2, "\xFF\xFF\xFF", 3},
                       {end, end + 2, zeros, 500},
                       {end, end + 2, junk, sizeof junk},
                       {end + 2, end + 2, junk, sizeof junk}};
        for (size_t c = 0; c < AB_COUNT_OF(changes); c++)
            splice_file("clean.jpg", ab_phrase_of("odd-%zu.jpg", c).text, changes[c].begin, changes[c].end,
                        changes[c].bytes, changes[c].count);
        for (int on_host = 0; on_host < 2; on_host++) {
            assert_succeeds(command("sh", "-c", "\"$0\" odd-*.jpg -o odd/ --idct $1", program,
                                    on_host ? "host" : "tiles"));
            for (size_t c = 0; c < AB_COUNT_OF(changes); c++)
                assert_same_file(
                    ab_phrase_of("odd/odd-%zu.%s", c, small_files[f].colours == JCS_GRAYSCALE ? "pgm" : "ppm")
                        .text,
                    "clean");
        }
    }
}

static void a_picture_that_really_ends_in_zeros_may_be_padded(void **state)
{
    static const char zeros[100];
    assert_succeeds(command(
        "sh", "-c",
        "{ echo P5 320 224 255; head -c 71680 /dev/zero | tr '\\0' '\\200'; } | cjpeg -optimize > flat.jpg"));
    const size_t end = find_marker("flat.jpg", JPEG_EOI, true);
    splice_file("flat.jpg", "padded.jpg", end, end, zeros, sizeof zeros);
    assert_succeeds(DECODE("padded.jpg", "-o", "padded.pgm"));
    assert_decoded("flat.jpg", "padded.pgm");
}

static void a_file_that_is_cut_anywhere_in_its_data_fails(void **state)
{
    static const char zeros[20000];
    for (size_t f = 0; f <= AB_COUNT_OF(small_files); f++) {
        jpeg_recipe recipe = small_files[f % AB_COUNT_OF(small_files)];
        recipe.is_arithmetic = f == AB_COUNT_OF(small_files);
        make_jpeg("whole.jpg", recipe);
        const size_t scan = find_marker("whole.jpg", START_OF_SCAN, false),
                     end = find_marker("whole.jpg", JPEG_EOI, true);
        for (size_t cut = scan; cut < end; cut++)
            splice_file("whole.jpg", ab_phrase_of("short-%zu.jpg", cut).text, cut, end + 2, "", 0);
        splice_file("whole.jpg", "short-filled.jpg", (scan + end) / 2, end + 2, zeros, sizeof zeros);
        for (int on_host = 0; on_host < 2; on_host++)
            assert_refused(command("sh", "-c", "\"$0\" short-*.jpg -o short/ --idct $1", program,
                                   on_host ? "host" : "tiles"),
                           1, "ends too soon");
        assert_succeeds(command("sh", "-c", "rm short-*"));
        assert_int_equal(count_files("short/short*"), 0);
    }
}

static void arithmetic_data_that_is_cut_before_a_marker_fails(void **state)
{
    for (scan_order order = ONE_SCAN; order <= SCAN_PER_COMPONENT; order++) {
        make_jpeg("whole.jpg", (jpeg_recipe){320, 240, JCS_YCbCr, "22", 75, SCENE_WAVES, order, 0, true});
        const size_t end = find_marker("whole.jpg", JPEG_EOI, true);
        for (size_t tenths = 2; tenths < 5; tenths++)
            splice_file("whole.jpg", ab_phrase_of("closed-%zu.jpg", tenths).text, end * tenths / 10, end, "",
                        0);
        for (int on_host = 0; on_host < 2; on_host++)
            assert_refused(command("sh", "-c", "\"$0\" closed-*.jpg -o closed/ --idct $1", program,
                                   on_host ? "host" : "tiles"),
                           1, "ends too soon");
        assert_int_equal(count_files("closed/closed*"), 0);
    }
}

static void arithmetic_data_with_a_gap_fails(void **state)
{
    make_jpeg("whole.jpg", (jpeg_recipe){320, 240, JCS_GRAYSCALE, "11", 75, SCENE_NOISE, ONE_SCAN, 0, true});
    const size_t end = find_marker("whole.jpg", JPEG_EOI, true);
    for (size_t tenths = 1; tenths < 8; tenths++)
        splice_file("whole.jpg", ab_phrase_of("gap-%zu.jpg", tenths).text, end * tenths / 10,
                    end * tenths / 10 + 512, "", 0);
    assert_refused(command("sh", "-c", "\"$0\" gap-*.jpg -o gaps/", program), 1, "some of that is missing");
    assert_int_equal(count_files("gaps/gap*"), 0);

    splice_file("whole.jpg", "stray.jpg", end, end, "\0\0\0\0stray", 9);
    assert_succeeds(DECODE("stray.jpg", "-o", "stray.pgm"));
    assert_decoded("whole.jpg", "stray.pgm");
}

static void arithmetic_data_may_end_long_before_a_regular_picture_does(void **state)
{
    static const scene scenes[] = {SCENE_WHITE, SCENE_CHEQUERS};
    for (size_t s = 0; s < 2 * AB_COUNT_OF(scenes); s++) {
        make_jpeg("regular.jpg", (jpeg_recipe){648, 488, JCS_YCbCr, "22", 75, scenes[s / 2],
                                               s % 2 ? PROGRESSIVE : ONE_SCAN, 0, true});
        assert_succeeds(DECODE("regular.jpg", "-o", "regular.ppm"));
        assert_decoded("regular.jpg", "regular.ppm");
    }
}

static void png_files_keep_the_orientation_and_no_other_exif(void **state)
{
    static const char segments[] = "\xFF\xE1\0\x08http:/"
                                   "\xFF\xE1\0\x2E"
                                   "Exif\0\0"
                                   "II*\0\x08\0\0\0"
                                   "\2\0"
                                   "\x0F\1\2\0\4\0\0\0Cam\0"
                                   "\x12\1\3\0\1\0\0\0\6\0\0\0"
                                   "\0\0\0";
    static const char expected[] = "\0\0\0\x1A"
                                   "eXIfMM\0*\0\0\0\x08\0\1"
                                   "\1\x12\0\3\0\0\0\1\0\6\0\0"
                                   "\0\0\0";
    make_jpeg("level.jpg", small_files[0]);
    splice_file("level.jpg", "turned.jpg", 2, 2, segments, sizeof segments);
    assert_succeeds(DECODE("level.jpg", "turned.jpg", "-o", ".", "-f", "png"));
    size_t size, level_size;
    char *turned = ab_file_read("turned.png", &size), *level = ab_file_read("level.png", &level_size);
    const char *chunk = memmem(turned, size, expected, sizeof expected);
    assert_true(chunk && chunk < (char *)memmem(turned, size, "IDAT", 4));
    assert_int_equal(size, level_size + sizeof expected + 4);
    free(turned);
    free(level);
}

static void a_replaced_output_keeps_its_permissions_and_spares_other_drafts(void **state)
{
    make_jpeg("a.jpg", plain(JCS_YCbCr, ONE_SCAN));
    assert_int_equal(mkdir("private", 0700), 0);
    write_scratch_file("private/a.ppm", "older");
    assert_int_equal(chmod("private/a.ppm", 0640), 0);
    assert_succeeds(
        command("sh", "-c", "echo theirs > private/abele-$$-0.tmp; exec \"$0\" a.jpg -o private", program));
    struct stat status;
    assert_int_equal(stat("private/a.ppm", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_decoded("a.jpg", "private/a.ppm");
    assert_int_equal(count_files("private/*.tmp"), 1);
}

static void pictures_sent_to_stdout_follow_one_another_in_its_file(void **state)
{
    make_jpeg("a.jpg", plain(JCS_YCbCr, ONE_SCAN));
    run_djpeg("a.jpg", "once");
    assert_int_equal(symlink("/proc/self/fd/1", "standard.ppm"), 0); /* which is what /dev/stdout is */
    assert_succeeds(command(
        "sh", "-c", "cat once once > twice; for i in 1 2; do \"$0\" a.jpg -o standard.ppm; done > film",
        program));
    assert_same_file("film", "twice");
}

static void an_output_that_cannot_be_written_is_named(void **state)
{
    make_jpeg("a.jpg", plain(JCS_YCbCr, ONE_SCAN));
    make_jpeg("b.jpg", plain(JCS_YCbCr, ONE_SCAN));
    assert_refused(DECODE("a.jpg", "-o", "/dev/full", "-f", "ppm"), 1, "'/dev/full': No space left");
    assert_refused(DECODE("a.jpg", "-o", "/dev/full", "-f", "png"), 1, "'/dev/full': No space left");
    assert_refused(DECODE("a.jpg", "b.jpg", "-o", "no/such"), 1, "cannot make the directory 'no/such'");
    assert_int_equal(mkdir("blocked", 0700) || mkdir("blocked/a.ppm", 0700), 0);
    assert_refused(DECODE("a.jpg", "b.jpg", "-o", "blocked"), 1, "cannot write 'blocked/a.ppm'");
    assert_decoded("b.jpg", "blocked/b.ppm");
}

static void the_longest_names_work(void **state)
{
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%0*d.ppm", NAME_MAX - 4, 0);
    make_jpeg("a.jpg", plain(JCS_YCbCr, ONE_SCAN));
    assert_succeeds(DECODE("a.jpg", "-o", name));
    assert_decoded("a.jpg", name);
}

static void bombs_are_refused_before_they_are_decoded(void **state)
{
    make_jpeg("huge.jpg", plain(JCS_YCbCr, PROGRESSIVE));
    assert_refused(DECODE("huge.jpg", "-o", "bomb.ppm", "--max-pixels", "121302"), 1, "301 x 403");
    patch("huge.jpg", "\xFF\xC2", 5, "\xFD\xE8\xFD\xE8", 4);
    assert_refused(DECODE("huge.jpg", "-o", "bomb.ppm"), 1,
                   "65000 x 65000 pixels, and the limit is 268435456");

    make_jpeg("scans.jpg", plain(JCS_YCbCr, SCAN_PER_COEFFICIENT));
    assert_succeeds(DECODE("scans.jpg", "-o", "scans.ppm", "--max-scans", "192", "--max-pixels", "121303"));
    assert_decoded("scans.jpg", "scans.ppm");
    /* Decoding even the first scan would find its data too short for this size. */
    patch("scans.jpg", "\xFF\xC2", 5, "\x10\x00\x10\x00", 4);
    assert_refused(DECODE("scans.jpg", "-o", "bomb.ppm"), 1, "more than 100 scans");
    assert_refused(DECODE("scans.jpg", "-o", "bomb.ppm", "--max-scans", "191"), 1, "more than 191 scans");
    assert_int_equal(count_files("bomb*") + count_files("*.tmp"), 0);
}

static void outputs_never_clash_or_replace_inputs(void **state)
{
    make_jpeg("same.jpg", plain(JCS_YCbCr, ONE_SCAN));
    make_jpeg("same.jpeg", plain(JCS_YCbCr, ONE_SCAN));
    make_jpeg("misnamed.pgm", plain(JCS_GRAYSCALE, ONE_SCAN));
    assert_int_equal(symlink("same.jpg", "link.ppm"), 0);
    assert_refused(DECODE("same.jpg", "same.jpeg", "-o", "unmade"), 2,
                   "both be written to 'unmade/same.ppm'");
    assert_refused(DECODE("same.jpg", "-o", "link.ppm"), 2, "overwrite the input 'same.jpg'");
    assert_refused(DECODE("misnamed.pgm", "-o", "."), 2, "overwrite the input 'misnamed.pgm'");
    assert_refused(DECODE("-o", "same.jpg", "same.jpeg"), 2, "end 'same.jpg' with .ppm or .png");
    assert_refused(DECODE("same.jpg", "misnamed.pgm", "-o", "unmade.png"), 2, "need a directory");
    assert_refused(DECODE("same.jpg"), 2, "-o OUT");
    assert_refused(DECODE("same.jpg", "-o", "unmade/", "--idct", "gpu"), 2, "gpu");
    assert_same_file("same.jpg", "same.jpeg");
    assert_int_equal(count_files("unmade*"), 0);
}

static void json_says_what_became_of_each_file(void **state)
{
    make_jpeg("\"café\" 1.jpg", plain(JCS_YCCK, PROGRESSIVE));
    assert_int_equal(DECODE("\"café\" 1.jpg", "caf\xE9.jpg", "-o", "json", "--json", "--tiles", "4"), 1);
    json_t *expected = json_loads(
        "{\"decoded\": 1, \"failed\": 1, \"tiles\": 4, \"passes\": 11, \"files\": ["
        "{\"input\": \"\\\"café\\\" 1.jpg\", \"output\": \"json/\\\"café\\\" 1.ppm\", \"width\": 301, "
        "\"height\": 403,"
        " \"colours\": \"YCCK\", \"sampling\": [\"2x2\", \"1x1\", \"1x1\", \"1x1\"], \"progressive\": true,"
        " \"idct\": \"tiles\"},"
        "{\"input\": \"caf?.jpg\", \"error\": \"cannot decode 'caf?.jpg': No such file or directory\"}]}",
        0, NULL);
    assert_int_equal(json_object_del(reply, "seconds"), 0);
    if (!json_equal(reply, expected))
        fail_msg("the report was %s", out);
    json_decref(expected);
}

static void an_engine_that_cannot_be_made_ends_the_batch(void **state)
{
    make_jpeg("a.jpg", plain(JCS_YCbCr, ONE_SCAN));
    assert_refused(command("env", "ABELE_MODE=wrong", program, "a.jpg", "-o", "never.ppm"), 1, "wrong");
    assert_int_equal(count_files("*never*"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_decodes_at_awkward_sizes_in_every_mode),
        cmocka_unit_test(random_files_decode_at_extreme_qualities),
        cmocka_unit_test(pictures_larger_than_the_tiles_memory_go_in_passes),
        cmocka_unit_test(png_files_hold_the_same_samples),
        cmocka_unit_test(damaged_files_are_named_and_the_batch_goes_on),
        cmocka_unit_test(unused_fields_of_a_header_are_no_damage),
        cmocka_unit_test(padding_stray_bytes_and_trailers_change_nothing),
        cmocka_unit_test(a_picture_that_really_ends_in_zeros_may_be_padded),
        cmocka_unit_test(a_file_that_is_cut_anywhere_in_its_data_fails),
        cmocka_unit_test(arithmetic_data_that_is_cut_before_a_marker_fails),
        cmocka_unit_test(arithmetic_data_with_a_gap_fails),
        cmocka_unit_test(arithmetic_data_may_end_long_before_a_regular_picture_does),
        cmocka_unit_test(png_files_keep_the_orientation_and_no_other_exif),
        cmocka_unit_test(a_replaced_output_keeps_its_permissions_and_spares_other_drafts),
        cmocka_unit_test(pictures_sent_to_stdout_follow_one_another_in_its_file),
        cmocka_unit_test(an_output_that_cannot_be_written_is_named),
        cmocka_unit_test(the_longest_names_work),
        cmocka_unit_test(bombs_are_refused_before_they_are_decoded),
        cmocka_unit_test(outputs_never_clash_or_replace_inputs),
        cmocka_unit_test(json_says_what_became_of_each_file),
        cmocka_unit_test(an_engine_that_cannot_be_made_ends_the_batch),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
