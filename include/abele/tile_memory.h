/* How the IPU model divides a tile's memory. It is for bindings, and abele.h leaves it out. */
#ifndef ABELE_TILE_MEMORY_H
#define ABELE_TILE_MEMORY_H

#include <abele/target.h>

ABELE_BEGIN_DECLARATIONS

/* The bytes before memory element number `element`; all of the tile's if there is no such element. */
ABELE_API uint64_t abele_target_element_offset(const abele_target *target, uint32_t element);

ABELE_END_DECLARATIONS

#endif
