#include <abele/common.h>

const char *abele_version(void)
{
    return ABELE_VERSION;
}
