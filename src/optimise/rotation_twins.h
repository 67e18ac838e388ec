/* Twins, for a loop whose new values lie in another shape than the old, as when only the old have halos.
 *
 * A variable is *bare* if the loop copies all of it to or from other offsets of its partners. While the loop
 * runs it then lies at those offsets of new variables of the partners' sizes, their twins, so that the copies
 * keep their offsets and the two can exchange their memory. */
#ifndef AB_OPTIMISE_ROTATION_TWINS_H
#define AB_OPTIMISE_ROTATION_TWINS_H

#include "optimise/program.h"

typedef struct ab_twins {
    ab_step_list bare, twins;
    ab_step_list entry, body, exit; /* which do what the loop does, if only the body is repeated */
} ab_twins;

/* Whether the move goes to the same offsets of another variable of the same size and type. */
bool ab_move_keeps_offsets(const ab_optimised *program, const ab_move *move);

/* Returns false if nothing is bare, or some step would find a twin harder to use. Sets that use a bare
 * variable get new vertices. The result must be freed either way. */
bool ab_twins_make(ab_optimised *program, const ab_stretch *loop, ab_twins *made);
void ab_twins_free(ab_twins *twins);

#endif
