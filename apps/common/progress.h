/* A line on the terminal that shows how far long work has got. Elsewhere, and for short work, it is silent.
 */
#ifndef APP_PROGRESS_H
#define APP_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct progress {
    const char *unit; /* "steps" */
    size_t total;
    double start, next_drawing; /* in seconds */
    bool is_drawn;
} progress;

/* From a monotonic clock. */
double seconds_now(void);

progress progress_start(const char *unit, size_t total);

void progress_update(progress *meter, size_t done);

/* Wipes the line, before a message or at the end. A later update draws it again. */
void progress_clear(progress *meter);

#endif
