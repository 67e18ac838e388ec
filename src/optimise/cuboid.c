#include "optimise/cuboid.h"

#include "tensor/nest.h"

#include <string.h>

ab_dims ab_dims_of(const abele_executable *executable, uint32_t variable)
{
    return (ab_dims){variable, 1, (int64_t)executable->variables.items[variable].count, {1}};
}

/* The first dimension whose stride is at most this one, which is positive. */
static uint32_t dim_below(const ab_dims *dims, int64_t stride)
{
    uint32_t d = 0;
    while (dims->strides[d] > stride)
        d++;
    return d;
}

static bool admit_stride(ab_dims *dims, int64_t stride)
{
    if (stride < 1)
        return false;
    const uint32_t d = dim_below(dims, stride);
    if (dims->strides[d] == stride)
        return true;
    if (dims->rank == AB_MAX_DIMS || stride % dims->strides[d] != 0 ||
        (d && dims->strides[d - 1] % stride != 0))
        return false;
    memmove(dims->strides + d + 1, dims->strides + d, (dims->rank++ - d) * sizeof *dims->strides);
    dims->strides[d] = stride;
    return true;
}

bool ab_dims_admit(ab_dims *dims, const ab_view *view)
{
    bool fits = view->block_count == 1 && view->blocks->variable == dims->variable;
    for (uint32_t a = 0; fits && a < view->blocks->rank; a++)
        fits = admit_stride(dims, view->blocks->axes[a].stride);
    return fits;
}

static int64_t extent_of(const ab_dims *dims, uint32_t d)
{
    return (d ? dims->strides[d - 1] : dims->count) / dims->strides[d];
}

bool ab_cuboid_of(const ab_dims *dims, const ab_view *view, ab_cuboid *box)
{
    const ab_block *block = view->blocks;
    int64_t rest = block->offset;
    for (uint32_t d = 0; d < dims->rank; d++) {
        box->start[d] = rest / dims->strides[d];
        box->extent[d] = 1;
        rest %= dims->strides[d];
    }
    for (const ab_axis *axis = block->axes; axis < block->axes + block->rank; axis++) {
        /* An axis that fills a dimension may go on into the one before. */
        int64_t left = axis->extent;
        for (uint32_t d = dim_below(dims, axis->stride); left > 1; d--) {
            const int64_t taken = d ? AB_MIN(left, extent_of(dims, d)) : left;
            if (box->extent[d] > 1 || left % taken != 0)
                return false;
            box->extent[d] = taken;
            left /= taken;
        }
    }
    for (uint32_t d = 0; d < dims->rank; d++)
        if (box->start[d] + box->extent[d] > extent_of(dims, d))
            return false;
    return true;
}

int64_t ab_cuboid_volume(const ab_cuboid *box, uint32_t rank)
{
    int64_t volume = 1;
    for (uint32_t d = 0; d < rank; d++)
        volume *= box->extent[d];
    return volume;
}

void ab_cuboid_include(ab_cuboid *hull, const ab_cuboid *box, uint32_t rank)
{
    if (hull->extent[0] == 0)
        *hull = *box;
    for (uint32_t d = 0; d < rank; d++) {
        const int64_t end = AB_MAX(hull->start[d] + hull->extent[d], box->start[d] + box->extent[d]);
        hull->start[d] = AB_MIN(hull->start[d], box->start[d]);
        hull->extent[d] = end - hull->start[d];
    }
}

ab_block ab_cuboid_block(const ab_dims *dims, const ab_cuboid *box, int64_t place,
                         const int64_t *place_strides, ab_arena *arena)
{
    ab_nest nest = {.base = {[AB_TAG] = place}};
    for (uint32_t d = 0; d < dims->rank; d++) {
        nest.base[AB_POSITION] += box->start[d] * dims->strides[d];
        if (box->extent[d] > 1)
            nest.loops[nest.rank++] = (ab_loop){box->extent[d], {place_strides[d], dims->strides[d]}};
    }
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(&nest, AB_TAG, dims->variable, axes);
    return ab_block_keep(&block, arena);
}
