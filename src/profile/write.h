/* Making a profile. */
#ifndef AB_PROFILE_WRITE_H
#define AB_PROFILE_WRITE_H

#include "profile/records.h"

#include <abele/profile.h>

/* Never fails. The profile needs neither argument afterwards. */
abele_profile *ab_profile_create(const ab_ipu_plan *plan, const ab_records *records);

/* The same, with every limit of the budget halved so many times to begin with. */
abele_profile *ab_profile_create_smaller(const ab_ipu_plan *plan, const ab_records *records,
                                         unsigned halvings);

#endif
