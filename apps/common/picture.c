#include "picture.h"

#include "command_line.h"
#include "exif.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>

/* ---- Chunks ---- */

enum { SIGNATURE_BYTES = 8, CHECKSUM_BYTES = 4, PIECE_BYTES = 1 << 16 };

/* libspng refuses a file for a fault in any chunk that it knows, even one that says nothing of the samples.
 * So it is given the critical chunks alone, through this. */
typedef struct chunk_filter {
    FILE *file;
    size_t left; /* in the file, of the signature or chunk that is being passed on */
    struct {
        uint32_t length; /* big-endian */
        char type[4];
    } header;
    size_t header_left;
    unsigned orientation;
} chunk_filter;

static bool pass_over_chunk(chunk_filter *self)
{
    unsigned char piece[PIECE_BYTES];
    bool begins_exif = memcmp(self->header.type, "eXIf", 4) == 0;
    for (size_t count; self->left > 0; self->left -= count, begins_exif = false) {
        count = fread(piece, 1, self->left < sizeof piece ? self->left : sizeof piece, self->file);
        if (count == 0)
            return false;
        if (begins_exif)
            self->orientation = exif_orientation(piece, count);
    }
    return true;
}

/* Goes from the end of one chunk to the data of the next that is critical. */
static bool find_critical_chunk(chunk_filter *self)
{
    while (fread(&self->header, sizeof self->header, 1, self->file) == 1) {
        self->left = (size_t)ntohl(self->header.length) + CHECKSUM_BYTES;
        if (!islower((unsigned char)self->header.type[0])) {
            self->header_left = sizeof self->header;
            return true;
        }
        if (!pass_over_chunk(self))
            break;
    }
    return false;
}

static int read_filtered(spng_ctx *decoder, void *context, void *bytes, size_t wanted)
{
    (void)decoder;
    chunk_filter *self = context;
    for (char *next = bytes, *end = next + wanted; next < end;) {
        if (self->left == 0 && !find_critical_chunk(self))
            return SPNG_IO_EOF;
        if (self->header_left > 0) {
            *next++ = ((const char *)&self->header)[sizeof self->header - self->header_left--];
            continue;
        }
        const size_t count = (size_t)(end - next) < self->left ? (size_t)(end - next) : self->left;
        if (fread(next, 1, count, self->file) != count)
            return ferror(self->file) ? SPNG_IO_ERROR : SPNG_IO_EOF;
        next += count;
        self->left -= count;
    }
    return 0;
}

/* Some programs put their Exif after the samples. Nothing else there matters, not even that it is missing. */
static void read_to_end(chunk_filter *self)
{
    while (pass_over_chunk(self) && memcmp(self->header.type, "IEND", 4) != 0 && find_critical_chunk(self) &&
           isupper((unsigned char)self->header.type[0]))
        continue;
}

/* ---- Samples ---- */

/* libspng turns any kind into 8-bit colour, but gives 16 bits only as they are stored, perhaps with alpha. */
static int decode_samples(spng_ctx *decoder, const struct spng_ihdr *header, picture *result)
{
    const int format = result->is_deep ? SPNG_FMT_PNG : SPNG_FMT_RGB8;
    const bool has_colour = header->color_type == SPNG_COLOR_TYPE_TRUECOLOR ||
                            header->color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
    result->channels = has_colour || !result->is_deep ? 3 : 1;
    size_t size;
    int fault = spng_decoded_image_size(decoder, format, &size);
    if (fault)
        return fault;
    result->samples = allocate(size, 1);
    fault = result->samples ? spng_decode_image(decoder, result->samples, size, format, 0) : SPNG_EMEM;

    const size_t count = result->width * result->height * result->channels;
    const bool has_alpha = size > count * picture_sample_bytes(result);
    for (size_t i = 0; !fault && has_alpha && i < count; i++)
        picture_set_sample(result, i, picture_sample(result, i + i / result->channels));
    return fault;
}

static bool decode(spng_ctx *decoder, FILE *file, const char *path, picture *result)
{
    chunk_filter filter = {.file = file, .left = SIGNATURE_BYTES};
    struct spng_ihdr header = {0};
    int fault = spng_set_png_stream(decoder, read_filtered, &filter);
    if (!fault)
        fault = spng_get_ihdr(decoder, &header);
    if (!fault && (size_t)header.width * header.height > PICTURE_MOST_PIXELS) {
        abele_error_raise(ABELE_ERROR_FILE, "'%s' has %u x %u pixels, and the limit is %zu", path,
                          header.width, header.height, PICTURE_MOST_PIXELS);
        return false;
    }
    *result = (picture){.width = header.width, .height = header.height, .is_deep = header.bit_depth == 16};
    if (!fault)
        fault = decode_samples(decoder, &header, result);
    if (fault) {
        abele_error_raise(ABELE_ERROR_FILE, "'%s' is not a sound PNG file: %s", path, spng_strerror(fault));
        return false;
    }
    read_to_end(&filter);
    result->orientation = filter.orientation;
    return true;
}

/* ---- Files ---- */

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
