#include "runtime/backend.h"

#include "base/error.h"

bool ab_fail_interrupted(void)
{
    return ab_fail(ABELE_ERROR_RUNTIME, "the run was interrupted");
}
