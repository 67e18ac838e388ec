/* Graphcore's short vectors are GCC's. Abele's are clang's extended vectors, which have swizzles, but give
 * two expressions another meaning:
 *
 * - A cast from an integer of the vector's size should keep the bits, and not give each lane the value.
 * - `?:` should take a lane of its condition as true if it is not zero, and not only if it is negative.
 *
 * Only types show where these are, and a constant one is folded before there is any IR. So they are found in
 * the syntax tree, and edited in the text. Extended vectors that a source declares keep their own meaning, as
 * they do on an IPU. */
#ifndef AB_CODELET_ANALYSIS_CASTS_H
#define AB_CODELET_ANALYSIS_CASTS_H

#include "codelet/analysis/scan.h"
#include "codelet/analysis/syntax.h"

/* False if the tokens show that there is nothing to edit, which spares making the tree. */
bool ab_may_need_syntax(const ab_scan *scan);

/* `text` with those edits, or itself if there are none. `syntax` is its tree, and `scan` its tokens. Every
 * line keeps its number. */
const char *ab_rewrite_casts(const ab_scan *scan, const char *text, const ab_syntax *syntax, bool is_c);

#endif
