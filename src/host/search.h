/* Looking for a better schedule while a window runs.
 *
 * Nothing may run before the program does, so the first schedule rests on guesses at what vertices cost and
 * at how much the caches keep. Between passes, the search plans a rival with the measured costs, or with one
 * thing changed. The two take turns at the program's own iterations, and the faster stays. All schedules give
 * the same bits. Planning and lost time get a fixed share of the work that is done or is sure to come. When
 * the ideas run out the window is settled, and allocates nothing from then on. */
#ifndef AB_HOST_SEARCH_H
#define AB_HOST_SEARCH_H

#include "host/window.h"

/* Begins a search, unless there could be nothing to find. */
void ab_search_begin(ab_window *window);

/* Runs all the iterations of a window that has a search. */
void ab_search_run(ab_window *window, const ab_frame *frame);

/* Settles the window, if it is not yet, and frees all but its schedule. */
void ab_search_end(ab_window *window);

#endif
