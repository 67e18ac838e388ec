/* Families and gangs: what the optimiser has found out about the vertices of a compute set.
 *
 * They only describe the set, whose vertices stay valid one by one. A back end may run any gang's members as
 * plain vertices, although their fields will then have to be gathered if they are stored interleaved. */
#ifndef AB_OPTIMISE_FAMILIES_H
#define AB_OPTIMISE_FAMILIES_H

#include "codelet/gang.h"
#include "executable/executable.h"

#define AB_NO_VERTEX UINT32_MAX

/* For the cycles of a verdict. */
#define AB_CYCLE_NS (1.0 / 3)

typedef enum ab_wide_kind {
    AB_WIDE_NONE,     /* state, or a field in which no lane has an element */
    AB_WIDE_SHARED,   /* an Input that is the same view in every lane; the field is any member's own */
    AB_WIDE_IN_PLACE, /* every place has an element, each row is contiguous, and AB_STORAGE_OWNED holds */
    AB_WIDE_GATHERED  /* the blocks leave out the places of lanes that are short or absent */
} ab_wide_kind;

/* One field of all a gang's members, as the field of a vertex whose rows are `width` times as long: element i
 * of a row of lane l is at place i * width + l of that row. It has as many rows, and as long, as the largest
 * member. Blocks span several lanes wherever they can, so gathering from interleaved storage moves whole
 * vectors. The blocks are also the gang's footprint, in fewer and denser pieces than its members'. */
typedef struct ab_wide_field {
    ab_wide_kind kind;
    ab_field field;
} ab_wide_field;

typedef struct ab_gang {
    uint32_t members[AB_MAX_LANES]; /* by lane: an index into the set's vertices, or AB_NO_VERTEX */
    uint32_t shape;                 /* among the family's */
    const ab_wide_field *fields;    /* one for each field of the type */
} ab_gang;

/* The vertices of one type in one compute set. */
typedef struct ab_family {
    uint32_t type;
    size_t member_count;
    const uint32_t *members; /* ascending indices into the set's vertices */

    /* There are gangs only where the cost model expects lanes to win, and then every member is in one. No
     * member has a field that is AB_BIND_SHARED. Neighbours in the list are neighbours in the data. When
     * tests force gangs, the type may have no module to widen. */
    size_t gang_count;
    const ab_gang *gangs;
    bool is_interleaved; /* some variables were laid out for them, so plain calls would be slow */

    /* A few shapes, none of which ab_gang_assess refused. They are right for fields that are used in place as
     * their kind allows, and for gathered ones whose rows follow each other without a gap. */
    size_t shape_count;
    const ab_gang_shape *shapes;
    const ab_gang_verdict *verdicts;
} ab_family;

/* Whether its gangs' objects hold state that their members' objects lack, so that they must always run in
 * lanes. */
static inline bool ab_gangs_keep_state(const ab_vertex_type *type, const ab_gang_verdict *verdict)
{
    for (size_t f = 0; f < type->field_count; f++)
        if (type->fields[f].role == ABELE_STATE &&
            (type->fields[f].form != ABELE_FORM_SCALAR || verdict->changes_state[f]))
            return true;
    return false;
}

typedef struct ab_families {
    size_t count;
    const ab_family *items;
} ab_families;

struct ab_optimised;

/* Those of a set of the optimised executable. None if the set never runs or the pass was skipped. */
ab_families ab_optimised_families(const struct ab_optimised *optimised, size_t set);

#endif
