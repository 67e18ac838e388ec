/* The library's own side of the error convention in abele/error.h. */
#ifndef AB_BASE_ERROR_H
#define AB_BASE_ERROR_H

#include <abele/error.h>

/* Records an error and yields NULL, which also serves as false: `return ab_fail(code, format, ...)`. */
#define ab_fail(...) (abele_error_raise(__VA_ARGS__), NULL)

/* Whether `pointer` is there; if not, records that the calling function was given a null `pointer`. */
#define ab_given(pointer)                                                                                    \
    ((pointer) != NULL || ab_fail(ABELE_ERROR_ARGUMENT, "%s: %s is null", __func__, #pointer))

/* Whether a record is waiting to be taken on this thread. */
bool ab_error_pending(void);

/* Puts some context and ": " before the waiting record's message. */
void ab_error_prefix(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
