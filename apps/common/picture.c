#include "picture.h"

#include "command_line.h"
#include "output_file.h"

#include <errno.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>

/* These files are results to look at, so speed matters more than size. */
enum { COMPRESSION_LEVEL = 2 };

static bool decode(spng_ctx *decoder, FILE *file, const char *path, picture *result)
{
    struct spng_ihdr header = {0};
    int fault = spng_set_png_file(decoder, file);
    if (!fault)
        fault = spng_get_ihdr(decoder, &header);
    const size_t pixels = (size_t)header.width * header.height;
    if (!fault && pixels > PICTURE_MOST_PIXELS) {
        abele_error_raise(ABELE_ERROR_FILE, "'%s' has %u x %u pixels, and the limit is %zu", path,
                          header.width, header.height, PICTURE_MOST_PIXELS);
        return false;
    }
    if (!fault) {
        *result = (picture){header.width, header.height, 3, allocate(pixels, 3)};
        if (!result->samples)
            return false;
        fault = spng_decode_image(decoder, result->samples, 3 * pixels, SPNG_FMT_RGB8, 0);
    }
    if (fault)
        abele_error_raise(ABELE_ERROR_FILE, "'%s' is not a sound PNG file: %s", path, spng_strerror(fault));
    return !fault;
}

bool picture_read_png(const char *path, picture *result)
{
    *result = (picture){0};
    FILE *file = fopen(path, "rbe");
    if (!file) {
        abele_error_raise(ABELE_ERROR_FILE, "cannot read '%s': %s", path, strerror(errno));
        return false;
    }
    spng_ctx *decoder = spng_ctx_new(0);
    const bool is_read = decode(decoder, file, path, result);
    spng_ctx_free(decoder);
    fclose(file);
    if (!is_read) {
        free(result->samples);
        *result = (picture){0};
    }
    return is_read;
}

/* Returns libspng's code for what went wrong, or 0. */
static int encode(spng_ctx *encoder, FILE *file, const picture *source)
{
    struct spng_ihdr header = {
        .width = (uint32_t)source->width,
        .height = (uint32_t)source->height,
        .bit_depth = 8,
        .color_type = source->channels == 1 ? SPNG_COLOR_TYPE_GRAYSCALE : SPNG_COLOR_TYPE_TRUECOLOR,
    };
    int fault = spng_set_png_file(encoder, file);
    if (!fault)
        fault = spng_set_option(encoder, SPNG_IMG_COMPRESSION_LEVEL, COMPRESSION_LEVEL);
    if (!fault)
        fault = spng_set_ihdr(encoder, &header);
    return fault ? fault
                 : spng_encode_image(encoder, source->samples,
                                     source->width * source->height * source->channels, SPNG_FMT_PNG,
                                     SPNG_ENCODE_FINALIZE);
}

bool picture_write_png(const char *path, const picture *source)
{
    output_file file;
    if (!output_open(&file, path))
        return false;
    spng_ctx *encoder = spng_ctx_new(SPNG_CTX_ENCODER);
    const int fault = encode(encoder, file.stream, source);
    spng_ctx_free(encoder);
    if (fault && !ferror(file.stream))
        abele_error_raise(ABELE_ERROR_FILE, "cannot write '%s': %s", path, spng_strerror(fault));
    return output_close(&file, !fault);
}
