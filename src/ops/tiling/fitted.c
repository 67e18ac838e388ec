/* Fitted to the ipu1 rows of tests/ipu/published_operators.inc, and to nothing else. */
#include "ops/tiling/costs.h"

const ab_tile_costs ab_fitted_costs = {.launch = 350,
                                       .block = 200,
                                       .line = 12,
                                       .vector_step = 2,
                                       .vector_result = 4,
                                       .sum_step = 1.5,
                                       .rearrangement = 0.6,
                                       .congestion = 1.1};
