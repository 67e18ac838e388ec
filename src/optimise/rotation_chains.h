/* Finding the chains of a loop whose variables can exchange their memory. */
#ifndef AB_OPTIMISE_ROTATION_CHAINS_H
#define AB_OPTIMISE_ROTATION_CHAINS_H

#include "optimise/program.h"
#include "optimise/rotation.h"

/* What the loop in hand does with a variable. It is zeroed before and after. */
typedef struct ab_chain_member {
    uint32_t next, previous; /* the variables that it is linked to, plus 1 */
    uint32_t chain, level;   /* the first plus 1 */
    bool is_written;
    const char *obstacle;
} ab_chain_member;

typedef struct ab_loop_chains {
    ab_optimised *program;
    ab_chain_member *members; /* by variable */
    size_t member_count;
    bool *may_be_held;  /* by variable, or NULL until it is needed */
    size_t given_count; /* the variables that there were then */

    /* Of the loop in hand. */
    const ab_stretch *loop;
    AB_ARRAY(ab_chain) chains;
    size_t period;  /* the iterations after which every variable has its own memory again */
    double touched; /* elements, in an iteration */
    ab_cutter cutter;
} ab_loop_chains;

/* Keeps only chains that can rotate, with a period of at most `longest_period` together. */
void ab_loop_chains_find(ab_loop_chains *self, const ab_stretch *loop, size_t longest_period);

/* Whether some vertex of the program may keep a pointer into it. */
bool ab_may_be_held(ab_loop_chains *self, uint32_t variable);

/* Forgets the loop. */
void ab_loop_chains_clear(ab_loop_chains *self);

/* The chain that the move is part of a link of, or NULL. */
ab_chain *ab_chain_of_move(const ab_loop_chains *self, const ab_move *move);

#endif
