#include "picture_writer.h"

#include <abele/error.h>
#include <errno.h>
#include <spng.h>
#include <string.h>

/* These files are results to look at, so speed matters more than size. */
enum { COMPRESSION_LEVEL = 2 };

static bool fail(const picture_writer *writer, int png_fault)
{
    abele_error_raise(ABELE_ERROR_FILE, "cannot write '%s': %s", writer->file.path,
                      ferror(writer->file.stream) ? strerror(errno) : spng_strerror(png_fault));
    return false;
}

/* Returns libspng's code for what went wrong, or 0. */
static int begin_png(picture_writer *writer, const picture *like)
{
    struct spng_ihdr header = {
        .width = (uint32_t)like->width,
        .height = (uint32_t)like->height,
        .bit_depth = like->is_deep ? 16 : 8,
        .color_type = like->channels == 1 ? SPNG_COLOR_TYPE_GRAYSCALE : SPNG_COLOR_TYPE_TRUECOLOR,
    };
    spng_ctx *encoder = writer->encoder = spng_ctx_new(SPNG_CTX_ENCODER);
    int fault = encoder ? spng_set_png_file(encoder, writer->file.stream) : SPNG_EMEM;
    if (!fault)
        fault = spng_set_option(encoder, SPNG_IMG_COMPRESSION_LEVEL, COMPRESSION_LEVEL);
    if (!fault) /* Trying all five filters on each row takes longer than compressing it. */
        fault = spng_set_option(encoder, SPNG_FILTER_CHOICE, SPNG_FILTER_CHOICE_UP);
    if (!fault)
        fault = spng_set_ihdr(encoder, &header);
    writer->exif = exif_of_orientation(like->orientation);
    if (!fault && like->orientation > 1)
        fault = spng_set_exif(encoder, &(struct spng_exif){sizeof writer->exif.bytes, writer->exif.bytes});
    return fault ? fault
                 : spng_encode_image(encoder, NULL, 0, SPNG_FMT_PNG,
                                     SPNG_ENCODE_PROGRESSIVE | SPNG_ENCODE_FINALIZE);
}

bool picture_writer_open(picture_writer *writer, const char *path, bool is_png, const picture *like)
{
    /* A system call for each row costs more than the copy. Only one file is open at a time. */
    static char buffer[1 << 17];
    *writer = (picture_writer){.row_bytes = like->width * like->channels * picture_sample_bytes(like)};
    if (!output_open(&writer->file, path))
        return false;
    setvbuf(writer->file.stream, buffer, _IOFBF, sizeof buffer);
    if (!is_png) {
        fprintf(writer->file.stream, "P%d\n%zu %zu\n255\n", like->channels == 1 ? 5 : 6, like->width,
                like->height);
        return true;
    }
    const int fault = begin_png(writer, like);
    if (!fault)
        return true;
    fail(writer, fault);
    return picture_writer_close(writer, false);
}

bool picture_writer_add(picture_writer *writer, const unsigned char *rows, size_t count, size_t stride)
{
    for (; count > 0; count--, rows += stride) {
        int fault = 0;
        if (writer->encoder)
            fault = spng_encode_row(writer->encoder, rows, writer->row_bytes);
        else if (fwrite(rows, 1, writer->row_bytes, writer->file.stream) != writer->row_bytes)
            fault = SPNG_IO_ERROR;
        if (fault && fault != SPNG_EOI)
            return fail(writer, fault);
    }
    return true;
}

bool picture_writer_close(picture_writer *writer, bool is_complete)
{
    spng_ctx_free(writer->encoder);
    writer->encoder = NULL;
    return output_close(&writer->file, is_complete);
}

bool picture_write_png(const char *path, const picture *source)
{
    picture_writer writer;
    if (!picture_writer_open(&writer, path, true, source))
        return false;
    const bool is_complete = picture_writer_add(&writer, source->samples, source->height, writer.row_bytes);
    return picture_writer_close(&writer, is_complete);
}
