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

/* Where each vertex of a type has a number: at a byte of a field, or in halves in two fields. */
typedef struct spot {
    size_t type, field, byte;
    size_t upper_field; /* or AB_ABSENT */
} spot;

typedef struct inspector {
    const abele_executable *executable;
    ab_address_space *space;
    ab_table polled; /* spots */
} inspector;

static bool has_word(const ab_field *field)
{
    return field->state && field->view.count == 1 && abele_type_size(field->view.type) == sizeof(uint32_t);
}

static size_t state_bytes(const ab_field *field)
{
    return field->state ? field->view.count * abele_type_size(field->view.type) : 0;
}

static ab_likeness likeness_in(const inspector *self, const ab_vertex *vertex, const spot *at)
{
    const ab_field *field = &vertex->fields[at->field];
    if (at->upper_field == AB_ABSENT)
        return at->byte + sizeof(uint64_t) <= state_bytes(field)
                   ? ab_likeness_at(self->space, field->view.type, (const char *)field->state + at->byte)
                   : AB_NO_ADDRESS;
    const ab_field *upper_field = &vertex->fields[at->upper_field];
    if (!has_word(field) || !has_word(upper_field))
        return AB_NO_ADDRESS;
    uint32_t lower, upper;
    memcpy(&lower, field->state, sizeof lower);
    memcpy(&upper, upper_field->state, sizeof upper);
    return upper ? ab_likeness_of(self->space, (uint64_t)upper << 32 | lower) : AB_NO_ADDRESS;
}

/* Among the indices of many vertices, a few lie in mappings by chance, and others with each start of the
 * program. So a spot holds addresses only if nearly all that could be addresses there are. */
static bool holds_addresses(inspector *self, const ab_vertex *suspect, spot at)
{
    enum { MAPPED_FOR_EACH_UNMAPPED = 7 };
    size_t *is_polled =
        likeness_in(self, suspect, &at) == AB_MAPPED ? ab_table_slot(&self->polled, &at, sizeof at) : NULL;
    if (!is_polled || *is_polled != AB_ABSENT)
        return false;
    *is_polled = true;
    size_t counts[AB_MAPPED + 1] = {0};
    for (size_t s = 0; s < self->executable->sets.count; s++) {
        const ab_compute_set *set = &self->executable->sets.items[s];
        for (const ab_vertex *vertex = set->vertices; vertex < set->vertices + set->vertex_count; vertex++)
            if (vertex->type == at.type)
                counts[likeness_in(self, vertex, &at)]++;
    }
    return counts[AB_MAPPED] >= MAPPED_FOR_EACH_UNMAPPED * counts[AB_UNMAPPED];
}

/* A codelet cannot make a pointer of narrower parts. */
static const char *reason_of_vertex(inspector *self, const ab_vertex_type *type, const ab_vertex *vertex)
{
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_field *field = &vertex->fields[f];
        if (!field->state || (type->module && !is_wide(field->view.type)))
            continue;
        for (size_t byte = 0; byte < state_bytes(field); byte += abele_type_size(field->view.type))
            if (holds_addresses(self, vertex, (spot){vertex->type, f, byte, AB_ABSENT}))
                return has_address;
        for (size_t upper = 0; upper < type->field_count && has_word(field); upper++)
            if (upper != f && holds_addresses(self, vertex, (spot){vertex->type, f, 0, upper}))
                return has_address;
    }
    return NULL;
}

static void judge_types(const abele_executable *executable, ab_address_space *space, bool *needs_host)
{
    const ab_vertex_type *types = executable->vertex_types.items;
    for (size_t t = 0; t < executable->vertex_types.count; t++)
        needs_host[t] = log_reason(reason_of_type(&types[t]), "vertex type", types[t].name);
    inspector self = {executable, .space = space};
    for (size_t s = 0; s < executable->sets.count; s++)
        for (size_t v = 0; v < executable->sets.items[s].vertex_count; v++) {
            const ab_vertex *vertex = &executable->sets.items[s].vertices[v];
            const ab_vertex_type *type = &types[vertex->type];
            if (!needs_host[vertex->type])
                needs_host[vertex->type] =
                    log_reason(reason_of_vertex(&self, type, vertex), "vertex type", type->name);
        }
    ab_table_free(&self.polled);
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
    for (size_t byte = 0; byte + sizeof(uint64_t) <= step->parameter_bytes; byte++)
        if (ab_likeness_at(space, ABELE_UINT8, (const char *)step->parameters + byte) == AB_MAPPED)
            return has_address;
    return NULL;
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
