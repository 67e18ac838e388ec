/* A layer: a convolution or a product of halves or floats, in one form for the fast kernels.
 *
 * Its work is divided into cells by its shapes alone. A cell is made by the same library calls on the same
 * dense data wherever the operands lie, so neither cuts nor layouts change a bit. Operands that are not
 * stored as a call needs them pass through scratch memory. */
#ifndef AB_OPS_LAYER_LAYER_H
#define AB_OPS_LAYER_LAYER_H

#include "ops/layer/transfer.h"
#include "ops/window.h"

#define AB_MOST_FIELDS 3

/* The dimensions of each operand. Of the weights, AB_IMAGE counts a group's outputs and AB_CHANNEL its
 * inputs. */
enum { AB_IMAGE, AB_GROUP, AB_CHANNEL, AB_FIELD, AB_LAYER_RANK = AB_FIELD + AB_MOST_FIELDS };

/* A call's operands. One more may hold the scale. */
enum { AB_OUTPUT, AB_INPUT, AB_WEIGHTS, AB_LAYER_OPERANDS };

typedef struct ab_layer_sizes {
    size_t shapes[AB_LAYER_OPERANDS][AB_LAYER_RANK];
    size_t rank; /* spatial; the dimensions after these have extent 1 and ab_layer_unit_slide */
    ab_slide slides[AB_MOST_FIELDS];
    size_t is_half; /* the input of a convolution, as the program has it; a whole word leaves no padding */
} ab_layer_sizes;

#define ab_layer_unit_slide ((ab_slide){.end = 1, .per_output = 1, .per_tap = 1, .dilation = 1})

/* The dimensions of an operand as it is stored, outermost first. */
typedef struct ab_layer_order {
    uint8_t dims[AB_LAYER_RANK];
} ab_layer_order;

#define AB_CHANNELS_FIRST                                                                                    \
    ((ab_layer_order){{AB_IMAGE, AB_GROUP, AB_CHANNEL, AB_FIELD, AB_FIELD + 1, AB_FIELD + 2}})
#define AB_CHANNELS_LAST                                                                                     \
    ((ab_layer_order){{AB_IMAGE, AB_FIELD, AB_FIELD + 1, AB_FIELD + 2, AB_GROUP, AB_CHANNEL}})
#define AB_IMAGES_LAST                                                                                       \
    ((ab_layer_order){{AB_CHANNEL, AB_FIELD, AB_FIELD + 1, AB_FIELD + 2, AB_GROUP, AB_IMAGE}})
#define AB_GROUPS_FIRST                                                                                      \
    ((ab_layer_order){{AB_GROUP, AB_IMAGE, AB_CHANNEL, AB_FIELD, AB_FIELD + 1, AB_FIELD + 2}})

typedef struct ab_layer {
    ab_layer_sizes sizes;
    ab_layer_order orders[AB_LAYER_OPERANDS];
    uint16_t accumulates; /* output = scale * sums, plus the output if this is set */
    double scale;

    /* If it is not 0, the weights operand is what ab_layer_pack made, with so many floats for each cell along
     * the output channels. */
    size_t packed_floats;
} ab_layer;

static inline size_t ab_field_places(const size_t *shape)
{
    return shape[AB_FIELD] * shape[AB_FIELD + 1] * shape[AB_FIELD + 2];
}

/* ---- For the two methods ---- */

/* Part of an operand, in the layer's dimensions. */
typedef struct ab_layer_part {
    size_t begin[AB_LAYER_RANK], end[AB_LAYER_RANK];
} ab_layer_part;

ab_layer_part ab_layer_whole(const ab_layer *layer, size_t operand);
void ab_layer_visit(const ab_layer *layer, size_t operand, const ab_layer_part *part,
                    abele_region_visitor *visit, void *context);

ab_strided ab_layer_array(const ab_layer *layer, const abele_array *array, size_t operand, bool is_strided);

/* Floats of that shape and order with no gaps. */
ab_strided ab_dense_floats(void *data, const size_t *shape, ab_layer_order order);

/* Whether the two would hold an array of that shape alike. */
bool ab_lie_alike(const size_t *shape, const ab_strided *a, const ab_strided *b);

#endif
