#include "runtime/storage.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/text.h"

#include <string.h>

enum {
    /* A load that follows a store to the same offset in a page waits for it, and arrays that are the same
     * power of two apart compete for cache sets. So large variables begin at different offsets in their
     * pages. */
    PAGE = 4096,
    STAGGER = 17 * AB_CACHE_LINE,
    STAGGERED_FROM = 16 * PAGE,
    /* Codelets written for an IPU may read a little past the end of a vector. */
    OVERREAD = 256,
    TOUCHED_AT_ONCE = 2 << 20 /* a huge page */
};

static size_t bytes_of(const ab_variable *variable)
{
    return variable->count * abele_type_size(variable->type);
}

/* One that has been laid out anew is stored in others, which have its name. */
static ab_phrase largest_phrase(const abele_executable *executable)
{
    const ab_variable *first = executable->variables.items, none = {.name = ""}, *stored = &none,
                      *unstored = &none;
    for (size_t v = 0; v < executable->variables.count; v++) {
        const ab_variable **largest = first[v].residence == AB_UNSTORED ? &unstored : &stored;
        *largest = bytes_of(&first[v]) > bytes_of(*largest) ? &first[v] : *largest;
    }
    for (size_t v = 0; v < executable->variables.count && bytes_of(unstored) > bytes_of(stored); v++)
        if (first[v].residence != AB_UNSTORED && first[v].name == unstored->name)
            stored = unstored;
    return ab_phrase_of("the graph's data (its largest variable is '%s', of %zu bytes)", stored->name,
                        bytes_of(stored));
}

bool ab_storage_create(ab_storage *storage, const abele_executable *executable, ab_page_use use)
{
    *storage = (ab_storage){.executable = executable, .offsets = AB_NEW(size_t, executable->variables.count)};
    const size_t limit = (size_t)1 << 56; /* beyond any machine, and far from overflow */
    size_t end = 0, staggered = 0;
    for (uint32_t v = 0; v < executable->variables.count; v++) {
        const ab_variable *variable = &executable->variables.items[v];
        if (variable->residence == AB_UNSTORED || ab_variable_home(executable, v) != v)
            continue;
        const size_t bytes = bytes_of(variable);
        if (bytes >= STAGGERED_FROM)
            end = ab_round_up(end, PAGE) + staggered++ * STAGGER % PAGE;
        storage->offsets[v] = end;
        end = AB_MIN(ab_round_up(end + bytes, AB_CACHE_LINE), limit);
    }
    for (uint32_t v = 0; v < executable->variables.count; v++)
        storage->offsets[v] = storage->offsets[ab_variable_home(executable, v)];
    storage->replica_bytes = ab_round_up(end + OVERREAD, PAGE);
    storage->pages = ab_pages_reserve(storage->replica_bytes * executable->replica_count, use,
                                      largest_phrase(executable).text);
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

typedef struct page_range {
    char *first;
    size_t bytes;
} page_range;

static void touch_pages(void *context, size_t chunk, size_t thread)
{
    (void)thread;
    const page_range *range = context;
    for (size_t at = chunk * TOUCHED_AT_ONCE; at < AB_MIN((chunk + 1) * TOUCHED_AT_ONCE, range->bytes);
         at += PAGE)
        range->first[at] = 0;
}

/* For a variable that is still all zeros, and of which a view of `count` elements is about to be written. */
static void touch_in_parallel(const ab_storage *storage, ab_pool *pool, uint32_t variable, size_t count)
{
    const ab_variable *whole = &storage->executable->variables.items[variable];
    const size_t bytes = whole->count * abele_type_size(whole->type);
    if (bytes <= TOUCHED_AT_ONCE || count < whole->count)
        return;
    for (size_t replica = 0; replica < storage->executable->replica_count; replica++)
        ab_pool_for(pool, ab_divide_up(bytes, TOUCHED_AT_ONCE), touch_pages,
                    &(page_range){ab_storage_address(storage, replica, (ab_element){variable, 0}), bytes});
}

static void initialise(const ab_storage *storage, ab_pool *pool, const ab_initialiser *initialiser,
                       bool *is_touched)
{
    const size_t size = abele_type_size(initialiser->view.type);
    const bool is_fill = initialiser->value_count == 1;
    for (size_t b = 0; b < initialiser->view.block_count; b++) {
        const ab_block *block = &initialiser->view.blocks[b];
        if (storage->executable->variables.items[block->variable].residence != AB_RESIDENT)
            continue;
        /* Leaving a large constant of zeros untouched saves its memory. */
        if (is_fill && is_zero(initialiser->values, size) && !is_touched[block->variable])
            continue;
        if (!is_touched[block->variable])
            touch_in_parallel(storage, pool, block->variable, initialiser->view.count);
        is_touched[block->variable] = true;

        for (size_t replica = 0; replica < storage->executable->replica_count; replica++)
            (is_fill ? ab_fill_block : ab_scatter_block)(
                block, size, ab_storage_address(storage, replica, (ab_element){block->variable, 0}),
                initialiser->values);
    }
}

void ab_storage_reset(ab_storage *storage, ab_pool *pool)
{
    const abele_executable *executable = storage->executable;
    ab_pages_clear(storage->pages, storage->replica_bytes * executable->replica_count);
    bool *is_touched = AB_NEW(bool, executable->variables.count);
    for (size_t i = 0; i < executable->initialisers.count; i++)
        initialise(storage, pool, &executable->initialisers.items[i], is_touched);
    free(is_touched);
    ab_storage_number_replicas(storage, 0);
}

void ab_storage_number_replicas(const ab_storage *storage, size_t first)
{
    const abele_executable *executable = storage->executable;
    for (uint32_t v = 0; v < executable->variables.count; v++) {
        const ab_variable *variable = &executable->variables.items[v];
        if (variable->kind != AB_VARIABLE_REPLICA_INDEX || variable->residence != AB_RESIDENT)
            continue;
        for (size_t replica = 0; replica < executable->replica_count; replica++)
            *(uint32_t *)ab_storage_address(storage, replica, (ab_element){v, 0}) =
                (uint32_t)(first + replica);
    }
}

/* ---- Copies ---- */

static size_t element_bytes(const ab_storage *storage, uint32_t variable)
{
    return abele_type_size(storage->executable->variables.items[variable].type);
}

ab_copy ab_storage_plan_gather(const ab_storage *storage, ab_copy_shapes *shapes, const ab_block *block,
                               size_t places)
{
    return ab_copy_plan(shapes, block, element_bytes(storage, block->variable), places,
                        storage->offsets[block->variable]);
}

ab_copy ab_storage_plan_scatter(const ab_storage *storage, ab_copy_shapes *shapes, const ab_block *block,
                                size_t places)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block turned = ab_block_turn_round(block, 0, axes);
    return ab_copy_plan(shapes, &turned, element_bytes(storage, block->variable),
                        storage->offsets[block->variable], places);
}

ab_copy ab_storage_plan_move(const ab_storage *storage, ab_copy_shapes *shapes, const ab_move *move,
                             size_t size)
{
    return ab_copy_plan(shapes, &move->source, size, storage->offsets[move->destination],
                        storage->offsets[move->source.variable]);
}
