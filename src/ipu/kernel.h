/* Kernel steps as stages. */
#ifndef AB_IPU_KERNEL_H
#define AB_IPU_KERNEL_H

#include "ipu/operators.h"

/* Makes the phases and the views of the stage in hand, whose steps do not depend on each other. */
void ab_plan_kernels(ab_operators *operators, ab_ipu_stage *stage);

#endif
