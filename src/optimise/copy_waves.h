/* Sorting consecutive copy steps into waves, each of which depends only on earlier ones. */
#ifndef AB_OPTIMISE_COPY_WAVES_H
#define AB_OPTIMISE_COPY_WAVES_H

#include "optimise/program.h"

/* The wave of each step, counted from 0 with none left out. The caller frees it. */
size_t *ab_find_copy_waves(const ab_optimised *program, const size_t *steps, size_t count);

#endif
