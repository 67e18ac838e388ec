/* What the host and the tiles agree on.
 *
 * A picture is a raster of MCUs, the smallest rectangles that hold whole 8 x 8 blocks of every component. In
 * each pass a tile gets a strip: as many consecutive MCUs as fit, laid side by side even if they come from
 * different rows. Tensors have one size for all pictures, and the pass's header says how to read them.
 *
 * A strip holds one plane after another. A plane of coefficients is `down` rows of blocks, a plane of samples
 * is 8 * `down` rows of bytes, and the pixels are one plane with the channels interleaved. */
#ifndef JPEG_STRIP_H
#define JPEG_STRIP_H

#include <stdint.h>

enum {
    BLOCK_SIDE = 8,
    BLOCK_AREA = BLOCK_SIDE * BLOCK_SIDE,
    MOST_COMPONENTS = 4,
    STRIP_BLOCKS = 96, /* a multiple of the usual MCUs' 1, 3, 4 and 6, and above the largest's 64 */
    STRIP_SAMPLES = STRIP_BLOCKS * BLOCK_AREA,
    STRIP_PIXEL_BYTES = 2 * STRIP_SAMPLES, /* what 4:2:0 grows to */
    STRIP_WIDEST = 768                     /* pixels; it bounds the rows on a vertex's stack */
};

typedef enum colour_space { COLOUR_GREY, COLOUR_YCC, COLOUR_RGB, COLOUR_CMYK, COLOUR_YCCK } colour_space;

typedef struct component_format {
    uint16_t across, down;      /* blocks in an MCU */
    uint16_t steps[BLOCK_AREA]; /* of quantisation, in the order of the coefficients */
} component_format;

/* Every member is a uint16_t, so that it travels as a tensor. */
typedef struct strip_format {
    uint16_t colours;     /* a colour_space */
    uint16_t has_samples; /* the host has done the inverse DCT */
    uint16_t mcu_width, mcu_height;
    uint16_t mcus; /* in a strip */
    uint16_t component_count;
    component_format components[MOST_COMPONENTS];
} strip_format;

typedef struct pass_header {
    uint16_t strips; /* tiles from this number on are idle */
    strip_format format;
} pass_header;

static inline unsigned format_channels(const strip_format *format)
{
    return format->colours == COLOUR_GREY ? 1 : 3;
}

#endif
