/* Pads the long rows of variables that stay row-major, so that what vertices write begins on cache lines. A
 * vector that is stored across two lines takes about twice as long. */
#ifndef AB_OPTIMISE_LAYOUT_PADDING_H
#define AB_OPTIMISE_LAYOUT_PADDING_H

#include "optimise/panels.h"

typedef AB_ARRAY(ab_layout *) ab_layout_list;

/* Gives an empty layout one panel for each variable that gains, and of which `others` hold nothing. Fields
 * keep their alignment, and what was contiguous in one stays so. */
void ab_layout_padded(ab_optimised *program, const ab_layout_list *others, ab_layout *layout);

#endif
