#include "check/tally.h"

#include "base/error.h"
#include "base/log.h"

#include <inttypes.h>
#include <string.h>

ab_tally_entry *ab_tally_count(ab_tally *findings, ab_site site, uint64_t time, uint64_t instances)
{
    if (findings->list.count == 0 ||
        memcmp(&findings->list.items[findings->latest].site, &site, sizeof site) != 0) {
        size_t *slot = ab_table_slot(&findings->index, &site, sizeof site);
        if (*slot == AB_ABSENT) {
            *slot = findings->list.count;
            AB_PUSH(&findings->list, (ab_tally_entry){.site = site, .time = UINT64_MAX});
        }
        findings->latest = *slot;
    }
    ab_tally_entry *finding = &findings->list.items[findings->latest];
    finding->count += instances;
    if (time >= finding->time)
        return NULL;
    free(finding->what);
    finding->what = NULL;
    finding->time = time;
    return finding;
}

void ab_tally_take(ab_tally *to, ab_tally *from)
{
    for (size_t i = 0; i < from->list.count; i++)
        AB_PUSH(&to->list, from->list.items[i]);
    from->list.count = 0;
    ab_tally_free(from);
}

void ab_tally_free(ab_tally *findings)
{
    for (size_t i = 0; i < findings->list.count; i++)
        free(findings->list.items[i].what);
    free(findings->list.items);
    ab_table_free(&findings->index);
    *findings = (ab_tally){0};
}

/* ---- Reporting ---- */

static int compare_times(const void *a, const void *b)
{
    const ab_tally_entry *x = *(const ab_tally_entry *const *)a, *y = *(const ab_tally_entry *const *)b;
    return x->time != y->time ? AB_COMPARE(x->time, y->time) : AB_COMPARE(x, y);
}

/* Leaves the earliest finding of each group, with the group's count, and returns how many groups there are.
 */
static size_t group(ab_tally_entry **sorted, size_t count)
{
    ab_table groups = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const ab_site *site = &sorted[i]->site;
        uintptr_t key[5] = {site->kind};
        /* Later NaNs are likely to be the first one's offspring, so all are one group. */
        if (site->kind != AB_FAULT_NON_FINITE) {
            key[1] = (uintptr_t)site->subject;
            key[2] = site->field;
            key[3] = (uintptr_t)sorted[i]->line.file;
            key[4] = (uintptr_t)sorted[i]->line.number;
        }
        size_t *slot = ab_table_slot(&groups, key, sizeof key);
        if (*slot == AB_ABSENT) {
            *slot = kept;
            sorted[kept++] = sorted[i];
        } else if (site->kind != AB_FAULT_NON_FINITE) {
            sorted[*slot]->count += sorted[i]->count;
        }
    }
    ab_table_free(&groups);
    return kept;
}

static char *describe(const ab_tally_entry *finding, size_t number)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    fprintf(out, "%zu. %s", number, ab_fault_name((ab_fault)finding->site.kind));
    if (finding->line.file)
        fprintf(out, " at %s:%d", finding->line.file, finding->line.number);
    if (finding->count > 1)
        fprintf(out, ", %" PRIu64 " times. The first", finding->count);
    fprintf(out, ":\n   %s.\n   %s.\n", finding->what, finding->hint);
    return ab_text_close(&text);
}

bool ab_tally_report(ab_tally *findings)
{
    if (findings->list.count == 0)
        return true;
    ab_tally_entry **sorted = AB_NEW(ab_tally_entry *, findings->list.count);
    for (size_t i = 0; i < findings->list.count; i++)
        sorted[i] = &findings->list.items[i];
    AB_SORT(sorted, findings->list.count, compare_times);
    const size_t count = group(sorted, findings->list.count);

    enum { ROOM = sizeof((abele_error *)NULL)->message - 300 }; /* the first and last lines need less */
    size_t used = ab_error_pending() ? ROOM : 0, logged = 0;
    ab_text text;
    FILE *out = ab_text_open(&text);
    fprintf(out, "the checker found %zu fault%s\n", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++) {
        char *entry = describe(sorted[i], i + 1);
        used += strlen(entry);
        if (used <= ROOM)
            fputs(entry, out);
        else
            ab_log(AB_LOG_ERROR, "the checker's fault %.*s", (int)strlen(entry) - 1, entry);
        logged += used > ROOM;
        free(entry);
    }
    if (logged)
        fprintf(out, "The other %zu are in the log, which is standard error by default.\n", logged);
    fputs("To allow a kind of fault, name it in ABELE_CHECK_IGNORE or in the option abele.check.ignore", out);
    char *message = ab_text_close(&text);
    abele_error_raise(ABELE_ERROR_RUNTIME, "%s", message);
    free(message);
    free(sorted);
    ab_tally_free(findings);
    return false;
}
