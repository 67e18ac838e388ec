/* The library's own side of the error convention in abele/error.h. */
#ifndef AB_BASE_ERROR_H
#define AB_BASE_ERROR_H

#include <abele/error.h>
#include <stdatomic.h>

/* Records an error and yields NULL, which also serves as false: `return ab_fail(code, format, ...)`. */
#define ab_fail(...) (abele_error_raise(__VA_ARGS__), NULL)

/* Whether `pointer` is there; if not, records that the calling function was given a null `pointer`. */
#define ab_given(pointer)                                                                                    \
    ((pointer) != NULL || ab_fail(ABELE_ERROR_ARGUMENT, "%s: %s is null", __func__, #pointer))

/* Whether a record is waiting to be taken on this thread. */
bool ab_error_pending(void);

/* Puts some context and ": " before the waiting record's message. */
void ab_error_prefix(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The waiting record's message, which stays in place; "" if there is none. */
const char *ab_error_message(void);

/* Makes a record that was taken wait again, unless it is ABELE_OK or another is waiting. */
void ab_error_restore(const abele_error *taken);

/* Carries the first error among some threads to the thread that waits for them. */
typedef struct ab_error_relay {
    atomic_bool has_error;
    abele_error error; /* written by the thread that sets the flag */
} ab_error_relay;

/* Empties it. This is all the initialisation that it needs, and is much cheaper than zeroing it. */
static inline void ab_error_relay_reset(ab_error_relay *relay)
{
    atomic_store_explicit(&relay->has_error, false, memory_order_relaxed);
}

/* Takes the calling thread's record, if it has one, and keeps it if it is the first. */
void ab_error_relay_send(ab_error_relay *relay);

/* Any thread may ask, so as to skip the rest of its work. */
static inline bool ab_error_relay_has_error(const ab_error_relay *relay)
{
    return atomic_load_explicit(&relay->has_error, memory_order_relaxed);
}

/* Call this once the senders are done. Returns true if none failed, and otherwise fails with their error. */
static inline bool ab_error_relay_receive(const ab_error_relay *relay)
{
    if (!ab_error_relay_has_error(relay))
        return true;
    ab_error_restore(&relay->error);
    return false;
}

#endif
