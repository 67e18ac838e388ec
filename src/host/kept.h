/* Kept steps, such as those that pack weights, run before a stretch only if what they read has been written
 * since they last ran. A write to any element of a variable counts, whether a step or the host makes it. */
#ifndef AB_HOST_KEPT_H
#define AB_HOST_KEPT_H

#include "host/plan.h"

/* The step's one record, with a work that is among the host's. */
ab_kept_step *ab_kept_step_for(ab_host *host, size_t step);

/* Finds what each work spoils. All works must be known. */
void ab_kept_steps_link(ab_host *host);

/* Once they are linked: those that read a variable of the view. */
ab_kept_list ab_kept_steps_reading(ab_host *host, const ab_view *view);

void ab_kept_steps_spoil(ab_kept_list steps, size_t replica);
void ab_kept_steps_reset(ab_host *host);

/* Runs those that are not fresh. */
bool ab_kept_steps_refresh(ab_kept_list steps, const ab_frame *frame);

void ab_kept_steps_free(ab_host *host);

#endif
