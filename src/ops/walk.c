/* See walk.h. */
#include "ops/walk.h"

#include "ops/line.h"

#include <abele/type.h>
#include <assert.h>
#include <string.h>

void ab_walk_begin(ab_walk *walk, const abele_array *array, const size_t *order)
{
    walk->data = array->data;
    walk->element_bytes = abele_type_size(array->type);
    walk->axes[0].extent = 1;
    walk->axes[0].stride = 1;
    size_t last = 0;
    for (size_t i = array->rank; i-- > 0;) {
        const size_t dim = order ? order[i] : i, extent = array->shape[dim];
        if (extent == 1)
            continue;
        if (array->strides[dim] == walk->axes[last].stride * (ptrdiff_t)walk->axes[last].extent) {
            walk->axes[last].extent *= extent;
        } else {
            last += walk->axes[last].extent > 1;
            walk->axes[last].extent = extent;
            walk->axes[last].stride = array->strides[dim];
        }
    }
    walk->rank = last + 1;
}

/* The offset of element `number`, whose index along each axis goes to `indices`. */
static ptrdiff_t locate(const ab_walk *walk, size_t number, size_t *indices)
{
    ptrdiff_t offset = 0;
    size_t axis = 0;
    do {
        const size_t extent = walk->axes[axis].extent;
        assert(extent > 0);
        const size_t outer = number < extent ? 0 : number / extent;
        indices[axis] = number - outer * extent;
        offset += (ptrdiff_t)indices[axis] * walk->axes[axis].stride;
        number = outer;
    } while (++axis < walk->rank);
    return offset;
}

/* Inlined, so that the visitor is called directly: lines may be only a few elements long. */
__attribute__((always_inline)) static inline void each_line(const ab_walk *walk, size_t begin, size_t count,
                                                            ab_line_visitor *visit, const void *context)
{
    size_t indices[ABELE_MAX_RANK];
    ptrdiff_t offset = locate(walk, begin, indices);
    const ptrdiff_t stride = walk->axes[0].stride;
    while (count > 0) {
        const size_t length = AB_MIN(count, walk->axes[0].extent - indices[0]);
        visit(context, walk->data + offset * (ptrdiff_t)walk->element_bytes, stride, length);
        count -= length;
        offset -= (ptrdiff_t)indices[0] * stride;
        indices[0] = 0;
        for (size_t axis = 1; axis < walk->rank; axis++) {
            offset += walk->axes[axis].stride;
            if (++indices[axis] < walk->axes[axis].extent)
                break;
            offset -= (ptrdiff_t)indices[axis] * walk->axes[axis].stride;
            indices[axis] = 0;
        }
    }
}

void ab_array_each_line(const abele_array *array, size_t begin, size_t end, ab_line_visitor *visit,
                        const void *context)
{
    if (begin >= end)
        return;
    ab_walk walk;
    ab_walk_begin(&walk, array, NULL);
    each_line(&walk, begin, end - begin, visit, context);
}

typedef struct transfer {
    char **block; /* moves on with each line */
    size_t element_bytes;
    bool is_write;
} transfer;

static inline void move_line(const void *context, void *line, ptrdiff_t stride, size_t count)
{
    const transfer *how = context;
    void *to = how->is_write ? line : *how->block;
    const void *from = how->is_write ? *how->block : line;
    const ptrdiff_t to_stride = how->is_write ? stride : 1, from_stride = how->is_write ? 1 : stride;
    *how->block += count * how->element_bytes;
    if (how->element_bytes == 4)
        ab_copy_line(to, to_stride, from, from_stride, count, 4);
    else if (how->element_bytes == 2)
        ab_copy_line(to, to_stride, from, from_stride, count, 2);
    else if (how->element_bytes == 1)
        ab_copy_line(to, to_stride, from, from_stride, count, 1);
    else
        ab_copy_line(to, to_stride, from, from_stride, count, 8);
}

const void *ab_walk_read(const ab_walk *walk, size_t begin, size_t count, void *block)
{
    if (walk->axes[0].stride == 1) {
        size_t indices[ABELE_MAX_RANK];
        const ptrdiff_t offset = locate(walk, begin, indices);
        if (indices[0] + count <= walk->axes[0].extent)
            return walk->data + offset * (ptrdiff_t)walk->element_bytes;
    }
    each_line(walk, begin, count, move_line, &(transfer){&(char *){block}, walk->element_bytes, false});
    return block;
}

void ab_walk_write(const ab_walk *walk, size_t begin, size_t count, const void *block)
{
    each_line(walk, begin, count, move_line,
              &(transfer){&(char *){(char *)block}, walk->element_bytes, true});
}
