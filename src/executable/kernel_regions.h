/* From the regions that a kernel declares to the elements of variables. */
#ifndef AB_EXECUTABLE_KERNEL_REGIONS_H
#define AB_EXECUTABLE_KERNEL_REGIONS_H

#include "executable/executable.h"
#include "tensor/view_index.h"

size_t ab_kernel_region_count(const abele_region *region);

/* The first of the operand's places in a region that is not empty, and the one after the last. */
void ab_kernel_region_bounds(const abele_region *region, size_t *first, size_t *end);

/* Visits the region's elements in the operand's view, with their places there. It allocates nothing. */
bool ab_kernel_region_select(const abele_region *region, const ab_view_index *operand,
                             ab_block_visitor *visit, void *context);

/* An index of each operand's view, in `arena`. The caller destroys each. */
ab_view_index *ab_kernel_index_operands(const ab_kernel_step *kernel, ab_arena *arena);

#endif
