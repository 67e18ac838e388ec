/* Making an odd file from a clean one. */
#ifndef TESTS_SPLICE_H
#define TESTS_SPLICE_H

#include "base/file.h"
#include "support/support.h"

/* Writes `to` as `from` with `count` bytes in place of [begin, end). */
static inline void splice_file(const char *from, const char *to, size_t begin, size_t end, const void *bytes,
                               size_t count)
{
    size_t size;
    char *file = ab_file_read(from, &size);
    FILE *spliced = fopen(to, "wb");
    fwrite(file, 1, begin, spliced);
    fwrite(bytes, 1, count, spliced);
    fwrite(file + end, 1, size - end, spliced);
    fclose(spliced);
    free(file);
}

#endif
