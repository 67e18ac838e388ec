/* The work and the traffic of the kernel steps of one stage, from which its phases are made. Each kind of
 * kernel adds its own, and those of one stage share the phases. */
#ifndef AB_IPU_OPERATORS_H
#define AB_IPU_OPERATORS_H

#include "executable/kernel_call.h"
#include "ipu/flows.h"
#include "ops/tiling/costs.h"

/* In their order. An exchange comes before each but the first. Any may be empty. */
typedef enum ab_operator_turn {
    AB_TURN_ARRANGE, /* operands are put in the order in which they are sent */
    AB_TURN_WORK,
    AB_TURN_COMBINE, /* partial results meet */
    AB_TURN_FINISH,  /* results reach the tiles that hold them */
    AB_TURNS
} ab_operator_turn;

typedef struct ab_operators {
    ab_planner *planner;
    ab_chip chip;                   /* of the whole target */
    ab_flows arrivals[AB_TURNS];    /* the exchange before each */
    ab_tile_tally cycles[AB_TURNS]; /* without the launch */
    ab_tile_tally arranged_bytes;   /* which last until they are sent */
    ab_tile_tally partial_bytes;    /* which last from the work on */
    ab_tile_tally scratch[2];       /* empty between kernels */
    bool is_guessed;
} ab_operators;

ab_operators *ab_operators_create(ab_planner *planner);

/* NULL is ignored. */
void ab_operators_destroy(ab_operators *self);

/* Adds the temporaries and the phases to the stage in hand, and leaves `self` empty. */
void ab_operators_finish(ab_operators *self);

/* A kernel step that is being planned. */
typedef struct ab_operator {
    const ab_kernel_step *step;
    const ab_view *views;       /* its operands, located */
    const ab_kernel_call *call; /* NULL if this process does not know the kernel */
} ab_operator;

typedef AB_ARRAY(uint32_t) ab_tile_list;

/* The tiles that hold any of its operands, ascending, or tile 0 if there are none. The caller frees them. */
ab_tile_list ab_operator_holders(ab_operators *self, const ab_operator *kernel);

/* An operator that does not choose its rounds takes at most this fraction of a tile's memory at a time. */
enum { AB_ROUND_MEMORY_DIVISOR = 8 };

/* Raises the rounds of an exchange until what it has so far keeps within that. */
void ab_operators_limit_arrivals(ab_operators *self, ab_operator_turn turn);

#endif
