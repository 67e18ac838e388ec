/* Moving ranges of a kernel's strided operand to and from contiguous blocks. */
#ifndef AB_OPS_WALK_H
#define AB_OPS_WALK_H

#include "base/memory.h"

#include <abele/kernel.h>

/* An operand with its dimensions merged wherever the strides allow, innermost first. There is at least one.
 */
typedef struct ab_walk {
    char *data;
    size_t element_bytes, rank;
    struct {
        size_t extent;
        ptrdiff_t stride;
    } axes[ABELE_MAX_RANK];
} ab_walk;

/* `order` lists the dimensions, outermost first, in the order in which elements are to be numbered; NULL is
 * row-major. The array has at least one element. */
void ab_walk_begin(ab_walk *walk, const abele_array *array, const size_t *order);

static inline bool ab_walk_is_contiguous(const ab_walk *walk)
{
    return walk->rank == 1 && walk->axes[0].stride == 1;
}

/* Whether every element is the same one. */
static inline bool ab_walk_is_uniform(const ab_walk *walk)
{
    return walk->rank == 1 && walk->axes[0].stride == 0;
}

/* Returns `count` elements from number `begin` on: where they lie if that is contiguous, else in `block`. */
const void *ab_walk_read(const ab_walk *walk, size_t begin, size_t count, void *block);

void ab_walk_write(const ab_walk *walk, size_t begin, size_t count, const void *block);

/* Receives `count` elements that are `stride` elements apart. */
typedef void ab_line_visitor(const void *context, void *first, ptrdiff_t stride, size_t count);

/* Visits elements [begin, end) of a strided operand in row-major order, in lines as long as its strides
 * allow. */
void ab_array_each_line(const abele_array *array, size_t begin, size_t end, ab_line_visitor *visit,
                        const void *context);

#endif
