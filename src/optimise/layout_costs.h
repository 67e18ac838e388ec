/* What a layout would save and cost, in one run of each program. `others` is the traffic of its variables. */
#ifndef AB_OPTIMISE_LAYOUT_COSTS_H
#define AB_OPTIMISE_LAYOUT_COSTS_H

#include "optimise/layout_traffic.h"

/* The time of its uses with the variables left alone. A step's is shared among its fields by their sizes. */
double ab_layout_row_major_ns(const ab_optimised *program, const ab_layout *layout);

/* The most that any panels could save its uses. */
double ab_layout_most_gain_ns(const ab_optimised *program, const ab_layout *layout);

/* What it would add to the other steps and to the host's copies. */
double ab_layout_others_ns(const ab_layout *layout, const ab_traffic *others);

/* What the panels that it has would save, less all that they would cost. */
double ab_layout_gain_ns(const ab_optimised *program, const ab_layout *layout, const ab_traffic *others);

#endif
