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
    MOST_RUNS = 1 << 16, /* the code for more would fill any IPU's tile */
    /* A shorter stream is not worth up to an element of padding to overlap it with another. */
    LONG_STREAM_WORDS = 64
};

/* Offsets are in bytes from the start of the allocations. */
typedef struct ab_delivery {
    uint32_t from, to, tile; /* the tile is that of `to` */
    uint64_t from_offset, to_offset, words;
} ab_delivery;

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

static bool deliver(ab_traffic *self, uint32_t from, uint64_t from_offset, uint32_t to, uint64_t to_offset,
                    uint64_t bytes)
{
    AB_PUSH(&self->deliveries, (ab_delivery){from, to, ab_tile_of(self->planner->plan, to), from_offset,
                                             to_offset, ab_divide_up(bytes, AB_WORD_BYTES)});
    return ab_plan_claim(self->planner, AB_BYTES_PER_TRANSFER);
}

typedef struct run_sender {
    ab_traffic *traffic;
    uint32_t destination;
    size_t size;
} run_sender;

static bool send_run(void *context, const ab_block *run)
{
    const run_sender *self = context;
    return deliver(self->traffic, run->variable, (uint64_t)run->offset * self->size, self->destination,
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
    deliver(self, outboxes[tile], *offset, destination, (uint64_t)block->place * size, bytes);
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
        deliver(self, block->variable, first - skew, sorted.variable, offset, bytes);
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

static int compare_sources(const ab_delivery *x, const ab_delivery *y)
{
    if (x->from != y->from)
        return AB_COMPARE(x->from, y->from);
    return x->from_offset != y->from_offset ? AB_COMPARE(x->from_offset, y->from_offset)
                                            : AB_COMPARE(x->words, y->words);
}

static int compare_deliveries(const void *a, const void *b)
{
    const ab_delivery *x = a, *y = b;
    const int order = compare_sources(x, y);
    return order ? order : AB_COMPARE(x->tile, y->tile);
}

/* Asks for the allocation that each tile sends most from to be kept apart from the one that it receives most
 * into, however short the messages are. */
static void separate_streams(ab_traffic *self)
{
    ab_planner *planner = self->planner;
    const ab_delivery *deliveries = self->deliveries.items;
    ab_table totals = {0};   /* from an allocation and a direction to words */
    ab_table heaviest = {0}; /* from a tile and a direction to an allocation */
    AB_ARRAY(uint32_t) receiving_tiles = {0};
    for (size_t d = 0; d < self->deliveries.count; d++) {
        const bool is_multicast = d > 0 && compare_sources(&deliveries[d - 1], &deliveries[d]) == 0;
        for (uint32_t is_sent = 0; is_sent < (is_multicast ? 1 : 2); is_sent++) {
            const uint32_t allocation = is_sent ? deliveries[d].from : deliveries[d].to;
            size_t *words = ab_table_slot(&totals, (uint32_t[]){allocation, is_sent}, 2 * sizeof is_sent);
            *words = (*words == AB_ABSENT ? 0 : *words) + deliveries[d].words;
            if (*words < LONG_STREAM_WORDS)
                continue;
            const uint32_t tile = ab_tile_of(planner->plan, allocation);
            size_t *known = ab_table_slot(&heaviest, (uint32_t[]){tile, is_sent}, 2 * sizeof tile);
            if (*known == AB_ABSENT && !is_sent)
                AB_PUSH(&receiving_tiles, tile);
            if (*known == AB_ABSENT ||
                ab_table_get(&totals, (uint32_t[]){(uint32_t)*known, is_sent}, 2 * sizeof tile) < *words)
                *known = allocation;
        }
    }
    for (size_t t = 0; t < receiving_tiles.count; t++) {
        const uint32_t tile = receiving_tiles.items[t];
        const size_t to = ab_table_get(&heaviest, (uint32_t[]){tile, false}, 2 * sizeof tile),
                     from = ab_table_get(&heaviest, (uint32_t[]){tile, true}, 2 * sizeof tile);
        if (from != AB_ABSENT && from != to)
            AB_PUSH(&planner->separations, (ab_separation){(uint32_t)from, (uint32_t)to, AB_APART_IF_ROOM});
    }
    free(receiving_tiles.items);
    ab_table_free(&totals);
    ab_table_free(&heaviest);
}

static void finish_exchange(ab_traffic *self)
{
    ab_planner *planner = self->planner;
    ab_ipu_plan *plan = planner->plan;
    const size_t count = self->deliveries.count;
    AB_SORT(self->deliveries.items, count, compare_deliveries);
    separate_streams(self);

    ab_ipu_phase phase = {.kind = AB_PHASE_EXCHANGE};
    ab_exchange *exchange = &phase.exchange;
    const ab_pending_exchange pending = {plan->stages.count, planner->phases.count, AB_NEW(uint32_t, count),
                                         AB_NEW(uint32_t, count)};
    for (size_t d = 0; d < count; d++) {
        const ab_delivery *at = &self->deliveries.items[d];
        if (d == 0 || compare_sources(at - 1, at) != 0 || at[-1].tile == at->tile) {
            pending.sources[exchange->messages.count] = at->from;
            AB_PUSH(&exchange->messages,
                    (ab_ipu_message){ab_tile_of(plan, at->from), at->from_offset, at->words, d, 0});
        }
        exchange->messages.items[exchange->messages.count - 1].receiver_count++;
        pending.destinations[d] = at->to;
        AB_PUSH(&exchange->receivers, (ab_receiver){at->tile, at->to_offset});
        plan->allocations.items[at->from].is_exchanged = plan->allocations.items[at->to].is_exchanged = true;
        phase.bytes += at->words * AB_WORD_BYTES;
    }
    ab_exchange_count_code(&plan->parameters, exchange, planner->exchange_code_bytes);
    AB_PUSH(&planner->exchanges, pending);
    ab_plan_phase(planner, phase);
}

void ab_traffic_finish(ab_traffic *self)
{
    ab_planner *planner = self->planner;
    finish_copies(planner, &self->gathers);
    if (self->deliveries.count && !planner->is_too_large)
        finish_exchange(self);
    finish_copies(planner, &self->scatters);

    for (size_t t = 0; t < self->tiles_with_boxes.count; t++) {
        const uint32_t tile = self->tiles_with_boxes.items[t];
        planner->inboxes[tile] = planner->outboxes[tile] = 0;
    }
    free(self->tiles_with_boxes.items);
    free(self->deliveries.items);
    ab_table_free(&self->gathered);
    *self = (ab_traffic){.planner = planner};
}

/* The schedule is that of idle links. Tiles that wait for words from another IPU finish later than it says.
 */
static void delay_by_links(const ab_ipu_plan *plan, ab_ipu_phase *phase, ab_ipu_load *loads)
{
    const ab_schedule *made = &phase->schedule;
    uint64_t leaving[ABELE_MAX_IPUS] = {0}, entering[ABELE_MAX_IPUS] = {0}, most = 0;
    uint64_t *arrivals = AB_NEW(uint64_t, plan->tile_count);
    for (const ab_transfer *at = made->transfers.items; at != made->transfers.items + made->transfers.count;
         at++) {
        const ab_receiver *receivers = made->receivers.items + at->first_receiver;
        const uint32_t from = ab_ipu_of(&plan->parameters, at->source),
                       to = ab_ipu_of(&plan->parameters, receivers->tile);
        if (from == to)
            continue;
        leaving[from] += at->words * AB_WORD_BYTES;
        entering[to] += at->words * AB_WORD_BYTES;
        most = AB_MAX(most, AB_MAX(leaving[from], entering[to]));
        const uint64_t end =
            at->start + at->cycles + ab_ipu_route_cycles(&plan->parameters, at->source, receivers->tile);
        for (size_t r = 0; r < at->receiver_count; r++)
            arrivals[receivers[r].tile] = AB_MAX(arrivals[receivers[r].tile], end);
    }
    const uint64_t delay = ab_ipu_link_delay(&plan->parameters, most);
    for (ab_ipu_load *load = loads; load < loads + phase->load_count; load++) {
        load->cycles = AB_MAX(load->cycles, arrivals[load->tile] ? arrivals[load->tile] + delay : 0);
        phase->cycles = AB_MAX(phase->cycles, load->cycles);
    }
    free(arrivals);
}

static void schedule(ab_ipu_plan *plan, const ab_pending_exchange *pending)
{
    ab_ipu_phase *phase = &plan->stages.items[pending->stage].phases[pending->phase];
    ab_exchange *exchange = &phase->exchange;
    for (size_t m = 0; m < exchange->messages.count; m++)
        exchange->messages.items[m].address += plan->allocations.items[pending->sources[m]].address;
    for (size_t r = 0; r < exchange->receivers.count; r++)
        exchange->receivers.items[r].address += plan->allocations.items[pending->destinations[r]].address;

    const ab_schedule made = phase->schedule = ab_exchange_schedule(&plan->parameters, exchange);
    ab_ipu_load *loads = AB_ARENA_NEW(&plan->arena, ab_ipu_load, made.tiles.count);
    for (size_t t = 0; t < made.tiles.count; t++)
        loads[t] = (ab_ipu_load){made.tiles.items[t].tile, made.tiles.items[t].finish};
    phase->loads = loads;
    phase->load_count = made.tiles.count;
    phase->cycles = made.cycles;
    phase->is_global = made.crosses_ipus;
    if (made.crosses_ipus)
        delay_by_links(plan, phase, loads);
    phase->sync_cycles =
        made.crosses_ipus ? plan->parameters.global_sync_cycles : plan->parameters.sync_cycles;
}

void ab_schedule_exchanges(ab_planner *planner)
{
    for (size_t e = 0; e < planner->exchanges.count; e++) {
        if (!planner->is_too_large)
            schedule(planner->plan, &planner->exchanges.items[e]);
        free(planner->exchanges.items[e].sources);
        free(planner->exchanges.items[e].destinations);
    }
    planner->exchanges.count = 0;
}
