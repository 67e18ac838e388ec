/* The text of abele_engine_summary. */
#ifndef AB_PROFILE_SUMMARY_H
#define AB_PROFILE_SUMMARY_H

#include "profile/records.h"

/* There must be a record for each program. The caller frees the text. */
char *ab_summary_text(const ab_ipu_plan *plan, const ab_records *records);

#endif
