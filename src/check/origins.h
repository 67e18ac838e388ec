/* Definedness. An element's mark is its origin: zero if its value is defined, and otherwise a number that
 * says why it is not. Whatever moves the value moves the number with it. */
#ifndef AB_CHECK_ORIGINS_H
#define AB_CHECK_ORIGINS_H

#include "check/faults.h"
#include "check/marks.h"

/* The numbers are one for each variable that was never written, then one for each that was discarded, and
 * then one for each field of each type in each compute set, for what a vertex skipped. */
typedef struct ab_origins {
    const abele_executable *executable;
    unsigned ignored_faults; /* values that are undefined for these reasons count as defined */
    ab_marks marks;
    size_t *first_fields; /* for each vertex type, how many fields those before it have; then the total */
} ab_origins;

bool ab_origins_create(ab_origins *origins, const abele_executable *executable, unsigned ignored_faults);
void ab_origins_free(ab_origins *origins);

/* As at load, when only constants and what has an initial value are defined. */
void ab_origins_reset(const ab_origins *origins);

/* Follows a copy or a write-undef. Other steps change nothing. */
void ab_origins_follow(const ab_origins *origins, const ab_step *step, size_t replica);

void ab_origins_define(const ab_origins *origins, const ab_view *view, size_t replica);

ab_mark ab_origin_of_skipped(const ab_origins *origins, size_t set, size_t type, size_t field);

/* For an origin that is not zero: the fault of using its value, a clause such as "nothing wrote its value"
 * for the caller to free, and the fix. `variable` is where the value now is. */
ab_fault ab_origin_fault(const ab_origins *origins, ab_mark origin);
char *ab_origin_describe(const ab_origins *origins, ab_mark origin, uint32_t variable);
const char *ab_origin_hint(const ab_origins *origins, ab_mark origin);

#endif
