/* Fitted to the ipu1 rows of tests/ipu/published_operators.inc, and to nothing else. */
#include "ops/tiling/costs.h"

const ab_tile_costs ab_fitted_costs = {.launch = 500,
                                       .start = 800,
                                       .block = 320,
                                       .line = 12,
                                       .vector_step = 1.5,
                                       .vector_result = 4,
                                       .sum_step = 0.75,
                                       .rearrangement = 1.25};
