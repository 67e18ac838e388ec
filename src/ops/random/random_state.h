/* Which part of the generators' state belongs to a subgraph. See also abele_poprand_state. */
#ifndef AB_OPS_RANDOM_RANDOM_STATE_H
#define AB_OPS_RANDOM_RANDOM_STATE_H

#include <abele/graph.h>

/* The four words of the first worker of the graph's first tile, whose number in the whole graph is `*tile`.
 */
const abele_tensor *ab_first_worker_state(abele_graph *graph, size_t *tile);

#endif
