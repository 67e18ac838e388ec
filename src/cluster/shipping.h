/* Getting a part from rank 0 to the rank that runs it. */
#ifndef AB_CLUSTER_SHIPPING_H
#define AB_CLUSTER_SHIPPING_H

#include "cluster/runner.h"

/* A worker must be waiting, or else a host. If the part is NULL, or this fails, the rank gets none. */
bool ab_ship_part(size_t rank, unsigned tag, const ab_part *part, const ab_terms *terms);

/* Sets `*runner`, to NULL if the rank gets no part or this fails. */
bool ab_receive_part(unsigned tag, ab_runner **runner);

#endif
