/* A map's code as C, for a compiler to make a loop that keeps its values in registers.
 *
 * The text comes from the same formulas as the primitives, so the values are the interpreter's, but for which
 * NaN a NaN is. Operations that need a library still call their primitives, a strip of a row at a time. */
#ifndef AB_OPS_MAP_MAP_SOURCE_H
#define AB_OPS_MAP_MAP_SOURCE_H

#include "ops/map/map_formulas.h"
#include "ops/map/map_kernel.h"

#include <stdio.h>

/* Memory that a loop asks the cache for while it computes, so much for each AB_MAP_STRIP elements. */
typedef struct ab_map_lookahead {
    const char *next;
    size_t bytes_per_strip;
} ab_map_lookahead;

#define AB_MAP_STRIP 256

/* Does `rows` rows, each `row_bytes[o]` after the last in operand o. */
typedef void ab_map_loop(char *const *operands, const ptrdiff_t *row_bytes, size_t rows, size_t columns,
                         ab_primitive *const *primitives, ab_map_lookahead *lookahead);

/* Valid code, and operands of which only the types and the strides of the last dimension matter. */
typedef struct ab_map_loop_request {
    const ab_map_code *code;
    size_t code_bytes, operand_count;
    const abele_array *operands;

    bool looks_ahead;
    /* Bit o is set if output o, of stride 1, is to be written past the caches, which saves reading it first.
     * Other threads may not see it until this one has called ab_map_end_streaming. */
    uint32_t streamed;
} ab_map_loop_request;

/* What to pass as the loop's primitives, or NULL if no loop can be written for this code. */
ab_primitive *const *ab_map_loop_primitives(const ab_map_loop_request *request, ab_arena *arena);

/* After ab_map_loops_begin. */
void ab_map_loop_write(FILE *out, const char *symbol, const ab_map_loop_request *request);

void ab_map_end_streaming(void);

#endif
