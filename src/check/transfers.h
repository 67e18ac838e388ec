/* Follows values to and from the host, remote buffers, predicates and other replicas. */
#ifndef AB_CHECK_TRANSFERS_H
#define AB_CHECK_TRANSFERS_H

#include "check/checker.h"

void ab_transfers_read(ab_replay_observer *observer, const ab_step *step, const ab_view *view, size_t replica,
                       const void *values);
void ab_transfers_write(ab_replay_observer *observer, const ab_step *step, const ab_view *view,
                        size_t replica, const void *values);

/* Sets the origins of a row of a remote buffer. NULL defines all of it. */
void ab_transfers_store_row(ab_checker *checker, size_t buffer, size_t replica, size_t row,
                            const ab_mark *origins);

/* Defines every row. */
void ab_transfers_reset(ab_checker *checker);

/* If the run seeks one, notes the first NaN or infinity among the `values` that `author` gives a view. */
void ab_seek_non_finite(ab_checker *checker, const char *author, const ab_view *view, size_t replica,
                        const void *values);

#endif
