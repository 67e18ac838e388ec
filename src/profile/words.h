/* Numbers and the parts of a plan, as people read them. */
#ifndef AB_PROFILE_WORDS_H
#define AB_PROFILE_WORDS_H

#include "base/size.h"
#include "codelet/worker_code.h"
#include "ipu/plan.h"

/* "1,234,567" */
ab_phrase ab_grouped(uint64_t number);

/* The same for a quantity, which is rounded, and kept from 0 to AB_LARGEST_COUNT. */
ab_phrase ab_rounded(double number);

/* "1 tile", "1,472 tiles" */
ab_phrase ab_counted(double number, const char *one, const char *many);

/* "in one run", "on each of 50 runs" */
ab_phrase ab_each_run_phrase(double runs);

/* "250 ns", "1.25 ms" */
ab_phrase ab_duration_phrase(double nanoseconds);

/* A user's name, cut to 120 bytes between two characters. */
ab_phrase ab_short_name(const char *name);

/* The same as part of another name, cut to 40. */
ab_phrase ab_inner_name(const char *name);

/* "heat.cpp:12", without the folder. */
ab_phrase ab_line_phrase(ab_code_line line);

/* Its name, or "variable 3". */
ab_phrase ab_variable_name(const abele_executable *executable, size_t variable);

/* Its name, or else what it touches; "" if there is nothing to say. */
ab_phrase ab_stage_name(const ab_ipu_plan *plan, const ab_ipu_stage *stage);

/* "compute set 'relax'" */
ab_phrase ab_step_phrase(const abele_executable *executable, const ab_step *step);
ab_phrase ab_stage_phrase(const ab_ipu_plan *plan, const ab_ipu_stage *stage);

/* Two copies that cannot merge. */
typedef struct ab_split_words {
    ab_phrase later, earlier;              /* "'halo' (grid[3, 0:9] to grid[4, 0:9])", or with no name */
    ab_phrase element;                     /* "grid[3, 7]", which both touch */
    const char *later_does, *earlier_does; /* "reads" or "writes" */
} ab_split_words;

/* There must be a hazard. */
ab_split_words ab_split_words_of(const abele_executable *executable, const ab_ipu_split *split);

#endif
