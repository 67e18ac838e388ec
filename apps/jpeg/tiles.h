/* The graph that turns strips into pixels, for pictures of every kind and size. */
#ifndef JPEG_TILES_H
#define JPEG_TILES_H

#include <abele/abele.h>

enum { MOST_TILES = 1376 }; /* with their IO tiles, they fit one IPU */

/* An engine whose program runs passes until one says that it is the last. Each pass makes one transfer on
 * each of these streams, in this order:
 *
 *     "blocks"   in    `tiles` strips of STRIP_SAMPLES int16_t
 *     "header"   in    a pass_header
 *     "more"     in    a uint32_t, which is 0 in the last pass
 *     "pixels"   out   `tiles` strips of STRIP_PIXEL_BYTES, up to two passes later */
abele_engine *tiles_create_engine(size_t tiles);

#endif
