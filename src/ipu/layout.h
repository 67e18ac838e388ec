/* Where a variable's elements lie on their tiles. Those of one tile are packed into one allocation. */
#ifndef AB_IPU_LAYOUT_H
#define AB_IPU_LAYOUT_H

#include "ipu/plan.h"

typedef struct ab_ipu_layout ab_ipu_layout;

/* Adds the allocations of all variables to the plan. A field that must be bound in place can be. */
ab_ipu_layout *ab_layout_create(ab_ipu_plan *plan);
void ab_layout_destroy(ab_ipu_layout *layout);

/* Visits the block as located blocks, each with its places. */
void ab_layout_locate(const ab_ipu_layout *layout, const ab_block *block, ab_block_visitor *visit,
                      void *context);

#endif
