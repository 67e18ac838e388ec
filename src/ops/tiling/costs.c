/* See costs.h. */
#include "ops/tiling/costs.h"

#include <string.h>

/* Halves that are summed as floats use this many columns on every chip, since no more sums can be stored in
 * the time of a row. */
enum { NARROW_UNITS = 8 };

/* Each column holds this many bytes of weights. */
enum { COLUMN_BYTES = 32 };

ab_chip ab_chip_of(const abele_target *target, size_t tiles)
{
    const bool is_first_chip = strcmp(abele_target_architecture(target), "ipu1") == 0;
    return (ab_chip){.tiles = tiles,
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
