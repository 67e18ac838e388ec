#include "cluster/host_code.h"

#include "base/log.h"
#include "base/table.h"
#include "cluster/addresses.h"
#include "cluster/code_reach.h"
#include "executable/kernel_registry.h"

#include <string.h>

/* Each of the functions named `reason_` returns one of these, or NULL. */
static const char uses_globals[] = "it may use the host's globals",
                  has_address[] = "it is given a number that may be an address in the host",
                  has_wide_tensor[] = "its 64-bit integers may be addresses in the host";

static bool log_reason(const char *reason, const char *what, const char *name)
{
    if (reason)
        ab_log(AB_LOG_INFO, "%s %s runs on rank 0, since %s", what, name, reason);
    return reason != NULL;
}

/* What a tensor will hold cannot be known beforehand. */
static bool is_wide(abele_type type)
{
    return type == ABELE_INT64 || type == ABELE_UINT64;
}

/* ---- Vertices ---- */

static const char *reason_of_type(const ab_vertex_type *type)
{
    if (type->module)
        return type->traits & AB_TRAIT_PROCESS ? uses_globals : NULL;
    const ab_vertex_type *known = ab_registry_find(type->name, type->version);
    if (known && (type->traits & AB_TRAIT_IN_ORDER || !ab_is_self_contained((void *)known->compute)))
        return uses_globals;
    for (size_t f = 0; f < type->field_count; f++)
        if (type->fields[f].role != ABELE_STATE && is_wide(type->fields[f].type))
            return has_wide_tensor;
    return NULL;
}

static bool has_word(const ab_field *field)
{
    return field->state && field->view.count == 1 && abele_type_size(field->view.type) == sizeof(uint32_t);
}

/* Whether some field may have the upper half of an address, of which `low` has the rest. */
static bool completes_address(ab_address_space *space, const ab_vertex *vertex, size_t count,
                              const ab_field *low)
{
    for (const ab_field *high = vertex->fields; high < vertex->fields + count; high++)
        if (high != low && has_word(high)) {
            uint32_t halves[2];
            memcpy(&halves[0], low->state, sizeof *halves);
            memcpy(&halves[1], high->state, sizeof *halves);
            if (halves[1] && ab_may_be_address(space, (uint64_t)halves[1] << 32 | halves[0]))
                return true;
        }
    return false;
}

/* A codelet cannot make a pointer of narrower parts. */
static const char *reason_of_vertex(ab_address_space *space, const ab_vertex_type *type,
                                    const ab_vertex *vertex)
{
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_field *field = &vertex->fields[f];
        if (!field->state || (type->module && !is_wide(field->view.type)))
            continue;
        if (ab_may_hold_address(space, field->view.type, field->view.count, field->state) ||
            (has_word(field) && completes_address(space, vertex, type->field_count, field)))
            return has_address;
    }
    return NULL;
}

static void judge_types(const abele_executable *executable, ab_address_space *space, bool *needs_host)
{
    const ab_vertex_type *types = executable->vertex_types.items;
    for (size_t t = 0; t < executable->vertex_types.count; t++)
        needs_host[t] = log_reason(reason_of_type(&types[t]), "vertex type", types[t].name);
    for (size_t s = 0; s < executable->sets.count; s++)
        for (size_t v = 0; v < executable->sets.items[s].vertex_count; v++) {
            const ab_vertex *vertex = &executable->sets.items[s].vertices[v];
            const ab_vertex_type *type = &types[vertex->type];
            if (!needs_host[vertex->type])
                needs_host[vertex->type] =
                    log_reason(reason_of_vertex(space, type, vertex), "vertex type", type->name);
        }
}

/* ---- Kernels ---- */

static const char *reason_of_kernel(const abele_kernel *kernel)
{
    return ab_is_self_contained((void *)kernel->plan) && ab_is_self_contained((void *)kernel->run) &&
                   ab_is_self_contained((void *)kernel->run_box) &&
                   ab_is_self_contained((void *)kernel->touch)
               ? NULL
               : uses_globals;
}

static const char *reason_of_step(ab_address_space *space, const ab_kernel_step *step)
{
    for (size_t o = 0; o < step->operand_count; o++)
        if (is_wide(step->operands[o].view.type))
            return has_wide_tensor;
    return ab_may_hold_address(space, ABELE_UINT8, step->parameter_bytes, step->parameters) ? has_address
                                                                                            : NULL;
}

static void judge_kernels(const abele_executable *executable, ab_address_space *space, bool *needs_host)
{
    ab_table verdicts = {0}; /* on each kernel's code */
    for (size_t s = 0; s < executable->steps.count; s++) {
        const ab_step *step = &executable->steps.items[s];
        const bool is_users = step->kind == AB_STEP_KERNEL && !ab_kernel_is_built_in(step->kernel->name);
        const abele_kernel *known =
            is_users ? ab_kernel_find(step->kernel->name, step->kernel->version) : NULL;
        if (!known)
            continue;
        size_t *verdict = ab_table_slot(&verdicts, &known, sizeof(abele_kernel *));
        if (*verdict == AB_ABSENT)
            *verdict = log_reason(reason_of_kernel(known), "kernel", known->name);
        needs_host[s] =
            *verdict || log_reason(reason_of_step(space, step->kernel), "a step of kernel", known->name);
    }
    ab_table_free(&verdicts);
}

ab_host_code ab_host_code_of(const abele_executable *executable, ab_arena *arena)
{
    const size_t types = executable->vertex_types.count, count = types + executable->steps.count;
    bool *needs_host = AB_ARENA_NEW(arena, bool, count), is_any = false;
    ab_address_space space = {0};
    judge_types(executable, &space, needs_host);
    judge_kernels(executable, &space, needs_host + types);
    free(space.items);
    for (size_t n = 0; n < count; n++)
        is_any |= needs_host[n];
    return (ab_host_code){needs_host, needs_host + types, is_any};
}
