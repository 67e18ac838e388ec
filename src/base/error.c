/* The calling thread's error record. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local abele_error record;

void abele_error_raise(abele_error_code code, const char *format, ...)
{
    if (record.code != ABELE_OK)
        return;
    record.code = code == ABELE_OK ? ABELE_ERROR_ARGUMENT : code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record.message, sizeof record.message, format, arguments);
    va_end(arguments);
}

abele_error_code abele_error_take(abele_error *error)
{
    const abele_error_code code = record.code;
    if (error)
        *error = record;
    record.code = ABELE_OK;
    record.message[0] = '\0';
    return code;
}

int abele_error_report(void)
{
    if (record.code != ABELE_OK)
        fprintf(stderr, "abele: error: %s\n", record.message);
    return abele_error_take(NULL) != ABELE_OK;
}

bool ab_error_pending(void)
{
    return record.code != ABELE_OK;
}

void ab_error_prefix(const char *format, ...)
{
    char context[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    abele_error cause;
    if (abele_error_take(&cause) != ABELE_OK)
        abele_error_raise(cause.code, "%s: %s", context, cause.message);
}

const char *ab_error_message(void)
{
    return record.message;
}

void ab_error_restore(const abele_error *taken)
{
    if (taken->code != ABELE_OK)
        abele_error_raise(taken->code, "%s", taken->message);
}

void ab_error_relay_send(ab_error_relay *relay)
{
    if (ab_error_pending())
        abele_error_take(atomic_exchange(&relay->has_error, true) ? NULL : &relay->error);
}
