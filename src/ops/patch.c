/* See patch.h. */
#include "ops/patch.h"

#include "ops/line.h"
#include "ops/vector/versions.h"

/* Elements that are converted at once, if they have to be gathered or scattered. */
#define BLOCK 256

/* What follows a line in memory is usually wanted next. */
#define AHEAD_BYTES 2048

/* The last piece overlaps the one before it. Lines are short and in the cache, where this beats a call. */
AB_INLINED void copy_pieces(char *restrict to, const char *restrict from, size_t bytes, size_t piece)
{
    for (size_t at = 0; at + piece < bytes; at += piece) {
        memcpy(to + at, from + at, piece);
        __builtin_prefetch(from + at + AHEAD_BYTES);
    }
    memcpy(to + bytes - piece, from + bytes - piece, piece);
}

AB_INLINED void copy_words(uint32_t *restrict to, ptrdiff_t to_stride, const uint32_t *restrict from,
                           ptrdiff_t from_stride, ptrdiff_t length)
{
#pragma omp simd
    for (ptrdiff_t i = 0; i < length; i++)
        to[i * to_stride] = from[i * from_stride];
}

AB_INLINED void copy_lines(const ab_patch *to, const ab_patch *from, size_t lines, size_t length,
                           size_t bytes)
{
    const ptrdiff_t to_pitch = to->line_stride * (ptrdiff_t)bytes,
                    from_pitch = from->line_stride * (ptrdiff_t)bytes;
    const ptrdiff_t to_stride = to->stride, from_stride = from->stride;
    const size_t adjacent_bytes = to_stride == 1 && from_stride == 1 ? length * bytes : 0;
    for (ptrdiff_t line = 0; line < (ptrdiff_t)lines; line++) {
        void *out = to->data + line * to_pitch;
        const void *in = from->data + line * from_pitch;
        if (bytes == sizeof(uint32_t) && to_stride == 1 && from_stride == 2)
            copy_words(out, 1, in, 2, (ptrdiff_t)length);
        else if (adjacent_bytes >= AB_CACHE_LINE)
            copy_pieces(out, in, adjacent_bytes, AB_CACHE_LINE);
        else if (adjacent_bytes >= AB_CACHE_LINE / 4)
            copy_pieces(out, in, adjacent_bytes, AB_CACHE_LINE / 4);
        else
            ab_copy_line(out, to_stride, in, from_stride, length, bytes);
    }
}

AB_INLINED void copy_any_lines(const ab_patch *to, const ab_patch *from, size_t lines, size_t length)
{
    switch (abele_type_size(to->type)) {
#define CASE(bits)                                                                                           \
    case (bits) / 8:                                                                                         \
        copy_lines(to, from, lines, length, (bits) / 8);                                                     \
        break;
        AB_EACH_WIDTH(CASE)
    default:
        break;
    }
}

AB_VERSIONS(copy, (to, from, lines, length), copy_any_lines(to, from, lines, length), const ab_patch *to,
            const ab_patch *from, size_t lines, size_t length)

static ab_patch moved(ab_patch patch, size_t line, size_t place)
{
    patch.data += ((ptrdiff_t)line * patch.line_stride + (ptrdiff_t)place * patch.stride) *
                  (ptrdiff_t)abele_type_size(patch.type);
    return patch;
}

static void convert_block(ab_patch to, ab_patch from, size_t length)
{
    _Alignas(AB_CACHE_LINE) char before[BLOCK * sizeof(uint64_t)], after[BLOCK * sizeof(uint64_t)];
    if (from.stride != 1)
        copy(&(ab_patch){before, from.type, 0, 1}, &from, 1, length);
    ab_convert(to.type, to.stride == 1 ? to.data : after, from.type, from.stride == 1 ? from.data : before,
               length);
    if (to.stride != 1)
        copy(&to, &(ab_patch){after, to.type, 0, 1}, 1, length);
}

void ab_patch_copy(ab_patch to, ab_patch from, size_t lines, size_t length)
{
    if (to.line_stride == to.stride * (ptrdiff_t)length &&
        from.line_stride == from.stride * (ptrdiff_t)length) {
        length *= lines;
        lines = 1;
    }
    if (to.type == from.type) {
        copy(&to, &from, lines, length);
        return;
    }
    for (size_t line = 0; line < lines; line++)
        for (size_t at = 0; at < length; at += BLOCK)
            convert_block(moved(to, line, at), moved(from, line, at), AB_MIN(BLOCK, length - at));
}
