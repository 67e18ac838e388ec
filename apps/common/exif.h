/* The one fact of Exif that a picture needs: which way up it is to be shown. Orientations count from 1, which
 * is as it is stored, to 8. */
#ifndef APP_EXIF_H
#define APP_EXIF_H

#include <stddef.h>

/* The orientation in a block that begins with a TIFF header, or 0 if it has none or is damaged. */
unsigned exif_orientation(const unsigned char *block, size_t size);

typedef struct exif_block {
    char bytes[26];
} exif_block;

/* A block with nothing else in it. */
exif_block exif_of_orientation(unsigned orientation);

#endif
