/* The part of a kernel's operand that holds all that some of its boxes touch. */
#ifndef AB_CLUSTER_CROP_H
#define AB_CLUSTER_CROP_H

#include "executable/kernel_call.h"
#include "tensor/view_index.h"

/* Elements [begin, end) when the operand is taken as an array of shape `frame`. It has no padding. */
typedef struct ab_crop {
    size_t rank, frame[AB_MAX_AXES], begin[AB_MAX_AXES], end[AB_MAX_AXES];
    size_t is_strided; /* the frame is the operand's shape, and any strides do; else the places are a range */
    size_t touched;    /* elements, counted as often as they are touched */
} ab_crop;

/* Visits the regions of `box` in stage `first`, and of the whole of the stages after it, up to `end`. */
void ab_touch_boxes(const ab_kernel_call *call, size_t first, size_t end, const abele_box *box,
                    abele_region_visitor *visit, void *context);

/* Finds the crop of each operand for those. */
void ab_crops_find(ab_crop *crops, const ab_kernel_call *call, size_t first, size_t end,
                   const abele_box *box);

size_t ab_crop_count(const ab_crop *crop);

/* The place of its first element. */
size_t ab_crop_first(const ab_crop *crop);

/* The operand, cut down to the crop. */
ab_kernel_operand ab_crop_operand(const ab_crop *crop, const ab_kernel_operand *operand,
                                  const ab_view_index *view, ab_arena *arena);

/* Visits what lies in the crop of a region of the whole operand, as regions of the cropped one. */
void ab_crop_region(const ab_crop *crop, const abele_region *region, abele_region_visitor *visit,
                    void *context);

#endif
