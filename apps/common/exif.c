/* A block is a byte order, the number 42 and the offset of a directory. That is a count, and then entries,
 * each of a tag, a type, a count and a value. */
#include "exif.h"

#include <stdbool.h>
#include <string.h>

enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, VALUE_IN_ENTRY = 8 };
enum { ORIENTATION_TAG = 0x0112, SHORT_TYPE = 3, LONG_TYPE = 4, LAST_ORIENTATION = 8 };

static size_t number_at(const unsigned char *at, size_t bytes, bool is_big_endian)
{
    size_t number = 0;
    for (size_t i = 0; i < bytes; i++)
        number = number << 8 | at[is_big_endian ? i : bytes - 1 - i];
    return number;
}

unsigned exif_orientation(const unsigned char *block, size_t size)
{
    if (size < HEADER_BYTES || (memcmp(block, "MM\0*", 4) != 0 && memcmp(block, "II*\0", 4) != 0))
        return 0;
    const bool is_big_endian = *block == 'M';
    const size_t directory = number_at(block + 4, 4, is_big_endian);
    size_t left = directory <= size - 2 ? number_at(block + directory, 2, is_big_endian) : 0;
    for (size_t at = directory + 2; left > 0 && at + ENTRY_BYTES <= size; left--, at += ENTRY_BYTES) {
        if (number_at(block + at, 2, is_big_endian) != ORIENTATION_TAG)
            continue;
        const size_t bytes = number_at(block + at + 2, 2, is_big_endian) == LONG_TYPE ? 4 : 2;
        const size_t orientation = number_at(block + at + VALUE_IN_ENTRY, bytes, is_big_endian);
        return orientation <= LAST_ORIENTATION ? (unsigned)orientation : 0;
    }
    return 0;
}

exif_block exif_of_orientation(unsigned orientation)
{
    /* clang-format off */
    return (exif_block){{'M', 'M', 0, '*', 0, 0, 0, HEADER_BYTES,
                         0, 1,
                         ORIENTATION_TAG >> 8, ORIENTATION_TAG & 0xFF, 0, SHORT_TYPE, 0, 0, 0, 1, 0, (char)orientation}};
    /* clang-format on */
}
