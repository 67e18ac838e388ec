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

/* A visitor that does nothing. */
bool ab_block_ignore(void *context, const ab_block *block);

/* Collects the part of `source` that lies in a region, as one move if it is a box of the source's loops. */
void ab_move_collect_within(ab_move_sink *sink, const ab_block *source, const ab_block *region);

typedef enum ab_move_side { AB_SOURCE_SIDE, AB_DESTINATION_SIDE } ab_move_side;

/* Joins like moves from `first` on that lie next to each other on one side, as those of neighbouring lanes do
 * in interleaved storage, and are evenly spaced on the other. It reorders them. */
void ab_moves_join(ab_move_sink *sink, size_t first, ab_move_side side);

/* Where moves go from neighbouring lanes to neighbouring lanes but differ in extent, cuts off what they do
 * not all have, so that the rest can be joined. */
void ab_moves_even_out(ab_move_sink *sink);

/* The view, in `arena`, whose blocks are the moves' sources. It has the type and count of `like`. */
ab_view ab_moves_view(const ab_move_list *moves, const ab_view *like, ab_arena *arena);

#endif
