/* Where a codelet's hooks arrive. Each access is sent on by where it lands: the stack, the sandbox or
 * elsewhere. */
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

#endif
