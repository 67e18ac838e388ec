/* Turns preprocessed text meant for Graphcore's compiler into text that the system's accepts.
 *
 * - Assembly becomes a call to a marker, so that only the vertex types that reach it fail; the same goes for
 *   builtins that only the hardware has. Barriers and `nop` stay, as barriers.
 * - target() attributes go, and so do loop pragmas, some of which would reorder arithmetic.
 * - A poplar::constraint becomes a static member that reflection finds in the class and its heirs.
 * - int64_t and uint64_t become `long long`, as on an IPU. */
#ifndef AB_CODELET_REWRITE_H
#define AB_CODELET_REWRITE_H

#include "codelet/compiler.h"

/* The member for constraint number N is this, followed by N. */
#define AB_CONSTRAINT_MEMBER "abele_constraint_"

typedef struct ab_rewritten {
    const char *text;
    ab_scan scan; /* of the text as it was */
    ab_words constraints;
    bool has_outer_assembly; /* some was dropped from outside any function, and may have defined symbols */
    bool needs_clang;        /* it uses an extension that gcc would ignore */
} ab_rewritten;

/* Rewrites any text, which must outlive the result. */
void ab_rewrite_text(const ab_compilation *compilation, const char *text, ab_rewritten *result);

/* Preprocesses and rewrites. Fails as the steps of compiler.h do. */
bool ab_rewrite(ab_compilation *compilation, size_t workers, ab_rewritten *result);

#endif
