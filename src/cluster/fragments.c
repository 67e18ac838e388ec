#include "cluster/fragments.h"

#include "tensor/nest.h"

/* A view that repeats elements can be far larger than memory, and its plan must not be. */
enum { FRAGMENT_BYTES = 1 << 20, MOST_FRAGMENTS = 1 << 12 };

typedef struct cutter {
    abele_type type;
    size_t size, limit; /* the bytes in an element, and the elements in a fragment */
    ab_copy_shapes *shapes;
    ab_arena *arena;
    AB_ARRAY(ab_fragment) fragments;

    /* The fragment in hand. */
    size_t member, count;
    ab_blocks blocks;
    AB_ARRAY(ab_copy) unpacks, packs;
} cutter;

static void close_fragment(cutter *self)
{
    const size_t blocks = self->blocks.count;
    if (blocks)
        AB_PUSH(&self->fragments,
                (ab_fragment){self->member, self->count * self->size,
                              (ab_view){self->type, self->count, blocks,
                                        AB_ARENA_COPY(self->arena, self->blocks.items, blocks)},
                              AB_ARENA_COPY(self->arena, self->unpacks.items, blocks),
                              AB_ARENA_COPY(self->arena, self->packs.items, blocks), NULL});
    self->count = self->blocks.count = self->unpacks.count = self->packs.count = 0;
}

static void add_block(cutter *self, const ab_block *block)
{
    const size_t count = (size_t)ab_block_count(block);
    ab_axis axes[AB_MAX_AXES], turned_axes[AB_MAX_AXES];
    for (int64_t side = 0; count > self->limit && side < 2; side++) {
        const int64_t extent = block->axes->extent, half = extent / 2;
        ab_nest nest = ab_nest_of_elements(block);
        ab_nest_narrow(&nest, 0, side * half, side ? extent - half : half);
        const ab_block part = ab_nest_to_block(&nest, AB_TAG, block->variable, axes);
        add_block(self, &part);
    }
    if (count > self->limit)
        return;
    if (self->count + count > self->limit)
        close_fragment(self);

    ab_axis host_axes[AB_MAX_AXES];
    int64_t stride = 1;
    for (uint32_t d = block->rank; d-- > 0; stride *= block->axes[d].extent) {
        axes[d] = (ab_axis){block->axes[d].extent, block->axes[d].stride, stride};
        host_axes[d] = (ab_axis){block->axes[d].extent, stride, block->axes[d].place_stride};
    }
    const int64_t first = (int64_t)self->count;
    const ab_block unpacked = {0, block->rank, first, block->place, host_axes};
    const ab_block packed = ab_block_turn_round(&unpacked, 0, turned_axes);
    AB_PUSH(
        &self->blocks,
        ab_block_keep(&(ab_block){block->variable, block->rank, block->offset, first, axes}, self->arena));
    AB_PUSH(&self->unpacks, ab_copy_plan(self->shapes, &unpacked, self->size, 0, 0));
    AB_PUSH(&self->packs, ab_copy_plan(self->shapes, &packed, self->size, 0, 0));
    self->count += count;
}

static void collect(void *sinks, const ab_block *piece, size_t member)
{
    ab_block_collect((ab_block_sink *)sinks + member, piece);
}

ab_fragments ab_fragments_of(const ab_view *view, const ab_owners *owners, ab_copy_shapes *shapes,
                             ab_arena *arena)
{
    ab_arena scratch = {0};
    ab_block_sink *sinks = AB_NEW(ab_block_sink, owners->members);
    for (size_t member = 0; member < owners->members; member++)
        sinks[member].arena = &scratch;
    for (size_t b = 0; b < view->block_count; b++)
        ab_owners_divide(owners, &view->blocks[b], collect, sinks);

    const size_t size = abele_type_size(view->type);
    cutter self = {view->type, size, AB_MAX(FRAGMENT_BYTES / size, view->count / MOST_FRAGMENTS), shapes,
                   .arena = arena};
    for (self.member = 0; self.member < owners->members; self.member++) {
        const ab_blocks *own = &sinks[self.member].blocks;
        for (size_t b = 0; b < own->count; b++)
            add_block(&self, &own->items[b]);
        close_fragment(&self);
        free(own->items);
    }
    const ab_fragments fragments = {self.fragments.count,
                                    AB_ARENA_COPY(arena, self.fragments.items, self.fragments.count)};
    free(self.fragments.items);
    free(self.blocks.items);
    free(self.unpacks.items);
    free(self.packs.items);
    free(sinks);
    ab_arena_free(&scratch);
    return fragments;
}

void ab_fragment_unpack(const ab_fragment *fragment, void *whole, const void *packed)
{
    ab_copies_run(fragment->unpack, fragment->view.block_count, whole, packed);
}

void ab_fragment_pack(const ab_fragment *fragment, void *packed, const void *whole)
{
    ab_copies_run(fragment->pack, fragment->view.block_count, packed, whole);
}
