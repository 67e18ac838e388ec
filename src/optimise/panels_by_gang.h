/* Panels that each serve one gang. */
#ifndef AB_OPTIMISE_PANELS_BY_GANG_H
#define AB_OPTIMISE_PANELS_BY_GANG_H

#include "optimise/panels.h"

/* For any fields: a panel for each gang. With halos it holds the largest field, and else the written one. */
void ab_layout_by_gang(const ab_optimised *program, ab_layout *layout, bool with_halos);

#endif
