/* An element's home is the first claim that has it, or else the first holding, or else a place in one more
 * panel that holds the rest. */
#include "optimise/layout_homes.h"

#include "base/integers.h"

typedef struct homer {
    ab_layout *layout;
    ab_move_list candidates; /* the best last, as a region index wants them */
    ab_region_index *index;
    ab_arena scratch;
    ab_move_sink open; /* pieces that may still be partly taken */
    size_t budget;     /* of pieces */
    const ab_block *taker;
} homer;

/* The variable's place among the layout's, or AB_ABSENT. */
static size_t find_variable(const ab_layout *layout, uint32_t variable)
{
    const uint32_t *found = bsearch(&variable, layout->variables.items, layout->variables.count,
                                    sizeof variable, ab_compare_uint32);
    return found ? (size_t)(found - layout->variables.items) : AB_ABSENT;
}

/* Only a block that holds each of its elements once can be their home. */
static void add_candidates(homer *self, const ab_move_list *moves, ab_regions *regions)
{
    for (size_t m = moves->count; m-- > 0;) {
        const ab_move *move = &moves->items[m];
        const size_t before = regions->count;
        if (find_variable(self->layout, move->source.variable) != AB_ABSENT &&
            ab_regions_add(regions, &self->scratch, &move->source, self->candidates.count) &&
            regions->count == before + 1)
            AB_PUSH(&self->candidates, *move);
        else
            regions->count = before;
    }
}

/* Where holdings do not, claims would only cut them up. */
static bool overlap(const ab_move_list *holdings)
{
    ab_block *blocks = AB_NEW(ab_block, holdings->count);
    for (size_t h = 0; h < holdings->count; h++)
        blocks[h] = holdings->items[h].source;
    const bool do_overlap =
        ab_view_has_aliases(&(ab_view){.block_count = holdings->count, .blocks = blocks}, NULL);
    free(blocks);
    return do_overlap;
}

static bool note_taker(void *context, const ab_region *region)
{
    ((homer *)context)->taker = &region->block;
    return false;
}

/* Appends to the homes what candidates from `first` on leave of a move. */
static bool add_what_is_left(homer *self, const ab_move *move, size_t first)
{
    self->open.destination = move->destination;
    AB_PUSH(&self->open.moves, *move);
    while (self->open.moves.count && self->budget) {
        self->budget--;
        const ab_move piece = self->open.moves.items[--self->open.moves.count];
        if (ab_region_index_search(self->index, &piece.source, first, note_taker, self))
            AB_PUSH(&self->layout->homes,
                    (ab_move){ab_block_keep(&piece.source, &self->layout->arena), piece.destination});
        else
            ab_block_divide(&piece.source, self->taker, ab_block_ignore, ab_move_collect, &self->open);
    }
    return self->open.moves.count == 0;
}

/* Gives the homes from `first` on places one after another, and returns how many. */
static size_t pack(ab_layout *layout, size_t first)
{
    int64_t count = 0;
    for (ab_move *home = layout->homes.items + first; home < layout->homes.items + layout->homes.count;
         home++) {
        ab_axis *axes = (ab_axis *)home->source.axes;
        int64_t size = 1;
        for (uint32_t d = home->source.rank; d-- > 0; size *= axes[d].extent)
            axes[d].place_stride = size;
        home->source.place = count;
        count += size;
    }
    return (size_t)count;
}

static bool house_the_rest(homer *self, const abele_executable *executable)
{
    ab_layout *layout = self->layout;
    size_t *housed = AB_NEW(size_t, layout->variables.count);
    const size_t first = layout->homes.count;
    for (const ab_move *home = layout->homes.items; home < layout->homes.items + first; home++)
        housed[find_variable(layout, home->source.variable)] += (size_t)ab_block_count(&home->source);
    bool fits = true;
    for (size_t v = 0; v < layout->variables.count && fits; v++) {
        const ab_variable *variable = &executable->variables.items[layout->variables.items[v]];
        if (housed[v] == variable->count)
            continue;
        const ab_view whole =
            ab_view_of_range(&self->scratch, variable->type, layout->variables.items[v], 0, variable->count);
        fits = add_what_is_left(self, &(ab_move){*whole.blocks, (uint32_t)layout->panels.count}, 0);
    }
    free(housed);
    if (layout->homes.count > first)
        AB_PUSH(&layout->panels,
                (ab_panel){pack(layout, first), layout->homes.items[first].source.variable, 0});
    return fits;
}

bool ab_layout_find_homes(const abele_executable *executable, ab_layout *layout)
{
    enum { FREE_PIECES = 4096, PIECES_PER_CANDIDATE = 64 };
    homer self = {.layout = layout};
    self.open.arena = &self.scratch;
    ab_regions regions = {0};
    add_candidates(&self, &layout->holdings, &regions);
    if (overlap(&self.candidates))
        add_candidates(&self, &layout->claims, &regions);
    self.index = ab_region_index_create(regions.items, regions.count);
    self.budget = FREE_PIECES + PIECES_PER_CANDIDATE * (self.candidates.count + layout->variables.count);
    bool fits = true;
    for (size_t c = 0; c < self.candidates.count && fits; c++)
        fits = add_what_is_left(&self, &self.candidates.items[c], c + 1);
    fits = fits && house_the_rest(&self, executable);
    ab_region_index_destroy(self.index);
    free(regions.items);
    free(self.candidates.items);
    free(self.open.moves.items);
    ab_arena_free(&self.scratch);
    return fits;
}
