/* The rule of copies about FP8 metadata, for the fields of vertices. */
#ifndef AB_GRAPH_COPY_H
#define AB_GRAPH_COPY_H

#include "graph/graph.h"

/* Makes the set end the run, naming `user`, if any part of `tensor` then has metadata other than `byte`. */
bool ab_set_require_metadata(abele_compute_set *set, const char *user, const abele_tensor *byte,
                             const abele_tensor *tensor);

#endif
