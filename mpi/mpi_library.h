/* libabele_mpi.so: all of Abele that touches MPI. `abele launch` preloads it, and libabele finds the table of
 * src/cluster/transport.h in it. It does not link libabele.
 *
 *   lifetime.c  starts and ends MPI, in place of the program's own calls
 *   messages.c  the table
 *   input.c     gives every rank what rank 0 has on its standard input
 *   output.c    hides what the other ranks print
 *   shadows.c   and the files that they write, for the calls in files.c and file_status.c
 */
#ifndef AB_MPI_LIBRARY_H
#define AB_MPI_LIBRARY_H

#include "cluster/transport.h"

#include <mpi.h>

#define AB_EXPORTED __attribute__((visibility("default")))

ab_transport_place ab_join(const ab_transport_setup *setup);

/* Whether this process has joined and has yet to leave. */
bool ab_is_joined(void);

/* `is_crowded` if the rank shares its cores, so that waiting had better not spin. */
void ab_messages_begin(bool is_crowded);

void ab_input_begin(int rank);
void ab_input_end(void);

void ab_output_hide(const char *folder);
void ab_output_show(void);

/* Calls that come from the library that holds `exempt` still reach the real files. */
void ab_files_begin(const char *folder, const void *exempt);

/* Returns whether they were hidden before. */
bool ab_files_set_hidden(bool is_hidden);

/* Prints what could not be done, with errno, and ends the process. */
_Noreturn void ab_give_up(const char *what);

#endif
