/* The vertex types and kernels that must run in the host's process.
 *
 * A worker never runs `main`, so its globals and its heap are not the host's. It is given only code that
 * names no global, and that is handed nothing which may be an address. */
#ifndef AB_CLUSTER_HOST_CODE_H
#define AB_CLUSTER_HOST_CODE_H

#include "base/memory.h"
#include "executable/executable.h"

/* Zeroed, there is none. */
typedef struct ab_host_code {
    const bool *types, *kernels; /* by vertex type and by step */
    bool is_any;
} ab_host_code;

/* The result is in `arena`. Logs a line for each that it finds. */
ab_host_code ab_host_code_of(const abele_executable *executable, ab_arena *arena);

static inline bool ab_type_needs_host(const ab_host_code *code, size_t type)
{
    return code->is_any && code->types[type];
}

static inline bool ab_kernel_needs_host(const ab_host_code *code, size_t step)
{
    return code->is_any && code->kernels[step];
}

#endif
