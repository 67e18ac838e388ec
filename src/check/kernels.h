/* Runs a kernel between guard bytes, and finds which results rest on undefined operands. */
#ifndef AB_CHECK_KERNELS_H
#define AB_CHECK_KERNELS_H

#include "check/checker.h"

bool ab_kernels_run(ab_replay_observer *observer, const ab_replay_kernel_run *run);

#endif
