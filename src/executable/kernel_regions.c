#include "executable/kernel_regions.h"

size_t ab_kernel_region_count(const abele_region *region)
{
    size_t count = 1;
    for (size_t d = 0; d < region->rank; d++)
        count *= region->end[d] - AB_MIN(region->begin[d], region->end[d]);
    return count;
}

void ab_kernel_region_bounds(const abele_region *region, size_t *first, size_t *end)
{
    size_t last = 0;
    *first = 0;
    for (size_t d = 0; d < region->rank; d++) {
        *first = *first * region->shape[d] + region->begin[d];
        last = last * region->shape[d] + region->end[d] - 1;
    }
    *end = last + 1;
}

typedef struct selection {
    const abele_region *region;
    const ab_view_index *operand;
    ab_block_visitor *visit;
    void *context;
} selection;

/* `nest` has the places of the dimensions from `dims` on, before which a step is `stride` places. */
static bool select_outer(const selection *self, ab_nest nest, size_t dims, int64_t stride)
{
    const abele_region *region = self->region;
    for (; dims > 0; stride *= (int64_t)region->shape[--dims]) {
        const int64_t extent = (int64_t)(region->end[dims - 1] - region->begin[dims - 1]);
        ab_loop *inner = nest.rank ? &nest.loops[nest.rank - 1] : NULL;
        nest.base[AB_TAG] = nest.base[AB_POSITION] += (int64_t)region->begin[dims - 1] * stride;
        if (inner && inner->extent * inner->step[AB_TAG] == stride) {
            inner->extent *= extent;
        } else if (extent > 1 && nest.rank < AB_MAX_AXES) {
            nest.loops[nest.rank++] = (ab_loop){extent, {stride, stride}};
        } else {
            for (int64_t i = 1; i < extent; i++) {
                if (!select_outer(self, nest, dims - 1, stride * (int64_t)region->shape[dims - 1]))
                    return false;
                nest.base[AB_TAG] = nest.base[AB_POSITION] += stride;
            }
        }
    }
    return ab_view_index_select(self->operand, &nest, self->visit, self->context);
}

bool ab_kernel_region_select(const abele_region *region, const ab_view_index *operand,
                             ab_block_visitor *visit, void *context)
{
    return select_outer(&(selection){region, operand, visit, context}, (ab_nest){0}, region->rank, 1);
}

ab_view_index *ab_kernel_index_operands(const ab_kernel_step *kernel, ab_arena *arena)
{
    ab_view_index *indices = AB_ARENA_NEW(arena, ab_view_index, kernel->operand_count);
    for (size_t o = 0; o < kernel->operand_count; o++)
        indices[o] = ab_view_index_create(kernel->operands[o].view.blocks,
                                          kernel->operands[o].view.block_count, arena);
    return indices;
}
