/* Rewrites programs that use the floating-point mode as programs that do not, before they are lowered. */
#ifndef AB_COMPILE_FLOAT_MODE_H
#define AB_COMPILE_FLOAT_MODE_H

#include "graph/program.h"

/* What the options ask for. */
typedef struct ab_mode_options {
    unsigned initial; /* the mode at load */
    uint64_t seed;    /* 0 leaves the random state as it is */
} ab_mode_options;

bool ab_mode_options_read(ab_mode_options *options, const abele_settings *settings);

bool ab_uses_float_mode(ab_mode_options options, size_t count, abele_program *const *programs);

/* Sets each of `rewritten` to a program for the caller to release, or to NULL. It adds to the graph, which
 * ab_graph_roll_back undoes. */
bool ab_rewrite_for_float_mode(abele_graph *graph, ab_mode_options options, size_t count,
                               abele_program *const *programs, abele_program **rewritten);

#endif
