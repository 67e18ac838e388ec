/* Patterns: how a field lies in memory, counted from its first element.
 *
 * The vertices of a family have fields that differ only in where they begin. So a row table, or a list of
 * the copies that gather a field, is worked out and stored once for all the fields that it fits. */
#ifndef AB_HOST_PATTERNS_H
#define AB_HOST_PATTERNS_H

#include "host/backend.h"

typedef struct ab_pattern {
    /* For the vertex object. With several lanes they count the elements of one. */
    ptrdiff_t stride;
    const abele_row_entry *table;

    /* A staged field is gathered into scratch memory just before its vertex runs, and scattered just after
     * if it is written. The copies' bases are the field's first element and its piece of the scratch. */
    bool is_staged;
    size_t scratch_bytes, gather_count, scatter_count;
    const ab_copy_group *gathers, *scatters;
    double cost_ns;
} ab_pattern;

/* What the code that is to use a field needs of it. */
typedef struct ab_field_needs {
    uint32_t alignment; /* of each row, in bytes */
    uint32_t lanes;     /* that are interleaved in each row; 1 for a plain vertex */
    bool must_stage;    /* even if its rows are contiguous and aligned */
    bool must_list;     /* even if its rows are evenly spaced */
    bool is_written;
} ab_field_needs;

/* Where the first element of a field that has some is stored. */
static inline size_t ab_field_origin(const ab_host *host, const ab_field *field)
{
    const ab_block *first = field->view.blocks;
    return ab_storage_offset(&host->storage, (ab_element){first->variable, first->offset});
}

/* The pattern of a field that has elements. It lasts as long as the host. */
const ab_pattern *ab_pattern_of(ab_host *host, const ab_field *field, ab_field_needs needs);

#endif
