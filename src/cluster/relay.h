/* Catching what vertices print on a worker, so that rank 0 can print it in its turn. */
#ifndef AB_CLUSTER_RELAY_H
#define AB_CLUSTER_RELAY_H

#include <stddef.h>

/* One thread at a time is between the two, so it must wait for no other rank meanwhile. The second returns
 * the text, for the caller to free. */
void ab_relay_catch(void);
char *ab_relay_release(size_t *bytes);

#endif
