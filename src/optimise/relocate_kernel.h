/* Taking a kernel step to where its operands have moved. */
#ifndef AB_OPTIMISE_RELOCATE_KERNEL_H
#define AB_OPTIMISE_RELOCATE_KERNEL_H

#include "optimise/program.h"
#include "optimise/relocation.h"

/* A step that does what the kernel step does, on the homes of its operands. */
size_t ab_relocate_kernel(ab_optimised *program, ab_relocation *relocation, size_t step);

#endif
