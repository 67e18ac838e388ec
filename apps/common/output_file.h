/* A file that appears whole or not at all, even if the program is interrupted. */
#ifndef APP_OUTPUT_FILE_H
#define APP_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

typedef struct output_file {
    FILE *stream;
    const char *path;
    char *target,
        *draft; /* the file that is replaced and what replaces it; NULL for a device, a pipe or stdout */
} output_file;

/* Opens a draft beside `path`, which must outlive it, with the permissions of any file there. Only one may be
 * open at a time. Raises an error if it cannot. */
bool output_open(output_file *file, const char *path);

/* Puts the draft in place if `is_complete`, and otherwise removes it. Returns whether the file is there now,
 * and raises an error if any write to it failed. */
bool output_close(output_file *file, bool is_complete);

#endif
