/* The cores and caches that this process runs on. */
#ifndef AB_RUNTIME_MACHINE_H
#define AB_RUNTIME_MACHINE_H

#include <stddef.h>

typedef struct ab_machine {
    size_t cores;              /* that the calling thread may use now */
    size_t private_cache;      /* bytes of the second level, for one core */
    size_t shared_cache;       /* bytes of the last level */
    size_t shared_cache_cores; /* how many cores share it */
} ab_machine;

ab_machine ab_machine_here(void);

#endif
