/* The element-wise operators of abele/ops/elementwise.h, with the choices that other operators need. */
#ifndef AB_OPS_MAP_MAP_H
#define AB_OPS_MAP_MAP_H

#include "ops/map/formula.h"

bool ab_map_all(abele_graph *graph, const char *name, size_t count, const abele_expr *const *exprs,
                ab_number_rule numbers, const abele_tensor **results, abele_program **steps);

abele_program *ab_assign_all(size_t count, const abele_tensor *const *to, const abele_expr *const *exprs,
                             ab_number_rule numbers);

/* `b` is cast to `b_type` before anything else. */
abele_program *ab_scaled_add(const abele_tensor *a, const abele_expr *scale_a, bool subtract,
                             const abele_tensor *b, abele_type b_type, const abele_expr *scale_b);

#endif
