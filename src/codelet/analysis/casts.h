/* Casts of integers to short vectors. Graphcore's vectors are GCC's, so a cast from an integer of the same
 * size keeps the bits. Abele's are extended vectors, whose lanes would each get the value. */
#ifndef AB_CODELET_ANALYSIS_CASTS_H
#define AB_CODELET_ANALYSIS_CASTS_H

#include "codelet/analysis/scan.h"

/* Edits the casts that name such a vector, or an alias of one, so that they keep the bits. */
void ab_rewrite_casts(ab_scan *scan, bool is_c);

#endif
