#include "runtime/copy.h"

#include "runtime/interleave.h"
#include "tensor/nest.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A piece of `unit` to 2 * `unit` bytes is two moves that may overlap. A call of memcpy costs more than that.
 */
ALWAYS_INLINE void move_piece(char *to, const char *from, size_t bytes, size_t unit, bool is_exact)
{
    memcpy(to, from, unit ? unit : bytes);
    if (unit && !is_exact)
        memcpy(to + bytes - unit, from + bytes - unit, unit);
}

ALWAYS_INLINE void copy_pieces(const ab_copy_shape *shape, const ab_copy_pair *pairs, size_t count, char *to,
                               const char *from, size_t unit, bool is_exact)
{
    const size_t bytes = shape->piece;
    for (size_t p = 0; p < count; p++)
        move_piece(to + pairs[p].to, from + pairs[p].from, bytes, unit, is_exact);
}

ALWAYS_INLINE void copy_rows(const ab_copy_shape *shape, const ab_copy_pair *pairs, size_t count, char *to,
                             const char *from, size_t unit, bool is_exact)
{
    const size_t bytes = shape->piece;
    const ab_copy_loop loop = shape->loops[0];
    for (size_t p = 0; p < count; p++) {
        char *const first = to + pairs[p].to;
        const char *const source = from + pairs[p].from;
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < loop.count; i++)
            move_piece(first + i * loop.to, source + i * loop.from, bytes, unit, is_exact);
    }
}

ALWAYS_INLINE void copy_fill(const ab_copy_shape *shape, const ab_copy_pair *pairs, size_t count, char *to,
                             const char *from, size_t unit, bool is_exact)
{
    (void)is_exact;
    const size_t bytes = (size_t)shape->loops[0].count * unit;
    for (size_t p = 0; p < count; p++) {
        char pattern[32], *const first = to + pairs[p].to;
        for (size_t at = 0; at < sizeof pattern; at += unit)
            memcpy(pattern + at, from + pairs[p].from, unit);
        for (size_t at = 0; at + sizeof pattern < bytes; at += sizeof pattern)
            memcpy(first + at, pattern, sizeof pattern);
        memcpy(first + bytes - sizeof pattern, pattern, sizeof pattern);
    }
}

/* The last square in each direction overlaps the one before it, unless that side is a multiple of four. */
ALWAYS_INLINE void transpose_by_quads(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                                      ptrdiff_t height, ptrdiff_t width)
{
    for (ptrdiff_t top = 0; top < height; top += 4)
        for (ptrdiff_t left = 0; left < width; left += 4) {
            const ptrdiff_t y = AB_MIN(top, height - 4), x = AB_MIN(left, width - 4);
            char *const corner = to + y * to_pitch + x * 4;
            const char *const source = from + x * from_pitch + y * 4;
            ab_transpose_quads(
                (char *[]){corner, corner + to_pitch, corner + 2 * to_pitch, corner + 3 * to_pitch},
                (const char *[]){source, source + from_pitch, source + 2 * from_pitch,
                                 source + 3 * from_pitch});
        }
}

/* Writes `height` rows of `width` elements. */
ALWAYS_INLINE void transpose_tile(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                                  ptrdiff_t height, ptrdiff_t width, size_t unit)
{
    const ptrdiff_t size = (ptrdiff_t)unit;
    if (unit == 4 && height >= 4 && width >= 4) {
        transpose_by_quads(to, to_pitch, from, from_pitch, height, width);
        return;
    }
    for (ptrdiff_t y = 0; y < height; y++)
#pragma GCC unroll 16
        for (ptrdiff_t x = 0; x < width; x++)
            memcpy(to + y * to_pitch + x * size, from + x * from_pitch + y * size, unit);
}

/* Loop 0 is contiguous where it writes and loop 1 where it reads. Square tiles use whole cache lines of both.
 */
ALWAYS_INLINE void copy_transposed(const ab_copy_shape *shape, const ab_copy_pair *pairs, size_t count,
                                   char *to, const char *from, size_t unit, bool is_exact)
{
    (void)is_exact;
    const ab_copy_loop across = shape->loops[0], down = shape->loops[1];
    const ptrdiff_t size = (ptrdiff_t)unit, side = AB_MIN(AB_CACHE_LINE / size, 16);
    for (size_t p = 0; p < count; p++)
        for (ptrdiff_t top = 0; top < down.count; top += side)
            for (ptrdiff_t left = 0; left < across.count; left += side) {
                char *const corner = to + pairs[p].to + top * down.to + left * size;
                const char *const source = from + pairs[p].from + top * size + left * across.from;
                const ptrdiff_t height = AB_MIN(side, down.count - top),
                                width = AB_MIN(side, across.count - left);
                if (height < side || width < side) {
                    transpose_tile(corner, down.to, source, across.from, height, width, unit);
                    continue;
                }
                /* Rows a power of two apart share cache sets, so each line is visited once, by way of a
                 * buffer. */
                char tile[16][AB_CACHE_LINE];
                for (ptrdiff_t x = 0; x < side; x++)
                    memcpy(tile[x], source + x * across.from, (size_t)(side * size));
                transpose_tile(corner, down.to, tile[0], AB_CACHE_LINE, side, side, unit);
            }
}

/* Three rows of words become one of triples, as when an image's colours are put last. */
static void triples_of_4(const ab_copy_shape *shape, const ab_copy_pair *pairs, size_t count, char *to,
                         const char *from)
{
    const ptrdiff_t pitch = shape->loops[0].from, length = shape->loops[1].count;
    for (size_t p = 0; p < count; p++)
        for (ptrdiff_t left = 0; left < length; left += 4) {
            const ptrdiff_t x = AB_MIN(left, length - 4);
            const char *source = from + pairs[p].from + x * 4;
            const ab_quad a = *(const ab_quad *)source, b = *(const ab_quad *)(source + pitch),
                          c = *(const ab_quad *)(source + 2 * pitch);
            const ab_quad ab = __builtin_shufflevector(a, b, 0, 2, 4, 6),
                          ca = __builtin_shufflevector(c, a, 0, 2, 5, 7),
                          bc = __builtin_shufflevector(b, c, 1, 3, 5, 7);
            ab_quad *triples = (ab_quad *)(to + pairs[p].to + x * 12);
            triples[0] = __builtin_shufflevector(ab, ca, 0, 2, 4, 6);
            triples[1] = __builtin_shufflevector(bc, ab, 0, 2, 5, 7);
            triples[2] = __builtin_shufflevector(ca, bc, 1, 3, 5, 7);
        }
}

#define ROUTINE(name, pattern, unit, is_exact)                                                               \
    static void name(const ab_copy_shape *shape, const ab_copy_pair *pairs, size_t count, char *to,          \
                     const char *from)                                                                       \
    {                                                                                                        \
        pattern(shape, pairs, count, to, from, unit, is_exact);                                              \
    }

#define ELEMENT_ROUTINES(unit)                                                                               \
    ROUTINE(pieces_of_##unit, copy_pieces, unit, true)                                                       \
    ROUTINE(rows_of_##unit, copy_rows, unit, true)                                                           \
    ROUTINE(fill_of_##unit, copy_fill, unit, true)                                                           \
    ROUTINE(transposed_of_##unit, copy_transposed, unit, true)

#define SHORT_ROUTINES(unit)                                                                                 \
    ROUTINE(pieces_over_##unit, copy_pieces, unit, false)                                                    \
    ROUTINE(rows_over_##unit, copy_rows, unit, false)

ELEMENT_ROUTINES(1)
ELEMENT_ROUTINES(2)
ELEMENT_ROUTINES(4)
ELEMENT_ROUTINES(8)
SHORT_ROUTINES(2)
SHORT_ROUTINES(4)
SHORT_ROUTINES(8)
SHORT_ROUTINES(16)
SHORT_ROUTINES(32)
SHORT_ROUTINES(0)

/* The routines for pieces of up to `most` bytes. The first row that fits is taken. */
static const struct routines {
    size_t most;
    ab_copy_routine *pieces, *rows, *fill, *transposed;
} by_piece[] = {
    {1, pieces_of_1, rows_of_1, fill_of_1, transposed_of_1},
    {2, pieces_of_2, rows_of_2, fill_of_2, transposed_of_2},
    {3, pieces_over_2, rows_over_2, NULL, NULL},
    {4, pieces_of_4, rows_of_4, fill_of_4, transposed_of_4},
    {7, pieces_over_4, rows_over_4, NULL, NULL},
    {8, pieces_of_8, rows_of_8, fill_of_8, transposed_of_8},
    {16, pieces_over_8, rows_over_8, NULL, NULL},
    {32, pieces_over_16, rows_over_16, NULL, NULL},
    {64, pieces_over_32, rows_over_32, NULL, NULL},
    {SIZE_MAX, pieces_over_0, rows_over_0, NULL, NULL},
};

static void step_loops(const ab_copy_shape *shape, size_t rank, ab_copy_pair pair, char *to, const char *from)
{
    const ab_copy_loop loop = shape->loops[rank - 1];
    for (ptrdiff_t i = 0; i < loop.count; i++, pair.to += loop.to, pair.from += loop.from) {
        if (rank - 1 == shape->inner_rank)
            shape->inner(shape, &pair, 1, to, from);
        else
            step_loops(shape, rank - 1, pair, to, from);
    }
}

static void step_outer_loops(const ab_copy_shape *shape, const ab_copy_pair *pairs, size_t count, char *to,
                             const char *from)
{
    for (size_t p = 0; p < count; p++)
        step_loops(shape, shape->rank, pairs[p], to, from);
}

static void choose(ab_copy_shape *shape, const char *name, ab_copy_routine *routine, size_t rank)
{
    shape->name = name;
    shape->inner = routine;
    shape->inner_rank = rank;
    shape->run = rank == shape->rank ? routine : step_outer_loops;
}

static void exchange_loops(ab_copy_shape *shape, size_t a, size_t b)
{
    const ab_copy_loop held = shape->loops[a];
    shape->loops[a] = shape->loops[b];
    shape->loops[b] = held;
}

static void choose_routine(ab_copy_shape *shape)
{
    enum { SHORTEST_FILL = 32, SHORT_LOOP = 8 };
    const struct routines *routines = by_piece;
    while (shape->piece > routines->most)
        routines++;
    const ptrdiff_t piece = (ptrdiff_t)shape->piece;
    const ab_copy_loop *loops = shape->loops;
    if (shape->rank == 0) {
        choose(shape, "contiguous", routines->pieces, 0);
        return;
    }
    if (routines->fill && loops->to == piece && loops->from == 0 && loops->count * piece >= SHORTEST_FILL) {
        choose(shape, "fill", routines->fill, 1);
        return;
    }
    const ptrdiff_t shortest_side = piece == 4 ? 4 : SHORT_LOOP;
    for (size_t d = 1; routines->transposed && loops->to == piece && d < shape->rank; d++)
        if (loops[d].from == piece && loops[d].count >= shortest_side && loops->count >= shortest_side) {
            exchange_loops(shape, 1, d);
            choose(shape, "transpose", routines->transposed, 2);
            return;
        }
    if (piece == 4 && shape->rank > 1 && loops->count == 3 && loops->to == piece &&
        loops[1].to == 3 * piece && loops[1].from == piece && loops[1].count >= 4) {
        choose(shape, "triples", triples_of_4, 2);
        return;
    }
    /* A call for every few pieces costs more than writing out of order. */
    if (shape->rank > 1 && loops->count < SHORT_LOOP / 2 && loops[1].count > loops->count)
        exchange_loops(shape, 0, 1);
    choose(shape, routines->fill ? "column" : "rows", routines->rows, 1);
}

ab_copy_shape ab_copy_shape_of(const ab_block *block, size_t size, ab_copy_pair *pair)
{
    ab_nest nest = ab_nest_of_elements(block);
    ab_axis axes[AB_MAX_AXES];
    ab_block sorted = ab_nest_to_block(&nest, AB_TAG, 0, axes);
    const ptrdiff_t bytes = (ptrdiff_t)size;
    *pair = (ab_copy_pair){sorted.place * bytes, sorted.offset * bytes};

    ab_copy_shape shape = {.piece = size};
    if (sorted.rank && axes[sorted.rank - 1].stride == 1 && axes[sorted.rank - 1].place_stride == 1)
        shape.piece *= (size_t)axes[--sorted.rank].extent;
    for (uint32_t d = sorted.rank; d-- > 0;)
        shape.loops[shape.rank++] =
            (ab_copy_loop){axes[d].extent, axes[d].place_stride * bytes, axes[d].stride * bytes};
    choose_routine(&shape);
    return shape;
}

static size_t bytes_written(const ab_copy_shape *shape)
{
    size_t bytes = shape->piece;
    for (size_t d = 0; d < shape->rank; d++)
        bytes *= (size_t)shape->loops[d].count;
    return bytes;
}

double ab_copy_cost(const ab_copy_shape *shape)
{
    /* In cache, a copy moves about 20 bytes and begins about one piece per nanosecond. */
    const double bytes = (double)bytes_written(shape);
    return 2 + bytes / 20 + bytes / (double)shape->piece;
}

ab_copy ab_copy_plan(ab_copy_shapes *shapes, const ab_block *block, size_t size, size_t to, size_t from)
{
    ab_copy copy;
    const ab_copy_shape shape = ab_copy_shape_of(block, size, &copy.pair);
    copy.pair.to += (ptrdiff_t)to;
    copy.pair.from += (ptrdiff_t)from;

    size_t *number = ab_table_slot(&shapes->table, &shape,
                                   offsetof(ab_copy_shape, loops) + shape.rank * sizeof *shape.loops);
    if (*number == AB_ABSENT) {
        *number = shapes->known.count;
        AB_PUSH(&shapes->known, AB_ARENA_COPY(&shapes->table.arena, &shape, 1));
    }
    copy.shape = shapes->known.items[*number];
    return copy;
}

void ab_copy_shapes_free(ab_copy_shapes *shapes)
{
    free(shapes->known.items);
    ab_table_free(&shapes->table);
}

void ab_copies_run(const ab_copy *copies, size_t count, void *to, const void *from)
{
    for (size_t c = 0; c < count; c++)
        copies[c].shape->run(copies[c].shape, &copies[c].pair, 1, to, from);
}

void ab_gather_block(const ab_block *block, size_t size, void *places, const void *elements)
{
    ab_copy_pair pair;
    const ab_copy_shape shape = ab_copy_shape_of(block, size, &pair);
    shape.run(&shape, &pair, 1, places, elements);
}

/* Each element gets its own place, or else place 0. */
static void spread(const ab_block *block, size_t size, void *elements, const void *places,
                   bool follows_places)
{
    ab_axis axes[AB_MAX_AXES];
    for (uint32_t d = 0; d < block->rank; d++)
        axes[d] = (ab_axis){block->axes[d].extent, follows_places ? block->axes[d].place_stride : 0,
                            block->axes[d].stride};
    ab_gather_block(&(ab_block){0, block->rank, follows_places ? block->place : 0, block->offset, axes}, size,
                    elements, places);
}

void ab_scatter_block(const ab_block *block, size_t size, void *elements, const void *places)
{
    spread(block, size, elements, places, true);
}

void ab_fill_block(const ab_block *block, size_t size, void *elements, const void *value)
{
    spread(block, size, elements, value, false);
}
