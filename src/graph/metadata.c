/* The byte that gives FP8 elements their format and scale.
 *
 * It belongs to the variable, so no view can lose it, and a concatenation has that of each part. */
#include "graph/metadata.h"

#include "base/error.h"

#include <abele/binding.h>
#include <abele/quarter.h>

const abele_tensor *abele_tensor_metadata(const abele_tensor *tensor)
{
    if (!tensor || tensor->type != ABELE_QUARTER || !ab_tensor_pieces_fit("metadata", tensor))
        return NULL;
    if (!tensor->join || tensor->count == 0)
        return *ab_metadata_of(tensor->space, tensor->variable);
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    const abele_tensor *found = NULL;
    for (size_t b = 0; b < view.block_count && !found; b++)
        found = *ab_metadata_of(tensor->space, view.blocks[b].variable);
    ab_arena_free(&arena);
    return found;
}

static bool attach(void *metadata, const ab_block *block)
{
    const abele_tensor *byte = metadata;
    *ab_metadata_of(byte->space, block->variable) = byte;
    return true;
}

const abele_tensor *abele_tensor_share_metadata(const abele_tensor *tensor, const abele_tensor *metadata)
{
    if (!ab_given(tensor) || tensor->type != ABELE_QUARTER || !metadata)
        return tensor;
    if (!ab_graph_owns("metadata", tensor->space->graph, metadata) ||
        !ab_tensor_pieces_fit("metadata", tensor))
        return NULL;
    if (metadata->type != ABELE_UINT8 || metadata->count != 1)
        return ab_fail(ABELE_ERROR_TYPE, "the metadata of %s must be one unsigned char, but is %s",
                       ab_tensor_phrase(tensor).text, ab_tensor_phrase(metadata).text);
    if (tensor->count == 0)
        *ab_metadata_of(tensor->space, tensor->variable) = metadata;
    ab_tensor_each_block(tensor, attach, (void *)metadata);
    return tensor;
}

bool ab_metadata_always_agree(const abele_tensor *a, const abele_tensor *b)
{
    const uint8_t *first = abele_tensor_constant_value(a), *second = abele_tensor_constant_value(b);
    return a == b || abele_tensor_overlaps(a, b) || (first && second && *first == *second);
}

typedef struct comparison {
    const abele_tensor *first;
    bool differs;
} comparison;

static bool compare_with_first(void *context, const ab_block *block)
{
    comparison *self = context;
    const abele_tensor *own = *ab_metadata_of(self->first->space, block->variable);
    self->differs = own && !ab_metadata_always_agree(own, self->first);
    return !self->differs;
}

static const abele_tensor *repeated(const abele_tensor *byte, size_t times)
{
    return abele_tensor_broadcast(abele_tensor_flatten(byte), 0, times);
}

const abele_tensor *abele_tensor_metadata_of_each(const abele_tensor *tensor)
{
    if (!ab_given(tensor) || !ab_tensor_pieces_fit("metadata", tensor))
        return NULL;
    comparison all = {abele_tensor_metadata(tensor), false};
    if (!all.first)
        return ab_fail(ABELE_ERROR_TYPE,
                       "%s has no FP8 metadata, so its elements have no values; give it some",
                       ab_tensor_phrase(tensor).text);
    ab_tensor_each_block(tensor, compare_with_first, &all);
    if (!all.differs)
        return abele_tensor_reshape(repeated(all.first, tensor->count), tensor->rank, tensor->shape);

    abele_run *runs = NULL;
    const ptrdiff_t count = abele_tensor_runs(tensor, &runs);
    if (count < 0)
        return NULL;
    const abele_tensor **parts = AB_NEW(const abele_tensor *, (size_t)count);
    for (ptrdiff_t r = 0; r < count; r++) {
        const abele_tensor *own = *ab_metadata_of(tensor->space, (uint32_t)runs[r].variable);
        parts[r] = repeated(own ? own : all.first, runs[r].end - runs[r].begin);
    }
    const abele_tensor *joined = abele_tensor_concat(0, (size_t)count, parts);
    free(parts);
    abele_free(runs);
    return abele_tensor_reshape(joined, tensor->rank, tensor->shape);
}
