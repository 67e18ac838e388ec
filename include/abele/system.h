/* What Abele has to work with on this machine, and its cache of compiled codelets. */
#ifndef ABELE_SYSTEM_H
#define ABELE_SYSTEM_H

#include <abele/common.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_system {
    size_t struct_size; /* sizeof(abele_system), set by the caller */
    size_t cores;       /* that this thread may use; an engine starts as many threads unless it is told */
    size_t memory_bytes, free_memory_bytes; /* for tensors, within any limit of a container's */
    size_t cache_entries, cache_bytes;
    size_t cache_limit_bytes;   /* 0 if the cache is turned off */
    char cache_directory[4096]; /* empty if the environment names none; it need not exist yet */
} abele_system;

/* Fills in the rest of `system`. Fails with ABELE_ERROR_OPTION if ABELE_CACHE_LIMIT or ABELE_MEMORY_LIMIT is
 * not a size, and with ABELE_ERROR_FILE if the cache cannot be read. */
ABELE_API bool abele_system_describe(abele_system *system);

/* Removes the cache's entries, and any that a killed process left unfinished. Other files stay,
 * and running programs are unharmed. If one cannot be removed, it goes on and fails with ABELE_ERROR_FILE. */
ABELE_API bool abele_system_clear_cache(void);

ABELE_END_DECLARATIONS

#endif
