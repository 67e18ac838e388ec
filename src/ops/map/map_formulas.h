/* A map's operations as C expressions of `a`, `b` and `c`, whose type is `T`. */
#ifndef AB_OPS_MAP_MAP_FORMULAS_H
#define AB_OPS_MAP_MAP_FORMULAS_H

#include "ops/map/formula.h"

#include <stdio.h>

typedef struct ab_map_formula {
    const char *text;
    bool is_unsigned; /* it is computed as that, whatever the type */
} ab_map_formula;

/* Its text is NULL if the value takes a primitive. */
ab_map_formula ab_map_formula_of(const ab_value *value);

extern const char *const ab_map_type_names[];

/* Writes what formulas and loops use, which must come once before any of them. */
void ab_map_loops_begin(FILE *out);

#endif
