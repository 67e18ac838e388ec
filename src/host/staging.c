#include "host/staging.h"

#include "codelet/gang.h"

#include <string.h>

/* ---- Planning ---- */

static size_t offset_count(const ab_staged_field *field)
{
    return field->is_listed ? field->runs.lanes : 1;
}

/* Runs that descend have a step that wraps round. */
void ab_staging_add(ab_stager *stager, ab_staged_field field, const size_t *offsets)
{
    const ab_lane_runs *runs = &field.runs;
    if (field.copy.area != AB_IN_OBJECTS) {
        field.copy = (ab_location){AB_IN_SCRATCH, (ptrdiff_t)stager->scratch_bytes};
        stager->scratch_bytes += field.pattern
                                     ? field.pattern->scratch_bytes
                                     : ab_round_up(runs->count * runs->lanes * runs->size, AB_CACHE_LINE);
    }
    for (size_t lane = 2; !field.pattern && lane < runs->lanes; lane++)
        field.is_listed |= offsets[lane] - offsets[lane - 1] != offsets[1] - offsets[0];
    field.lane_step = field.pattern || field.is_listed ? 0 : offsets[1] - offsets[0];
    AB_PUSH(&stager->fields, field);
    for (size_t o = 0; o < offset_count(&field); o++)
        AB_PUSH(&stager->offsets, offsets[o]);
    stager->cost_ns +=
        field.pattern ? field.pattern->cost_ns : ab_interleave_cost(runs) * (field.is_written ? 2 : 1);
}

static const ab_staged_field *share_fields(ab_host *host, const ab_stager *stager)
{
    enum { WORDS = 6 };
    size_t *key = AB_NEW(size_t, WORDS * stager->fields.count);
    for (size_t f = 0; f < stager->fields.count; f++) {
        const ab_staged_field *field = &stager->fields.items[f];
        const size_t flags = (size_t)field->runs.lanes << 16 | (size_t)field->runs.size << 8 |
                             (size_t)field->copy.area << 2 | (size_t)field->is_listed << 1 |
                             field->is_written;
        const size_t words[WORDS] = {field->pointer,    (size_t)field->copy.offset, (uintptr_t)field->pattern,
                                     field->runs.count, field->lane_step,           flags};
        memcpy(key + WORDS * f, words, sizeof words);
    }
    size_t *number =
        ab_table_slot(&host->binding.staging_numbers, key, WORDS * stager->fields.count * sizeof *key);
    free(key);
    if (*number == AB_ABSENT) {
        *number = host->binding.stagings.count;
        AB_PUSH(&host->binding.stagings,
                AB_ARENA_COPY(&host->arena, stager->fields.items, stager->fields.count));
    }
    return host->binding.stagings.items[*number];
}

const ab_staging *ab_staging_finish(ab_host *host, const ab_stager *stager)
{
    if (stager->fields.count == 0)
        return NULL;
    const size_t bytes = stager->offsets.count * sizeof(size_t);
    ab_staging *staging = ab_arena_alloc(&host->arena, 1, sizeof *staging + bytes);
    staging->count = stager->fields.count;
    staging->fields = share_fields(host, stager);
    memcpy(staging->offsets, stager->offsets.items, bytes);
    host->scratch.part_bytes = AB_MAX(host->scratch.part_bytes, stager->scratch_bytes);
    free(stager->fields.items);
    free(stager->offsets.items);
    return staging;
}

/* ---- Running ---- */

static void copy_groups(const ab_copy_group *groups, size_t count, char *to, const char *from)
{
    for (const ab_copy_group *group = groups; group < groups + count; group++)
        group->shape->run(group->shape, group->pairs, group->count, to, from);
}

static const size_t *starts_of(const ab_staged_field *field, const size_t *offsets,
                               size_t spare[AB_MAX_LANES])
{
    if (field->is_listed)
        return offsets;
    for (size_t lane = 0, start = *offsets; lane < field->runs.lanes; lane++, start += field->lane_step)
        spare[lane] = start;
    return spare;
}

void ab_staging_gather(const ab_staging *staging, void *object, char *const *areas)
{
    const char *storage = areas[AB_IN_STORAGE];
    const size_t *offsets = staging->offsets;
    for (const ab_staged_field *field = staging->fields; field < staging->fields + staging->count; field++) {
        char *data = areas[field->copy.area] + field->copy.offset;
        size_t spare[AB_MAX_LANES];
        memcpy((char *)object + field->pointer, &data, sizeof data);
        if (field->pattern)
            copy_groups(field->pattern->gathers, field->pattern->gather_count, data, storage + *offsets);
        else
            ab_interleave(&field->runs, starts_of(field, offsets, spare), data, storage);
        offsets += offset_count(field);
    }
}

void ab_staging_scatter(const ab_staging *staging, char *const *areas)
{
    char *storage = areas[AB_IN_STORAGE];
    const size_t *offsets = staging->offsets;
    for (const ab_staged_field *field = staging->fields; field < staging->fields + staging->count; field++) {
        const char *data = areas[field->copy.area] + field->copy.offset;
        size_t spare[AB_MAX_LANES];
        if (field->is_written && field->pattern)
            copy_groups(field->pattern->scatters, field->pattern->scatter_count, storage + *offsets, data);
        else if (field->is_written)
            ab_deinterleave(&field->runs, starts_of(field, offsets, spare), storage, data);
        offsets += offset_count(field);
    }
}
