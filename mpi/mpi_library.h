/* libabele_mpi.so: all of Abele that touches MPI. `abele launch` preloads it, and libabele finds the table of
 * src/cluster/transport.h in it. It does not link libabele.
 *
 *   start.c     lets a worker serve in place of `main`
 *   lifetime.c  starts MPI, in place of the program's own calls
 *   messages.c  passes messages, and ends MPI
 */
#ifndef AB_MPI_LIBRARY_H
#define AB_MPI_LIBRARY_H

#include "cluster/transport.h"

#include <mpi.h>

#define AB_EXPORTED __attribute__((visibility("default")))

bool ab_before_main(void (*call)(void));
ab_transport_place ab_join(const ab_transport_setup *setup);

/* `is_crowded` if the rank shares its cores, so that waiting had better not spin. */
void ab_messages_begin(bool is_crowded);

/* Ends the process with an error message. */
_Noreturn void ab_give_up(const char *message);

#endif
