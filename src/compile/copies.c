/* Copies: pairing the blocks of two views, and going through a temporary where they overlap. */

#include "compile/copies.h"

#include "compile/variables.h"
#include "tensor/region.h"

static bool is_identity(const ab_block *source, uint32_t destination)
{
    const ab_nest nest = ab_nest_of_elements(source);
    return source->variable == destination && ab_nest_channels_equal(&nest, AB_TAG, AB_POSITION);
}

/* The moves that give each block of `to` the elements of `from` at its places. */
static ab_moves pair_up(ab_arena *arena, const abele_tensor *from, const ab_view *to)
{
    ab_moves moves = {0};
    ab_block_sink sources = {.arena = arena};
    for (const ab_block *block = to->blocks; block < to->blocks + to->block_count; block++) {
        const ab_nest places = ab_nest_of_places(block);
        sources.blocks.count = 0;
        ab_tensor_resolve(from, &places, ab_block_collect, &sources);
        const size_t count = ab_blocks_coalesce(sources.blocks.items, sources.blocks.count, arena);
        for (size_t s = 0; s < count; s++)
            if (!is_identity(&sources.blocks.items[s], block->variable))
                AB_PUSH(&moves, (ab_move){sources.blocks.items[s], block->variable});
    }
    free(sources.blocks.items);
    return moves;
}

static bool reads_what_it_writes(const ab_moves *moves, const ab_view *to)
{
    ab_block *sources = AB_NEW(ab_block, moves->count);
    for (size_t m = 0; m < moves->count; m++)
        sources[m] = moves->items[m].source;
    const bool overlap =
        ab_views_overlap(to, &(ab_view){.block_count = moves->count, .blocks = sources}, NULL);
    free(sources);
    return overlap;
}

/* The temporary has an element for each place of the destination, on the same tile. */
static bool place_twin(void *context, const ab_block *piece, uint32_t tile)
{
    ab_nest nest = ab_nest_of_elements(piece);
    ab_nest_assign(&nest, AB_POSITION, AB_TAG, 0);
    ab_axis axes[AB_MAX_AXES];
    const ab_block places = ab_nest_to_block(&nest, AB_TAG, 0, axes);
    return ab_placement_collect(context, &places, tile);
}

static size_t copy_through_temporary(ab_compiler *compiler, const char *name, const abele_tensor *from,
                                     const ab_view *to)
{
    ab_arena *arena = compiler->arena;
    ab_placement_sink layout = {.arena = arena};
    ab_compile_find_tiles(compiler, to, place_twin, &layout);
    const uint32_t temporary = ab_add_temporary(compiler, "overlapping copy", to->type, to->count,
                                                layout.placements.count, layout.placements.items, 0);
    free(layout.placements.items);

    const ab_view whole = ab_view_of_range(arena, to->type, temporary, 0, to->count);
    ab_moves moves = pair_up(arena, from, &whole);
    size_t halves[2] = {ab_step_add_copy(compiler->executable, name, to->type, moves.count, moves.items)};
    moves.count = 0;
    for (const ab_block *block = to->blocks; block < to->blocks + to->block_count; block++) {
        ab_nest nest = ab_nest_of_places(block);
        ab_axis axes[AB_MAX_AXES];
        const ab_block source = ab_nest_to_block(&nest, AB_TAG, temporary, axes);
        AB_PUSH(&moves, (ab_move){ab_block_keep(&source, arena), block->variable});
    }
    halves[1] = ab_step_add_copy(compiler->executable, name, to->type, moves.count, moves.items);
    free(moves.items);
    return ab_step_add_sequence(compiler->executable, name, 2, halves);
}

size_t ab_compile_copy(ab_compiler *compiler, const char *name, const abele_tensor *from,
                       const abele_tensor *to)
{
    ab_arena scratch = {0};
    const ab_view destination = ab_tensor_lower(to, &scratch);
    ab_moves moves = pair_up(compiler->arena, from, &destination);
    const size_t step =
        reads_what_it_writes(&moves, &destination)
            ? copy_through_temporary(compiler, name, from, &destination)
            : ab_step_add_copy(compiler->executable, name, to->type, moves.count, moves.items);
    free(moves.items);
    ab_arena_free(&scratch);
    return step;
}
