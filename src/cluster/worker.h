/* A rank that runs no program. It has a thread for each of the host's engines, which does as rank 0 says. */
#ifndef AB_CLUSTER_WORKER_H
#define AB_CLUSTER_WORKER_H

/* Returns when the host exits. */
void ab_worker_serve(void);

#endif
