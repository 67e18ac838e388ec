/* What operators cost on a tile of an IPU. Times are in tile cycles. docs/ipu-calibration.md says which
 * figures are the chips' own and which were fitted. */
#ifndef AB_OPS_TILING_COSTS_H
#define AB_OPS_TILING_COSTS_H

#include <abele/target.h>
#include <abele/type.h>

/* The fitted figures, which hold for every chip. */
typedef struct ab_tile_costs {
    double launch;        /* of any phase of compute */
    double start;         /* for a product to clear its sums and read its list of work */
    double block;         /* for the matrix unit to take a block of weights, and its workers to start */
    double line;          /* for a worker to begin a row of a sliding window */
    double vector_step;   /* for a vector of multiply-adds, without the matrix unit */
    double vector_result; /* for each result of those */
    double sum_step;      /* for a vector of terms in a reduction */
    double rearrangement; /* for each element that changes its order */
} ab_tile_costs;

extern const ab_tile_costs ab_fitted_costs;

/* The tiles that an operator may use. */
typedef struct ab_chip {
    size_t tiles, ipus, workers;
    size_t memory_bytes, vector_bytes, exchange_bytes;
    size_t sync_cycles;
    size_t tiles_per_bus;
    size_t link_lanes; /* transfers that can leave an IPU at once, each at the exchange's rate */
    size_t wide_units; /* of the matrix unit: the columns that it sums in the type of its inputs */
} ab_chip;

ab_chip ab_chip_of(const abele_target *target);

/* The matrix unit holds `columns` by `depth` weights, and takes `cycles` for a row to pass them. */
typedef struct ab_matrix_unit {
    size_t columns, depth, cycles;
} ab_matrix_unit;

ab_matrix_unit ab_matrix_unit_of(const ab_chip *chip, abele_type input, abele_type partials);

/* For `bytes` of terms to be added, or otherwise combined, or converted. */
static inline double ab_sum_cycles(const ab_chip *chip, double bytes)
{
    return bytes / (double)chip->vector_bytes * ab_fitted_costs.sum_step;
}

/* For an exchange, with its sync, in which the busiest tile would take `cycles` alone. */
static inline double ab_exchange_cycles(const ab_chip *chip, double cycles)
{
    const double latency = 100;
    return cycles > 0 ? (double)chip->sync_cycles + latency + cycles : 0;
}

#endif
