/* abele-jpeg against `djpeg -dct int -nosmooth`, as whole programs that write the same files.
 *
 * The photographs are synthetic: noise at every scale, with less of it in the colours than in the light,
 * sharp edges and a sensor's grain. At quality 90 they take about as many bits a pixel as a camera's files.
 */
#include "harness.h"

#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_FILES = 3 };

typedef struct album {
    const char *title;
    unsigned files, width, height;
    bool has_one_core;
    const char *quality, *sampling, *coding, *idct; /* options for cjpeg and abele-jpeg */
    double target;
} album;

static void run_program(const char *const *arguments)
{
    pid_t child;
    int status = 1;
    if (posix_spawnp(&child, arguments[0], NULL, NULL, (char *const *)arguments, environ) == 0)
        waitpid(child, &status, 0);
    if (status != 0)
        abele_error_raise(ABELE_ERROR_RUNTIME, "%s failed", arguments[0]);
    bench_check();
}

#define RUN(...) run_program((const char *const[]){__VA_ARGS__, NULL})

static const char *const inputs[MOST_FILES] = {"a.jpg", "b.jpg", "c.jpg"};
static const char *const ours[MOST_FILES] = {"ours/a.ppm", "ours/b.ppm", "ours/c.ppm"};
static const char *const theirs[MOST_FILES] = {"a.ppm", "b.ppm", "c.ppm"};

/* ---- Photographs ---- */

/* In [-1, 1). */
static float hash(unsigned x, unsigned y, unsigned seed)
{
    unsigned bits = x * 0x9E3779B1U ^ y * 0x85EBCA77U ^ seed * 0xC2B2AE3DU;
    bits = (bits ^ bits >> 15) * 0x2C1B3C6DU;
    bits = (bits ^ bits >> 13) * 0x297A2D39U;
    return (float)(int)bits * 0x1p-31F;
}

/* Varies smoothly over 2^scale pixels. */
static float noise(unsigned x, unsigned y, unsigned scale, unsigned seed)
{
    const unsigned column = x >> scale, row = y >> scale, size = 1U << scale;
    const float u = (float)(x % size) / (float)size, v = (float)(y % size) / (float)size;
    return (1 - v) * ((1 - u) * hash(column, row, seed) + u * hash(column + 1, row, seed)) +
           v * ((1 - u) * hash(column, row + 1, seed) + u * hash(column + 1, row + 1, seed));
}

static unsigned char to_sample(float value)
{
    return (unsigned char)(value < 0 ? 0 : value > 255 ? 255 : value);
}

static void paint(unsigned x, unsigned y, unsigned seed, unsigned char *pixel)
{
    const float shape = noise(x, y, 9, seed) + 0.3F * noise(x, y, 6, seed + 1);
    const float texture =
        20 * noise(x, y, 4, seed + 2) + 22 * noise(x, y, 2, seed + 3) + 16 * noise(x, y, 1, seed + 4);
    const float light =
        120 + 50 * shape + (shape > 0.1F ? texture - 45 : 0.2F * texture) + 5 * hash(x, y, seed + 5);
    const float warmth = 40 * noise(x, y, 8, seed + 6) + 8 * noise(x, y, 2, seed + 7);
    pixel[0] = to_sample(light + warmth);
    pixel[1] = to_sample(light + 15 * shape);
    pixel[2] = to_sample(light - warmth);
}

/* Returns the size of the file. */
static double take_photograph(const album *kind, unsigned number)
{
    unsigned char *pixels = bench_array((size_t)kind->width * kind->height, 3);
#pragma omp parallel for
    for (unsigned y = 0; y < kind->height; y++)
        for (unsigned x = 0; x < kind->width; x++)
            paint(x, y, 8 * number, pixels + 3 * ((size_t)y * kind->width + x));
    FILE *file = fopen("scene.ppm", "wb");
    if (file) {
        fprintf(file, "P6\n%u %u\n255\n", kind->width, kind->height);
        fwrite(pixels, 3, (size_t)kind->width * kind->height, file);
        fclose(file);
    }
    bench_free(pixels);
    RUN("cjpeg", "-quality", kind->quality, "-sample", kind->sampling, kind->coding, "-outfile",
        inputs[number], "scene.ppm");
    struct stat status = {0};
    stat(inputs[number], &status);
    return (double)status.st_size;
}

/* ---- The contenders ---- */

/* Both remove their last results first, since ext4 starts writing to disk at once when a file is replaced. */
static void run_ours(void *context)
{
    const album *kind = context;
    const char *arguments[6 + MOST_FILES] = {JPEG_PROGRAM, "--idct", kind->idct, "-o", "ours/"};
    for (size_t i = 0; i < kind->files && i < MOST_FILES; i++) {
        remove(ours[i]);
        arguments[5 + i] = inputs[i];
    }
    run_program(arguments);
}

static void run_theirs(void *context)
{
    const album *kind = context;
    for (size_t i = 0; i < kind->files && i < MOST_FILES; i++) {
        remove(theirs[i]);
        RUN("djpeg", "-dct", "int", "-nosmooth", "-outfile", theirs[i], inputs[i]);
    }
}

static void compare(album kind)
{
    double bytes = 0;
    for (unsigned i = 0; i < kind.files; i++)
        bytes += take_photograph(&kind, i);
    cpu_set_t all, one = {0};
    sched_getaffinity(0, sizeof all, &all);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof all, kind.has_one_core ? &one : &all);
    const double seconds = bench_compare(kind.title, (contender){"abele-jpeg", run_ours, &kind},
                                         (contender){"djpeg", run_theirs, &kind}, kind.target);
    sched_setaffinity(0, sizeof all, &all);
    printf("  %.1f ms a file, of %.1f bits a pixel\n", 1e3 * seconds / kind.files,
           8 * bytes / kind.files / kind.width / kind.height);
    for (size_t i = 0; i < kind.files; i++)
        RUN("cmp", ours[i], theirs[i]);
}

int main(int argc, char **argv)
{
    static const album albums[] = {
        {"JPEG, 12 megapixels, 4:2:0", 3, 4000, 3000, false, "90", "2x2", "-baseline", "tiles", 1 / 1.5},
        {"JPEG, 12 megapixels, one core", 3, 4000, 3000, true, "90", "2x2", "-baseline", "tiles", 1 / 1.5},
        {"JPEG, the same at quality 50", 3, 4000, 3000, true, "50", "2x2", "-baseline", "tiles", 1 / 1.5},
        {"JPEG, 12 megapixels, 4:4:4", 3, 4000, 3000, false, "90", "1x1", "-baseline", "tiles", 1 / 1.5},
        {"JPEG, 12 megapixels, progressive", 3, 4000, 3000, false, "90", "2x2", "-progressive", "tiles",
         1 / 1.5},
        {"JPEG, 12 megapixels, --idct host", 3, 4000, 3000, false, "90", "2x2", "-baseline", "host", 1 / 1.5},
        {"JPEG, one small file", 1, 640, 480, false, "90", "2x2", "-baseline", "tiles", 0},
    };
    bench_begin(argc, argv);
    char directory[] = P_tmpdir "/abele-jpeg-XXXXXX";
    if (!mkdtemp(directory) || chdir(directory) != 0)
        abele_error_raise(ABELE_ERROR_FILE, "cannot work in '%s'", directory);
    bench_check();
    for (size_t i = 0; i < sizeof albums / sizeof *albums; i++)
        if (bench_wants(albums[i].title))
            compare(albums[i]);
    RUN("rm", "-r", directory);
    return 0;
}
