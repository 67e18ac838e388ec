#include "tensor/piece_sample.h"

#include "base/memory.h"
#include "tensor/pieces.h"

enum {
    FIRST_PROBES = 1 << 10,
    REFINEMENT = 16,
    MOST_SKIPPED = AB_MOST_BLOCKS / 2,     /* then every child is kept, and the first piece ends the walk */
    MOST_PER_PIECE = AB_MOST_BLOCKS / 256, /* with probes this close, no piece is held to it */
    VERDICT = AB_MOST_BLOCKS + AB_MOST_BLOCKS / 2
};

void ab_piece_sample_open(ab_piece_sample *sample, int64_t elements)
{
    sample->random = sample->random * UINT64_C(6364136223846793005) + 1;
    sample->next = (sample->random >> 16) % AB_MIN((uint64_t)elements, sample->spacing);
}

bool ab_piece_sample_skips(ab_piece_sample *sample, int64_t elements)
{
    if (sample->next < (uint64_t)elements || sample->skipped == MOST_SKIPPED)
        return false;
    sample->next -= (uint64_t)elements;
    sample->skipped++;
    return true;
}

bool ab_piece_sample_keeps(ab_piece_sample *sample, int64_t elements)
{
    if (ab_piece_sample_skips(sample, elements))
        return false;
    sample->next = sample->spacing - 1 - ((uint64_t)elements - 1 - sample->next) % sample->spacing;
    return true;
}

bool ab_piece_sample_count(ab_piece_sample *sample, int64_t elements, size_t pieces)
{
    if (sample->skipped == MOST_SKIPPED)
        return false;
    const uint64_t stands_for = AB_MAX(sample->spacing / (uint64_t)elements, 1);
    sample->estimate += AB_MIN(stands_for * pieces, MOST_PER_PIECE);
    return sample->estimate <= VERDICT;
}

bool ab_piece_sample_condemns(size_t elements, void (*walk)(void *context, ab_piece_sample *sample),
                              void *context)
{
    if (elements <= VERDICT)
        return false;
    for (uint64_t spacing = elements / FIRST_PROBES;; spacing /= REFINEMENT) {
        ab_piece_sample sample = {.spacing = AB_MAX(spacing, MOST_PER_PIECE), .random = elements};
        walk(context, &sample);
        if (sample.estimate > VERDICT || sample.skipped == 0 || sample.skipped == MOST_SKIPPED ||
            spacing <= MOST_PER_PIECE)
            return sample.estimate > VERDICT;
    }
}
