/* Steps as stages. Each function returns the number of a new stage. */
#ifndef AB_IPU_STAGES_H
#define AB_IPU_STAGES_H

#include "ipu/operators.h"

/* `steps` is a group of copies, a wave of kernel steps, or one other step of work. */
size_t ab_plan_work_stage(ab_operators *operators, size_t count, const size_t *steps, ab_ipu_split split);
size_t ab_plan_view_stage(ab_operators *operators, size_t step, size_t view);

#endif
