#include "tensor/pieces.h"

#include "base/error.h"
#include "base/headroom.h"
#include "base/size.h"
#include "base/table.h"
#include "tensor/region.h"
#include "tensor/tensor.h"

/* A block with two axes, in a list that has just doubled. */
enum { BYTES_PER_BLOCK = 2 * sizeof(ab_block) + 2 * sizeof(ab_axis) };

static const char advice[] = "join fewer and longer slices, use strides that divide each other, or first "
                             "copy it to a variable in parts";

static bool fit(const char *what, const char *noun, size_t count, size_t most, size_t bytes)
{
    if (count > most)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%s has more than the limit of 2^%d %s; %s", what,
                       __builtin_ctzl(most), noun, advice);
    return count <= AB_UNCOUNTED_PIECES || ab_has_room(count * bytes) ||
           ab_fail(ABELE_ERROR_MEMORY, "%s has so many %s that %s for %zu of them do not fit in memory; %s",
                   what, noun, ab_size_phrase(count * bytes).text, count, advice);
}

bool ab_blocks_fit(const char *what, size_t count)
{
    return fit(what, "pieces", count, AB_MOST_BLOCKS, BYTES_PER_BLOCK);
}

bool ab_intervals_fit(const char *what, size_t count, size_t bytes)
{
    return fit(what, "intervals", count, AB_MOST_INTERVALS, bytes);
}

bool ab_list_may_grow(size_t count)
{
    /* Each time that the count doubles, there must be room for as many again. */
    const bool doubles = count >= AB_UNCOUNTED_PIECES && (count & (count - 1)) == 0;
    return !doubles || ab_blocks_fit("a view, as other views and tile mappings cut it,", count + 1);
}

/* ---- Counting a view's pieces ----
 * This walks the view as lowering would. But a view that is joined to itself again and again is a small graph
 * with many paths, which ask for the same places of the same parts. So each such request is walked only once,
 * and its count is kept. */

/* Once there have been so many different requests, the rest are simply walked. */
enum { MOST_KEPT = 1 << 16 };

/* Places in a part, without their tags, which do not change how they are cut. */
typedef struct request {
    const abele_tensor *part;
    int64_t base, rank;
    struct {
        int64_t extent, step;
    } loops[AB_MAX_AXES];
} request;

typedef struct tally {
    request of;
    size_t pieces;
    size_t first_waiting; /* the requests from here on are still to be added */
} tally;

typedef struct census {
    AB_ARRAY(tally) open; /* each was asked for by the one before */
    AB_ARRAY(request) waiting;
    ab_table counted; /* from a request to its pieces */
    size_t opened;
    size_t walked; /* blocks that have been visited, each a different piece of the view */
} census;

static request request_for(const abele_tensor *part, const ab_nest *places)
{
    request made = {part, places->base[AB_POSITION], places->rank, {{0}}};
    for (uint32_t d = 0; d < places->rank; d++) {
        made.loops[d].extent = places->loops[d].extent;
        made.loops[d].step = places->loops[d].step[AB_POSITION];
    }
    return made;
}

static bool enter_or_wait(void *context, const abele_tensor *part, const ab_nest *places)
{
    census *self = context;
    if (!part->join || self->opened + self->waiting.count >= MOST_KEPT)
        return true;
    AB_PUSH(&self->waiting, request_for(part, places));
    return false;
}

static bool count_block(void *count, const ab_block *block)
{
    return (*(size_t *)count += ab_block_region_count(block)) <= AB_MOST_BLOCKS;
}

static bool count_walked(void *context, const ab_block *block)
{
    return count_block(&((census *)context)->walked, block);
}

static void open_tally(census *self, request of)
{
    ab_nest places = {.rank = (uint32_t)of.rank, .base[AB_POSITION] = of.base};
    for (uint32_t d = 0; d < places.rank; d++)
        places.loops[d] = (ab_loop){of.loops[d].extent, {[AB_POSITION] = of.loops[d].step}};
    const size_t before = self->walked, first_waiting = self->waiting.count;
    ab_tensor_resolve_some(of.part, &places, enter_or_wait, count_walked, self);
    AB_PUSH(&self->open, (tally){of, self->walked - before, first_waiting});
    self->opened++;
}

size_t ab_tensor_count_pieces(const abele_tensor *tensor)
{
    census self = {0};
    const ab_nest all = ab_nest_of_range(0, 0, (int64_t)tensor->count);
    open_tally(&self, request_for(tensor, &all));
    size_t most = 0;
    while (self.open.count) {
        tally *top = &self.open.items[self.open.count - 1];
        most = AB_MAX(self.walked, AB_MAX(most, top->pieces));
        if (most > AB_MOST_BLOCKS)
            break;
        if (self.waiting.count == top->first_waiting) {
            *ab_table_slot(&self.counted, &top->of, sizeof top->of) = top->pieces;
            self.open.count--;
            continue;
        }
        const request next = self.waiting.items[self.waiting.count - 1];
        const size_t pieces = ab_table_get(&self.counted, &next, sizeof next);
        if (pieces == AB_ABSENT) {
            open_tally(&self, next);
        } else {
            top->pieces += pieces;
            self.waiting.count--;
        }
    }
    free(self.open.items);
    free(self.waiting.items);
    ab_table_free(&self.counted);
    return most;
}

bool ab_tensor_pieces_fit(const char *verb, const abele_tensor *tensor)
{
    const size_t count = tensor->count > AB_MOST_BLOCKS ? ab_tensor_count_pieces(tensor) : 0;
    return count <= AB_UNCOUNTED_PIECES ||
           ab_blocks_fit(ab_phrase_of("%s: %s", verb, ab_tensor_phrase(tensor).text).text, count);
}

typedef struct pairing {
    const abele_tensor *from;
    size_t count;
} pairing;

static bool count_sources(void *context, const ab_block *block)
{
    pairing *self = context;
    const ab_nest places = ab_nest_of_places(block);
    return ab_tensor_resolve(self->from, &places, count_block, &self->count);
}

bool ab_tensor_pairs_fit(const char *verb, const abele_tensor *from, const abele_tensor *to)
{
    pairing self = {from, 0};
    if (to->count > AB_MOST_BLOCKS && from->count == to->count)
        ab_tensor_each_block(to, count_sources, &self);
    return self.count <= AB_UNCOUNTED_PIECES ||
           ab_blocks_fit(ab_phrase_of("%s: %s, paired with %s,", verb, ab_tensor_phrase(from).text,
                                      ab_tensor_phrase(to).text)
                             .text,
                         self.count);
}
