/* What Graphcore's clang has built in, and ours can be given only by editing the preprocessed text.
 *
 * - Assembly becomes a call to a marker, so that only the vertex types that reach it fail; the same goes for
 *   builtins that only the hardware has. Barriers and `nop` stay, as barriers.
 * - A poplar::constraint becomes a static member that reflection finds in the class and its heirs.
 * - int64_t and uint64_t become `long long`, as on an IPU.
 * - A source that declares a float2, say, of its own does not get Abele's.
 * - One that can call no builtin is spared parsing them. */
#ifndef AB_CODELET_ANALYSIS_REWRITE_H
#define AB_CODELET_ANALYSIS_REWRITE_H

#include "codelet/analysis/scan.h"

/* The member for constraint number N is this, followed by N. */
#define AB_CONSTRAINT_MEMBER "abele_constraint_"

typedef struct ab_rewriting {
    bool is_c;
    bool narrows_sizes; /* the user's size_t becomes `unsigned`, as on an IPU */
} ab_rewriting;

typedef struct ab_rewritten {
    const char *text;
    ab_scan scan; /* of the text as it was */
    ab_words constraints;
    const char *outer_assembly; /* what was dropped from outside any function */
} ab_rewritten;

/* Accepts any text, which must outlive the result. */
ab_rewritten ab_rewrite(ab_workspace *workspace, const char *text, ab_rewriting how);

#endif
