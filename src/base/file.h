/* Whole files. Failures are ABELE_ERROR_FILE and name the path. */
#ifndef AB_BASE_FILE_H
#define AB_BASE_FILE_H

#include <abele/common.h>

/* The `*size` bytes of a regular file, followed by a zero byte, for the caller to free. */
char *ab_file_read(const char *path, size_t *size);

/* Replaces the file whole, keeping its permissions, or leaves it as it was. */
bool ab_file_write(const char *path, const void *data, size_t size);

/* The same, but a symbolic link, pipe or device at `path` is itself replaced. */
bool ab_file_replace(const char *path, const void *data, size_t size);

/* Whether this is the name of what a process that is killed in either call may leave beside the file. */
bool ab_file_is_draft(const char *name);

/* Fills a file from its start. A failure sets errno and records no error. */
bool ab_write_all(int descriptor, const void *data, size_t size);

#endif
