/* An .npy file as one of an engine's named inputs or outputs. Calls fail as the library's do. */
#ifndef ABELE_TOOL_BINDING_H
#define ABELE_TOOL_BINDING_H

#include "command.h"

typedef struct binding {
    abele_endpoint endpoint;
    const char *path; /* NULL if the command line does not name the endpoint */
    size_t replicas;  /* that have data of their own: 1 for a broadcast stream */

    char *data;                     /* as [transfer][replica][element] */
    size_t transfers;               /* that `data` has room for */
    struct binding_cursor *cursors; /* of a stream: one for each replica */
} binding;

bool binding_is_input(const binding *self);

/* "stream", "host write" or "host read" */
const char *binding_noun(const binding *self);

/* Reads an input and checks its type and shape, or checks that an output can be written. */
bool binding_open(binding *self, bool may_convert);

/* Writes a tensor or connects a stream. An output stream with no file is thrown away. The binding must then
 * stay where it is. */
bool binding_attach(binding *self, abele_engine *engine);

/* After the run: saves an output, or warns of input that was not taken. */
bool binding_finish(binding *self, abele_engine *engine);

void binding_free(binding *self);

#endif
