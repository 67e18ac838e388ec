/* Judges the accesses that a codelet's hooks pass on. */
#ifndef AB_CHECK_ACCESS_H
#define AB_CHECK_ACCESS_H

#include "check/checker.h"

/* Until this is called again, with NULL, the hooks on this thread report to `watch`. They may leave the
 * vertex by way of its `stop`. */
void ab_watch_attach(ab_watch *watch);

void ab_hook_access(uintptr_t address, size_t bytes, ab_access_kind kind, const void *caller);
void ab_hook_variable(size_t offset, size_t bytes, ab_access_kind kind, const void *caller);
void ab_hook_unset(uintptr_t address, size_t bytes, const char *name);
void ab_hook_subscript(uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row, const void *caller);

/* Each counts a fault of the vertex in hand. `caller` may be NULL. */
void ab_watch_note_stray(ab_watch *watch, uintptr_t address, bool is_write, const void *caller);
void ab_watch_note_input_write(ab_watch *watch, size_t field, size_t place, const void *caller);
void ab_watch_note_undefined(ab_watch *watch, size_t field, size_t place, const void *caller);

/* Looks for a NaN or an infinity in what `store` covers, and forgets it. */
void ab_watch_inspect_store(ab_watch *watch);

/* Counts the fault that `load` holds, and forgets it. */
void ab_watch_report_load(ab_watch *watch);

#endif
