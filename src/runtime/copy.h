/* Strided copies. A copy is a shape, which chooses a routine, and a pair of offsets; a halo exchange is a few
 * shapes with thousands of pairs, and one call does them all. */
#ifndef AB_RUNTIME_COPY_H
#define AB_RUNTIME_COPY_H

#include "base/table.h"
#include "tensor/block.h"

/* In bytes, from the two bases that the routine is given. */
typedef struct ab_copy_pair {
    ptrdiff_t to, from;
} ab_copy_pair;

typedef struct ab_copy_loop {
    ptrdiff_t count, to, from; /* the strides are in bytes */
} ab_copy_loop;

typedef struct ab_copy_shape ab_copy_shape;

/* No copy may write what it or another reads. */
typedef void ab_copy_routine(const ab_copy_shape *shape, const ab_copy_pair *pairs, size_t count, char *to,
                             const char *from);

struct ab_copy_shape {
    ab_copy_routine *run;
    ab_copy_routine *inner; /* if `run` only steps through outer loops, what it calls */
    const char *name;
    size_t piece; /* bytes that are contiguous on both sides */
    size_t rank, inner_rank;
    ab_copy_loop loops[AB_MAX_AXES]; /* around the pieces, innermost first */
};

/* The copy from a block's elements to its places, for elements of `size` bytes. */
ab_copy_shape ab_copy_shape_of(const ab_block *block, size_t size, ab_copy_pair *pair);

/* A guess at the nanoseconds of one copy of this shape. */
double ab_copy_cost(const ab_copy_shape *shape);

/* Keeps one of each shape, so that equal shapes have equal addresses. Zeroed, it is empty. */
typedef struct ab_copy_shapes {
    ab_table table;
    AB_ARRAY(const ab_copy_shape *) known;
} ab_copy_shapes;

/* One copy, with its offsets. */
typedef struct ab_copy {
    const ab_copy_shape *shape;
    ab_copy_pair pair;
} ab_copy;

/* The copy from the block's elements, counted from byte `from`, to its places, counted from byte `to`. */
ab_copy ab_copy_plan(ab_copy_shapes *shapes, const ab_block *block, size_t size, size_t to, size_t from);

void ab_copy_shapes_free(ab_copy_shapes *shapes);

/* Runs planned copies, one after another. */
void ab_copies_run(const ab_copy *copies, size_t count, void *to, const void *from);

/* Copies that are made only once, and so not planned. `elements` is element 0 of the block's variable. */
void ab_gather_block(const ab_block *block, size_t size, void *places, const void *elements);
void ab_scatter_block(const ab_block *block, size_t size, void *elements, const void *places);
void ab_fill_block(const ab_block *block, size_t size, void *elements, const void *value);

#endif
