/* Binding whole compute sets, as plain vertices and gangs. */
#ifndef AB_HOST_SETS_H
#define AB_HOST_SETS_H

#include "host/backend.h"

/* Binds every set that runs, gives every vertex its callee, and sizes the objects and the scratch. */
void ab_bind_vertices(ab_host *host);

/* Writes every vertex object of every replica as it is at load. */
void ab_reset_vertices(const ab_host *host);

#endif
