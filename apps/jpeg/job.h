/* One file to decode, and what became of it. */
#ifndef JPEG_JOB_H
#define JPEG_JOB_H

#include "image.h"

typedef struct job {
    const char *input;
    char *output;
    char *ending; /* the "ppm" in `output`, if it is to become "pgm" for a grey picture; or NULL */

    image picture;        /* set before the first band is queued */
    unsigned orientation; /* the same; see exif.h */
    bool is_progressive;

    bool is_written;
    char *fault; /* why it is not, naming the file */
} job;

typedef struct decode_options {
    bool is_png, has_host_idct;
    size_t tiles, most_pixels, most_scans;
} decode_options;

#endif
