/* Telling that arithmetic-coded data has ended before its blocks have.
 *
 * An encoder drops the zero bytes at the end of its data, and the decoder makes up as many as it needs, so
 * running out is no fault. But what codes as zeros is a run of likeliest decisions, which gives the same AC
 * coefficients again and again. Data that was cut goes on into noise instead. So this counts the blocks past
 * the end that differ from the ones before. Scans of DC coefficients and of refinements give no such sign. */
#ifndef JPEG_OVERRUN_H
#define JPEG_OVERRUN_H

#include <stdio.h>

#include <jpeglib.h>

typedef struct overrun_watch {
    boolean (*decode_mcu)(j_decompress_ptr decoder, JBLOCKROW *blocks); /* libjpeg's own */
    size_t mcus, changes;                                               /* past the end of the data */
    JBLOCK last[D_MAX_BLOCKS_IN_MCU];
} overrun_watch;

/* Watches the scan that is being read, unless it already does. An overrun goes to libjpeg's error handler as
 * JERR_INPUT_EOF. The watch becomes the decoder's `client_data`. */
void overrun_watch_scan(overrun_watch *watch, j_decompress_ptr decoder);

#endif
