/* The one spelling of a vertex type's name. Users, gcc and clang each write template arguments their own way:
 * `Sum<uint32_t, 4u>`, `Sum<unsigned int, 4>` and `Sum<unsigned,4U>` are all `Sum<unsigned int,4>`. */
#ifndef AB_CODELET_TYPES_NAMES_H
#define AB_CODELET_TYPES_NAMES_H

#include "base/arena.h"

/* Accepts any text. As on an IPU, `long` and `size_t` are the 32-bit types. */
const char *ab_canonical_name(ab_arena *arena, const char *name);

#endif
