/* Numbers and the parts of a plan, as people read them. */
#ifndef AB_PROFILE_WORDS_H
#define AB_PROFILE_WORDS_H

#include "base/text.h"
#include "ipu/plan.h"

/* "1,234,567" */
ab_phrase ab_grouped(uint64_t number);

/* The same for a quantity, which is rounded, and kept from 0 to AB_LARGEST_COUNT. */
ab_phrase ab_rounded(double number);

/* "1 tile", "1,472 tiles" */
ab_phrase ab_counted(double number, const char *one, const char *many);

/* "512 bytes", "12.0 KiB" */
ab_phrase ab_bytes_phrase(double bytes);

/* "250 ns", "1.25 ms" */
ab_phrase ab_duration_phrase(double nanoseconds);

/* A user's name, cut to 120 bytes between two characters. */
ab_phrase ab_short_name(const char *name);

/* Its name, or "variable 3". */
ab_phrase ab_variable_name(const abele_executable *executable, size_t variable);

/* "grid[3, 0:100]" */
ab_phrase ab_region_phrase(const abele_executable *executable, const ab_block *block);

/* "'halo' (grid[3, 0:100] to grid[4, 0:100])", or what is in the brackets if it has no name. */
ab_phrase ab_copy_phrase(const abele_executable *executable, size_t step);

/* Its name, or else what it touches; "" if there is nothing to say. */
ab_phrase ab_stage_name(const ab_ipu_plan *plan, const ab_ipu_stage *stage);

/* "compute set 'relax'" */
ab_phrase ab_step_phrase(const abele_executable *executable, const ab_step *step);
ab_phrase ab_stage_phrase(const ab_ipu_plan *plan, const ab_ipu_stage *stage);

/* "the copy ... reads grid[3, 7], which the copy ... writes", for the caller to free. There must be a hazard.
 */
char *ab_describe_split(const abele_executable *executable, const ab_ipu_split *split);

#endif
