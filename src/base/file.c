#include "base/file.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *read_all(FILE *file, const char *path, size_t *size)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode))
        return ab_fail(ABELE_ERROR_FILE, "cannot read '%s': it is not a regular file", path);

    *size = (size_t)status.st_size;
    char *data = malloc(*size + 1);
    if (!data)
        return ab_fail(ABELE_ERROR_FILE, "cannot read '%s': its %zu bytes do not fit in memory", path, *size);
    if (fread(data, 1, *size, file) != *size) {
        free(data);
        return ab_fail(ABELE_ERROR_FILE, "cannot read all %zu bytes of '%s'", *size, path);
    }
    data[*size] = '\0';
    return data;
}

char *ab_file_read(const char *path, size_t *size)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!file)
        return ab_fail(ABELE_ERROR_FILE, "cannot read '%s': %s", path, strerror(errno));
    char *data = read_all(file, path, size);
    fclose(file);
    return data;
}

static bool write_all(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return false;
    const bool written = size == 0 || fwrite(data, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

static bool replace(const char *path, const void *data, size_t size)
{
    static atomic_uint serial;
    char *draft = ab_format("%s.%d-%u.tmp", path, getpid(), atomic_fetch_add(&serial, 1));
    const bool replaced = write_all(draft, data, size) && rename(draft, path) == 0;
    const int cause = errno;
    if (!replaced)
        unlink(draft);
    free(draft);
    errno = cause;
    return replaced;
}

bool ab_file_write(const char *path, const void *data, size_t size)
{
    /* Renaming over a device such as /dev/null would remove it. */
    struct stat status;
    const bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char *real = realpath(path, NULL); /* a symbolic link stays, and its file is replaced */
    const bool is_written =
        (is_special ? write_all(path, data, size) : replace(real ? real : path, data, size)) ||
        ab_fail(ABELE_ERROR_FILE, "cannot write '%s': %s", path, strerror(errno));
    free(real);
    return is_written;
}
