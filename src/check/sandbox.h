/* Where a vertex runs while it is checked: a copy of its object and its fields, with nothing else near them.
 *
 * Fields are further apart than a tile's memory is long, and each row is followed by a gap of more than twice
 * its length. So an access that strays lands where no field is, does no harm there, and is nearest to the row
 * that it strayed from. Only rows that overlap on the tile overlap here.
 *
 * Each byte has a byte of shadow, which is zero outside a vertex's run. */
#ifndef AB_CHECK_SANDBOX_H
#define AB_CHECK_SANDBOX_H

#include "check/marks.h"
#include "codelet/checked.h"

enum { AB_FIELD_GAP = 1 << 20, AB_LEAST_ROW_GAP = 64 };

/* Above the AB_SHADOW_ bits of codelet/checked.h, a shadow byte says what its byte is part of. */
enum {
    AB_SHADOW_KIND = 0xf8,
    AB_SHADOW_INPUT = 1 << 3,
    AB_SHADOW_OPEN = 2 << 3,   /* a field that may be written, where no earlier worker has */
    AB_SHADOW_LOADED = 3 << 3, /* the same, where a worker has loaded; see ab_shadow_of_worker */
    AB_SHADOW_OWNED = 17 << 3  /* where an earlier worker has stored; likewise */
};

/* LOADED and OWNED each begin a run of kinds, one for each worker. The last serves all later workers too. */
enum { AB_LAST_NAMED_WORKER = 13 };

static inline unsigned ab_shadow_of_worker(unsigned first_kind, uint32_t worker)
{
    return first_kind + 8 * AB_MIN(worker, (uint32_t)AB_LAST_NAMED_WORKER);
}

typedef struct ab_boxed_row {
    char *home; /* on the tile */
    char *data;
    size_t bytes, place;
} ab_boxed_row;

typedef struct ab_boxed_field {
    const abele_field *described;
    const ab_field *field;
    size_t element_bytes;
    size_t row_count; /* 0 for a number in the object */
    ab_boxed_row *rows;
    char *data;       /* as the vertex has it */
    ab_mark *origins; /* room for one for each place */
    bool is_shuffled; /* its rows are not in order of address */
    bool is_written;  /* it is not an Input, or the vertex has written it all the same */
} ab_boxed_field;

typedef struct ab_sandbox {
    char *memory;
    size_t bytes;
    size_t shadow_distance;
    bool packs_rows; /* rows that follow each other on the tile do so here, for code that relies on it */

    const ab_vertex_type *type;
    char *home, *object;
    size_t object_bytes; /* with the tables of rows that follow it */
    AB_ARRAY(ab_boxed_field) fields;
    AB_ARRAY(ab_boxed_row) rows;
    AB_ARRAY(ab_boxed_row *) shared_rows;
    AB_ARRAY(ab_mark) origins;
} ab_sandbox;

/* The `bytes` that a sandbox needs for this vertex. */
size_t ab_sandbox_bytes(const ab_vertex_type *type, const ab_vertex *vertex);

/* Copies in the vertex whose object is at `home`. Only the object gets a shadow. */
void ab_sandbox_enter(ab_sandbox *box, const ab_vertex_type *type, const ab_vertex *vertex, void *home);

/* Copies its state and written fields back, and clears the shadow. */
void ab_sandbox_leave(ab_sandbox *box);

void ab_sandbox_free(ab_sandbox *box);

static inline uint8_t *ab_shadow_of(const ab_sandbox *box, const char *data)
{
    return (uint8_t *)data + box->shadow_distance;
}

/* An address as an element of a row; the index may be outside it. */
typedef struct ab_spot {
    size_t field; /* AB_ABSENT if the vertex has no rows */
    const ab_boxed_row *row;
    ptrdiff_t index;
    size_t distance; /* in bytes; 0 within the row */
} ab_spot;

/* The nearest row. Where fields overlap, a store goes to one that is no Input, and a load to an Input. */
ab_spot ab_sandbox_locate(const ab_sandbox *box, uintptr_t address, bool is_write);

#endif
