/* See abele/tile_memory.h. */
#include "base/error.h"
#include "base/memory.h"
#include "ipu/parameters.h"

#include <abele/tile_memory.h>

uint64_t abele_target_element_offset(const abele_target *target, uint32_t element)
{
    if (!ab_given(target))
        return 0;
    const ab_ipu_parameters chip = ab_ipu_parameters_of(target);
    const uint64_t offset = ab_ipu_element_address(&chip, element) - chip.memory_base;
    return AB_MIN(offset, chip.memory_bytes);
}
