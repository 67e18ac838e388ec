/* Findings: what is wrong with a program, in words, with the numbers and something to try.
 *
 * A finding about time has a stake: the cycles that its cause wastes over all runs. It is made only if that
 * is a good share of the whole and no trifle in itself, so a healthy program has none. */
#ifndef AB_PROFILE_FINDINGS_H
#define AB_PROFILE_FINDINGS_H

#include "profile/analysis.h"

typedef enum ab_severity { AB_SEVERITY_NOTE, AB_SEVERITY_WARNING, AB_SEVERITY_ERROR } ab_severity;

/* Each may be AB_ABSENT. */
typedef struct ab_subject {
    size_t stage, tile, variable;
} ab_subject;

#define AB_MOST_FIGURES 6

typedef struct ab_finding {
    const char *kind;
    ab_severity severity;
    char *title, *detail; /* its own */
    const char *advice;
    double share;
    ab_subject about;
    struct {
        const char *name;
        double value;
    } figures[AB_MOST_FIGURES];
} ab_finding;

typedef AB_ARRAY(ab_finding) ab_findings;

/* The most important first, and only the first few of each kind. */
ab_findings ab_findings_of(const ab_analysis *analysis);
void ab_findings_free(ab_findings *findings);

/* ---- For the searches ---- */

/* The share of all cycles that `stake` is, or 0 if it is less than `least_share` or a trifle. */
double ab_share_at_stake(const ab_analysis *analysis, double stake, double least_share);

void ab_find_memory_faults(ab_findings *findings, const ab_analysis *analysis);
void ab_find_copy_faults(ab_findings *findings, const ab_analysis *analysis);
void ab_find_gathered_fields(ab_findings *findings, const ab_analysis *analysis);
void ab_find_code_faults(ab_findings *findings, const ab_analysis *analysis);
void ab_find_idleness(ab_findings *findings, const ab_analysis *analysis);

#endif
