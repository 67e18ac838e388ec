#include "cluster/host_code.h"

#include "base/log.h"
#include "base/table.h"
#include "cluster/code_reach.h"
#include "executable/kernel_registry.h"

static bool log_if(bool needs_host, const char *what, const char *name)
{
    if (needs_host)
        ab_log(AB_LOG_INFO, "%s %s runs on rank 0, since it may use the host's globals", what, name);
    return needs_host;
}

static bool type_needs_host(const ab_vertex_type *type)
{
    const ab_vertex_type *known = type->module ? NULL : ab_registry_find(type->name, type->version);
    return log_if(known &&
                      (type->traits & AB_TRAIT_IN_ORDER || !ab_is_self_contained((void *)known->compute)),
                  "vertex type", type->name);
}

static bool kernel_needs_host(const abele_kernel *kernel)
{
    return log_if(!ab_is_self_contained((void *)kernel->plan) || !ab_is_self_contained((void *)kernel->run) ||
                      !ab_is_self_contained((void *)kernel->run_box) ||
                      !ab_is_self_contained((void *)kernel->touch),
                  "kernel", kernel->name);
}

ab_host_code ab_host_code_of(const abele_executable *executable, ab_arena *arena)
{
    bool *types = AB_ARENA_NEW(arena, bool, executable->vertex_types.count),
         *kernels = AB_ARENA_NEW(arena, bool, executable->steps.count), is_any = false;
    for (size_t t = 0; t < executable->vertex_types.count; t++)
        is_any |= types[t] = type_needs_host(&executable->vertex_types.items[t]);
    ab_table first_steps = {0}; /* of each kernel */
    for (size_t s = 0; s < executable->steps.count; s++) {
        const ab_step *step = &executable->steps.items[s];
        const bool is_users = step->kind == AB_STEP_KERNEL && !ab_kernel_is_built_in(step->kernel->name);
        const abele_kernel *known =
            is_users ? ab_kernel_find(step->kernel->name, step->kernel->version) : NULL;
        if (!known)
            continue;
        size_t *first = ab_table_slot(&first_steps, &known, sizeof(abele_kernel *));
        *first = AB_MIN(*first, s);
        is_any |= kernels[s] = *first < s ? kernels[*first] : kernel_needs_host(known);
    }
    ab_table_free(&first_steps);
    return (ab_host_code){types, kernels, is_any};
}
