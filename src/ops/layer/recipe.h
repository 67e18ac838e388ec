/* The library's code for all the cells of a layer, and the packed weights that it needs. Recipes are shared
 * by all steps and threads of a process. */
#ifndef AB_OPS_LAYER_RECIPE_H
#define AB_OPS_LAYER_RECIPE_H

#include "ops/layer/cells.h"

/* The weights of one phase for one chunk of outputs, in one of the library's formats. */
typedef struct ab_packed_part {
    size_t phase_number;
    ab_layer_phase phase;
    ab_packing packing;
    size_t offset; /* among the chunk's floats */
} ab_packed_part;

typedef struct ab_method {
    ab_dnn_problem problem;
    size_t phase_number;
    ab_dnn_code *code; /* NULL if it is for depthwise.h */
    size_t offset;     /* of its part */
} ab_method;

typedef struct ab_layer_recipe {
    ab_layer_sizes sizes;
    abele_space cells;
    size_t phase_count;
    bool has_zeros;      /* some outputs are in no phase that has taps */
    size_t chunk_floats; /* enough for any chunk's parts; not 0 */
    AB_ARRAY(ab_packed_part) parts;
    AB_ARRAY(ab_method) methods;
    size_t users;
} ab_layer_recipe;

/* It lasts until the thread asks for another. Returns NULL if the library fails. */
const ab_layer_recipe *ab_layer_recipe_for(const ab_layer_sizes *sizes);

const ab_method *ab_layer_recipe_find(const ab_layer_recipe *recipe, const ab_dnn_problem *problem,
                                      size_t phase_number);

/* Packs the chunk of the weights that begins at output `first`. */
void ab_layer_recipe_pack(const ab_layer_recipe *recipe, const ab_strided *weights, size_t first,
                          float *packed);

#endif
