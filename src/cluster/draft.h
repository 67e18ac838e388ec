/* A member's part while it is being made. Its steps speak of the whole executable's variables, and of those
 * that the owners have added; holdings.h then cuts them down. */
#ifndef AB_CLUSTER_DRAFT_H
#define AB_CLUSTER_DRAFT_H

#include "cluster/part.h"

/* Its executable borrows from the whole one, and has no variables, no streams and no initialisers. */
typedef ab_part ab_draft;

ab_draft ab_draft_of(const abele_executable *whole);
void ab_draft_free(ab_draft *draft);

/* Each of these returns a new step. They copy lists, but not what the items of those refer to. */
size_t ab_draft_add(ab_draft *draft, size_t origin, ab_step step);
size_t ab_draft_add_copy(ab_draft *draft, size_t origin, const char *name, abele_type type, size_t count,
                         const ab_move *moves);
size_t ab_draft_add_set(ab_draft *draft, size_t origin, const char *name, const char *set_name, size_t count,
                        const ab_vertex *vertices);
size_t ab_draft_add_view(ab_draft *draft, size_t origin, ab_step_kind kind, uint64_t number, ab_view view);
size_t ab_draft_add_sequence(ab_draft *draft, ab_part_role role, uint64_t number, const ab_numbers *children);
size_t ab_draft_add_repeat(ab_draft *draft, ab_part_role role, uint64_t repeats, const ab_numbers *body);

/* A step of control flow that the optimiser must take to go either way. */
size_t ab_draft_add_control(ab_draft *draft, ab_step step, const size_t *children);

/* Appends a stretch of the `work`, if there is any, to `steps`, and empties the first list. */
void ab_draft_end_stretch(ab_draft *draft, ab_part_role role, uint64_t repeats, ab_numbers *work,
                          ab_numbers *steps);

/* Blocks that are given consecutive places, each in the order of its axes. Zeroed, it is empty. */
typedef struct ab_packet {
    ab_blocks blocks;
    size_t count;
} ab_packet;

/* Returns the block with its new places, and its axes in `arena`. */
ab_block ab_packet_add(ab_packet *packet, const ab_block *block, ab_arena *arena);

/* The places that a block had as elements, and those that ab_packet_add gave it as places. */
ab_block ab_packet_origins(const ab_block *given, const ab_block *packed, ab_axis axes[AB_MAX_AXES]);

/* Leaves the packet empty. */
ab_view ab_packet_finish(ab_packet *packet, abele_type type, ab_arena *arena);

#endif
