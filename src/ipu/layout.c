/* An allocation is a series of patches. A patch is a region of the variable, stored densely in ascending
 * order, so a 100 x 100 block of a large matrix is one patch and a column of it is still one strided block.
 */
#include "ipu/layout.h"

#include "ipu/planner.h"
#include "tensor/nest.h"
#include "tensor/pieces.h"
#include "tensor/region.h"
#include "tensor/tensor.h"

typedef struct patch {
    uint32_t allocation;
    int64_t offset; /* in elements */
} patch;

struct ab_ipu_layout {
    AB_ARRAY(patch) patches;
    ab_region_index *index; /* of regions that are owned by patches */
    ab_arena arena;
};

/* ---- Packing ---- */

/* From a variable and a tile to the largest alignment, in elements, of the fields bound in place there. */
static ab_table find_shared_fields(const abele_executable *executable)
{
    ab_table grains = {0};
    for (size_t s = 0; s < executable->sets.count; s++)
        for (size_t v = 0; v < executable->sets.items[s].vertex_count; v++) {
            const ab_vertex *vertex = &executable->sets.items[s].vertices[v];
            const ab_vertex_type *type = &executable->vertex_types.items[vertex->type];
            for (size_t f = 0; f < type->field_count; f++) {
                const ab_field *field = &vertex->fields[f];
                const size_t grain =
                    ab_divide_up(type->fields[f].alignment, abele_type_size(field->view.type));
                for (size_t b = 0; field->binding == AB_BIND_SHARED && b < field->view.block_count; b++) {
                    const uint32_t key[] = {field->view.blocks[b].variable, vertex->tile};
                    size_t *known = ab_table_slot(&grains, key, sizeof key);
                    *known = *known == AB_ABSENT ? grain : AB_MAX(*known, grain);
                }
            }
        }
    return grains;
}

/* Whether packing the sorted regions keeps neighbours together, and offsets the same modulo `grain`. */
static bool packing_keeps_rows(const ab_regions *regions, int64_t grain)
{
    int64_t lowest, highest = -1;
    for (size_t r = 0; r < regions->count; r++) {
        const ab_block *block = &regions->items[r].block;
        if (block->offset <= highest)
            return false;
        ab_block_bounds(block, &lowest, &highest);
        int64_t pitch = 1;
        for (uint32_t d = block->rank; d-- > 0; pitch *= block->axes[d].extent)
            if ((block->axes[d].stride - pitch) % grain != 0)
                return false;
    }
    return true;
}

static int compare_regions(const void *a, const void *b)
{
    return ab_block_compare_elements(&((const ab_region *)a)->block, &((const ab_region *)b)->block);
}

static bool runs_fit(const ab_regions *regions)
{
    size_t runs = 0;
    for (size_t r = 0; r < regions->count; r++)
        runs += (size_t)ab_block_run_count(&regions->items[r].block);
    return ab_blocks_fit("a variable, as the IPU model lays it out,", runs);
}

/* Replaces the regions by their contiguous runs, or else by fewer regions, and sorts them. */
static void regroup(ab_regions *regions, ab_arena *arena, bool into_runs)
{
    ab_block_sink sink = {.arena = arena};
    for (size_t r = 0; r < regions->count; r++)
        if (into_runs)
            ab_block_each_run(&regions->items[r].block, ab_block_collect, &sink);
        else
            AB_PUSH(&sink.blocks, regions->items[r].block);
    if (!into_runs)
        sink.blocks.count = ab_blocks_coalesce(sink.blocks.items, sink.blocks.count, arena);
    regions->count = 0;
    for (size_t b = 0; b < sink.blocks.count; b++)
        ab_regions_add(regions, arena, &sink.blocks.items[b], 0);
    AB_SORT(regions->items, regions->count, compare_regions);
    free(sink.blocks.items);
}

/* Makes a patch of each region, and returns the allocation's length in elements. */
static int64_t pack(ab_ipu_layout *layout, ab_regions *regions, uint32_t allocation, size_t shared_grain)
{
    const int64_t grain = shared_grain == AB_ABSENT ? 1 : (int64_t)shared_grain;
    if (regions->count > 1)
        regroup(regions, &layout->arena, false);
    if (shared_grain != AB_ABSENT && !packing_keeps_rows(regions, grain) && runs_fit(regions))
        regroup(regions, &layout->arena, true);

    int64_t end = 0;
    for (ab_region *region = regions->items; region < regions->items + regions->count; region++) {
        end += ((region->block.offset - end) % grain + grain) % grain;
        region->owner = layout->patches.count;
        AB_PUSH(&layout->patches, (patch){allocation, end});
        end += ab_block_count(&region->block);
    }
    return end;
}

static int compare_tiles(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_placement *)a)->tile, ((const ab_placement *)b)->tile);
}

static ab_ipu_category category_of(ab_variable_kind kind)
{
    if (kind == AB_VARIABLE_TEMPORARY)
        return AB_MEMORY_TEMPORARY;
    return kind == AB_VARIABLE_CONSTANT || kind == AB_VARIABLE_REPLICA_INDEX ? AB_MEMORY_CONSTANT
                                                                             : AB_MEMORY_VARIABLE;
}

static void lay_out_variable(ab_ipu_layout *layout, ab_ipu_plan *plan, uint32_t number,
                             const ab_table *grains, ab_regions *all)
{
    const ab_variable *variable = &plan->executable->variables.items[number];
    const size_t count = variable->placement_count;
    if (count == 0)
        return;
    ab_placement *placements = ab_duplicate(variable->placements, count * sizeof *placements);
    AB_SORT(placements, count, compare_tiles);

    ab_regions regions = {0};
    for (size_t p = 0; p < count; regions.count = 0) {
        const uint32_t tile = placements[p].tile, key[] = {number, tile};
        for (; p < count && placements[p].tile == tile; p++)
            ab_regions_add(&regions, &layout->arena, &placements[p].block, 0);
        const uint32_t index = ab_plan_allocation(plan, variable->name, category_of(variable->kind), tile, 0);
        const int64_t length = pack(layout, &regions, index, ab_table_get(grains, key, sizeof key));
        ab_ipu_allocation *allocation = &plan->allocations.items[index];
        allocation->bytes = ab_round_up((size_t)length * abele_type_size(variable->type), AB_WORD_BYTES);
        allocation->variable = number;
        for (size_t r = 0; r < regions.count; r++)
            AB_PUSH(all, regions.items[r]);
    }
    free(regions.items);
    free(placements);
}

ab_ipu_layout *ab_layout_create(ab_ipu_plan *plan)
{
    ab_ipu_layout *layout = AB_NEW(ab_ipu_layout, 1);
    ab_table grains = find_shared_fields(plan->executable);
    ab_regions all = {0};
    for (uint32_t v = 0; v < plan->executable->variables.count; v++)
        lay_out_variable(layout, plan, v, &grains, &all);
    layout->index = ab_region_index_create(all.items, all.count);
    free(all.items);
    ab_table_free(&grains);
    return layout;
}

void ab_layout_destroy(ab_ipu_layout *layout)
{
    ab_region_index_destroy(layout->index);
    free(layout->patches.items);
    ab_arena_free(&layout->arena);
    free(layout);
}

/* ---- Locating ---- */

/* An element's distance from the start of a region is a digit for each axis. The working channel holds what
 * is left of the distance, and each digit taken from it adds to the position in the allocation. */
typedef struct search {
    const ab_ipu_layout *layout;
    const ab_block *block;
    ab_block_visitor *visit;
    void *context;

    uint32_t allocation;
    ab_block rest; /* the region's axes that have not given their digit */
} search;

static bool take_digits(search *self, const ab_nest *nest);

static bool take_first_digit(void *context, ab_nest *piece)
{
    search inner = *(const search *)context;
    const int64_t stride = inner.rest.axes->stride;
    inner.rest.axes++;
    inner.rest.rank--;
    const int64_t pitch = ab_block_count(&inner.rest);

    ab_nest next = *piece;
    ab_nest_remainder(&next, AB_WORKING, AB_WORKING, stride);
    next.base[AB_POSITION] += piece->base[AB_WORKING] / stride * pitch;
    for (uint32_t d = 0; d < next.rank; d++)
        next.loops[d].step[AB_POSITION] +=
            (piece->loops[d].step[AB_WORKING] - next.loops[d].step[AB_WORKING]) / stride * pitch;
    return take_digits(&inner, &next);
}

static bool within_span(void *context, ab_nest *piece)
{
    const search *self = context;
    if (self->rest.rank > 0)
        return ab_nest_split(piece, AB_WORKING, self->rest.axes->stride, take_first_digit, context);
    ab_axis axes[AB_MAX_AXES];
    const ab_block located = ab_nest_to_block(piece, AB_TAG, self->allocation, axes);
    return self->visit(self->context, &located);
}

static bool take_digits(search *self, const ab_nest *nest)
{
    int64_t lowest, highest;
    ab_block_bounds(&self->rest, &lowest, &highest);
    return ab_nest_clip(nest, AB_WORKING, 0, highest - lowest + 1, within_span, NULL, self);
}

static bool locate_in_region(void *context, const ab_region *region)
{
    search *self = context;
    const patch *found = &self->layout->patches.items[region->owner];
    self->allocation = found->allocation;
    self->rest = region->block;

    ab_nest nest = ab_nest_of_elements(self->block);
    ab_nest_assign(&nest, AB_WORKING, AB_POSITION, -region->block.offset);
    nest.base[AB_POSITION] = found->offset;
    for (uint32_t d = 0; d < nest.rank; d++)
        nest.loops[d].step[AB_POSITION] = 0;
    return take_digits(self, &nest);
}

void ab_layout_locate(const ab_ipu_layout *layout, const ab_block *block, ab_block_visitor *visit,
                      void *context)
{
    search self = {.layout = layout, .block = block, .visit = visit, .context = context};
    ab_region_index_search(layout->index, block, 0, locate_in_region, &self);
}

ab_view ab_ipu_plan_locate(const ab_ipu_plan *plan, const ab_view *view, ab_arena *arena)
{
    ab_block_sink sink = {.arena = arena};
    for (size_t b = 0; b < view->block_count; b++)
        ab_layout_locate(plan->layout, &view->blocks[b], ab_block_collect, &sink);
    const size_t count = ab_blocks_coalesce(sink.blocks.items, sink.blocks.count, arena);
    const ab_view located = {view->type, view->count, count, AB_ARENA_COPY(arena, sink.blocks.items, count)};
    free(sink.blocks.items);
    return located;
}
