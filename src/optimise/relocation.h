/* Where the elements of variables that have been laid out anew now are: each at one home, and perhaps at some
 * ghosts. An element of any other variable is its own home, and may have ghosts too. */
#ifndef AB_OPTIMISE_RELOCATION_H
#define AB_OPTIMISE_RELOCATION_H

#include "optimise/moves.h"

typedef struct ab_relocation ab_relocation;

/* The moves go from old elements to their places in panels, which are among the `variable_count`. `homes`
 * cover some variables exactly once. Those of the `holdings` that are no homes become the ghosts. */
ab_relocation *ab_relocation_create(size_t variable_count, const ab_move_list *homes,
                                    const ab_move_list *holdings);

/* NULL is ignored. */
void ab_relocation_destroy(ab_relocation *relocation);

bool ab_is_relocated(const ab_relocation *relocation, uint32_t variable);
bool ab_is_view_relocated(const ab_relocation *relocation, const ab_view *view);

/* Appends the homes of a block's elements, at the block's places. */
void ab_relocate_block(const ab_relocation *relocation, const ab_block *block, ab_move_sink *sink);

/* Appends moves that do the same from home to home. */
void ab_relocate_move(const ab_relocation *relocation, const ab_move *move, ab_move_sink *sink);

/* The homes of a view's elements, in `arena`. `with_ghosts` adds their ghosts at the same places, which gives
 * a list of blocks that can only be written. */
ab_view ab_relocate_view(ab_relocation *relocation, const ab_view *view, bool with_ghosts, ab_arena *arena);

/* Appends the moves that bring the ghosts of a block of homes up to date. */
void ab_add_refreshes(ab_relocation *relocation, const ab_block *homes, ab_move_sink *sink);

#endif
