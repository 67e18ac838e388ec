/* A tensor's values as text, laid out as Poplar's PrintTensor does, and as NumPy does where that is unknown.
 *
 *     [1.0000000 2.5000000]        [
 *                                   [ 7 40]
 *                                   [ 1  2]
 *                                  ]                                                                     */
#ifndef AB_RUNTIME_PRINT_H
#define AB_RUNTIME_PRINT_H

#include "executable/executable.h"

#include <stdio.h>

/* Writes row-major `data`, with no newline after it. `column` characters are already on the line. */
void ab_print_values(FILE *out, size_t column, const abele_print_format *format, abele_type type,
                     const ab_shape *shape, const void *data);

#endif
