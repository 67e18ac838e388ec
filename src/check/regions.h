/* Holding a kernel to the regions that it says its boxes touch. A fast run relies on them. */
#ifndef AB_CHECK_REGIONS_H
#define AB_CHECK_REGIONS_H

#include "ipu/replay.h"

/* Runs the kernel again in several boxes, each of which finds other values outside its regions of one operand
 * and loses what it writes there. Returns the first operand for which the written operands then differ from
 * `results`, or AB_ABSENT. The run's own operands are left as they are. */
size_t ab_find_undeclared_touch(const ab_replay_kernel_run *run, const abele_array *results);

#endif
