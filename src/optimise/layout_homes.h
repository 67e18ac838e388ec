/* Choosing each element's home. */
#ifndef AB_OPTIMISE_LAYOUT_HOMES_H
#define AB_OPTIMISE_LAYOUT_HOMES_H

#include "optimise/panels.h"

/* Adds a panel for the elements that none holds. Returns false if the homes would be in too many pieces. */
bool ab_layout_find_homes(const abele_executable *executable, ab_layout *layout);

#endif
