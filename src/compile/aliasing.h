/* Settles what the vertices of a set see of each other's writes. */
#ifndef AB_COMPILE_ALIASING_H
#define AB_COMPILE_ALIASING_H

#include "compile/compiler.h"

/* Refuses a set that writes an element twice, and sets the bindings of its fields. An Input that would see
 * what the set writes is turned to a temporary, and the moves that fill it are added to `snapshots`, by type.
 */
bool ab_settle_aliasing(ab_compiler *compiler, const abele_compute_set *set, ab_vertex *vertices,
                        ab_moves *snapshots);

#endif
