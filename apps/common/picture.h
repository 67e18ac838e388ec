/* Pictures of 8-bit samples, and PNG files. Calls that fail raise an error that names the file. */
#ifndef APP_PICTURE_H
#define APP_PICTURE_H

#include <stdbool.h>
#include <stddef.h>

#define PICTURE_MOST_PIXELS ((size_t)1 << 28)

typedef struct picture {
    size_t width, height;
    size_t channels;        /* 1 for grey, or 3 for red, green and blue */
    unsigned char *samples; /* row by row, with no gaps */
} picture;

/* Reads a PNG file of any kind as three channels, without its transparency. The caller frees the samples. */
bool picture_read_png(const char *path, picture *result);

bool picture_write_png(const char *path, const picture *source);

#endif
