/* Writing a picture a few rows at a time, so that it need not be in memory. The file appears whole or not at
 * all. Calls that fail raise an error that names it. */
#ifndef APP_PICTURE_WRITER_H
#define APP_PICTURE_WRITER_H

#include "exif.h"
#include "output_file.h"
#include "picture.h"

typedef struct picture_writer {
    output_file file;
    size_t row_bytes;
    struct spng_ctx *encoder; /* NULL unless it is a PNG file */
    exif_block exif;          /* the encoder keeps no copy */
} picture_writer;

/* Begins a PNG file, or else a binary PPM or PGM one, for a picture `like` this; its samples are not used.
 * Only a PNG file can be deep, or keep an orientation. */
bool picture_writer_open(picture_writer *writer, const char *path, bool is_png, const picture *like);

/* Adds `count` rows that begin `stride` bytes apart. */
bool picture_writer_add(picture_writer *writer, const unsigned char *rows, size_t count, size_t stride);

/* As output_close. A complete picture has had all of its rows. */
bool picture_writer_close(picture_writer *writer, bool is_complete);

/* All of a picture at once. */
bool picture_write_png(const char *path, const picture *source);

#endif
