#include "base/archive.h"

#include "base/error.h"
#include "base/file.h"
#include "base/headroom.h"

#include <assert.h>
#include <endian.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

enum { MAGIC_BYTES = 8, VERSION_AT = 8, LENGTH_AT = 12, HEADER_BYTES = 20 };

static max_align_t no_items[1];

static const char too_many_bytes[] = "it has more than the limit of 16 GiB";

static bool refuse_size(const ab_archive_format *format, const char *reason)
{
    return ab_fail(ABELE_ERROR_FILE, "the %s is too large: %s", format->noun, reason);
}

/* An archive without a format only copies within the process, and has no limits. */
static bool require_limit(ab_archive *archive, bool is_within, const char *fault)
{
    archive->is_too_large |= archive->format && !is_within && !archive->fault;
    return ab_archive_require(archive, is_within || !archive->format, fault);
}

ab_archive ab_archive_begin(const ab_archive_format *format)
{
    return (ab_archive){.format = format, .version = format->version};
}

void *ab_archive_finish(ab_archive *archive, size_t *size)
{
    assert(archive->format);
    const size_t room = ZSTD_compressBound(archive->bytes.count);
    if (!require_limit(archive, HEADER_BYTES + room <= AB_MAX_FILE_BYTES, too_many_bytes)) {
        free(archive->bytes.items);
        return ab_fail(ABELE_ERROR_OVERFLOW, "cannot save this %s: %s", archive->format->noun,
                       archive->fault);
    }
    uint8_t *file = ab_resize(NULL, HEADER_BYTES + room, 1);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    const size_t packed =
        ZSTD_compress2(zstd, file + HEADER_BYTES, room, archive->bytes.items, archive->bytes.count);
    ZSTD_freeCCtx(zstd);
    free(archive->bytes.items);
    if (ZSTD_isError(packed)) {
        free(file);
        return ab_fail(ABELE_ERROR_MEMORY, "cannot pack the %zu bytes of this %s: %s", archive->bytes.count,
                       archive->format->noun, ZSTD_getErrorName(packed));
    }

    const uint32_t version = htole32(archive->version);
    const uint64_t length = htole64(packed);
    memcpy(file, archive->format->magic, MAGIC_BYTES);
    memcpy(file + VERSION_AT, &version, sizeof version);
    memcpy(file + LENGTH_AT, &length, sizeof length);
    *size = HEADER_BYTES + packed;
    return ab_resize(file, *size, 1);
}

static bool unpack(ab_archive *archive, const uint8_t *frame, size_t length)
{
    const char *noun = archive->format->noun;
    const unsigned long long content = ZSTD_getFrameContentSize(frame, length);
    if (content == ZSTD_CONTENTSIZE_ERROR || content == ZSTD_CONTENTSIZE_UNKNOWN)
        return ab_fail(ABELE_ERROR_FILE,
                       "the %s is damaged (its contents cannot be unpacked); build it again", noun);
    if (content > AB_MAX_FILE_BYTES)
        return refuse_size(archive->format, "it unpacks to more than the limit of 16 GiB");
    uint8_t *bytes = ab_alloc_if_room(content + 1);
    if (!bytes)
        return ab_fail(ABELE_ERROR_FILE,
                       "the %s is too large: it unpacks to %llu bytes, which do not fit in memory", noun,
                       content);
    const size_t unpacked = ZSTD_decompress(bytes, content, frame, length);
    if (unpacked != content) {
        free(bytes);
        return ab_fail(ABELE_ERROR_FILE, "the %s is damaged (%s); build it again", noun,
                       ZSTD_getErrorName(unpacked));
    }
    archive->bytes.items = bytes;
    archive->bytes.count = unpacked;
    return true;
}

static bool refuse_kind(const ab_archive_format *format, const uint8_t *file, size_t size)
{
    static const struct {
        const char *magic, *noun;
    } kinds[] = {{"ABELE.GP", "a codelet file (.gp)"}, {"ABELEEXE", "an executable"}};
    for (size_t i = 0; i < AB_COUNT_OF(kinds) && size >= MAGIC_BYTES; i++)
        if (memcmp(file, kinds[i].magic, MAGIC_BYTES) == 0)
            return ab_fail(ABELE_ERROR_FILE, "this is not an Abele %s, but %s", format->noun, kinds[i].noun);
    return ab_fail(ABELE_ERROR_FILE, "this is not an Abele %s; one from the Poplar SDK must be built again",
                   format->noun);
}

char *ab_archive_read_file(const ab_archive_format *format, const char *path, size_t *size)
{
    struct stat status;
    if (stat(path, &status) == 0 && (uint64_t)status.st_size > AB_MAX_FILE_BYTES)
        return ab_fail(ABELE_ERROR_FILE, "the %s '%s' is too large: %s", format->noun, path, too_many_bytes);
    return ab_file_read(path, size);
}

bool ab_archive_open(ab_archive *archive, const ab_archive_format *format, ab_arena *arena, const void *data,
                     size_t size, size_t *used)
{
    const uint8_t *file = data;
    if (size == 0)
        return ab_fail(ABELE_ERROR_FILE, "the %s is empty", format->noun);
    if (memcmp(file, format->magic, AB_MIN(size, MAGIC_BYTES)) != 0)
        return refuse_kind(format, file, size);
    if (size < HEADER_BYTES)
        return ab_fail(ABELE_ERROR_FILE, "the %s is cut short after %zu bytes", format->noun, size);

    uint32_t version;
    uint64_t length;
    memcpy(&version, file + VERSION_AT, sizeof version);
    memcpy(&length, file + LENGTH_AT, sizeof length);
    version = le32toh(version);
    length = le64toh(length);
    if (version == 0 || version > format->version)
        return ab_fail(ABELE_ERROR_FILE,
                       "the %s has format version %u, and Abele %s reads 1 to %u; use a newer Abele",
                       format->noun, version, ABELE_VERSION, format->version);
    if (length > size - HEADER_BYTES)
        return ab_fail(ABELE_ERROR_FILE, "the %s is cut short: %zu of its bytes are missing", format->noun,
                       (size_t)length - (size - HEADER_BYTES));
    if (used)
        *used = HEADER_BYTES + length;
    else if (length != size - HEADER_BYTES)
        return ab_fail(ABELE_ERROR_FILE, "the %s is damaged: %zu bytes follow its end", format->noun,
                       size - HEADER_BYTES - (size_t)length);

    *archive = (ab_archive){.format = format, .reading = true, .version = version, .arena = arena};
    return unpack(archive, file + HEADER_BYTES, length);
}

bool ab_archive_close(ab_archive *archive)
{
    ab_archive_require(archive, archive->position == archive->bytes.count, "it goes on past its end");
    free(archive->bytes.items);
    if (archive->is_too_large)
        return refuse_size(archive->format, archive->fault);
    return !archive->fault || ab_fail(ABELE_ERROR_FILE, "the %s is damaged (%s); build it again",
                                      archive->format->noun, archive->fault);
}

bool ab_archive_require(ab_archive *archive, bool condition, const char *fault)
{
    if (!condition && !archive->fault)
        archive->fault = fault;
    return !archive->fault;
}

bool ab_archive_claim(ab_archive *archive, size_t bytes)
{
    if (!archive->reading || archive->fault)
        return !archive->fault;
    archive->claimed += ab_round_up(bytes + 1, sizeof(max_align_t));
    if (archive->claimed <= AB_MAX(archive->claim_checked_to, AB_HEADROOM_FROM))
        return true;
    /* Half of the spare room is for the claims until the next check, and half for what arenas waste. */
    const size_t spare = AB_HEADROOM_FROM + (archive->claimed - bytes) / 8;
    archive->claim_checked_to = archive->claimed + spare / 2;
    /* What is free under ABELE_MEMORY_LIMIT does not shrink as it is used, so the sum is checked too. */
    ab_headroom headroom;
    const bool fits =
        ab_headroom_here(&headroom) && archive->claimed <= headroom.total && ab_has_room(bytes + spare);
    return require_limit(archive, fits, "what it describes does not fit in memory");
}

static bool has_room(ab_archive *archive, size_t bytes)
{
    return ab_archive_require(archive, bytes <= archive->bytes.count - archive->position, "it ends too soon");
}

uint64_t ab_archive_number(ab_archive *archive, uint64_t value, uint64_t limit)
{
    if (!archive->reading) {
        uint64_t rest = value;
        for (; rest >= 0x80; rest >>= 7)
            AB_PUSH(&archive->bytes, (uint8_t)(rest | 0x80));
        AB_PUSH(&archive->bytes, (uint8_t)rest);
        return value;
    }

    value = 0;
    for (unsigned shift = 0; shift < 64 && has_room(archive, 1); shift += 7) {
        const uint8_t byte = archive->bytes.items[archive->position++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return ab_archive_require(archive, value <= limit, "a number is out of range") ? value : 0;
    }
    ab_archive_require(archive, false, "a number is too long");
    return 0;
}

void ab_archive_signed(ab_archive *archive, int64_t *value)
{
    const uint64_t doubled = (uint64_t)*value << 1;
    const uint64_t zigzag = ab_archive_number(archive, *value < 0 ? ~doubled : doubled, UINT64_MAX);
    if (archive->reading)
        *value = (int64_t)(zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1);
}

const void *ab_archive_bytes(ab_archive *archive, const void *data, size_t size)
{
    if (!archive->reading) {
        AB_RESERVE(&archive->bytes, archive->bytes.count + size);
        if (size)
            memcpy(archive->bytes.items + archive->bytes.count, data, size);
        archive->bytes.count += size;
        return data;
    }
    if (!has_room(archive, size) || !ab_archive_claim(archive, size))
        return NULL;
    archive->position += size;
    return ab_arena_copy(archive->arena, archive->bytes.items + archive->position - size, size, 1);
}

void ab_archive_string(ab_archive *archive, const char **text)
{
    const size_t size = ab_archive_number(archive, archive->reading ? 0 : strlen(*text) + 1, SIZE_MAX);
    require_limit(archive, size <= AB_MAX_STRING_BYTES + 1, "a name has more than the limit of 1 MiB");
    const char *bytes = ab_archive_bytes(archive, *text, size);
    if (archive->reading)
        *text =
            ab_archive_require(archive, bytes && size && !bytes[size - 1], "a name has no end") ? bytes : "";
}

size_t ab_archive_length(ab_archive *archive, size_t count, size_t item_size)
{
    count = ab_archive_number(archive, count, SIZE_MAX);
    if (archive->reading)
        has_room(archive, count);
    require_limit(archive, count <= AB_MAX_ARRAY_ITEMS, "a list has more than the limit of 2^28 items");
    return ab_archive_claim(archive, count * item_size) || !archive->reading ? count : 0;
}

void *ab_archive_array(ab_archive *archive, const void *items, size_t *count, size_t item_size)
{
    const size_t length = ab_archive_length(archive, *count, item_size);
    if (!archive->reading)
        return (void *)items;
    *count = length;
    return length ? ab_arena_alloc(archive->arena, length, item_size) : no_items;
}
