/* Whole files. Failures are ABELE_ERROR_FILE and name the path. */
#ifndef AB_BASE_FILE_H
#define AB_BASE_FILE_H

#include <abele/common.h>

/* The `*size` bytes of a regular file, followed by a zero byte, for the caller to free. */
char *ab_file_read(const char *path, size_t *size);

/* Replaces the file whole, or leaves it as it was. */
bool ab_file_write(const char *path, const void *data, size_t size);

#endif
