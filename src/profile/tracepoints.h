/* The process's tracepoints. They are kept from the start, because whether a profile is wanted is not known
 * until an engine is made. */
#ifndef AB_PROFILE_TRACEPOINTS_H
#define AB_PROFILE_TRACEPOINTS_H

#include <abele/common.h>

typedef struct ab_tracepoint {
    const char *channel, *label; /* they last as long as the process */
    uint32_t thread;
    bool is_value;
    uint64_t begin, end; /* of ab_nanoseconds */
    double value;
} ab_tracepoint;

typedef struct ab_tracepoints {
    ab_tracepoint *items; /* by `begin` */
    size_t count;
    uint64_t omitted;
} ab_tracepoints;

/* Those so far; the caller frees the `items`. Spans that are still open end now. */
ab_tracepoints ab_tracepoints_copy(void);

#endif
