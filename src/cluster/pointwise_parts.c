/* A pointwise kernel is cut into smaller steps of the same kernel, which the optimiser can still fuse. */
#include "cluster/element_set.h"
#include "cluster/kernel_parts.h"
#include "tensor/nest.h"
#include "tensor/tensor.h"

/* A member whose results are more scattered than this would spend its time starting kernels. */
enum { MOST_PARTS_OF_MEMBER = 256 };

/* Places [first + y * stride, first + y * stride + columns) for each y below `rows`. */
typedef struct window {
    int64_t first, rows, stride, columns;
} window;

static bool ends_in_run(const ab_block *region)
{
    return region->rank && region->axes[region->rank - 1].stride == 1;
}

static window window_of(const ab_block *region)
{
    const int64_t columns = ends_in_run(region) ? region->axes[region->rank - 1].extent : 1;
    return region->rank > ends_in_run(region)
               ? (window){region->offset, region->axes->extent, region->axes->stride, columns}
               : (window){region->offset, 1, columns, columns};
}

typedef struct cropping {
    window window;
    uint32_t variable;
    ab_block_sink sink;
} cropping;

static bool keep_renumbered(void *context, ab_nest *piece)
{
    cropping *self = context;
    ab_axis axes[2][AB_MAX_AXES];
    const ab_block places = ab_nest_to_block(piece, AB_POSITION, 0, axes[0]);
    const ab_block block = ab_block_turn_round(&places, self->variable, axes[1]);
    return ab_block_collect(&self->sink, &block);
}

static bool renumber(void *context, const ab_block *places)
{
    const window *at = &((cropping *)context)->window;
    ab_nest nest = ab_nest_of_elements(places);
    nest.base[AB_POSITION] -= at->first;
    return ab_nest_translate(&nest, 2, (size_t[]){(size_t)at->rows, (size_t)at->stride},
                             (int64_t[]){at->columns, 1}, 0, keep_renumbered, context);
}

/* The operand at the places of a region that is a window. Whole slices keep their shape, and so their
 * strides. */
static ab_kernel_operand crop(const ab_kernel_operand *operand, const ab_shape *whole, const ab_block *region,
                              ab_arena *arena)
{
    cropping self = {window_of(region), .sink.arena = arena};
    for (size_t b = 0; b < operand->view.block_count; b++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block places = ab_block_turn_round(&operand->view.blocks[b], 0, axes);
        self.variable = operand->view.blocks[b].variable;
        ab_block_divide(&places, region, renumber, NULL, &self);
    }
    ab_kernel_operand part = *operand;
    part.view.count = (size_t)ab_block_count(region);
    part.view.block_count = ab_blocks_coalesce(self.sink.blocks.items, self.sink.blocks.count, arena);
    part.view.blocks = AB_ARENA_COPY(arena, self.sink.blocks.items, part.view.block_count);
    free(self.sink.blocks.items);

    const size_t slice = operand->view.count / whole->extents[0];
    const bool is_slices =
        self.window.rows == 1 && (size_t)self.window.first % slice == 0 && part.view.count % slice == 0;
    const size_t flat[] = {(size_t)self.window.rows, (size_t)self.window.columns};
    part.rank = is_slices ? whole->rank : AB_COUNT_OF(flat);
    size_t *shape = ab_arena_copy(arena, is_slices ? whole->extents : flat, part.rank, sizeof *shape);
    if (is_slices)
        shape[0] = part.view.count / slice;
    part.shape = shape;
    return part;
}

static const ab_kernel_step *crop_step(const ab_kernel_step *step, const ab_block *region, ab_arena *arena)
{
    const ab_shape whole = {step->operands->rank, step->operands->shape};
    ab_kernel_operand *operands = AB_ARENA_NEW(arena, ab_kernel_operand, step->operand_count);
    for (size_t o = 0; o < step->operand_count; o++)
        operands[o] = crop(&step->operands[o], &whole, region, arena);
    ab_kernel_step *part = AB_ARENA_COPY(arena, step, 1);
    part->operands = operands;
    return part;
}

static void collect_places(void *sinks, const ab_block *piece, size_t member)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block places = ab_block_turn_round(piece, 0, axes);
    ab_block_collect((ab_block_sink *)sinks + member, &places);
}

static bool collect_window(void *sink, const ab_block *region)
{
    return ab_block_collect(sink, region) && ((ab_block_sink *)sink)->blocks.count <= MOST_PARTS_OF_MEMBER;
}

/* Turns a member's places into windows. Returns false if they are too many. */
static bool make_windows(ab_block_sink *places)
{
    ab_blocks regions = places->blocks;
    ab_blocks_merge(&regions, NULL, places->arena);
    places->blocks = (ab_blocks){0};
    bool are_few = true;
    for (size_t r = 0; r < regions.count && are_few; r++) {
        const ab_block *region = &regions.items[r];
        const uint32_t inner = 1 + ends_in_run(region);
        are_few = ab_block_each_inner(region, AB_MAX(region->rank, inner) - inner, collect_window, places);
    }
    free(regions.items);
    return are_few;
}

void ab_add_pointwise_parts(ab_kernel_parts *parts, const ab_kernel_step *step, const ab_owners *owners,
                            ab_arena *arena)
{
    ab_block_sink places[ABELE_MAX_IPUS];
    for (size_t member = 0; member < ABELE_MAX_IPUS; member++)
        places[member] = (ab_block_sink){.arena = arena};
    const ab_view *result = &step->operands->view;
    for (size_t b = 0; b < result->block_count; b++)
        ab_owners_divide(owners, &result->blocks[b], collect_places, places);

    /* One part would overwrite what the member's next has yet to copy. */
    bool overlaps = false, is_divisible = true;
    for (size_t o = 0; o < step->operand_count; o++)
        overlaps |= step->operands[o].needs_copy;
    for (size_t member = 0; member < owners->members && is_divisible; member++)
        is_divisible = make_windows(&places[member]) && (!overlaps || places[member].blocks.count <= 1);

    for (size_t member = 0; member < owners->members; member++) {
        for (size_t w = 0; is_divisible && w < places[member].blocks.count; w++) {
            const ab_block *region = &places[member].blocks.items[w];
            const bool is_all = (size_t)ab_block_count(region) == result->count;
            AB_PUSH(parts,
                    (ab_kernel_part){is_all ? step : crop_step(step, region, arena), .member = member});
        }
        free(places[member].blocks.items);
    }
}
