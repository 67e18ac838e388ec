/* Messages about what the library is doing.
 *
 * ABELE_LOG_LEVEL, or else POPLAR_LOG_LEVEL, is trace, debug, info, warn (the default), err or off.
 * ABELE_LOG_DEST, or else POPLAR_LOG_DEST, is stderr (the default), stdout or a file to append to. */
#ifndef AB_BASE_LOG_H
#define AB_BASE_LOG_H

#include <stdbool.h>

typedef enum ab_log_level {
    AB_LOG_TRACE,
    AB_LOG_DEBUG,
    AB_LOG_INFO,
    AB_LOG_WARN,
    AB_LOG_ERROR,
    AB_LOG_OFF
} ab_log_level;

bool ab_log_enabled(ab_log_level level);
void ab_log(ab_log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Gives what abele_warn_once would log to `take` instead. Call it before other threads start. */
void ab_log_divert_warnings(void (*take)(const char *text));

#endif
