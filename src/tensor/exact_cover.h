/* Whether regions divide a run of elements among themselves, found without comparing any two. */
#ifndef AB_TENSOR_EXACT_COVER_H
#define AB_TENSOR_EXACT_COVER_H

#include "tensor/region.h"

/* Whether the regions, of one variable, hold each of its first `count` elements once and no others. */
bool ab_regions_cover_exactly(const ab_regions *regions, int64_t count);

#endif
