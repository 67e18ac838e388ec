/* What popfloat means by a conversion, for compat/. */
#ifndef ABELE_POPFLOAT_H
#define ABELE_POPFLOAT_H

#include <abele/common.h>

ABELE_BEGIN_DECLARATIONS

/* The bits of the nearest half. A finite value that overflows gives a NaN or else the largest half, as on an
 * IPU. */
ABELE_API uint16_t abele_popfloat_to_half(float value, bool overflow_is_nan);

ABELE_END_DECLARATIONS

#endif
