#include "profile/findings.h"

#include "profile/words.h"

#include <math.h>
#include <string.h>

enum { MOST_OF_A_KIND = 3 };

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

static bool read_alike(const ab_finding *a, const ab_finding *b)
{
    return strcmp(a->title, b->title) == 0 && strcmp(a->detail, b->detail) == 0;
}

/* Steps with one name and one fault, such as the two halves of a double buffer, get one finding. There are
 * few findings, since each has a good share of the whole. */
static void merge_repeats(ab_findings *findings)
{
    for (size_t f = 0; f < findings->count; f++) {
        ab_finding *first = &findings->items[f];
        size_t kept = f + 1;
        for (size_t later = kept; later < findings->count; later++) {
            if (read_alike(first, &findings->items[later])) {
                first->share = fmin(first->share + findings->items[later].share, 1);
                free_finding(&findings->items[later]);
            } else {
                findings->items[kept++] = findings->items[later];
            }
        }
        if (kept < findings->count) {
            char *detail =
                ab_format("%s This also happens in %s, and the percentage covers them all.", first->detail,
                          ab_counted((double)(findings->count - kept), "other place", "other places").text);
            free(first->detail);
            first->detail = detail;
        }
        findings->count = kept;
    }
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
        AB_PUSH(&findings, (ab_finding){.kind = "failure",
                                        .severity = AB_SEVERITY_ERROR,
                                        .title = ab_strdup("The engine failed"),
                                        .detail = ab_strdup(analysis->records->failure),
                                        .advice = "Mend that first, since the modelled cycles may include "
                                                  "steps that the run never reached.",
                                        .about = {AB_ABSENT, AB_ABSENT, AB_ABSENT}});
    ab_find_memory_faults(&findings, analysis);
    ab_find_copy_faults(&findings, analysis);
    ab_find_gathered_fields(&findings, analysis);
    ab_find_idleness(&findings, analysis);
    ab_find_code_faults(&findings, analysis);
    merge_repeats(&findings);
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
