/* A modelled schedule, drawn as text. */
#ifndef PROBE_TIMELINE_H
#define PROBE_TIMELINE_H

#include "measure.h"

/* Prints each phase, and for an exchange a line for each tile's sends and one for its receives. Of many
 * tiles, only the first and the last few are drawn. */
bool timeline_print(const probe *request, const json_t *phases);

#endif
