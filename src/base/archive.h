/* The container of Abele's binary files, and one set of calls that both writes and reads its contents.
 *
 * A file is 8 bytes of magic, a 32-bit format version, a 64-bit length (both little-endian) and that many
 * bytes of one zstd frame with a checksum. Inside, numbers are LEB128.
 *
 * A format is described once, as a function that passes each member's address to the calls below. Writing
 * only reads the members; reading fills them, allocating from the arena. After the first fault, reading
 * yields zeros and empty arrays, so the function need not check until ab_archive_close. */
#ifndef AB_BASE_ARCHIVE_H
#define AB_BASE_ARCHIVE_H

#include "base/arena.h"

/* The limits on a file: its bytes, packed or unpacked; the items of an array; and the bytes of a string. */
#define AB_MAX_FILE_BYTES (UINT64_C(16) << 30)
enum { AB_MAX_ARRAY_ITEMS = 1 << 28, AB_MAX_STRING_BYTES = 1 << 20 };

typedef struct ab_archive_format {
    char magic[9];
    uint32_t version; /* the newest, which is what is written */
    const char *noun; /* for messages: "executable" */
} ab_archive_format;

typedef struct ab_archive {
    const ab_archive_format *format;
    bool reading;
    uint32_t version;                 /* of the file */
    ab_arena *arena;                  /* when reading */
    const char *fault;                /* the first thing found wrong, or NULL */
    bool is_too_large;                /* the fault is a limit, and no damage */
    size_t claimed, claim_checked_to; /* bytes of memory, when reading */
    AB_ARRAY(uint8_t) bytes;
    size_t position;
} ab_archive;

ab_archive ab_archive_begin(const ab_archive_format *format);

/* Ends writing, and returns the file's `*size` bytes for the caller to free. */
void *ab_archive_finish(ab_archive *archive, size_t *size);

/* As ab_file_read, but refuses a file past the limit without reading it. */
char *ab_archive_read_file(const ab_archive_format *format, const char *path, size_t *size);

/* Begins reading. Unless `used` is NULL other data may follow the file, and it receives the file's length.
 * Fails with ABELE_ERROR_FILE. */
bool ab_archive_open(ab_archive *archive, const ab_archive_format *format, ab_arena *arena, const void *data,
                     size_t size, size_t *used);

/* Ends reading. Fails with ABELE_ERROR_FILE if there was a fault or something is left over. */
bool ab_archive_close(ab_archive *archive);

/* Notes `fault`, a string literal, unless `condition` holds. Returns whether all is well so far. */
bool ab_archive_require(ab_archive *archive, bool condition, const char *fault);

/* Announces memory that reading is about to take, and notes a fault if the process lacks it, where allocating
 * would abort. The calls below do so for what they allocate. Returns whether all is well so far. */
bool ab_archive_claim(ab_archive *archive, size_t bytes);

/* Writes `value` and returns it, or returns what it reads, which must be at most `limit`. */
uint64_t ab_archive_number(ab_archive *archive, uint64_t value, uint64_t limit);

/* Assigns to a member only when reading: what is written may be shared between threads. */
#define AB_ARCHIVE_SET(archive, member, value)                                                               \
    __extension__({                                                                                          \
        __typeof__(member) archived_ = (__typeof__(member))(value);                                          \
        if ((archive)->reading)                                                                              \
            (member) = archived_;                                                                            \
    })

/* Any unsigned integer, bool or enum member, at most `limit`. */
#define AB_ARCHIVE(archive, member, limit)                                                                   \
    AB_ARCHIVE_SET(archive, member, ab_archive_number((archive), (uint64_t)(member), (limit)))

void ab_archive_signed(ab_archive *archive, int64_t *value);

/* A string that is not NULL. */
void ab_archive_string(ab_archive *archive, const char **text);

/* Exactly `size` bytes. Returns `data` when writing, and a copy in the arena when reading. */
const void *ab_archive_bytes(ab_archive *archive, const void *data, size_t size);

/* The length of an array, whose memory it claims; 0 after a fault. The caller then archives each item, in at
 * least one byte, which bounds a hostile length. */
size_t ab_archive_length(ab_archive *archive, size_t count, size_t item_size);

/* The same. Returns `items` when writing, and that many zeroed items when reading. */
void *ab_archive_array(ab_archive *archive, const void *items, size_t *count, size_t item_size);
#define AB_ARCHIVE_ARRAY(archive, items, count)                                                              \
    AB_ARCHIVE_SET(archive, items, ab_archive_array((archive), (items), &(count), sizeof *(items)))

#endif
