/* A file as libjpeg's source of bytes. It can look ahead, even in a pipe, and it reads in large pieces, which
 * keeps libjpeg's Huffman decoder on its fast path. Faults go to libjpeg's error handler. */
#ifndef JPEG_SOURCE_H
#define JPEG_SOURCE_H

#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

typedef struct file_source {
    struct jpeg_source_mgr manager;
    int descriptor;
    int error;        /* the errno behind JERR_FILE_READ */
    bool has_run_out; /* libjpeg wanted more than the file has, and was given an end marker */
    JOCTET *buffer;   /* kept from file to file; the owner frees it */
    size_t capacity;
} file_source;

void source_attach(file_source *source, j_decompress_ptr decoder, int descriptor);

/* Passes over padding at the start of the file, and over all but the last of several start markers. */
void source_skip_padding(j_decompress_ptr decoder);

/* Counts the scans without decoding them, stopping at `most` + 1. The decoder must be at the first one's
 * data. */
size_t source_count_scans(j_decompress_ptr decoder, size_t most);

/* Whether the scan that has just been decoded ended well inside a run of zero bytes. Zeros decode to blocks,
 * so that is the only sign of a file that was cut short and then filled out. */
bool source_is_amid_zeros(j_decompress_ptr decoder);

/* Counts the unread bytes before the next marker that are not zero, stopping at `most` + 1. */
size_t source_count_leftovers(j_decompress_ptr decoder, size_t most);

#endif
