/* Numbers of bytes, as people write and read them. */
#ifndef AB_BASE_SIZE_H
#define AB_BASE_SIZE_H

#include "base/text.h"

/* Reads a size such as 4096, 500M or 2GiB from an environment variable, and leaves `*bytes` alone if that is
 * unset or empty. Anything else fails with ABELE_ERROR_OPTION. */
bool ab_size_from_environment(const char *variable, size_t *bytes);

/* "1610612736 bytes (1.5 GiB)" */
ab_phrase ab_size_phrase(size_t bytes);

/* Three digits or more of `number`, in the largest of the units, each `step` of the last, that it has one of.
 */
ab_phrase ab_scaled_phrase(double number, double step, size_t unit_count, const char *const *units);

/* "512 bytes", "12.0 KiB" */
ab_phrase ab_bytes_phrase(double bytes);

#endif
