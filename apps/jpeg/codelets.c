/* The tiles' work: from a strip of coefficients to samples, and from samples to pixels. See strip.h.
 *
 * The transform works on whole rows as vectors, and the rest is plain loops that vectorise. The arithmetic is
 * fixed-point, with the precision and the rounding of libjpeg's accurate integer method, so that the two give
 * the same pixels. */
#ifndef FROM_SOURCE /* Otherwise Abele is compiling this file's text, after that of strip.h. */
#include "codelets.h"
#include "strip.h"

#include <abele/codelet.h>
#endif

#include <abele/vertex.h>
#include <string.h>

/* The program is built for any CPU of its kind, so the loader picks the widest code that this one runs. */
#if defined(__x86_64__) && !defined(FROM_SOURCE) && !defined(__SANITIZE_THREAD__)
#define WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_VECTORS
#endif
#define INLINE static inline __attribute__((always_inline))

/* ---- Inverse DCT ---- */

/* One row of a block. Unsigned, so that the sums of nonsense wrap. */
typedef uint32_t line __attribute__((vector_size(BLOCK_SIDE * sizeof(uint32_t))));
typedef int32_t signed_line __attribute__((vector_size(sizeof(line))));

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(first, second, ...) __builtin_shuffle(first, second, (line){__VA_ARGS__})
#endif

enum { COSINE_BITS = 13, GUARD_BITS = 2 };

/* Row n becomes the sum over k of row k times 2^13 sqrt(2) cos((2n + 1) k pi / 16), or 2^13 for k = 0. Row
 * 7 - n has the same terms with the odd ones negated. */
INLINE void transform_columns(line rows[BLOCK_SIDE], unsigned dropped_bits)
{
    const uint32_t half = 1U << (dropped_bits - 1);
    const line sum = ((rows[0] + rows[4]) << COSINE_BITS) + half, outer = 10703 * rows[2] + 4433 * rows[6];
    const line gap = ((rows[0] - rows[4]) << COSINE_BITS) + half, inner = 4433 * rows[2] - 10704 * rows[6];
    const line even[4] = {sum + outer, gap + inner, gap - inner, sum - outer};
    const line odd[4] = {11363 * rows[1] + 9633 * rows[3] + 6437 * rows[5] + 2260 * rows[7],
                         9633 * rows[1] - 2259 * rows[3] - 11362 * rows[5] - 6436 * rows[7],
                         6437 * rows[1] - 11362 * rows[3] + 2261 * rows[5] + 9633 * rows[7],
                         2260 * rows[1] - 6436 * rows[3] + 9633 * rows[5] - 11363 * rows[7]};
    for (size_t n = 0; n < 4; n++) {
        rows[n] = (line)((signed_line)(even[n] + odd[n]) >> dropped_bits);
        rows[7 - n] = (line)((signed_line)(even[n] - odd[n]) >> dropped_bits);
    }
}

/* Swaps single elements, then pairs, then halves. */
INLINE void transpose(line rows[BLOCK_SIDE])
{
    line ones[BLOCK_SIDE], twos[BLOCK_SIDE];
    for (size_t i = 0; i < BLOCK_SIDE; i += 2) {
        ones[i] = SHUFFLE(rows[i], rows[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        ones[i + 1] = SHUFFLE(rows[i], rows[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    for (size_t i = 0; i < 4; i++) {
        const size_t from = i + (i & 2);
        twos[2 * i] = SHUFFLE(ones[from], ones[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        twos[2 * i + 1] = SHUFFLE(ones[from], ones[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    for (size_t i = 0; i < 4; i++) {
        rows[i] = SHUFFLE(twos[i], twos[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        rows[i + 4] = SHUFFLE(twos[i], twos[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

INLINE uint8_t to_byte(int16_t value)
{
    const int16_t raised = (int16_t)(value < 0 ? 0 : value);
    return (uint8_t)(raised > UINT8_MAX ? UINT8_MAX : raised);
}

INLINE void transform_block(const int16_t *block, const uint16_t *steps, uint8_t *plane, size_t stride)
{
    union {
        line rows[BLOCK_SIDE];
        int32_t values[BLOCK_AREA];
    } work;
    for (size_t i = 0; i < BLOCK_AREA; i++)
        work.values[i] = (int16_t)(block[i] * steps[i]);
    transform_columns(work.rows, COSINE_BITS - GUARD_BITS);
    transpose(work.rows);
    transform_columns(work.rows, COSINE_BITS + GUARD_BITS + 3);
    transpose(work.rows);

    uint8_t samples[BLOCK_AREA];
    for (size_t i = 0; i < BLOCK_AREA; i++)
        samples[i] = to_byte((int16_t)(work.values[i] + 128));
    for (size_t y = 0; y < BLOCK_SIDE; y++)
        memcpy(plane + y * stride, samples + y * BLOCK_SIDE, BLOCK_SIDE);
}

WIDEST_VECTORS static void transform_strip(const strip_format *format, const int16_t *block, uint8_t *samples)
{
    for (size_t c = 0; c < format->component_count; c++) {
        const component_format *component = &format->components[c];
        const size_t width = (size_t)format->mcus * component->across * BLOCK_SIDE;
        for (size_t row = 0; row < component->down; row++, samples += width * BLOCK_SIDE)
            for (size_t x = 0; x < width; x += BLOCK_SIDE, block += BLOCK_AREA)
                transform_block(block, component->steps, samples + x, width);
    }
}

/* ---- Upsampling and colour ---- */

INLINE void repeat_samples(const uint8_t *restrict in, uint8_t *restrict out, size_t count, size_t times)
{
    for (size_t x = 0; x < count; x++)
        for (size_t copy = 0; copy < times; copy++)
            out[x * times + copy] = in[x];
}

/* Returns the row with each sample repeated 1 to 4 times. Only a constant number vectorises. */
INLINE const uint8_t *widen_row(const uint8_t *in, uint8_t *space, size_t count, size_t times)
{
    if (times == 1)
        return in;
    if (times == 2)
        repeat_samples(in, space, count, 2);
    else if (times == 3)
        repeat_samples(in, space, count, 3);
    else
        repeat_samples(in, space, count, 4);
    return space;
}

typedef struct rgb {
    uint8_t red, green, blue;
} rgb;

/* Rounds value * fraction / 2^16 with 16-bit arithmetic, of which a vector holds twice as much. */
INLINE int16_t scale(int16_t value, int16_t fraction)
{
    const int16_t halves = (int16_t)(((int16_t)(2 * value) * fraction) >> 16);
    return (int16_t)((int16_t)(halves + 1) >> 1);
}

/* JFIF's factors are 1.402, 0.34414, 0.71414 and 1.772. Their fractions have 16 bits here. */
INLINE rgb from_ycc(uint8_t luma, uint8_t blueness, uint8_t redness)
{
    const int16_t cb = (int16_t)(blueness - 128), cr = (int16_t)(redness - 128);
    const int16_t green = (int16_t)((18734 * cr - 22554 * cb + (1 << 15)) >> 16);
    return (rgb){to_byte((int16_t)(luma + cr + scale(cr, 26345))), to_byte((int16_t)(luma - cr + green)),
                 to_byte((int16_t)(luma + 2 * cb + scale(cb, -14942)))};
}

/* Files hold inks inverted, as Adobe's programs write them: 255 is no ink. */
INLINE rgb darken(rgb inks, uint8_t black)
{
    return (rgb){(uint8_t)((uint16_t)(inks.red * black + 127) / 255),
                 (uint8_t)((uint16_t)(inks.green * black + 127) / 255),
                 (uint8_t)((uint16_t)(inks.blue * black + 127) / 255)};
}

INLINE rgb invert(rgb colour)
{
    return (rgb){(uint8_t)~colour.red, (uint8_t)~colour.green, (uint8_t)~colour.blue};
}

INLINE void convert_row(colour_space colours, const uint8_t *const rows[MOST_COMPONENTS], rgb *restrict out,
                        size_t width)
{
    const uint8_t *a = rows[0], *b = rows[1], *c = rows[2], *black = rows[3];
    switch (colours) {
    case COLOUR_GREY:
        memcpy(out, a, width);
        break;
    case COLOUR_YCC:
        for (size_t x = 0; x < width; x++)
            out[x] = from_ycc(a[x], b[x], c[x]);
        break;
    case COLOUR_RGB:
        for (size_t x = 0; x < width; x++)
            out[x] = (rgb){a[x], b[x], c[x]};
        break;
    case COLOUR_CMYK:
        for (size_t x = 0; x < width; x++)
            out[x] = darken((rgb){a[x], b[x], c[x]}, black[x]);
        break;
    case COLOUR_YCCK:
        for (size_t x = 0; x < width; x++)
            out[x] = darken(invert(from_ycc(a[x], b[x], c[x])), black[x]);
        break;
    }
}

WIDEST_VECTORS static void colour_strip(const strip_format *format, const uint8_t *samples, uint8_t *pixels)
{
    const size_t width = (size_t)format->mcus * format->mcu_width;
    uint8_t widened[MOST_COMPONENTS][STRIP_WIDEST] = {0};
    const uint8_t *rows[MOST_COMPONENTS] = {samples, samples, samples, samples};
    for (unsigned y = 0; y < format->mcu_height; y++, pixels += width * format_channels(format)) {
        const uint8_t *plane = samples;
        for (size_t c = 0; c < format->component_count; c++) {
            const unsigned across = format->components[c].across * BLOCK_SIDE;
            const unsigned down = format->components[c].down * BLOCK_SIDE,
                           repeats = format->mcu_height / down;
            const size_t count = (size_t)format->mcus * across;
            if (y % repeats == 0)
                rows[c] =
                    widen_row(plane + y / repeats * count, widened[c], count, format->mcu_width / across);
            plane += down * count;
        }
        convert_row(format->colours, rows, (rgb *)pixels, width);
    }
}

/* ---- The vertices ---- */

typedef struct {
    ABELE_INPUT_VECTOR(uint16_t) header; /* a pass_header */
    ABELE_INPUT_VECTOR(int16_t) blocks;
    ABELE_OUTPUT_VECTOR(uint8_t) samples;
    uint32_t strip;
} InverseDct;

ABELE_VERTEX(InverseDct)
{
    const pass_header *header = (const pass_header *)self->header.data;
    if (self->strip >= header->strips)
        return true;
    if (header->format.has_samples)
        memcpy(self->samples.data, self->blocks.data, self->samples.size);
    else
        transform_strip(&header->format, self->blocks.data, self->samples.data);
    return true;
}

typedef struct {
    ABELE_INPUT_VECTOR(uint16_t) header;
    ABELE_INPUT_VECTOR(uint8_t) samples;
    ABELE_OUTPUT_VECTOR(uint8_t) pixels;
    uint32_t strip;
} Colour;

ABELE_VERTEX(Colour)
{
    const pass_header *header = (const pass_header *)self->header.data;
    const strip_format *format = &header->format;
    size_t used = 0;
    if (self->strip < header->strips) {
        colour_strip(format, self->samples.data, self->pixels.data);
        used = (size_t)format->mcus * format->mcu_width * format->mcu_height * format_channels(format);
    }
    memset(self->pixels.data + used, 0, self->pixels.size - used); /* All of it goes to the host. */
    return true;
}

#ifndef FROM_SOURCE
bool register_codelets(void)
{
    return ABELE_REGISTER(InverseDct, ABELE_FIELD(InverseDct, header), ABELE_FIELD(InverseDct, blocks),
                          ABELE_FIELD(InverseDct, samples), ABELE_STATE_FIELD(InverseDct, strip)) &&
           ABELE_REGISTER(Colour, ABELE_FIELD(Colour, header), ABELE_FIELD(Colour, samples),
                          ABELE_FIELD(Colour, pixels), ABELE_STATE_FIELD(Colour, strip));
}
#endif
