/* Gangs: several vertices of one type that run at once, one in each lane of the CPU's vectors. Each lane does
 * its own vertex's operations in their own order, so a gang gives the bits that plain calls give.
 *
 * A gang has one object, and an ordinary ab_vertex_entry runs it. The object begins as a plain vertex's does,
 * with an ab_vertex_header before it, which names the vertex that a crash is reported for. That part holds
 * what all lanes have in common: pointers, tables, strides, and the sizes and state that are uniform. The
 * numbers that differ by lane follow, and ab_gang_set_lane fills them in. */
#ifndef AB_CODELET_GANG_H
#define AB_CODELET_GANG_H

#include "base/arena.h"
#include "codelet/library.h"

enum { AB_MAX_LANES = 16 };

/* The floats in this CPU's widest vector: 4, 8 or 16. */
unsigned ab_gang_width(void);

/* ---- Shapes: what one entry point assumes of the gangs that it runs ---- */

typedef enum ab_spread {
    AB_SPREAD_CONSTANT, /* the same in every gang, and compiled in */
    AB_SPREAD_UNIFORM,  /* the same in a gang's lanes */
    AB_SPREAD_PER_LANE
} ab_spread;

typedef struct ab_gang_number {
    ab_spread spread;
    uint64_t value; /* its bits; unless it is constant, those of a typical one, for estimating costs */
} ab_gang_number;

typedef enum ab_gang_storage {
    /* Element i of lane l is at data[i * width + l]. Strides and the offsets in tables count as i does.
     * Wherever one lane has an element, the places of all lanes must be readable, and nothing else touches
     * them while the gang runs, even where a lane is short or absent. So a store may put back what such a
     * place held, which on some CPUs is far faster than avoiding it. */
    AB_STORAGE_OWNED,
    /* Every lane reads element i at data[i]. Nothing writes it while the gang runs. */
    AB_STORAGE_SHARED
} ab_gang_storage;

/* Members that the field's form lacks are ignored. */
typedef struct ab_gang_field {
    ab_gang_number size;     /* of a vector, or the number of rows */
    ab_gang_number row_size; /* of every row, unless they are ragged */
    ab_gang_number stride;   /* of rows without a table; never per lane */
    ab_gang_number state;    /* a state scalar; per lane if the code changes it (see ab_gang_verdict) */
    ab_gang_storage storage;
    bool has_table; /* of the offsets of rows, which all lanes share */
    bool is_ragged; /* the table gives the rows' sizes too */
    bool has_value; /* a scalar Input whose element is `state.value` in every gang, and is compiled in */
} ab_gang_field;

typedef struct ab_gang_shape {
    size_t type_index;
    const ab_gang_field *fields; /* one for each field of the type */
    unsigned width;              /* a power of two from 2 to AB_MAX_LANES; ab_gang_width() is the fastest */
    bool fields_are_disjoint;    /* no element that is written is reached through two fields */
    bool may_lack_lanes;
} ab_gang_shape;

/* ---- Objects ---- */

/* The size of a gang's object, which needs only the alignment of a plain one. */
size_t ab_gang_bytes(const ab_vertex_type *type, const ab_gang_shape *shape);

/* Makes a lane present, with the per-lane sizes and state of the plain `object`, whose pointers are ignored.
 * The lanes of a zeroed gang are absent. */
void ab_gang_set_lane(const ab_vertex_type *type, const ab_gang_shape *shape, void *gang, unsigned lane,
                      const void *object);

/* ---- Entry points ---- */

typedef struct ab_gang_verdict {
    const char *refusal; /* why such gangs cannot run, as a clause for the log; NULL if they can */

    /* For each field, whether it is a state scalar that the code may change. A shape in which one of those is
     * not per lane is refused. NULL if the type is refused whatever the shape. */
    const bool *changes_state;

    /* Rough cycles with the data in cache, for all workers: of one plain vertex, and of one whole gang. */
    double plain_cycles, gang_cycles;
    bool gathers; /* the lanes of some access have different indices */
} ab_gang_verdict;

/* Judges `count` shapes, through the cache, without making machine code. The verdicts' contents are in
 * `arena`. Fails only if the compiler cannot be run. */
bool ab_gang_assess(ab_module *module, size_t count, const ab_gang_shape *shapes, ab_arena *arena,
                    ab_gang_verdict *verdicts);

/* Does the same, and builds an entry point for each shape; ab_library_entry numbers them in order. One whose
 * shape is refused must not be called. An entry point counts each lane's call that returns false. The workers
 * of a gang may be shared among threads only if no field is AB_STORAGE_OWNED and no state changes. */
ab_library *ab_library_widen(ab_module *module, size_t count, const ab_gang_shape *shapes, ab_arena *arena,
                             ab_gang_verdict *verdicts);

#endif
