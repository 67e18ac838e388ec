/* Pictures, and PNG files. Calls that fail raise an error that names the file. */
#ifndef APP_PICTURE_H
#define APP_PICTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PICTURE_MOST_PIXELS ((size_t)1 << 28)

typedef struct picture {
    size_t width, height;
    size_t channels;      /* 1 for grey, or 3 for red, green and blue */
    void *samples;        /* row by row, with no gaps */
    bool is_deep;         /* they are uint16_t rather than uint8_t */
    unsigned orientation; /* in which they are to be shown, as in exif.h; 0 if none is known */
} picture;

static inline size_t picture_sample_bytes(const picture *self)
{
    return self->is_deep ? sizeof(uint16_t) : sizeof(uint8_t);
}

static inline unsigned picture_sample(const picture *self, size_t i)
{
    return self->is_deep ? ((const uint16_t *)self->samples)[i] : ((const uint8_t *)self->samples)[i];
}

static inline void picture_set_sample(const picture *self, size_t i, unsigned value)
{
    if (self->is_deep)
        ((uint16_t *)self->samples)[i] = (uint16_t)value;
    else
        ((uint8_t *)self->samples)[i] = (uint8_t)value;
}

/* Reads a PNG file of any kind, without its transparency. The caller frees the samples. */
bool picture_read_png(const char *path, picture *result);

#endif
