/* Only rank 0's standard output is shown, so what vertices print on other ranks is sent to it. */
#ifndef AB_CLUSTER_RELAY_H
#define AB_CLUSTER_RELAY_H

#include "cluster/world.h"

typedef struct ab_relay {
    bool is_open;
    int file, usual; /* where the output is caught, and where it otherwise goes */
} ab_relay;

/* For ranks other than 0. Fails with ABELE_ERROR_FILE. */
bool ab_relay_open(ab_relay *relay);

/* A zeroed relay may be closed too. */
void ab_relay_close(ab_relay *relay);

/* Sends rank 0 what is printed between the two calls. */
void ab_relay_catch(ab_relay *relay);
void ab_relay_send(ab_relay *relay, const ab_world *world);

/* On rank 0, prints the next text that `rank` sends. */
void ab_relay_print(const ab_world *world, size_t rank);

#endif
