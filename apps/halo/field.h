/* The grid's values on the host: their files, and the plain loop that results are checked against.
 * Calls that fail raise an error. */
#ifndef HALO_FIELD_H
#define HALO_FIELD_H

#include "tiling.h"

#include <stdbool.h>

enum { MOST_CHANNELS = 4 };

typedef struct field {
    size_t shape[2];
    size_t channels;       /* each is a grid of its own */
    bool has_channel_axis; /* in a .npy file */
    unsigned white;        /* the largest sample of the picture that it began as, or 0 if it did not */
    unsigned orientation;  /* of that picture */
    float *values;         /* [channel][y][x], for free(); NULL if there are none */
} field;

static inline size_t field_area(const field *self)
{
    return self->shape[Y] * self->shape[X];
}

/* Whether the path ends in .png or .npy, in either case. */
bool field_knows_format(const char *path);

bool field_read(const char *path, field *result);

/* Whether the path's folder is writable and its format can hold such a field. Ask before a long run. */
bool field_can_write(const char *path, const field *like);
bool field_write(const char *path, const field *source);

/* Gives `self`, whose other members are set, values of its own. They are zero. */
bool field_allocate(field *self);

/* Fills the cells of block b with b + 1, as the stencil's own first program does. */
void field_number_blocks(field *self, const tiling *grid);

/* Applies the nine-point average `steps` times, with no tiles, blocks or threads. */
bool field_average(field *self, size_t steps);

/* Whether two fields of one shape have the same bits, taking all NaNs as one. If not, the error begins with
 * `what` and gives the first cell that differs. */
bool field_equals(const field *found, const field *expected, const char *what);

#endif
