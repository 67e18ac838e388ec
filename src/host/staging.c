#include "host/staging.h"

#include <string.h>

void ab_staging_add(ab_host *host, ab_staging **staging, const ab_vertex_type *type, ab_staged_field field)
{
    if (!*staging) {
        *staging = AB_ARENA_NEW(&host->arena, ab_staging, 1);
        (*staging)->fields = AB_ARENA_NEW(&host->arena, ab_staged_field, type->field_count);
    }
    ab_staging *self = *staging;
    const ab_lane_runs *runs = &field.runs;
    if (field.copy.area != AB_IN_OBJECTS) {
        field.copy = (ab_location){AB_IN_SCRATCH, (ptrdiff_t)self->scratch_bytes};
        self->scratch_bytes += field.pattern
                                   ? field.pattern->scratch_bytes
                                   : ab_round_up(runs->count * runs->lanes * runs->size, AB_CACHE_LINE);
    }
    self->fields[self->count++] = field;
    self->cost_ns +=
        field.pattern ? field.pattern->cost_ns : ab_interleave_cost(runs) * (field.is_written ? 2 : 1);
    host->scratch.part_bytes = AB_MAX(host->scratch.part_bytes, self->scratch_bytes);
}

static void copy_groups(const ab_copy_group *groups, size_t count, char *to, const char *from)
{
    for (const ab_copy_group *group = groups; group < groups + count; group++)
        group->shape->run(group->shape, group->pairs, group->count, to, from);
}

void ab_staging_gather(const ab_staging *staging, void *object, char *const *areas)
{
    const char *storage = areas[AB_IN_STORAGE];
    for (const ab_staged_field *field = staging->fields; field < staging->fields + staging->count; field++) {
        char *data = areas[field->copy.area] + field->copy.offset;
        memcpy((char *)object + field->pointer, &data, sizeof data);
        if (field->pattern)
            copy_groups(field->pattern->gathers, field->pattern->gather_count, data, storage + field->origin);
        else
            ab_interleave(&field->runs, data, storage);
    }
}

void ab_staging_scatter(const ab_staging *staging, char *const *areas)
{
    char *storage = areas[AB_IN_STORAGE];
    for (const ab_staged_field *field = staging->fields; field < staging->fields + staging->count; field++) {
        if (!field->is_written)
            continue;
        const char *data = areas[field->copy.area] + field->copy.offset;
        if (field->pattern)
            copy_groups(field->pattern->scatters, field->pattern->scatter_count, storage + field->origin,
                        data);
        else
            ab_deinterleave(&field->runs, storage, data);
    }
}
