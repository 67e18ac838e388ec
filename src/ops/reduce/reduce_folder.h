/* What the reduce kernel's two ways through its input share. reduce_kernel.c describes the order of the
 * terms. */
#ifndef AB_OPS_REDUCE_REDUCE_FOLDER_H
#define AB_OPS_REDUCE_REDUCE_FOLDER_H

#include "ops/common.h"
#include "ops/walk.h"

#include <string.h>

/* Elements in the block of totals. Changing it or STREAMS changes how sums are rounded. */
#define BLOCK 512

/* Blocks are combined so many at a time, from places far apart. A core draws more from memory in several
 * streams than in one, and the totals are stored less often. */
#define STREAMS 3

#define BLOCK_BYTES (BLOCK * sizeof(uint64_t) + AB_CACHE_LINE)

/* Single columns so short are folded side by side, wherever they lie. */
#define SHORT_COLUMN 32

/* Columns so long are read down, a few at a time, if that is how they lie. */
#define LONG_COLUMN 128
#define FEW_COLUMNS 16
#define TURNED_ROWS 240 /* at once; no power of two, to spread the columns over the cache's sets */

/* For the totals of results that are side by side. */
#define SIDE_BY_SIDE_BYTES (BLOCK * 64 * sizeof(float))

/* Room for one block of terms on its way from the input. */
typedef struct staging {
    char gathered[BLOCK_BYTES], converted[BLOCK_BYTES];
} staging;

typedef struct scratch {
    char totals[BLOCK_BYTES];
    staging streams[STREAMS];
    char side_by_side[SIDE_BY_SIDE_BYTES];
    char turning[2][FEW_COLUMNS * TURNED_ROWS * sizeof(uint64_t)];
} scratch;

/* How one stage cuts its input into pieces, each a segment of a strip of a table. */
typedef struct cut {
    size_t tables, rows, columns;
    size_t strip_columns, strips, block_rows;
    size_t segment_rows, segments;
} cut;

typedef struct folder {
    ab_walk input;
    abele_type input_type, type;
    size_t element_bytes;
    ab_primitive *combine, *accumulate, *fold, *square; /* the last three may be NULL */
    scratch *room;
} folder;

/* Makes `count` elements of the input ready to be combined. */
static inline const void *prepare(const folder *self, const void *terms, size_t count, staging *room)
{
    if (self->input_type != self->type) {
        ab_convert(self->type, room->converted, self->input_type, terms, count);
        terms = room->converted;
    }
    if (!self->square)
        return terms;
    self->square(room->converted, terms, terms, terms, count);
    return room->converted;
}

static inline const void *fetch(const folder *self, size_t begin, size_t count, staging *room)
{
    const void *terms = ab_walk_is_contiguous(&self->input)
                            ? self->input.data + begin * self->input.element_bytes
                            : ab_walk_read(&self->input, begin, count, room->gathered);
    return prepare(self, terms, count, room);
}

static inline void accumulate(const folder *self, char *totals, const void *const terms[STREAMS],
                              size_t count)
{
    char *partial = self->room->streams[0].converted;
    if (self->accumulate) {
        self->accumulate(totals, terms[0], terms[1], terms[2], count);
        return;
    }
    self->combine(partial, terms[0], terms[1], terms[0], count);
    self->combine(partial, partial, terms[2], partial, count);
    self->combine(totals, totals, partial, totals, count);
}

/* Folds `held` rows of `width` elements into the first of `totals`, which may be where they are. */
static inline void fold_halves(const folder *self, char *totals, const char *rows, size_t held, size_t width)
{
    if (width == 1 && self->fold) {
        self->fold(totals, rows, rows, rows, held);
        return;
    }
    const size_t row_bytes = width * self->element_bytes;
    if (rows != totals && held % 2)
        memcpy(totals + held / 2 * row_bytes, rows + held / 2 * row_bytes, row_bytes);
    for (; held > 1; rows = totals) {
        const size_t folded = held / 2;
        held -= folded;
        self->combine(totals, rows, rows + held * row_bytes, rows, folded * width);
    }
}

static inline void store(const folder *self, const abele_array *to, size_t place, const void *totals,
                         size_t count)
{
    ab_convert(to->type, (char *)to->data + place * abele_type_size(to->type), self->type, totals, count);
}

/* Does a box several results at a time, and returns true, if the input's strides make that quicker. */
bool ab_reduce_side_by_side(folder *self, const cut *shape, const abele_box *box, const abele_array *to);

#endif
