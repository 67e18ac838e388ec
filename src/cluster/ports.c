#include "cluster/ports.h"

#include "tensor/nest.h"
#include "tensor/tensor.h"

typedef struct cutter {
    ab_team *team;
    int64_t range;     /* in places */
    ab_blocks *pieces; /* by range and then by member; their places count from the range's first */
    ab_blocks *in_hand;
    int64_t first;
    uint32_t variable;
} cutter;

static bool keep_piece(void *context, ab_nest *piece)
{
    const cutter *self = context;
    ab_axis axes[AB_MAX_AXES];
    piece->base[AB_TAG] -= self->first;
    const ab_block block = ab_nest_to_block(piece, AB_TAG, self->variable, axes);
    AB_PUSH(self->in_hand, ab_block_keep(&block, &self->team->arena));
    return true;
}

static void cut_into_ranges(void *context, const ab_block *piece, size_t member)
{
    cutter *self = context;
    const ab_nest nest = ab_nest_of_elements(piece);
    int64_t lowest, highest;
    ab_nest_range(&nest, AB_TAG, &lowest, &highest);
    self->variable = piece->variable;
    for (int64_t range = lowest / self->range; range <= highest / self->range; range++) {
        self->first = range * self->range;
        self->in_hand = &self->pieces[(size_t)range * self->team->members + member];
        ab_nest_clip(&nest, AB_TAG, self->first, self->first + self->range, keep_piece, NULL, self);
    }
}

/* Fills in the rest of the fragment, and returns its view. */
static ab_view make_fragment(ab_team *team, ab_blocks *pieces, const ab_view *whole, size_t length,
                             ab_fragment *fragment, ab_arena *arena)
{
    pieces->count = ab_blocks_coalesce(pieces->items, pieces->count, &team->arena);
    for (size_t b = 0; b < pieces->count; b++)
        fragment->count += (size_t)ab_block_count(&pieces->items[b]);
    if (fragment->count == length)
        return (ab_view){whole->type, length, pieces->count,
                         AB_ARENA_COPY(&team->arena, pieces->items, pieces->count)};

    ab_block *origins = AB_ARENA_NEW(arena, ab_block, pieces->count);
    ab_packet packet = {0};
    for (size_t b = 0; b < pieces->count; b++) {
        const ab_block *piece = &pieces->items[b], packed = ab_packet_add(&packet, piece, &team->arena);
        origins[b] = ab_packet_origins(piece, &packed, AB_ARENA_NEW(arena, ab_axis, piece->rank));
    }
    fragment->block_count = pieces->count;
    fragment->blocks = origins;
    return ab_packet_finish(&packet, whole->type, &team->arena);
}

ab_port_map ab_add_port(ab_team *team, const ab_view *view, bool is_written, ab_arena *arena)
{
    const size_t range = AB_FRAGMENT_BYTES / AB_MAX(abele_type_size(view->type), 1),
                 count = ab_divide_up(view->count, range) * team->members;
    cutter self = {team, (int64_t)range, .pieces = AB_NEW(ab_blocks, count)};
    for (size_t b = 0; b < view->block_count; b++)
        ab_owners_divide(&team->owners, &view->blocks[b], cut_into_ranges, &self);

    ab_port_map map = {0};
    AB_ARRAY(ab_fragment) fragments = {0};
    ab_numbers steps[ABELE_MAX_IPUS] = {0};
    for (size_t p = 0; p < count; p++) {
        if (self.pieces[p].count == 0)
            continue;
        ab_fragment fragment = {p % team->members, .first = p / team->members * range};
        const ab_view own = make_fragment(team, &self.pieces[p], view,
                                          AB_MIN(range, view->count - fragment.first), &fragment, arena);
        AB_PUSH(&steps[fragment.member],
                ab_draft_add_view(&team->drafts[fragment.member], AB_ABSENT,
                                  is_written ? AB_STEP_RECEIVE : AB_STEP_SEND, fragment.first, own));
        AB_PUSH(&fragments, fragment);
        map.members |= UINT64_C(1) << fragment.member;
        free(self.pieces[p].items);
    }
    for (size_t member = 0; member < team->members; member++) {
        ab_draft *draft = &team->drafts[member];
        AB_PUSH(&draft->ports, ab_draft_add_sequence(draft, AB_ROLE_PLAIN, 0, &steps[member]));
        free(steps[member].items);
    }
    map.fragment_count = fragments.count;
    map.fragments = AB_ARENA_COPY(arena, fragments.items, fragments.count);
    free(fragments.items);
    free(self.pieces);
    return map;
}
