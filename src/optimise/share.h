/* The share pass: variables whose lives do not overlap get the same memory, and unused ones get none. */
#ifndef AB_OPTIMISE_SHARE_H
#define AB_OPTIMISE_SHARE_H

#include "executable/executable.h"

/* Sets each variable's `residence` and `home`. From then on only the executable's programs, host reads and
 * host writes may touch its variables, so this is the last pass. */
void ab_share_memory(abele_executable *executable);

#endif
