/* Putting the keys of one row in order.
 *
 * A key of any type is turned into an unsigned integer that sorts in the wanted order. What is sorted is
 * items: 32 bits of that integer above the key's position. Equal keys go by position, so no two items tie,
 * and a row has one order however the work is divided. */
#ifndef AB_OPS_SORT_RANKING_H
#define AB_OPS_SORT_RANKING_H

#include "ops/common.h"

#define AB_MOST_RUNS 128

typedef uint64_t ab_sort_item;

typedef struct ab_key_row {
    const char *first;
    ptrdiff_t stride; /* in bytes */
    size_t bytes;
    uint64_t sign, infinity; /* as bits; zero if the type has none */
    uint64_t flip;           /* all of a key's bits to put the largest first, or none */
} ab_key_row;

static inline uint64_t ab_load_bits(const void *element, size_t bytes)
{
    return bytes == 4   ? *(const uint32_t *)element
           : bytes == 2 ? *(const uint16_t *)element
           : bytes == 8 ? *(const uint64_t *)element
                        : *(const uint8_t *)element;
}

static inline void ab_store_bits(void *element, size_t bytes, uint64_t bits)
{
    if (bytes == 4)
        *(uint32_t *)element = (uint32_t)bits;
    else if (bytes == 2)
        *(uint16_t *)element = (uint16_t)bits;
    else if (bytes == 8)
        *(uint64_t *)element = bits;
    else
        *(uint8_t *)element = (uint8_t)bits;
}

/* The row along the last dimension of `keys` that begins at `first`. */
ab_key_row ab_key_row_of(const abele_array *keys, const char *first, bool largest_first);

/* Sorts, stably, items of which only the positions need be set. */
void ab_sort_items(const ab_key_row *row, ab_sort_item *items, ab_sort_item *spare, size_t count);

/* Leaves the first k of keys [begin, end), in order, at the start of `items`. That and `spare` each hold
 * ab_room_to_choose(end - begin, k) items. */
void ab_choose_items(const ab_key_row *row, size_t begin, size_t end, size_t k, ab_sort_item *items,
                     ab_sort_item *spare);
size_t ab_room_to_choose(size_t length, size_t k);

/* Lists of items, each in order, from successive parts of a row. */
typedef struct ab_sorted_runs {
    size_t count;
    const ab_sort_item *items[AB_MOST_RUNS];
    size_t lengths[AB_MOST_RUNS];
} ab_sorted_runs;

/* Finds how many items each run has among the first `total` of them all, and moves it on past those. */
void ab_runs_skip(const ab_key_row *row, ab_sorted_runs *runs, size_t total, size_t *skipped);

/* Takes the first `total` items off the runs, and returns them in order. They may be in `room`, which holds
 * twice as many. */
const ab_sort_item *ab_runs_merge(const ab_key_row *row, ab_sorted_runs *runs, size_t total,
                                  ab_sort_item *room);

#endif
