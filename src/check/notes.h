/* Counting the faults of the vertex in hand, and putting the first of each into words. `caller` may be NULL.
 */
#ifndef AB_CHECK_NOTES_H
#define AB_CHECK_NOTES_H

#include "check/checker.h"

/* Returns the finding if it is yet to be described, and otherwise NULL. */
ab_tally_entry *ab_watch_count(ab_watch *watch, ab_fault kind, size_t field, const void *caller);

/* The sentence goes on from "Vertex Sum on tile 3". */
__attribute__((format(printf, 4, 5))) void ab_watch_describe(const ab_watch *watch, ab_tally_entry *finding,
                                                             const char *hint, const char *format, ...);

/* "reads in[3], which is x[1][3]", and then `rest`. */
void ab_watch_describe_access(const ab_watch *watch, ab_tally_entry *finding, const char *verb, size_t place,
                              const char *rest, const char *hint);

/* Each counts and describes. */
void ab_watch_note_input_write(ab_watch *watch, size_t field, size_t place, const void *caller);
void ab_watch_note_undefined(ab_watch *watch, size_t field, size_t place, const void *caller);

#endif
