/* See transfer.h. */
#include "ops/layer/transfer.h"

#include <string.h>

/* A transpose goes by squares of this side. Rows shorter than SHORT_ROW do not repay a call. */
enum { SIDE = 16, SHORT_ROW = 8 };

/* Its steps are in bytes. */
typedef struct loop {
    ptrdiff_t extent, to, from;
} loop;

typedef struct nest {
    abele_type to_type, from_type;
    ptrdiff_t to_size, from_size;
    size_t rank;
    loop loops[AB_MOST_STRIDES + 2];                                  /* innermost first */
    void (*run)(const struct nest *self, char *to, const char *from); /* does the first two */
} nest;

static void clear_rows(const nest *self, char *to, const char *from)
{
    (void)from;
    const loop row = self->loops[0], rows = self->loops[1];
    const ptrdiff_t run = row.to == self->to_size ? row.extent : 1;
    for (ptrdiff_t y = 0; y < rows.extent; y++)
        for (ptrdiff_t x = 0; x < row.extent; x += run)
            memset(to + y * rows.to + x * row.to, 0, (size_t)(run * self->to_size));
}

static void convert(abele_type to_type, void *to, abele_type from_type, const void *from, ptrdiff_t count)
{
    if (to_type == from_type)
        memcpy(to, from, (size_t)count * sizeof(float));
    else
        ab_convert(to_type, to, from_type, from, (size_t)count);
}

static void copy_rows(const nest *self, char *to, const char *from)
{
    const loop rows = self->loops[1];
    for (ptrdiff_t y = 0; y < rows.extent; y++)
        convert(self->to_type, to + y * rows.to, self->from_type, from + y * rows.from, self->loops->extent);
}

/* Not converting: the elements have `size` bytes on both sides. */
__attribute__((always_inline)) static inline void move_each(char *to, const char *from, loop inner,
                                                            loop outer, size_t size)
{
    for (ptrdiff_t y = 0; y < outer.extent; y++)
        for (ptrdiff_t x = 0; x < inner.extent; x++)
            memcpy(to + y * outer.to + x * inner.to, from + y * outer.from + x * inner.from, size);
}

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

static void transpose_quads(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch)
{
    const quad a = *(const quad *)from, b = *(const quad *)(from + from_pitch),
               c = *(const quad *)(from + 2 * from_pitch), d = *(const quad *)(from + 3 * from_pitch);
    const quad low_ab = __builtin_shufflevector(a, b, 0, 4, 1, 5),
               low_cd = __builtin_shufflevector(c, d, 0, 4, 1, 5),
               high_ab = __builtin_shufflevector(a, b, 2, 6, 3, 7),
               high_cd = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    *(quad *)to = __builtin_shufflevector(low_ab, low_cd, 0, 1, 4, 5);
    *(quad *)(to + to_pitch) = __builtin_shufflevector(low_ab, low_cd, 2, 3, 6, 7);
    *(quad *)(to + 2 * to_pitch) = __builtin_shufflevector(high_ab, high_cd, 0, 1, 4, 5);
    *(quad *)(to + 3 * to_pitch) = __builtin_shufflevector(high_ab, high_cd, 2, 3, 6, 7);
}

/* The last square in each direction may overlap the one before it. */
static void move_floats(char *to, const char *from, loop inner, loop outer)
{
    if (inner.to != sizeof(float) || outer.from != sizeof(float) || inner.extent < 4 || outer.extent < 4) {
        if (inner.extent < outer.extent)
            move_each(to, from, outer, inner, sizeof(float));
        else
            move_each(to, from, inner, outer, sizeof(float));
        return;
    }
    for (ptrdiff_t left = 0; left < inner.extent; left += 4)
        for (ptrdiff_t top = 0; top < outer.extent; top += 4) {
            const ptrdiff_t x = AB_MIN(left, inner.extent - 4), y = AB_MIN(top, outer.extent - 4);
            transpose_quads(to + y * outer.to + x * inner.to, outer.to,
                            from + y * outer.from + x * inner.from, inner.from);
        }
}

/* Halves are gathered or scattered as they are, and converted all together. */
static void move_square(const nest *self, char *to, const char *from, loop inner, loop outer)
{
    if (self->to_type == self->from_type) {
        move_floats(to, from, inner, outer);
        return;
    }
    uint16_t halves[SIDE * SIDE];
    float floats[SIDE * SIDE];
    const ptrdiff_t width = inner.extent, height = outer.extent;
    const loop into[] = {{width, self->from_size, inner.from}, {height, width * self->from_size, outer.from}},
               out_of[] = {{width, inner.to, self->to_size}, {height, outer.to, width * self->to_size}};
    if (self->from_type == ABELE_HALF) {
        move_each((char *)halves, from, into[0], into[1], sizeof *halves);
        convert(ABELE_FLOAT, floats, ABELE_HALF, halves, width * height);
        move_floats(to, (char *)floats, out_of[0], out_of[1]);
    } else {
        move_floats((char *)floats, from, into[0], into[1]);
        convert(ABELE_HALF, halves, ABELE_FLOAT, floats, width * height);
        move_each(to, (char *)halves, out_of[0], out_of[1], sizeof *halves);
    }
}

static void copy_squares(const nest *self, char *to, const char *from)
{
    const loop row = self->loops[0], rows = self->loops[1];
    for (ptrdiff_t y = 0; y < rows.extent; y += SIDE)
        for (ptrdiff_t x = 0; x < row.extent; x += SIDE)
            move_square(self, to + y * rows.to + x * row.to, from + y * rows.from + x * row.from,
                        (loop){AB_MIN(SIDE, row.extent - x), row.to, row.from},
                        (loop){AB_MIN(SIDE, rows.extent - y), rows.to, rows.from});
}

static void run_loops(const nest *self, size_t rank, char *to, const char *from)
{
    if (rank <= 2) {
        self->run(self, to, from);
        return;
    }
    const loop outer = self->loops[rank - 1];
    for (ptrdiff_t i = 0; i < outer.extent; i++)
        run_loops(self, rank - 1, to + i * outer.to, from + i * outer.from);
}

/* Keeps the loops in order of their steps through the destination. */
static void insert(nest *self, loop added)
{
    size_t at = self->rank++;
    for (; at > 0 && labs(self->loops[at - 1].to) > labs(added.to); at--)
        self->loops[at] = self->loops[at - 1];
    self->loops[at] = added;
}

static void merge_loops(nest *self)
{
    size_t kept = 0;
    for (size_t d = 0; d < self->rank; d++) {
        const loop next = self->loops[d], last = self->loops[kept ? kept - 1 : 0];
        if (kept && next.to == last.to * last.extent && next.from == last.from * last.extent)
            self->loops[kept - 1].extent *= next.extent;
        else
            self->loops[kept++] = next;
    }
    for (self->rank = kept; self->rank < 2;)
        self->loops[self->rank++] = (loop){1, 0, 0};
}

/* Makes the second loop the one that reads most closely. */
static void prepare_squares(nest *self)
{
    for (size_t d = self->rank - 1; d > 1; d--)
        if (self->loops[d].from < self->loops[d - 1].from) {
            const loop nearer = self->loops[d];
            self->loops[d] = self->loops[d - 1];
            self->loops[d - 1] = nearer;
        }
    self->run = copy_squares;
}

void ab_transfer(size_t rank, const size_t *extents, const ab_strided *to, const ab_strided *from)
{
    const ab_strided *source = from ? from : to;
    nest self = {to->type, source->type, to->type == ABELE_HALF ? 2 : 4, source->type == ABELE_HALF ? 2 : 4,
                 .run = from ? copy_rows : clear_rows};
    char *written = to->data;
    const char *read = source->data;
    for (size_t d = 0; d < rank; d++) {
        loop next = {(ptrdiff_t)extents[d], to->strides[d] * self.to_size,
                     source->strides[d] * self.from_size};
        if (next.extent == 0)
            return;
        if (next.from < 0) {
            written += (next.extent - 1) * next.to;
            read += (next.extent - 1) * next.from;
            next = (loop){next.extent, -next.to, -next.from};
        }
        if (next.extent > 1)
            insert(&self, next);
    }
    merge_loops(&self);
    if (from && (self.loops->to != self.to_size || self.loops->from != self.from_size ||
                 self.loops->extent < SHORT_ROW))
        prepare_squares(&self);
    run_loops(&self, self.rank, written, read);
}
