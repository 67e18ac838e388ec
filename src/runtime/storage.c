#include "runtime/storage.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/text.h"
#include "runtime/copy.h"

#include <string.h>

enum {
    /* A load that follows a store to the same offset in a page waits for it, and arrays that are the same
     * power of two apart compete for cache sets. So large variables begin at different offsets in their
     * pages. */
    PAGE = 4096,
    STAGGER = 17 * AB_CACHE_LINE,
    STAGGERED_FROM = 16 * PAGE,
    /* Codelets written for an IPU may read a little past the end of a vector. */
    OVERREAD = 256
};

bool ab_storage_create(ab_storage *storage, const abele_executable *executable, ab_page_use use)
{
    *storage = (ab_storage){.executable = executable, .offsets = AB_NEW(size_t, executable->variables.count)};
    const size_t limit = (size_t)1 << 56; /* beyond any machine, and far from overflow */
    const char *largest = "";
    size_t end = 0, largest_bytes = 0, staggered = 0;
    for (size_t v = 0; v < executable->variables.count; v++) {
        const ab_variable *variable = &executable->variables.items[v];
        const size_t bytes = variable->count * abele_type_size(variable->type);
        if (bytes >= STAGGERED_FROM)
            end = ab_round_up(end, PAGE) + staggered++ * STAGGER % PAGE;
        storage->offsets[v] = end;
        end = AB_MIN(ab_round_up(end + bytes, AB_CACHE_LINE), limit);
        if (bytes > largest_bytes) {
            largest = variable->name;
            largest_bytes = bytes;
        }
    }
    storage->replica_bytes = ab_round_up(end + OVERREAD, PAGE);
    storage->pages = ab_pages_reserve(
        storage->replica_bytes * executable->replica_count, use,
        ab_phrase_of("the graph's data (its largest variable is '%s', of %zu bytes)", largest, largest_bytes)
            .text);
    return storage->pages != NULL;
}

void ab_storage_free(ab_storage *storage)
{
    ab_pages_release(storage->pages, storage->replica_bytes * storage->executable->replica_count);
    free(storage->offsets);
}

static bool is_zero(const char *value, size_t size)
{
    return memcmp(value, (const char[sizeof(uint64_t)]){0}, size) == 0;
}

static void initialise(const ab_storage *storage, const ab_initialiser *initialiser, bool *is_touched)
{
    const size_t size = abele_type_size(initialiser->view.type);
    const bool is_fill = initialiser->value_count == 1;
    for (size_t b = 0; b < initialiser->view.block_count; b++) {
        const ab_block *block = &initialiser->view.blocks[b];
        /* Leaving a large constant of zeros untouched saves its memory. */
        if (is_fill && is_zero(initialiser->values, size) && !is_touched[block->variable])
            continue;
        is_touched[block->variable] = true;

        ab_axis axes[AB_MAX_AXES];
        for (uint32_t d = 0; d < block->rank; d++)
            axes[d] = (ab_axis){block->axes[d].extent, is_fill ? 0 : block->axes[d].place_stride,
                                block->axes[d].stride};
        ab_copy_pair pair;
        const ab_copy_shape shape = ab_copy_shape_of(
            &(ab_block){0, block->rank, is_fill ? 0 : block->place, block->offset, axes}, size, &pair);
        for (size_t replica = 0; replica < storage->executable->replica_count; replica++)
            shape.run(&shape, &pair, 1,
                      ab_storage_replica(storage, replica) + storage->offsets[block->variable],
                      initialiser->values);
    }
}

void ab_storage_reset(ab_storage *storage)
{
    const abele_executable *executable = storage->executable;
    ab_pages_clear(storage->pages, storage->replica_bytes * executable->replica_count);
    bool *is_touched = AB_NEW(bool, executable->variables.count);
    for (size_t i = 0; i < executable->initialisers.count; i++)
        initialise(storage, &executable->initialisers.items[i], is_touched);
    free(is_touched);

    for (size_t v = 0; v < executable->variables.count; v++)
        for (uint32_t replica = 0; executable->variables.items[v].kind == AB_VARIABLE_REPLICA_INDEX &&
                                   replica < executable->replica_count;
             replica++)
            memcpy(ab_storage_replica(storage, replica) + storage->offsets[v], &replica, sizeof replica);
}
