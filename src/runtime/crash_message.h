/* The words for a crash. */
#ifndef AB_RUNTIME_CRASH_MESSAGE_H
#define AB_RUNTIME_CRASH_MESSAGE_H

#include "runtime/running.h"

typedef struct ab_crash {
    int signal;
    bool has_address;
    uintptr_t address;
    bool is_stack_overflow;
} ab_crash;

/* Writes to standard error. A signal handler may call it. */
void ab_crash_describe(const ab_running_code *running, const ab_crash *crash);

#endif
