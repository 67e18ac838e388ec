#include "cluster/parcels.h"

#include "tensor/nest.h"

/* A view that repeats elements can be far larger than memory, and its plan must not be. */
enum { PARCEL_BYTES = 1 << 20, MOST_PARCELS = 1 << 12 };

typedef struct wrapper {
    abele_type type;
    size_t size, limit; /* the bytes in an element, and the elements in a parcel */
    ab_copy_shapes *shapes;
    ab_arena *arena;
    AB_ARRAY(ab_parcel) parcels;

    /* The parcel in hand. */
    size_t member, count;
    ab_blocks blocks;
    AB_ARRAY(ab_copy) opens, fills;
} wrapper;

static void close_parcel(wrapper *self)
{
    const size_t blocks = self->blocks.count;
    if (blocks)
        AB_PUSH(&self->parcels, (ab_parcel){self->member, self->count * self->size,
                                            (ab_view){self->type, self->count, blocks,
                                                      AB_ARENA_COPY(self->arena, self->blocks.items, blocks)},
                                            AB_ARENA_COPY(self->arena, self->opens.items, blocks),
                                            AB_ARENA_COPY(self->arena, self->fills.items, blocks), NULL});
    self->count = self->blocks.count = self->opens.count = self->fills.count = 0;
}

static void wrap(wrapper *self, const ab_block *block)
{
    const size_t count = (size_t)ab_block_count(block);
    ab_axis axes[AB_MAX_AXES], turned_axes[AB_MAX_AXES];
    for (int64_t side = 0; count > self->limit && side < 2; side++) {
        const int64_t extent = block->axes->extent, half = extent / 2;
        ab_nest nest = ab_nest_of_elements(block);
        ab_nest_narrow(&nest, 0, side * half, side ? extent - half : half);
        const ab_block part = ab_nest_to_block(&nest, AB_TAG, block->variable, axes);
        wrap(self, &part);
    }
    if (count > self->limit)
        return;
    if (self->count + count > self->limit)
        close_parcel(self);

    ab_axis host_axes[AB_MAX_AXES];
    int64_t stride = 1;
    for (uint32_t d = block->rank; d-- > 0; stride *= block->axes[d].extent) {
        axes[d] = (ab_axis){block->axes[d].extent, block->axes[d].stride, stride};
        host_axes[d] = (ab_axis){block->axes[d].extent, stride, block->axes[d].place_stride};
    }
    const int64_t first = (int64_t)self->count;
    const ab_block opened = {0, block->rank, first, block->place, host_axes};
    const ab_block filled = ab_block_turn_round(&opened, 0, turned_axes);
    AB_PUSH(
        &self->blocks,
        ab_block_keep(&(ab_block){block->variable, block->rank, block->offset, first, axes}, self->arena));
    AB_PUSH(&self->opens, ab_copy_plan(self->shapes, &opened, self->size, 0, 0));
    AB_PUSH(&self->fills, ab_copy_plan(self->shapes, &filled, self->size, 0, 0));
    self->count += count;
}

static void collect(void *sinks, const ab_block *piece, size_t member)
{
    ab_block_collect((ab_block_sink *)sinks + member, piece);
}

ab_parcels ab_parcels_of(const ab_view *view, const ab_owners *owners, ab_copy_shapes *shapes,
                         ab_arena *arena)
{
    ab_arena scratch = {0};
    ab_block_sink *sinks = AB_NEW(ab_block_sink, owners->members);
    for (size_t member = 0; member < owners->members; member++)
        sinks[member].arena = &scratch;
    for (size_t b = 0; b < view->block_count; b++)
        ab_owners_divide(owners, &view->blocks[b], collect, sinks);

    const size_t size = abele_type_size(view->type);
    wrapper self = {view->type, size, AB_MAX(PARCEL_BYTES / size, view->count / MOST_PARCELS), shapes,
                    .arena = arena};
    for (self.member = 0; self.member < owners->members; self.member++) {
        const ab_blocks *own = &sinks[self.member].blocks;
        for (size_t b = 0; b < own->count; b++)
            wrap(&self, &own->items[b]);
        close_parcel(&self);
        free(own->items);
    }
    const ab_parcels parcels = {self.parcels.count,
                                AB_ARENA_COPY(arena, self.parcels.items, self.parcels.count)};
    free(self.parcels.items);
    free(self.blocks.items);
    free(self.opens.items);
    free(self.fills.items);
    free(sinks);
    ab_arena_free(&scratch);
    return parcels;
}

static void run_copies(const ab_copy *copies, size_t count, void *to, const void *from)
{
    for (size_t c = 0; c < count; c++)
        copies[c].shape->run(copies[c].shape, &copies[c].pair, 1, to, from);
}

void ab_parcel_open(const ab_parcel *parcel, void *whole, const void *packed)
{
    run_copies(parcel->open, parcel->view.block_count, whole, packed);
}

void ab_parcel_fill(const ab_parcel *parcel, void *packed, const void *whole)
{
    run_copies(parcel->fill, parcel->view.block_count, packed, whole);
}
