#include "profile/findings.h"

#include <math.h>
#include <string.h>

/* Ten thousand cycles are under ten microseconds, which is less than starting a run takes. */
enum { TRIFLING_CYCLES = 10000, MOST_OF_A_KIND = 3 };

double ab_share_at_stake(const ab_analysis *analysis, double stake, double least_share)
{
    const bool matters = stake >= TRIFLING_CYCLES && stake >= least_share * analysis->serial_cycles;
    return matters ? fmin(stake / analysis->serial_cycles, 1) : 0;
}

static int compare_findings(const void *left, const void *right)
{
    const ab_finding *a = left, *b = right;
    if (a->severity != b->severity)
        return AB_COMPARE(b->severity, a->severity);
    if (a->share != b->share)
        return AB_COMPARE(b->share, a->share);
    return a->about.stage != b->about.stage ? AB_COMPARE(a->about.stage, b->about.stage)
                                            : strcmp(a->title, b->title);
}

static void free_finding(ab_finding *finding)
{
    free(finding->title);
    free(finding->detail);
}

static void keep_first_of_each_kind(ab_findings *findings)
{
    size_t kept = 0;
    for (size_t f = 0; f < findings->count; f++) {
        size_t alike = 0;
        for (size_t k = 0; k < kept; k++)
            alike += strcmp(findings->items[k].kind, findings->items[f].kind) == 0;
        if (alike < MOST_OF_A_KIND)
            findings->items[kept++] = findings->items[f];
        else
            free_finding(&findings->items[f]);
    }
    findings->count = kept;
}

ab_findings ab_findings_of(const ab_analysis *analysis)
{
    ab_findings findings = {0};
    if (analysis->records->failure)
        AB_PUSH(
            &findings,
            (ab_finding){.kind = "failure",
                         .severity = AB_SEVERITY_ERROR,
                         .title = ab_strdup("The engine failed"),
                         .detail = ab_strdup(analysis->records->failure),
                         .advice = "A run that failed counts the loops that it was in as if they had ended.",
                         .about = {AB_ABSENT, AB_ABSENT, AB_ABSENT}});
    ab_find_memory_faults(&findings, analysis);
    ab_find_copy_faults(&findings, analysis);
    ab_find_gathered_fields(&findings, analysis);
    ab_find_idleness(&findings, analysis);
    AB_SORT(findings.items, findings.count, compare_findings);
    keep_first_of_each_kind(&findings);
    return findings;
}

void ab_findings_free(ab_findings *findings)
{
    for (size_t f = 0; f < findings->count; f++)
        free_finding(&findings->items[f]);
    free(findings->items);
}
