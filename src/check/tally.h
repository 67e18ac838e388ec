/* Faults, counted by where in the program they happen, and the report that ends a run. */
#ifndef AB_CHECK_TALLY_H
#define AB_CHECK_TALLY_H

#include "base/table.h"
#include "check/faults.h"
#include "codelet/checked.h"

/* Whole words, since it is a key. */
typedef struct ab_site {
    uintptr_t kind;      /* an ab_fault */
    const void *subject; /* the vertex type, the kernel, or whatever else the instances have in common */
    size_t field;        /* or operand, or AB_ABSENT */
    const void *caller;  /* in a codelet, or NULL */
} ab_site;

typedef struct ab_tally_entry {
    ab_site site;
    uint64_t count;

    /* Of the first instance. */
    uint64_t time;
    ab_source_line line;
    char *what; /* a sentence without its full stop, from the heap */
    const char *hint;
} ab_tally_entry;

/* For one thread. Zeroed, it is empty. */
typedef struct ab_tally {
    AB_ARRAY(ab_tally_entry) list;
    ab_table index;
    size_t latest;
} ab_tally;

/* Counts instances. If they are the site's earliest, returns its finding for the caller to describe at once;
 * otherwise NULL. */
ab_tally_entry *ab_tally_count(ab_tally *findings, ab_site site, uint64_t time, uint64_t instances);

/* Moves all of `from`'s findings to `to`, which can then only be reported or freed. */
void ab_tally_take(ab_tally *to, ab_tally *from);

/* Returns true if there are none. Otherwise it groups them by kind, subject, field and line, and fails with
 * ABELE_ERROR_RUNTIME; what that error cannot carry is logged. They are forgotten afterwards. */
bool ab_tally_report(ab_tally *findings);

void ab_tally_free(ab_tally *findings);

#endif
