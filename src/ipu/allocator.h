/* Gives every allocation its address, and fills in the plan's tiles. */
#ifndef AB_IPU_ALLOCATOR_H
#define AB_IPU_ALLOCATOR_H

#include "ipu/lives.h"
#include "ipu/planner.h"

void ab_allocate_tiles(ab_planner *planner, const ab_lives *lives);

#endif
