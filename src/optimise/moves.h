/* Lists of moves, which also serve as maps from some variables' elements to others'. */
#ifndef AB_OPTIMISE_MOVES_H
#define AB_OPTIMISE_MOVES_H

#include "executable/executable.h"

typedef AB_ARRAY(ab_move) ab_move_list;

/* Collects blocks as the sources of moves to one destination, with their axes in `arena`. */
typedef struct ab_move_sink {
    ab_move_list moves;
    ab_arena *arena;
    uint32_t destination;
} ab_move_sink;

/* A visitor whose context is an ab_move_sink. */
bool ab_move_collect(void *sink, const ab_block *source);

typedef enum ab_move_side { AB_SOURCE_SIDE, AB_DESTINATION_SIDE } ab_move_side;

/* Joins like moves from `first` on that lie next to each other on one side, as those of neighbouring lanes do
 * in interleaved storage, and are evenly spaced on the other. It reorders them. */
void ab_moves_join(ab_move_sink *sink, size_t first, ab_move_side side);

/* The view, in `arena`, whose blocks are the moves' sources. It has the type and count of `like`. */
ab_view ab_moves_view(const ab_move_list *moves, const ab_view *like, ab_arena *arena);

#endif
