#include "optimise/relocate_host.h"

#include "executable/footprint.h"
#include "tensor/tensor.h"

#define OWN_ITEMS(arena, array) ((array)->items = AB_ARENA_COPY(arena, (array)->items, (array)->count))

void ab_relocate_host_views(ab_optimised *program, ab_relocation *relocation)
{
    abele_executable *executable = &program->executable;
    ab_arena *arena = &executable->arena;
    OWN_ITEMS(arena, &executable->initialisers);
    OWN_ITEMS(arena, &executable->host_reads);
    OWN_ITEMS(arena, &executable->host_writes);
    for (ab_initialiser *at = executable->initialisers.items;
         at < executable->initialisers.items + executable->initialisers.count; at++)
        at->view = ab_relocate_view(relocation, &at->view, true, arena);
    for (ab_host_handle *at = executable->host_reads.items;
         at < executable->host_reads.items + executable->host_reads.count; at++)
        at->view = ab_relocate_view(relocation, &at->view, false, arena);
    for (ab_host_handle *at = executable->host_writes.items;
         at < executable->host_writes.items + executable->host_writes.count; at++)
        at->view = ab_relocate_view(relocation, &at->view, true, arena);

    for (size_t n = 0; n < program->outline.nodes.count; n++) {
        ab_flow_node *node = program->outline.nodes.items[n];
        if (!node->step || node->step->view_count == 0)
            continue;
        ab_step *step = AB_ARENA_COPY(arena, node->step, 1);
        ab_view *views = AB_ARENA_COPY(arena, step->views, step->view_count);
        for (size_t v = 0; v < step->view_count; v++)
            views[v] = ab_relocate_view(relocation, &views[v],
                                        ab_use_may_write(ab_step_view_use(executable, step, v)), arena);
        step->views = views;
        node->step = step;
    }
}

/* ---- The views that the back end copies ---- */

typedef struct slicer {
    ab_move_sink sink;
    int64_t span; /* elements of a panel that stay in cache together */
} slicer;

/* Cuts a block along its longest strides into slices that lie within the span. */
static void add_slices(slicer *self, ab_nest nest, uint32_t variable)
{
    uint32_t outer = 0;
    for (uint32_t d = 1; d < nest.rank; d++)
        outer = labs(nest.loops[d].step[AB_POSITION]) > labs(nest.loops[outer].step[AB_POSITION]) ? d : outer;
    const int64_t stride = nest.rank ? labs(nest.loops[outer].step[AB_POSITION]) : 0,
                  extent = nest.loops[outer].extent,
                  thickness = stride ? AB_MAX(self->span / stride, 1) : extent;
    if (stride == 0 || thickness >= extent) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block block = ab_nest_to_block(&nest, AB_TAG, variable, axes);
        ab_move_collect(&self->sink, &block);
        return;
    }
    for (int64_t begin = 0; begin < extent; begin += thickness) {
        ab_nest slice = nest;
        ab_nest_narrow(&slice, outer, begin, AB_MIN(thickness, extent - begin));
        add_slices(self, slice, variable);
    }
}

/* A column, whose elements are few for its span, would fall into very many slices. */
static bool is_worth_slicing(const ab_block *block, int64_t span)
{
    enum { FEWEST_IN_SLICE = 1024 };
    int64_t lowest, highest;
    ab_block_bounds(block, &lowest, &highest);
    return highest - lowest > span &&
           ab_block_count(block) / ((highest - lowest) / AB_MAX(span, 1)) >= FEWEST_IN_SLICE;
}

/* Lanes that could not be joined would each go through all of a panel's cache lines, so they take turns. */
static ab_view in_turns(ab_optimised *program, ab_view view)
{
    ab_arena *arena = &program->executable.arena;
    slicer self = {{.arena = arena}, (int64_t)(2 * program->aim.cache_bytes / abele_type_size(view.type))};
    for (const ab_block *block = view.blocks; block < view.blocks + view.block_count; block++)
        if (!is_worth_slicing(block, self.span))
            AB_PUSH(&self.sink.moves, (ab_move){*block, 0});
        else
            add_slices(&self, ab_nest_of_elements(block), block->variable);
    ab_block *blocks = AB_ARENA_NEW(arena, ab_block, self.sink.moves.count);
    for (size_t m = 0; m < self.sink.moves.count; m++)
        blocks[m] = self.sink.moves.items[m].source;
    AB_SORT(blocks, self.sink.moves.count, ab_block_compare_elements);
    view.block_count = self.sink.moves.count;
    view.blocks = blocks;
    free(self.sink.moves.items);
    return view;
}

ab_view ab_optimised_view(ab_optimised *optimised, const ab_view *view, bool is_written)
{
    const ab_view ordered = optimised->reordering ? ab_relocate_view(optimised->reordering, view, false,
                                                                     &optimised->executable.arena)
                                                  : *view;
    if (!optimised->relocation)
        return ordered;
    view = &ordered;
    const ab_view moved =
        ab_relocate_view(optimised->relocation, view, is_written, &optimised->executable.arena);
    return ab_is_view_relocated(optimised->relocation, view) ? in_turns(optimised, moved) : moved;
}
