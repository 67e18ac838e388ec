/* A family while it is being planned: the parts that the passes `families`, `layout` and `gangs` share.
 *
 *   family_passes.c  finds the families that are worth the trouble, and has their gangs formed and judged
 *   family_costs.c   says what a step would cost
 *   gangs.c          puts a family's vertices into gangs
 *   gangs_grid.c     does that for vertices that cut an array along its dimensions
 *   gangs_fold.c     deals the parts of one dimension out to lanes
 *   gangs_shapes.c   describes gangs to the compiler
 *   gangs_fields.c   makes a gang's fields from its members'
 */
#ifndef AB_OPTIMISE_FAMILY_PLAN_H
#define AB_OPTIMISE_FAMILY_PLAN_H

#include "optimise/families.h"
#include "optimise/program.h"
#include "tensor/nest.h"
#include "tensor/region.h"

/* What one element costs, in nanoseconds, beyond using it in place. */
#define AB_TRANSPOSE_NS 0.25 /* to or from lanes, a gang at a time */
#define AB_STRIDED_NS 0.6    /* to or from one lane alone */
#define AB_VECTOR_COPY_NS 0.06
#define AB_GHOST_NS(width) ((width) > 1 ? 0.3 : 0.6) /* keeping it up to date */

/* The share by which layouts may enlarge variables for any gain at all. */
#define AB_FREE_GROWTH 0.3

/* What a layout's time is multiplied by if it enlarges its variables by this share beyond that. So a further
 * quarter has to halve the time. */
static inline double ab_growth_surcharge(double excess)
{
    return excess > 0 ? 1 + 4 * excess : 1;
}

/* Memory that is read in runs of fewer bytes than this defeats the prefetcher: a stencil on runs of 1,300
 * bytes was measured at half speed. So such rows get panels of their own, if their halos add at most this
 * share. */
#define AB_SHORT_RUN 4096
#define AB_MOST_ROW_HALO 0.25

typedef struct ab_seat {
    uint32_t gang, lane;
} ab_seat;

typedef struct ab_family_plan {
    ab_family *family;
    uint32_t set;
    const ab_vertex_type *type;
    double runs;     /* of the set, in one run of each program */
    bool is_looped;  /* mostly in loops of pure work, which the back end can block in time */
    bool has_halos;  /* the members of this or another family read each other's results */
    bool has_copies; /* which run as often as it does, and so probably exchange its halos */

    /* A family that gains nothing from lanes has gangs of width 1, for it may gain from storage by block. */
    unsigned width;
    size_t gang_count;
    ab_gang *gangs;
    ab_seat *seats;   /* by member */
    uint32_t *seated; /* by gang and lane: a member, or AB_NO_VERTEX */
    size_t root;      /* the plan whose gangs these were made to match, perhaps itself */

    bool *is_shared;  /* by field: each gang's lanes read the same contiguous rows */
    double *elements; /* by field, in all members */

    size_t shape_count;
    ab_gang_shape *shapes;
    ab_gang_verdict *verdicts;
    double plain_ns, gangs_ns; /* of one step, with each field contiguous */
} ab_family_plan;

typedef struct ab_family_plans {
    ab_arena arena; /* for what the back end will not see */
    AB_ARRAY(ab_family_plan) list;
    /* Families with too little work in one run to repay a compilation. No layout may rely on their lanes,
     * which the back end builds only if it finds that they run often. */
    AB_ARRAY(ab_family_plan) minor;
} ab_family_plans;

static inline const ab_field *ab_vertex_field(const ab_optimised *program, const ab_family_plan *plan,
                                              uint32_t vertex, size_t field)
{
    return &program->executable.sets.items[plan->set].vertices[vertex].fields[field];
}

static inline const ab_field *ab_member_field(const ab_optimised *program, const ab_family_plan *plan,
                                              size_t member, size_t field)
{
    return ab_vertex_field(program, plan, plan->family->members[member], field);
}

static inline size_t ab_row_size(const ab_field *field)
{
    return field->row_count ? field->view.count / field->row_count : 0;
}

static inline bool ab_plan_writes(const ab_family_plan *plan, size_t field)
{
    return plan->type->fields[field].role == ABELE_OUTPUT || plan->type->fields[field].role == ABELE_INOUT;
}

/* Of the fields that are written, or of the others; AB_ABSENT if none has an element. */
size_t ab_largest_field(const ab_family_plan *plan, bool is_written);

/* The largest block of a view, or NULL if it has none. */
const ab_block *ab_main_block(const ab_view *view);

/* For the log: "the 8832 Jacobi vertices of 'step'". */
ab_phrase ab_family_phrase(const ab_optimised *program, const ab_family_plan *plan);

/* Whether the field is one block whose rows are contiguous. */
bool ab_field_has_plain_rows(const ab_field *field);

/* NULL is ignored. */
void ab_family_plans_destroy(ab_family_plans *plans);

/* ---- family_costs.c ---- */

/* What gathering a field costs in one step of plain calls, with its variables as the user has them. */
double ab_plain_gather_ns(const ab_optimised *program, const ab_family_plan *plan, size_t field);

/* What a field costs in one step of the plan's gangs, or plain calls if the width is 1, because its variables
 * are as the user has them: in gathering, and in waiting for rows that lie far apart. */
double ab_row_major_ns(const ab_optimised *program, const ab_family_plan *plan, size_t field);

/* One step in gangs of this width, with each field contiguous, given its time with all data in cache and no
 * halos to exchange. */
double ab_with_memory_ns(const ab_optimised *program, const ab_family_plan *plan, unsigned width,
                         double in_cache_ns);

/* One step with its variables as the user has them, in plain calls and in gangs. */
double ab_plain_step_ns(const ab_optimised *program, const ab_family_plan *plan);
double ab_gang_step_ns(const ab_optimised *program, const ab_family_plan *plan);

/* About the least that one step of plain calls could take, if need be with storage by block. */
double ab_best_plain_step_ns(const ab_optimised *program, const ab_family_plan *plan);

/* ---- gangs.c ---- */

/* Forms the gangs of the plans that have this width and none yet. Families that use the same data get the
 * same lanes for it where they can, and the earlier plans lead. */
void ab_form_gangs(ab_optimised *program, unsigned width);

/* ---- gangs_fold.c ---- */

/* One of the slices into which vertices cut a dimension. */
typedef struct ab_part {
    uint64_t kind;  /* parts of different kinds never share a gang */
    uint64_t shape; /* those of different shapes do only when the fold may mix them */
    int64_t start, size;
    size_t number;           /* the caller's; they ascend with the starts */
    uint32_t position, lane; /* the result */
} ab_part;

typedef struct ab_fold {
    size_t positions;
    size_t seams; /* where the lanes do not all go on into their next parts, so that halos need ghosts */
    double work;  /* as a multiple of that with no lane ever idle */
} ab_fold;

/* Whether vertices of these sizes waste little in one gang. */
bool ab_sizes_may_mix(int64_t a, int64_t b);

/* Gives each part a position and one of `width` lanes. It leaves them in the order of their numbers. */
ab_fold ab_fold_parts(ab_part *parts, size_t count, unsigned width, bool may_mix, bool has_halos);

/* ---- gangs_shapes.c ---- */

/* Finds the shared fields, and sorts the gangs into shapes. `changes_state` is a verdict's, or NULL. */
void ab_find_gang_shapes(ab_optimised *program, ab_family_plan *plan, const bool *changes_state);

/* Takes one more value of a number into account. */
void ab_gang_number_note(ab_gang_number *number, uint64_t value, bool is_first);

/* ---- gangs_fields.c ---- */

/* One field of a gang's members. Ragged rows count as one. */
typedef struct ab_lanes {
    unsigned width;
    const ab_field *fields[AB_MAX_LANES]; /* NULL for a lane with no element */
    const ab_field *any;                  /* or NULL */
    size_t row_count, row_size;           /* the greatest */
} ab_lanes;

ab_lanes ab_lanes_of(const ab_optimised *program, const ab_family_plan *plan, const ab_gang *gang,
                     size_t field);

/* The lane's own places as tags, and those that it has in the gang's wide field as positions. */
ab_nest ab_lane_places(const ab_lanes *lanes, unsigned lane);

/* Visits a lane's blocks, with the places that they have in the gang's wide field. */
bool ab_lane_each_block(const ab_lanes *lanes, unsigned lane, ab_block_visitor *visit, void *context);

/* Makes the fields of a plan's gangs, once its set's vertices are final, and hands the gangs to their
 * family. A second call does nothing. */
void ab_finish_gangs(ab_optimised *program, ab_family_plan *plan);

#endif
