/* Whole files. Failures are ABELE_ERROR_FILE and name the path. */
#ifndef AB_BASE_FILE_H
#define AB_BASE_FILE_H

#include <abele/common.h>

/* The `*size` bytes of a regular file, followed by a zero byte, for the caller to free. */
char *ab_file_read(const char *path, size_t *size);

/* Replaces the file whole, keeping its permissions, or leaves it as it was. Some paths are written in place
 * instead; see abele_file_destination. */
bool ab_file_write(const char *path, const void *data, size_t size);

/* The same from two pieces, so that a large body need not be copied. */
bool ab_file_write_headed(const char *path, const void *head, size_t head_size, const void *data,
                          size_t size);

/* Like ab_file_write, but a symbolic link, pipe or device at `path` is itself replaced. */
bool ab_file_replace(const char *path, const void *data, size_t size);

/* Whether this is the name of what a process that is killed in these calls may leave beside the file. */
bool ab_file_is_draft(const char *name);

/* Whether writing so much, at the end or from the start, would pass `ulimit -f` and kill the process. */
bool ab_would_pass_size_limit(int descriptor, size_t size, bool appends);

/* Fills a file from its start. A failure sets errno and records no error. */
bool ab_write_all(int descriptor, const void *data, size_t size);

/* `path` with a leading ~ or ~USER turned into that home folder, as a shell would, for the caller to free. */
char *ab_path_expand_home(const char *path);

/* Makes the directories above a file, with these permissions, as far as it can. */
void ab_make_parents(const char *path, unsigned mode);

#endif
