/* Choosing the shapes for which vertex types may be compiled again. */
#ifndef AB_HOST_SPECIALISE_H
#define AB_HOST_SPECIALISE_H

#include "host/vertices.h"

/* Gives every plain vertex, in a gang or not, its callee: one for each version of its type. All begin with
 * the general entry point, and a build of the type replaces it. */
void ab_choose_callees(ab_host *host);

#endif
