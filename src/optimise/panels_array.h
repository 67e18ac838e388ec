/* Panels that keep the shape of an array. */
#ifndef AB_OPTIMISE_PANELS_ARRAY_H
#define AB_OPTIMISE_PANELS_ARRAY_H

#include "optimise/panels.h"

/* For one variable whose fields are boxes with contiguous rows. Gangs whose lanes lie equally far apart share
 * a panel, and with it their halos. Returns false if the fields are not like that. */
bool ab_layout_as_array(const ab_optimised *program, ab_layout *layout);

#endif
