#include "source.h"

#include <errno.h>
#include <jerror.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 18, FURTHEST_LOOK = 1 << 29 };
enum { MARK = 0xFF, FIRST_WITH_LENGTH = 0xC0, START_OF_IMAGE = 0xD8, START_OF_SCAN = 0xDA };

/* Adds a piece to the unread bytes. Returns false at the end of the file. */
static bool read_more(j_decompress_ptr decoder)
{
    file_source *source = (file_source *)decoder->src;
    const size_t unread = source->manager.bytes_in_buffer;
    if (unread && source->manager.next_input_byte != source->buffer)
        memmove(source->buffer, source->manager.next_input_byte, unread);
    if (unread + PIECE_BYTES > source->capacity) {
        const size_t capacity = 2 * unread + PIECE_BYTES;
        JOCTET *larger = realloc(source->buffer, capacity);
        if (!larger) {
            ERREXIT1(decoder, JERR_OUT_OF_MEMORY, 0);
            return false;
        }
        source->buffer = larger;
        source->capacity = capacity;
    }
    source->manager.next_input_byte = source->buffer;

    const ssize_t count = TEMP_FAILURE_RETRY(read(source->descriptor, source->buffer + unread, PIECE_BYTES));
    if (count < 0) {
        source->error = errno;
        ERREXIT(decoder, JERR_FILE_READ);
    }
    source->manager.bytes_in_buffer += (size_t)count;
    return count > 0;
}

/* The Huffman decoder reads ahead to the next marker, so a file that lacks only its last is given one. */
static boolean refill(j_decompress_ptr decoder)
{
    file_source *source = (file_source *)decoder->src;
    source->manager.bytes_in_buffer = 0;
    if (source->has_run_out)
        ERREXIT(decoder, JERR_INPUT_EOF);
    if (!read_more(decoder)) {
        source->has_run_out = true;
        source->buffer[0] = MARK;
        source->buffer[1] = JPEG_EOI;
        source->manager.bytes_in_buffer = 2;
    }
    return TRUE;
}

static void skip(j_decompress_ptr decoder, long count)
{
    size_t left = count > 0 ? (size_t)count : 0;
    while (left > decoder->src->bytes_in_buffer) {
        left -= decoder->src->bytes_in_buffer;
        refill(decoder);
    }
    decoder->src->next_input_byte += left;
    decoder->src->bytes_in_buffer -= left;
}

static void do_nothing(j_decompress_ptr decoder)
{
    (void)decoder;
}

void source_attach(file_source *source, j_decompress_ptr decoder, int descriptor)
{
    source->manager = (struct jpeg_source_mgr){.init_source = do_nothing,
                                               .fill_input_buffer = refill,
                                               .skip_input_data = skip,
                                               .resync_to_restart = jpeg_resync_to_restart,
                                               .term_source = do_nothing};
    source->descriptor = descriptor;
    source->has_run_out = false;
    decoder->src = &source->manager;
}

static bool look_ahead(j_decompress_ptr decoder, size_t count)
{
    while (decoder->src->bytes_in_buffer < count)
        if (count > FURTHEST_LOOK || !read_more(decoder))
            return false;
    return true;
}

void source_skip_padding(j_decompress_ptr decoder)
{
    size_t start = 0;
    for (size_t at = 0; at < PIECE_BYTES && look_ahead(decoder, at + 2); at++) {
        const JOCTET *here = decoder->src->next_input_byte + at;
        if (here[0] == MARK && here[1] == START_OF_IMAGE)
            start = at++;
        else if (here[0] != MARK && here[0] != 0)
            break;
    }
    skip(decoder, (long)start);
}

size_t source_count_scans(j_decompress_ptr decoder, size_t most)
{
    size_t scans = 1;
    for (size_t at = 0; scans <= most && look_ahead(decoder, at + 4);) {
        const JOCTET *here = decoder->src->next_input_byte + at;
        if (here[0] != MARK) {
            const size_t left = decoder->src->bytes_in_buffer - at;
            const JOCTET *mark = memchr(here, MARK, left);
            at += mark ? (size_t)(mark - here) : left;
        } else if (here[1] == JPEG_EOI) {
            break;
        } else if (here[1] < FIRST_WITH_LENGTH || here[1] == MARK ||
                   (here[1] >= JPEG_RST0 && here[1] <= START_OF_IMAGE)) {
            at++;
        } else {
            scans += here[1] == START_OF_SCAN;
            at += 2 + ((size_t)here[2] << 8 | here[3]);
        }
    }
    return scans;
}

bool source_is_amid_zeros(j_decompress_ptr decoder)
{
    /* The Huffman decoder may have read eight of these and not used them. */
    static const JOCTET zeros[16];
    const file_source *source = (const file_source *)decoder->src;
    const JOCTET *next = source->manager.next_input_byte;
    return (size_t)(next - source->buffer) >= sizeof zeros &&
           memcmp(next - sizeof zeros, zeros, sizeof zeros) == 0 && look_ahead(decoder, 1) &&
           *source->manager.next_input_byte == 0;
}

size_t source_count_leftovers(j_decompress_ptr decoder, size_t most)
{
    size_t count = 0;
    for (size_t at = 0; !decoder->unread_marker && count <= most && look_ahead(decoder, at + 2); at++) {
        const JOCTET *here = decoder->src->next_input_byte + at;
        if (here[0] == MARK && here[1] != 0)
            break;
        count += here[0] != 0;
    }
    return count;
}
