/* For tests whose codelets must not have a sanitizer's checks, which are branches and may end the process. */
#ifndef TESTS_SUPPORT_PLAIN_CODELETS_H
#define TESTS_SUPPORT_PLAIN_CODELETS_H

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

static inline int set_codelet_flags_aside(void **state)
{
    const char *flags = getenv("ABELE_CODELET_FLAGS");
    *state = flags ? strdup(flags) : NULL;
    return unsetenv("ABELE_CODELET_FLAGS");
}

static inline int restore_codelet_flags(void **state)
{
    const int result = *state ? setenv("ABELE_CODELET_FLAGS", *state, 1) : 0;
    free(*state);
    return result;
}

/* For cmocka's list. */
#define WITH_PLAIN_CODELETS(test)                                                                            \
    cmocka_unit_test_setup_teardown(test, set_codelet_flags_aside, restore_codelet_flags)

#endif
