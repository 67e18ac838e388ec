/* Between straight-line values and the map kernel's code, in both directions. */
#ifndef AB_OPS_MAP_MAP_CODE_H
#define AB_OPS_MAP_MAP_CODE_H

#include "ops/map/map_kernel.h"

typedef AB_ARRAY(ab_value) ab_values;

/* Whether it is made from other values, as a number or an input is not. */
static inline bool ab_is_computed(const ab_value *value)
{
    return ab_operation(value->operation)->arity > 0;
}

/* The code, of `*bytes` and for the caller to free, that leaves the values `results` in `output_count`
 * outputs. */
ab_map_code *ab_map_code_generate(const ab_value *values, size_t value_count, size_t input_count,
                                  size_t output_count, const size_t *results, size_t *bytes);

/* Appends the values that valid code computes. `registers` holds the value in each register: those of the
 * inputs before, and of the outputs too after. */
void ab_map_code_lift(const ab_map_code *code, size_t bytes, size_t *registers, ab_values *values);

/* Drops the values that no result needs, and renumbers the others and the inputs. Returns how many inputs are
 * left, with their old numbers in `inputs`. */
size_t ab_values_prune(ab_values *values, size_t result_count, size_t *results, size_t *inputs);

#endif
