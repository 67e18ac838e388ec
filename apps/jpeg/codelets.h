#ifndef JPEG_CODELETS_H
#define JPEG_CODELETS_H

#include <stdbool.h>

/* Makes the vertex types InverseDct and Colour known. They are part of the program, so no compiler runs. */
bool register_codelets(void);

/* The text of strip.h and codelets.c. Joined, and with FROM_SOURCE defined, they give the same types. */
extern const char strip_source[], codelets_source[];

#endif
