#include "picture.h"

#include <math.h>
#include <spng.h>
#include <stdio.h>
#include <stdlib.h>

static bool encode(FILE *file, const float *values, size_t side)
{
    unsigned char *pixels = malloc(3 * side * side);
    for (size_t i = 0; pixels && i < 3 * side * side; i++) /* red comes up first, then green, then blue */
        pixels[i] = (unsigned char)(255 * fminf(fmaxf(3 * values[i / 3] - (float)(i % 3), 0), 1));

    spng_ctx *encoder = spng_ctx_new(SPNG_CTX_ENCODER);
    struct spng_ihdr header = {.width = (uint32_t)side,
                               .height = (uint32_t)side,
                               .bit_depth = 8,
                               .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
    const bool is_encoded =
        pixels && encoder && spng_set_png_file(encoder, file) == 0 && spng_set_ihdr(encoder, &header) == 0 &&
        spng_encode_image(encoder, pixels, 3 * side * side, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE) == 0;
    spng_ctx_free(encoder);
    free(pixels);
    return is_encoded;
}

bool write_picture(const char *path, const float *values, size_t side)
{
    char draft[FILENAME_MAX + 8];
    snprintf(draft, sizeof draft, "%s.tmp", path);
    FILE *file = fopen(draft, "wb");
    const bool is_encoded = file && encode(file, values, side);
    if (file && fclose(file) == 0 && is_encoded && rename(draft, path) == 0)
        return true;
    perror(path);
    remove(draft);
    return false;
}
