/* The ways in which a kernel step is put on tiles, in the order in which they are tried. Each but the last
 * returns false, having added nothing, if the step is not of its kind. */
#ifndef AB_IPU_OPERATOR_KINDS_H
#define AB_IPU_OPERATOR_KINDS_H

#include "ipu/operators.h"

/* operator_product.c: a matrix product or a convolution, as ops/tiling divides it. */
bool ab_plan_product(ab_operators *operators, const ab_operator *kernel);

/* operator_reduction.c: each tile reduces what it holds. */
bool ab_plan_reduction(ab_operators *operators, const ab_operator *kernel);

/* operator_boxes.c: a kernel that says what its boxes touch, and has enough of them. */
bool ab_plan_boxes(ab_operators *operators, const ab_operator *kernel);

/* operator_in_place.c: any other works where its operands are. */
void ab_plan_in_place(ab_operators *operators, const ab_operator *kernel);

#endif
