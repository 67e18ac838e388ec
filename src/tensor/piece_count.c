/* Holding a view to the limits of pieces.h before it is lowered. */
#include "base/error.h"
#include "tensor/piece_sample.h"
#include "tensor/pieces.h"
#include "tensor/region.h"
#include "tensor/tensor.h"

/* ---- Sampling a view's pieces ---- */

/* A walk that has to keep so many nests is left to the exact count. */
enum { MOST_WAITING = 1 << 16 };

typedef struct probed {
    const abele_tensor *tensor;
    const abele_tensor *paired; /* where the tags of its blocks are looked up next, or NULL */
    ab_nest places;
} probed;

typedef struct survey {
    const abele_tensor *whole, *whole_paired;
    ab_piece_sample *sample;
    const abele_tensor *paired; /* of the nest in hand */
    AB_ARRAY(probed) waiting;
} survey;

static bool probe_part(void *context, const abele_tensor *part, const ab_nest *places)
{
    survey *self = context;
    if (ab_piece_sample_keeps(self->sample, ab_nest_count(places)))
        AB_PUSH(&self->waiting, (probed){part, self->paired, *places});
    return self->waiting.count < MOST_WAITING;
}

static bool probe_block(void *context, const ab_block *block)
{
    survey *self = context;
    const int64_t count = ab_block_count(block);
    if (!ab_piece_sample_keeps(self->sample, count))
        return true;
    if (!self->paired)
        return ab_piece_sample_count(self->sample, count, ab_block_region_count(block));
    AB_PUSH(&self->waiting, (probed){self->paired, NULL, ab_nest_of_places(block)});
    return self->waiting.count < MOST_WAITING;
}

static void walk_probes(void *context, ab_piece_sample *sample)
{
    survey *self = context;
    self->sample = sample;
    self->waiting.count = 0;
    probed next = {self->whole, self->whole_paired, ab_nest_of_range(0, 0, (int64_t)self->whole->count)};
    for (;; next = self->waiting.items[--self->waiting.count]) {
        self->paired = next.paired;
        ab_piece_sample_open(sample, ab_nest_count(&next.places));
        if (!ab_tensor_resolve_once(next.tensor, &next.places, sample, probe_part, probe_block, self) ||
            self->waiting.count == 0)
            return;
    }
}

static bool is_condemned(const abele_tensor *tensor, const abele_tensor *paired)
{
    survey self = {.whole = tensor, .whole_paired = paired};
    const bool verdict = ab_piece_sample_condemns(tensor->count, walk_probes, &self);
    free(self.waiting.items);
    return verdict;
}

/* ---- Counting them ---- */

static bool count_block(void *count, const ab_block *block)
{
    return (*(size_t *)count += ab_block_region_count(block)) <= AB_MOST_BLOCKS;
}

size_t ab_tensor_count_pieces(const abele_tensor *tensor)
{
    size_t count = 0;
    if (is_condemned(tensor, NULL))
        return AB_MOST_BLOCKS + 1;
    ab_tensor_each_block(tensor, count_block, &count);
    return count;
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
    if (to->count <= AB_MOST_BLOCKS || from->count != to->count)
        return true;
    if (is_condemned(to, from))
        self.count = AB_MOST_BLOCKS + 1;
    else
        ab_tensor_each_block(to, count_sources, &self);
    return self.count <= AB_UNCOUNTED_PIECES ||
           ab_blocks_fit(ab_phrase_of("%s: %s, paired with %s,", verb, ab_tensor_phrase(from).text,
                                      ab_tensor_phrase(to).text)
                             .text,
                         self.count);
}
