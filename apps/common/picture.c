#include "picture.h"

#include "command_line.h"
#include "picture_writer.h"

#include <errno.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>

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

bool picture_write_png(const char *path, const picture *source)
{
    picture_writer writer;
    if (!picture_writer_open(&writer, path, true, source->width, source->height, source->channels))
        return false;
    const bool is_complete = picture_writer_add(&writer, source->samples, source->height, writer.row_bytes);
    return picture_writer_close(&writer, is_complete);
}
