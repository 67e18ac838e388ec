#include "progress.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double QUIET_SECONDS = 0.5, SECONDS_BETWEEN_DRAWINGS = 0.1;
static const char WIPE_LINE[] = "\r\033[K";

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

progress progress_start(const char *unit, size_t total)
{
    const double now = seconds_now();
    return (progress){unit, total, now, isatty(STDERR_FILENO) ? now + QUIET_SECONDS : INFINITY, false};
}

void progress_update(progress *meter, size_t done)
{
    const double now = seconds_now();
    if (now < meter->next_drawing || done == 0)
        return;
    const double fraction = (double)done / (double)meter->total;
    fprintf(stderr, "%s%3.0f%%  %zu of %zu %s, %.0f s left", WIPE_LINE, 100 * fraction, done, meter->total,
            meter->unit, (now - meter->start) * (1 - fraction) / fraction);
    meter->next_drawing = now + SECONDS_BETWEEN_DRAWINGS;
    meter->is_drawn = true;
}

void progress_clear(progress *meter)
{
    if (meter->is_drawn)
        fputs(WIPE_LINE, stderr);
    meter->is_drawn = false;
}
