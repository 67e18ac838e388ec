/* The kernel that runs element-wise code.
 *
 * Its operands are the outputs and then the inputs, all of one shape, and operand i is register i. The other
 * registers hold numbers and intermediate values. Its parameters are an ab_map_code. */
#ifndef AB_OPS_MAP_MAP_KERNEL_H
#define AB_OPS_MAP_MAP_KERNEL_H

#include "ops/map/formula.h"

#define AB_MAP_KERNEL "abele.map"

/* Sets the register `result`, which is no input and none of its own arguments. A number is set only once, so
 * its register is used for nothing else. If there is one output, only the last instruction sets it. */
typedef struct ab_instruction {
    ab_value value;
    uint64_t result;
} ab_instruction;

typedef struct ab_map_code {
    uint64_t output_count, register_count;
    ab_instruction instructions[];
} ab_map_code;

static inline size_t ab_map_code_length(size_t bytes)
{
    return (bytes - sizeof(ab_map_code)) / sizeof(ab_instruction);
}

#endif
