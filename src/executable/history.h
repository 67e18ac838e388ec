/* What happens to each variable along the linear order, and a search for what next happens to a part of it.
 *
 * The blocks of a step are kept once, however many places it has. They are put into indexes only when a
 * search needs that, which it never does for a variable that is used whole. */
#ifndef AB_EXECUTABLE_HISTORY_H
#define AB_EXECUTABLE_HISTORY_H

#include "executable/linear_order.h"
#include "tensor/region.h"

/* What becomes of the elements of an Output that its vertex skips. */
typedef enum ab_output_rule {
    AB_OUTPUTS_KEEP, /* they keep their values, as Abele promises */
    AB_OUTPUTS_KILL  /* they are lost, as on an IPU */
} ab_output_rule;

/* All the elements of one variable whose values one step needs; or all whose values it kills, by overwriting
 * or discarding them. */
typedef struct ab_effect {
    size_t step;
    uint32_t variable;
    bool kills, discards;
    bool is_whole; /* it is known to have every element */

    /* The history's own. */
    size_t previous;                   /* the variable's effect before this one, plus 1 */
    size_t last_block;                 /* likewise */
    int64_t lowest, highest, elements; /* its bounds, and how many elements it overwrites */
    const struct ab_effect_regions *regions;
} ab_effect;

/* Each moment is two ticks: one for what its step needs, and then one for what it kills. */
static inline size_t ab_tick_of(size_t moment, bool kills)
{
    return 2 * moment + kills;
}

typedef struct ab_event {
    size_t tick;
    ab_effect *effect;
} ab_event;

typedef struct ab_variable_history {
    size_t event_count;
    ab_event *events; /* by tick */
    size_t block_count;
    bool is_opaque;   /* an opaque step uses it */
    bool has_outputs; /* a vertex has some of it as an Output */

    /* The history's own. */
    size_t last_effect;
    ab_region_index *index;
} ab_variable_history;

typedef struct ab_history {
    const abele_executable *executable;
    ab_linear_order order;
    ab_variable_history *variables;

    /* The history's own. */
    AB_ARRAY(ab_effect) effects;
    AB_ARRAY(struct ab_linked_block) blocks;
    AB_ARRAY(ab_region_index *) indexes;
    ab_arena arena;
} ab_history;

/* `may_fail` is for ab_linear_order_of. */
ab_history ab_history_of(const abele_executable *executable, ab_output_rule rule, const bool *may_fail);
void ab_history_free(ab_history *history);

typedef struct ab_encounter {
    ab_event event;         /* with no effect, and the end as its tick, if there is none */
    const ab_block *region; /* one of the effect's that meets the block; NULL if the effect is whole */
} ab_encounter;

/* The first event in ticks [begin, end) that touches some element of `block`. Takes the work from `*budget`;
 * if that is then negative, the result means nothing. */
ab_encounter ab_history_next(ab_history *history, const ab_block *block, size_t begin, size_t end,
                             int64_t *budget);

#endif
