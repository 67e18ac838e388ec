/* See costs.h. */
#include "ops/tiling/costs.h"

#include "base/memory.h"

#include <string.h>

/* Halves that are summed as floats use this many columns on every chip, since no more sums can be stored in
 * the time of a row. */
enum { NARROW_UNITS = 8 };

/* Each column holds this many bytes of weights. */
enum { COLUMN_BYTES = 32 };

/* Bounds the scheduler's tables when a target's clock is very slow. */
enum { MOST_LINK_LANES = 256 };

static size_t link_lanes_of(const abele_target *target)
{
    const char *name = abele_target_architecture(target);
    const uint64_t gigabytes_per_second = strcmp(name, "ipu2") == 0 || strcmp(name, "bow") == 0 ? 160 : 64;
    const uint64_t lanes = gigabytes_per_second * 1000000000 /
                           abele_target_get(target, ABELE_TARGET_CLOCK_HZ) /
                           abele_target_get(target, ABELE_TARGET_EXCHANGE_BYTES_PER_CYCLE);
    return AB_MIN(AB_MAX(lanes, 1), MOST_LINK_LANES);
}

ab_chip ab_chip_of(const abele_target *target)
{
    const bool is_first_chip = strcmp(abele_target_architecture(target), "ipu1") == 0;
    return (ab_chip){.tiles = abele_target_get(target, ABELE_TARGET_TILES),
                     .ipus = abele_target_get(target, ABELE_TARGET_IPUS),
                     .link_lanes = link_lanes_of(target),
                     .workers = abele_target_get(target, ABELE_TARGET_WORKERS),
                     .memory_bytes = abele_target_get(target, ABELE_TARGET_BYTES_PER_TILE),
                     .vector_bytes = abele_target_get(target, ABELE_TARGET_DATA_PATH_BITS) / 8,
                     .exchange_bytes = abele_target_get(target, ABELE_TARGET_EXCHANGE_BYTES_PER_CYCLE),
                     .sync_cycles = abele_target_get(target, ABELE_TARGET_SYNC_CYCLES),
                     .tiles_per_bus = abele_target_get(target, ABELE_TARGET_TILES_PER_EXCHANGE_BUS),
                     .wide_units = is_first_chip ? NARROW_UNITS : 2 * NARROW_UNITS};
}

/* These give the rated multiply-adds of a tile in a cycle: 32 and 8 for ipu1's halves and floats, and 64 and
 * 16 for those of later chips. */
ab_matrix_unit ab_matrix_unit_of(const ab_chip *chip, abele_type input, abele_type partials)
{
    const size_t size = abele_type_size(input);
    const bool is_widened = size <= 2 && partials != ABELE_HALF;
    return (ab_matrix_unit){is_widened ? NARROW_UNITS : chip->wide_units, COLUMN_BYTES / size,
                            size <= 2 ? 4 : 2 * size};
}
