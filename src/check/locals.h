/* A codelet's own variables: locals that are read before they are set, and statics that workers race for. */
#ifndef AB_CHECK_LOCALS_H
#define AB_CHECK_LOCALS_H

#include "check/checker.h"

/* A local has come into scope with no value. */
void ab_watch_unset(ab_watch *watch, uintptr_t address, size_t bytes, const char *name);

/* An access to the vertex's stack. */
void ab_watch_judge_local(ab_watch *watch, uintptr_t address, size_t bytes, ab_access_kind kind,
                          const void *caller);

/* An access to a static or a global, at `offset` in its library. */
void ab_watch_variable(ab_watch *watch, size_t offset, size_t bytes, ab_access_kind kind, const void *caller);

#endif
