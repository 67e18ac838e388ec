/* A variable that is laid out anew is replaced by panels. A panel is a plain variable that holds some old
 * elements for each lane, interleaved. Each old element has one home among the panels, which all that writes
 * it uses. Any other place that holds it is a ghost, and is brought up to date after every such write. */
#ifndef AB_OPTIMISE_PANELS_H
#define AB_OPTIMISE_PANELS_H

#include "optimise/family_plan.h"
#include "optimise/moves.h"

/* One field of a family that has gangs. */
typedef struct ab_layout_use {
    ab_family_plan *plan;
    size_t field;
    bool is_served;   /* the panels are made for its gangs */
    bool is_in_place; /* and it is expected to need no gathering */
    double strays;    /* else the share of its gangs that find their halos in other lanes than their own */

    /* For an Input that reads ghosts: by member, NULL or the field as one block whose variable is a panel's
     * number. */
    const ab_block **views;
} ab_layout_use;

typedef struct ab_panel {
    size_t count;
    uint32_t namesake, tile;
} ab_panel;

/* For variables that one field reaches together. The destinations of the moves are panels' numbers. */
typedef struct ab_layout {
    AB_ARRAY(uint32_t) variables; /* ascending */
    AB_ARRAY(ab_layout_use) uses; /* the busiest first */
    size_t element_count;         /* in the variables */
    unsigned width;

    ab_arena arena;
    AB_ARRAY(ab_panel) panels;
    ab_move_list holdings; /* every place that holds an old element, which may be another variable's */
    ab_move_list claims;   /* those that gangs write, and so the best homes */
    ab_move_list homes;
} ab_layout;

static inline double ab_use_elements(const ab_layout_use *use)
{
    return use->plan->elements[use->field];
}

/* Whether the use's gangs match the first's. Panels are made only for those. */
bool ab_use_matches_first(const ab_layout *layout, const ab_layout_use *use);

/* Whether any such use writes. */
bool ab_layout_is_written(const ab_layout *layout);

/* The block that a member writes, if `read` could be that with a halo; or NULL. */
const ab_block *ab_use_written_like(const ab_optimised *program, const ab_layout_use *use, uint32_t member,
                                    const ab_block *read);

/* ---- Making panels ---- */

/* Notes that the panels will be made for the use, and that it will find its fields in place. */
void ab_layout_serve(ab_layout *layout, ab_layout_use *use);

/* Adds a panel of `count` elements on a member's tile, and returns its number. */
uint32_t ab_layout_add_panel(const ab_optimised *program, ab_layout *layout, size_t count,
                             const ab_layout_use *use, uint32_t member);

/* The block whose elements are the nest's positions. It lasts as long as the panels. */
const ab_block *ab_layout_keep_block(ab_layout *layout, ab_nest nest, uint32_t variable);

/* Forgets the panels. */
void ab_layout_clear(ab_layout *layout);

#endif
