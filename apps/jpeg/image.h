/* A picture's geometry, and the copying of MCUs between its rows and the tiles' strips. */
#ifndef JPEG_IMAGE_H
#define JPEG_IMAGE_H

#include "strip.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct image {
    size_t width, height;
    size_t mcus_across, mcus_down;
    strip_format format;
} image;

/* One MCU's part of a plane. */
typedef struct plane_shape {
    size_t rows, bytes;
} plane_shape;

/* The planes that one side of the tiles holds, one after another. */
typedef struct layout {
    size_t plane_count;
    plane_shape planes[MOST_COMPONENTS];
    size_t mcu_bytes; /* in all of them */
} layout;

/* MCUs side by side: a strip, or a band, which is one row of a picture's. */
typedef struct mcu_row {
    unsigned char *bytes;
    size_t length;
    size_t position; /* of the next MCU to be copied */
} mcu_row;

/* Works out the numbers of MCUs from the rest. */
void image_count_mcus(image *picture);

layout input_layout(const strip_format *format);
layout pixel_layout(const strip_format *format);

/* Copies MCUs until either row ends or `most` are done, moves both rows on, and returns how many. */
size_t copy_mcus(const layout *shape, mcu_row *from, mcu_row *to, size_t most);

#endif
