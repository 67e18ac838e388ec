/* Messages between hosts that match by name, so that threads may use different names at once. Names that
 * begin with a line break are the library's own. */
#ifndef AB_CLUSTER_LETTERS_H
#define AB_CLUSTER_LETTERS_H

#include "cluster/world.h"

void ab_letter_send(size_t peer, const char *name, const void *data, size_t bytes);

/* Waits for the peer's next letter of this name. One of another size ends the job. */
void ab_letter_take(size_t peer, const char *name, void *data, size_t bytes);

/* All hosts call these. In the second, `all` has `bytes` for each rank, of which each fills in its own. */
void ab_letters_broadcast(const char *name, void *data, size_t bytes, size_t root);
void ab_letters_gather(const char *name, void *all, size_t bytes);

#endif
