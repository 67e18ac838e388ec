/* Finding an executable's streams, remote buffers and the like by name. */
#ifndef AB_ENGINE_HANDLES_H
#define AB_ENGINE_HANDLES_H

#include "base/table.h"
#include "executable/executable.h"

/* Each kind has names of its own. */
typedef enum ab_handle_kind {
    AB_HANDLE_READ,
    AB_HANDLE_WRITE,
    AB_HANDLE_STREAM,
    AB_HANDLE_REMOTE_BUFFER,
    AB_HANDLE_FUNCTION,
    AB_HANDLE_KINDS
} ab_handle_kind;

typedef struct ab_handles {
    struct {
        AB_ARRAY(const char *) names;
        ab_table indices;
    } kinds[AB_HANDLE_KINDS];
} ab_handles;

/* Fills zeroed `handles`. The executable must outlive them. */
void ab_handles_index(ab_handles *handles, const abele_executable *executable);
void ab_handles_free(ab_handles *handles);

/* Sets `*index` to the handle's place in the executable's array. Fails with ABELE_ERROR_STREAM. */
bool ab_handles_find(const ab_handles *handles, ab_handle_kind kind, const char *name, size_t *index);

#endif
