/* A message is a run of whole words, and costs code at both ends. So a move travels as it is only if its runs
 * are whole words and are long or few. Otherwise it passes through a buffer at the end that is in pieces: an
 * outbox that a copy gathers into, or an inbox that a copy scatters from. */
#include "ipu/traffic.h"

#include "tensor/nest.h"

enum {
    LONG_RUN_BYTES = 32, /* four times the code that receives it */
    FEW_RUNS = 16,
    /* Published halo profiles show columns of 100 floats sent word by word, but scattered by copies. */
    FEW_RUNS_TO_SEND = 256,
    MOST_RUNS = 1 << 16 /* the code for more would fill any IPU's tile */
};

/* ---- Runs ---- */

/* In elements. The block is in the order of its places. */
static int64_t run_length(const ab_block *block)
{
    const ab_axis *inner = block->rank ? &block->axes[block->rank - 1] : NULL;
    return inner && inner->stride == 1 && inner->place_stride == 1 ? inner->extent : 1;
}

static bool is_whole_words(int64_t elements, size_t size)
{
    return elements * (int64_t)size % AB_WORD_BYTES == 0;
}

/* Whether each run of the block can be a message, given that up to `few` short ones are bearable. */
static bool suits_messages(const ab_block *block, size_t size, int64_t few)
{
    const int64_t length = run_length(block);
    for (uint32_t d = 0; d + (length > 1) < block->rank; d++)
        if (!is_whole_words(block->axes[d].stride, size) ||
            !is_whole_words(block->axes[d].place_stride, size))
            return false;
    return is_whole_words(length, size) && is_whole_words(block->offset, size) &&
           is_whole_words(block->place, size) &&
           ab_block_count(block) / length <= (length * (int64_t)size >= LONG_RUN_BYTES ? MOST_RUNS : few);
}

static bool has_consecutive_places(const ab_block *block)
{
    int64_t pitch = 1;
    for (uint32_t d = block->rank; d-- > 0; pitch *= block->axes[d].extent)
        if (block->axes[d].place_stride != pitch)
            return false;
    return true;
}

static bool repeats_elements(const ab_block *block)
{
    for (uint32_t d = 0; d < block->rank; d++)
        if (block->axes[d].stride == 0)
            return true;
    return false;
}

/* ---- Messages and boxes ---- */

typedef struct run_sender {
    ab_traffic *traffic;
    uint32_t destination;
    size_t size;
} run_sender;

static bool send_run(void *context, const ab_block *run)
{
    const run_sender *self = context;
    return ab_deliver(self->traffic->planner, &self->traffic->deliveries, run->variable,
                      (uint64_t)run->offset * self->size, self->destination,
                      (uint64_t)run->place * self->size, (uint64_t)ab_block_count(run) * self->size);
}

/* Takes whole words of a tile's inbox or outbox, and returns the offset of the first. */
static uint64_t reserve(ab_traffic *self, uint32_t *boxes, uint32_t tile, uint64_t bytes, size_t size)
{
    ab_planner *planner = self->planner;
    if (!boxes[tile]) {
        const char *name = boxes == planner->inboxes ? "received for rearrangement" : "gathered for sending";
        boxes[tile] = ab_plan_temporary(planner->plan, name, tile, 0);
        AB_PUSH(&self->tiles_with_boxes, tile);
    }
    ab_ipu_allocation *box = &planner->plan->allocations.items[boxes[tile]];
    const uint64_t offset = ab_round_up(box->bytes, bytes >= LONG_RUN_BYTES ? AB_LEAST_ALIGNMENT : size);
    box->bytes = ab_round_up(offset + bytes, AB_WORD_BYTES);
    return offset;
}

static void add_copy(ab_traffic *self, ab_ipu_copies *copies, const ab_block *source, uint32_t destination,
                     size_t size)
{
    AB_PUSH(copies, (ab_ipu_copy){{ab_block_keep(source, &self->planner->plan->arena), destination}, size});
}

/* Sends a block whose places are consecutive and begin at a word. The last word is sent whole. */
static void send_packed(ab_traffic *self, const ab_block *block, uint32_t destination, size_t size)
{
    if (suits_messages(block, size, FEW_RUNS_TO_SEND)) {
        ab_block_each_run(block, send_run, &(run_sender){self, destination, size});
        return;
    }
    struct {
        int64_t allocation, size, offset;
        ab_axis axes[AB_MAX_AXES];
    } key = {block->variable, (int64_t)size, block->offset, {{0}}};
    for (uint32_t d = 0; d < block->rank; d++)
        key.axes[d] = block->axes[d];
    size_t *offset =
        ab_table_slot(&self->gathered, &key, sizeof key - (AB_MAX_AXES - block->rank) * sizeof(ab_axis));

    uint32_t *outboxes = self->planner->outboxes;
    const uint32_t tile = ab_tile_of(self->planner->plan, block->variable);
    const uint64_t bytes = (uint64_t)ab_block_count(block) * size;
    if (*offset == AB_ABSENT) {
        *offset = reserve(self, outboxes, tile, bytes, size);
        ab_block gather = *block;
        gather.place = (int64_t)(*offset / size);
        add_copy(self, &self->gathers, &gather, outboxes[tile], size);
    }
    ab_deliver(self->planner, &self->deliveries, outboxes[tile], *offset, destination,
               (uint64_t)block->place * size, bytes);
}

/* Brings a located block to a tile, in whatever order is cheapest, and returns where it will be. The result
 * has the same places, and its axes are in the plan's arena. */
static ab_block fetch(ab_traffic *self, const ab_block *block, size_t size, uint32_t tile)
{
    if (ab_tile_of(self->planner->plan, block->variable) == tile)
        return ab_block_keep(block, &self->planner->plan->arena);

    /* The elements travel in ascending order, and those that a broadcast repeats travel once. */
    ab_axis sorted_axes[AB_MAX_AXES], packed_axes[AB_MAX_AXES];
    ab_nest nest = ab_nest_of_elements(block);
    ab_block sorted = ab_nest_to_block(&nest, AB_POSITION, block->variable, sorted_axes);
    ab_nest packing = {.base = {0, sorted.offset}};
    int64_t count = 1;
    for (uint32_t d = sorted.rank; d-- > 0;)
        if (sorted_axes[d].stride != 0) {
            packing.loops[packing.rank++] = (ab_loop){sorted_axes[d].extent, {count, sorted_axes[d].stride}};
            sorted_axes[d].stride = count;
            count *= sorted_axes[d].extent;
        }
    ab_block packed = ab_nest_to_block(&packing, AB_TAG, block->variable, packed_axes);

    /* One run that begins or ends within a word needs no gathering: the words that cover it are sent. */
    const bool is_one_run = ab_block_is_contiguous(&packed);
    const uint64_t first = (uint64_t)packed.offset * size, skew = is_one_run ? first % AB_WORD_BYTES : 0;
    const uint64_t bytes = skew + (uint64_t)count * size;
    const uint64_t offset = reserve(self, self->planner->inboxes, tile, bytes, size);
    sorted.variable = self->planner->inboxes[tile];
    sorted.offset = packed.place = (int64_t)((offset + skew) / size);
    if (is_one_run)
        ab_deliver(self->planner, &self->deliveries, block->variable, first - skew, sorted.variable, offset,
                   bytes);
    else
        send_packed(self, &packed, sorted.variable, size);

    nest = ab_nest_of_elements(&sorted);
    sorted = ab_nest_to_block(&nest, AB_TAG, sorted.variable, packed_axes);
    return ab_block_keep(&sorted, &self->planner->plan->arena);
}

/* A long run that sits alike in its words at both ends is moved as a ragged head, whole words and a tail. */
static bool move_ragged_run(ab_traffic *self, const ab_block *block, uint32_t destination, size_t size)
{
    const int64_t count = ab_block_count(block), per_word = (int64_t)ab_divide_up(AB_WORD_BYTES, size);
    if (!ab_block_is_contiguous(block) || count * (int64_t)size < 2 * LONG_RUN_BYTES ||
        !is_whole_words(block->place - block->offset, size))
        return false;
    const int64_t cuts[] = {0, (per_word - block->offset % per_word) % per_word,
                            count - (block->offset + count) % per_word, count};
    for (size_t c = 0; c + 1 < AB_COUNT_OF(cuts); c++) {
        const ab_axis axis = {cuts[c + 1] - cuts[c], 1, 1};
        const ab_block part = {block->variable, axis.extent > 1, block->offset + cuts[c],
                               block->place + cuts[c], &axis};
        if (axis.extent > 0)
            ab_traffic_move(self, &(ab_move){part, destination}, size);
    }
    return true;
}

void ab_traffic_move(ab_traffic *self, const ab_move *move, size_t size)
{
    if (!ab_plan_claim(self->planner, AB_BYTES_PER_PIECE))
        return;
    const ab_ipu_plan *plan = self->planner->plan;
    const uint32_t to = move->destination, tile = ab_tile_of(plan, to);
    ab_axis axes[AB_MAX_AXES];
    ab_nest nest = ab_nest_of_elements(&move->source);
    const ab_block block = ab_nest_to_block(&nest, AB_TAG, move->source.variable, axes);

    if (ab_tile_of(plan, block.variable) == tile) {
        add_copy(self, &self->scatters, &block, to, size);
    } else if (suits_messages(&block, size, FEW_RUNS) && !repeats_elements(&block)) {
        ab_block_each_run(&block, send_run, &(run_sender){self, to, size});
    } else if (has_consecutive_places(&block) && !repeats_elements(&block) &&
               is_whole_words(block.place, size) && is_whole_words(ab_block_count(&block), size)) {
        send_packed(self, &block, to, size);
    } else if (!move_ragged_run(self, &block, to, size)) {
        const ab_block fetched = fetch(self, &block, size, tile);
        AB_PUSH(&self->scatters, (ab_ipu_copy){{fetched, to}, size});
    }
}

/* ---- Phases ---- */

static void finish_copies(ab_planner *planner, ab_ipu_copies *copies)
{
    ab_ipu_plan *plan = planner->plan;
    ab_ipu_phase phase = {.kind = AB_PHASE_COPY, .copy_count = copies->count};
    for (size_t c = 0; c < copies->count; c++) {
        const ab_ipu_copy *copy = &copies->items[c];
        const ab_block *block = &copy->move.source;
        const ab_axis *inner = block->rank ? &block->axes[block->rank - 1] : NULL;
        const bool is_fill = inner && inner->stride == 0 && inner->place_stride == 1;
        const uint64_t count = (uint64_t)ab_block_count(block);
        const uint64_t length = (uint64_t)(is_fill ? inner->extent : run_length(block));
        const uint32_t tile = ab_tile_of(plan, copy->move.destination);
        if (planner->tile_cycles[tile] == 0)
            ab_plan_load(planner, tile, plan->parameters.copy_launch_cycles);
        ab_plan_load(planner, tile,
                     ab_ipu_copy_cycles(&plan->parameters, count / length, length * copy->element_bytes));
        phase.bytes += count * copy->element_bytes;
    }
    if (copies->count) {
        phase.copies = AB_ARENA_COPY(&plan->arena, copies->items, copies->count);
        ab_plan_phase(planner, phase);
    }
    free(copies->items);
}

void ab_traffic_finish(ab_traffic *self)
{
    ab_planner *planner = self->planner;
    finish_copies(planner, &self->gathers);
    ab_deliveries_finish(planner, &self->deliveries);
    finish_copies(planner, &self->scatters);

    for (size_t t = 0; t < self->tiles_with_boxes.count; t++) {
        const uint32_t tile = self->tiles_with_boxes.items[t];
        planner->inboxes[tile] = planner->outboxes[tile] = 0;
    }
    free(self->tiles_with_boxes.items);
    ab_table_free(&self->gathered);
    *self = (ab_traffic){.planner = planner};
}
