#include "check/sandbox.h"

#include "base/table.h"
#include "codelet/types/layout.h"
#include "executable/field_layout.h"

#include <assert.h>

enum {
    MARGIN = 16 << 20, /* at each end, for code that has no hooks to stop it */
    OBJECT = MARGIN + AB_CACHE_LINE,
    STAGGER = 5 * AB_CACHE_LINE /* keeps fields out of each other's cache sets */
};

static size_t row_pitch(size_t bytes, size_t alignment)
{
    return ab_round_up(3 * bytes + AB_LEAST_ROW_GAP, AB_MAX(alignment, 16));
}

static size_t next_field(size_t used, size_t number)
{
    return ab_round_up(used + AB_FIELD_GAP, AB_FIELD_GAP) + number % 13 * STAGGER;
}

size_t ab_sandbox_bytes(const ab_vertex_type *type, const ab_vertex *vertex)
{
    /* A row may be placed twice, has a table entry, and loses up to a line each time that it is aligned. */
    const size_t per_row = 2 * (AB_LEAST_ROW_GAP + 2 * AB_CACHE_LINE) + sizeof(abele_row_entry);
    size_t bytes = OBJECT + type->size + 3 * AB_FIELD_GAP + MARGIN;
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_field *field = &vertex->fields[f];
        if (!ab_field_is_inline(&type->fields[f]))
            bytes += 3 * AB_FIELD_GAP + 6 * field->view.count * abele_type_size(field->view.type) +
                     per_row * field->row_count;
    }
    return ab_round_up(bytes, AB_FIELD_GAP);
}

/* ---- Placing ---- */

static size_t place_rows(const ab_sandbox *box, ab_boxed_field *boxed, size_t used)
{
    const ab_field *field = boxed->field;
    abele_rows_layout layout = {0};
    memcpy(&layout, box->home + boxed->described->offset,
           boxed->described->form == ABELE_FORM_ROWS ? sizeof layout : sizeof layout.data);
    const size_t size = boxed->element_bytes, length = field->view.count / AB_MAX(boxed->row_count, 1);
    boxed->data = box->memory + used;
    for (size_t r = 0, place = 0; r < boxed->row_count; r++) {
        const size_t count = field->row_ends ? field->row_ends[r] - place : length;
        const ptrdiff_t offset = layout.table ? layout.table[r].offset : (ptrdiff_t)r * layout.stride;
        ab_boxed_row *row = &boxed->rows[r];
        *row = (ab_boxed_row){(char *)layout.data + offset * (ptrdiff_t)size, box->memory + used,
                              count * size, place};
        if (box->packs_rows && r > 0 && row->home == row[-1].home + row[-1].bytes)
            row->data = row[-1].data + row[-1].bytes;
        used += row_pitch(row->bytes, boxed->described->alignment);
        place += count;
    }
    return used;
}

static int compare_homes(const void *a, const void *b)
{
    return AB_COMPARE((*(ab_boxed_row *const *)a)->home, (*(ab_boxed_row *const *)b)->home);
}

/* Places each group of rows that overlap on the tile again, together. */
static size_t place_overlaps(ab_sandbox *box, size_t used)
{
    box->shared_rows.count = 0;
    for (size_t f = 0; f < box->fields.count; f++) {
        ab_boxed_field *boxed = &box->fields.items[f];
        for (size_t r = 0; boxed->field->binding == AB_BIND_SHARED && r < boxed->row_count; r++)
            if (boxed->rows[r].bytes)
                AB_PUSH(&box->shared_rows, &boxed->rows[r]);
    }
    ab_boxed_row **rows = box->shared_rows.items;
    AB_SORT(rows, box->shared_rows.count, compare_homes);
    for (size_t first = 0, end = 0; first < box->shared_rows.count; first = end) {
        const char *begin = rows[first]->home, *limit = begin + rows[first]->bytes;
        for (end = first + 1; end < box->shared_rows.count && rows[end]->home < limit + box->packs_rows;
             end++)
            limit = AB_MAX(limit, rows[end]->home + rows[end]->bytes);
        if (end - first == 1)
            continue;
        used += (uintptr_t)begin % AB_CACHE_LINE;
        for (size_t r = first; r < end; r++)
            rows[r]->data = box->memory + used + (rows[r]->home - begin);
        used = ab_round_up(used + row_pitch((size_t)(limit - begin), 1), AB_CACHE_LINE);
    }
    return used;
}

/* Notes where the field now begins, and returns whether its rows are still evenly spaced. */
static bool survey(ab_boxed_field *boxed)
{
    const ab_boxed_row *rows = boxed->rows;
    bool is_even = !boxed->field->row_ends;
    if (boxed->row_count)
        boxed->data = rows->data;
    for (size_t r = 1; r < boxed->row_count; r++) {
        boxed->is_shuffled |= rows[r].data < rows[r - 1].data + rows[r - 1].bytes;
        is_even &= rows[r].data - rows[r - 1].data == rows[1].data - rows[0].data;
    }
    return is_even;
}

/* If one field has a table then all get one, or the entry point would make them on the stack, where each look
 * at one is slow to check. */
static void point_fields(ab_sandbox *box)
{
    bool are_even = true;
    for (size_t f = 0; f < box->fields.count; f++)
        are_even &= survey(&box->fields.items[f]);
    abele_row_entry *table = (abele_row_entry *)(box->object + ab_round_up(box->type->size, sizeof *table));
    for (size_t f = 0; f < box->fields.count; f++) {
        const ab_boxed_field *boxed = &box->fields.items[f];
        if (ab_field_is_inline(boxed->described))
            continue;
        char *member = box->object + boxed->described->offset;
        memcpy(member, &boxed->data, sizeof boxed->data);
        if (boxed->described->form != ABELE_FORM_ROWS)
            continue;
        const ptrdiff_t size = (ptrdiff_t)boxed->element_bytes;
        abele_rows_layout layout;
        memcpy(&layout, member, sizeof layout);
        layout.stride = boxed->row_count > 1 ? (boxed->rows[1].data - boxed->data) / size : 0;
        layout.table = are_even ? NULL : table;
        for (size_t r = 0; !are_even && r < boxed->row_count; r++)
            *table++ = (abele_row_entry){(boxed->rows[r].data - boxed->data) / size,
                                         (uint32_t)((ptrdiff_t)boxed->rows[r].bytes / size)};
        memcpy(member, &layout, sizeof layout);
    }
    box->object_bytes = (size_t)((char *)table - box->object);
}

/* ---- Entering and leaving ---- */

static void list_fields(ab_sandbox *box, const ab_vertex *vertex)
{
    const ab_vertex_type *type = box->type;
    size_t rows = 0, places = 0;
    for (size_t f = 0; f < type->field_count; f++) {
        rows += vertex->fields[f].row_count;
        places += vertex->fields[f].view.count;
    }
    AB_RESERVE(&box->fields, type->field_count + 1);
    AB_RESERVE(&box->rows, rows + 1);
    AB_RESERVE(&box->origins, places + 1);
    box->fields.count = type->field_count;
    box->rows.count = box->origins.count = 0;
    for (size_t f = 0; f < type->field_count; f++) {
        const abele_field *described = &type->fields[f];
        const ab_field *field = &vertex->fields[f];
        box->fields.items[f] =
            (ab_boxed_field){.described = described,
                             .field = field,
                             .element_bytes = abele_type_size(described->type),
                             .row_count = ab_field_is_inline(described) ? 0 : field->row_count,
                             .rows = box->rows.items + box->rows.count,
                             .origins = box->origins.items + box->origins.count,
                             .is_written = described->role != ABELE_INPUT};
        box->rows.count += box->fields.items[f].row_count;
        box->origins.count += field->view.count;
    }
}

void ab_sandbox_enter(ab_sandbox *box, const ab_vertex_type *type, const ab_vertex *vertex, void *home)
{
    box->type = type;
    box->home = home;
    box->object = box->memory + OBJECT;
    list_fields(box, vertex);

    size_t used = OBJECT + type->size + (box->rows.count + 1) * sizeof(abele_row_entry);
    for (size_t f = 0; f < type->field_count; f++)
        if (!ab_field_is_inline(&type->fields[f]))
            used = place_rows(box, &box->fields.items[f], next_field(used, f + 1));
    used = place_overlaps(box, next_field(used, 0));
    assert(used + MARGIN <= box->bytes);

    const size_t header = sizeof(ab_vertex_header);
    memcpy(box->object - header, box->home - header, header + type->size);
    point_fields(box);
    uint8_t *shadow = ab_shadow_of(box, box->object - header);
    memset(shadow, AB_SHADOW_READABLE, header + box->object_bytes);
    memset(shadow + header, AB_SHADOW_READABLE | AB_SHADOW_WRITABLE, type->size);
    for (const ab_boxed_row *row = box->rows.items; row < box->rows.items + box->rows.count; row++)
        memcpy(row->data, row->home, row->bytes);
}

void ab_sandbox_leave(ab_sandbox *box)
{
    for (size_t f = 0; f < box->fields.count; f++) {
        const ab_boxed_field *boxed = &box->fields.items[f];
        const abele_field *described = boxed->described;
        if (ab_field_is_inline(described))
            memcpy(box->home + described->offset, box->object + described->offset, boxed->element_bytes);
        const bool lasts = described->role != ABELE_INPUT || boxed->field->binding == AB_BIND_SHARED;
        for (const ab_boxed_row *row = boxed->rows; row < boxed->rows + boxed->row_count; row++) {
            if (boxed->is_written && lasts)
                memcpy(row->home, row->data, row->bytes);
            memset(ab_shadow_of(box, row->data), 0, row->bytes);
        }
    }
    memset(ab_shadow_of(box, box->object) - sizeof(ab_vertex_header), 0,
           sizeof(ab_vertex_header) + box->object_bytes);
}

void ab_sandbox_free(ab_sandbox *box)
{
    free(box->fields.items);
    free(box->rows.items);
    free(box->shared_rows.items);
    free(box->origins.items);
}

/* ---- Locating ---- */

static void consider(ab_spot *best, size_t field, const ab_boxed_row *row, uintptr_t address,
                     bool is_preferred)
{
    const uintptr_t begin = (uintptr_t)row->data, end = begin + row->bytes;
    const size_t distance = address < begin ? begin - address : address >= end ? address - end + 1 : 0;
    if (distance < best->distance || (distance == best->distance && is_preferred && field != best->field))
        *best = (ab_spot){field, row, 0, distance};
}

ab_spot ab_sandbox_locate(const ab_sandbox *box, uintptr_t address, bool is_write)
{
    ab_spot best = {.field = AB_ABSENT, .distance = SIZE_MAX};
    for (size_t f = 0; f < box->fields.count; f++) {
        const ab_boxed_field *boxed = &box->fields.items[f];
        size_t first = 0, end = boxed->row_count;
        while (!boxed->is_shuffled && end - first > 2) {
            const size_t middle = (first + end) / 2;
            if ((uintptr_t)boxed->rows[middle].data <= address)
                first = middle;
            else
                end = middle + 1;
        }
        for (size_t r = first; r < end; r++)
            consider(&best, f, &boxed->rows[r], address, (boxed->described->role != ABELE_INPUT) == is_write);
    }
    if (best.row) {
        const ptrdiff_t size = (ptrdiff_t)box->fields.items[best.field].element_bytes,
                        offset = (ptrdiff_t)(address - (uintptr_t)best.row->data);
        best.index = offset / size - (offset % size < 0);
    }
    return best;
}
