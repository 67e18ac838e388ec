/* The memory behind a remote buffer. Programs declare gigabytes and touch little, so it is only reserved. */
#ifndef AB_RUNTIME_REMOTE_BUFFER_H
#define AB_RUNTIME_REMOTE_BUFFER_H

#include "runtime/port.h"

#include <abele/engine.h>

typedef struct ab_remote_memory {
    const ab_remote_buffer *buffer;
    size_t replica_count;
    size_t row_bytes, bytes;
    char *pages; /* [replica][row][element] */
} ab_remote_memory;

/* Fails with ABELE_ERROR_MEMORY. Memory that is zeroed, or whose reserving failed, may be released too. */
bool ab_remote_reserve(ab_remote_memory *memory, const ab_remote_buffer *buffer, size_t replica_count);
void ab_remote_release(ab_remote_memory *memory);

/* One row, for the host to copy. Fails unless it exists and `bytes` is its size or ABELE_UNKNOWN_SIZE. */
void *ab_remote_row(const ab_remote_memory *memory, size_t replica, size_t row, size_t bytes);

/* Runs an AB_STEP_LOAD_ROWS or AB_STEP_STORE_ROWS in one replica. If a row is missing nothing is copied. */
size_t ab_remote_staging_bytes(const ab_step *step);
bool ab_remote_copy(const ab_remote_memory *memory, const ab_port *ports, size_t replica, char *staging);

/* The first half of that: checks the step's rows, and leaves their numbers at the start of `staging` as
 * int64_t. A step that gives no numbers takes the rows from 0 on. */
bool ab_remote_stage_rows(const ab_remote_memory *memory, const ab_port *ports, size_t replica,
                          char *staging);

#endif
