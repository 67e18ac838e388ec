/* Accesses and subscripts that are out of bounds.
 *
 * An access that lands between fields is counted and goes ahead, as nothing is there. One that would leave
 * the sandbox, or that a subscript would take into another row, stops its vertex. */
#ifndef AB_CHECK_BOUNDS_H
#define AB_CHECK_BOUNDS_H

#include "check/checker.h"

void ab_watch_note_stray(ab_watch *watch, uintptr_t address, bool is_write, const void *caller);
_Noreturn void ab_watch_stop_at_stray(ab_watch *watch, uintptr_t address, bool is_write, const void *caller);

/* Judges an index that is outside the `size` elements, or rows, at `data`. */
void ab_watch_subscript(ab_watch *watch, uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row,
                        const void *caller);

#endif
