/* The optimiser: passes over a private copy of an executable, for the host back end.
 *
 * The passes rewrite stretches, the runs of work between control flow and host IO, and choose where variables
 * are stored. The flow still follows the user's own tree, so streams, profiles and errors see the program as
 * it was written. Every value that a program or a host read can see keeps its bits. */
#ifndef AB_OPTIMISE_OPTIMISE_H
#define AB_OPTIMISE_OPTIMISE_H

#include "base/text.h"
#include "optimise/optimised.h"

/* Runs the passes but for `options->skipped_passes`. The executable must outlive the result. Fails if a
 * kernel is missing or refuses its step. */
ab_optimised *ab_optimise(const abele_executable *executable, const ab_backend_options *options,
                          ab_optimiser_aim aim);

/* ---- Naming passes ---- */

#define AB_ALL_PASSES (~0U)

/* Sets a bit for each pass in a list such as "fuse, share" or "all". Returns false, with no error, at any
 * other word. The first pass, "input", changes nothing. */
bool ab_passes_parse(const char *list, unsigned *passes);

/* "input, forward, ..." */
ab_phrase ab_passes_phrase(void);

#endif
