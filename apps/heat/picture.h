/* Temperatures as a picture. */
#ifndef HEAT_PICTURE_H
#define HEAT_PICTURE_H

#include <stdbool.h>
#include <stddef.h>

/* Writes a square of values as a PNG file, from black at 0 to white at 1. Says why if it cannot. */
bool write_picture(const char *path, const float *values, size_t side);

#endif
