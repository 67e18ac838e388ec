#include "tensor/pieces.h"

#include "base/error.h"
#include "base/headroom.h"
#include "base/size.h"
#include "tensor/block.h"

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

bool ab_block_collect(void *sink, const ab_block *block)
{
    ab_block_sink *into = sink;
    into->is_full = into->is_full || !ab_list_may_grow(into->blocks.count);
    if (!into->is_full)
        AB_PUSH(&into->blocks, ab_block_keep(block, into->arena));
    return !into->is_full;
}
