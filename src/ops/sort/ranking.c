/* See ranking.h. A stable sort by the low half of a 64-bit key and then by its high half sorts by the whole.
 * When k is small, most keys are only compared with the worst kept so far. */
#include "ops/sort/ranking.h"

#include <string.h>

/* Up to here an insertion sort beats the radix sort, which has counters to clear. */
#define MOST_INSERTED 48

/* Wider digits mean fewer passes, while their counters fit the first-level cache and keys outnumber them. */
#define MOST_DIGIT_BITS 11

/* More pieces than this are merged faster by a radix sort, in the cache, than two at a time. */
#define MOST_MERGED 4

/* Candidates are collected until they outnumber the kept keys by this much, and only then sorted. */
#define SPARE_CANDIDATES 256

/* ---- Keys ---- */

static uint64_t all_bits(size_t bytes)
{
    return bytes < 8 ? ((uint64_t)1 << 8 * bytes) - 1 : UINT64_MAX;
}

ab_key_row ab_key_row_of(const abele_array *keys, const char *first, bool largest_first)
{
    static const uint64_t infinities[] = {
        [ABELE_HALF] = 0x7c00, [ABELE_FLOAT] = 0x7f800000, [ABELE_DOUBLE] = 0x7ff0000000000000};
    const abele_type type = keys->type;
    const size_t bytes = abele_type_size(type);
    const bool is_unsigned = type == ABELE_BOOL || type == ABELE_UINT8 || type == ABELE_UINT16 ||
                             type == ABELE_UINT32 || type == ABELE_UINT64;
    return (ab_key_row){.first = first,
                        .stride = keys->strides[keys->rank - 1] * (ptrdiff_t)bytes,
                        .bytes = bytes,
                        .sign = is_unsigned ? 0 : all_bits(bytes) / 2 + 1,
                        .infinity = infinities[type],
                        .flip = largest_first ? all_bits(bytes) : 0};
}

/* The lower this is, the earlier the key comes. */
static inline uint64_t rank_of(const ab_key_row *row, size_t position)
{
    const uint64_t bits = ab_load_bits(row->first + (ptrdiff_t)position * row->stride, row->bytes);
    if (!row->infinity)
        return bits ^ row->sign ^ row->flip;
    const uint64_t magnitude = bits & ~row->sign, minus = -(uint64_t)(magnitude != bits);
    const uint64_t rank = row->sign + ((magnitude ^ minus) - minus);
    return (magnitude > row->infinity ? row->sign + row->infinity + 1 : rank) ^ row->flip;
}

/* ---- Sorting items ---- */

static void insertion_sort(ab_sort_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const ab_sort_item moving = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1] >> 32 > moving >> 32; place--)
            items[place] = items[place - 1];
        items[place] = moving;
    }
}

/* The digits that tell some keys apart, once the least is subtracted from each. */
typedef struct digits {
    ab_sort_item least;
    unsigned count, bits;
} digits;

static digits digits_of(const ab_sort_item *items, size_t count)
{
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = AB_MIN(least, (uint32_t)(items[i] >> 32));
        most = AB_MAX(most, (uint32_t)(items[i] >> 32));
    }
    if (least == most)
        return (digits){0};
    const unsigned bits = 32 - (unsigned)__builtin_clz(most - least);
    const size_t passes = ab_divide_up(bits, count >> MOST_DIGIT_BITS ? MOST_DIGIT_BITS : 8);
    return (digits){(ab_sort_item)least << 32, (unsigned)passes, (unsigned)ab_divide_up(bits, passes)};
}

/* Each pass also counts the next digit. Counters may wrap, because no place is above 2^32 - 1. */
static void radix_sort(ab_sort_item *items, ab_sort_item *spare, size_t count)
{
    const digits by = digits_of(items, count);
    if (by.count == 0)
        return;
    const size_t mask = ((size_t)1 << by.bits) - 1;
    uint32_t starts[1 << MOST_DIGIT_BITS], counts[1 << MOST_DIGIT_BITS];
    memset(counts, 0, (mask + 1) * sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[(items[i] - by.least) >> 32 & mask]++;

    ab_sort_item *from = items, *to = spare;
    for (unsigned digit = 0; digit < by.count; digit++) {
        for (uint32_t value = 0, total = 0; value <= mask; value++) {
            starts[value] = total;
            total += counts[value];
            counts[value] = 0;
        }
        const unsigned shift = 32 + digit * by.bits;
        const bool is_last = digit + 1 == by.count;
        for (size_t i = 0; i < count; i++) {
            const ab_sort_item item = from[i], rest = (item - by.least) >> shift;
            to[starts[rest & mask]++] = item;
            if (!is_last)
                counts[rest >> by.bits & mask]++;
        }
        ab_sort_item *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}

void ab_sort_items(const ab_key_row *row, ab_sort_item *items, ab_sort_item *spare, size_t count)
{
    for (size_t shift = 0; shift < 8 * row->bytes; shift += 32) {
        for (size_t i = 0; i < count; i++)
            items[i] = rank_of(row, (uint32_t)items[i]) >> shift << 32 | (uint32_t)items[i];
        if (count <= MOST_INSERTED)
            insertion_sort(items, count);
        else
            radix_sort(items, spare, count);
    }
}

size_t ab_room_to_choose(size_t length, size_t k)
{
    return AB_MIN(length, 2 * k + SPARE_CANDIDATES);
}

void ab_choose_items(const ab_key_row *row, size_t begin, size_t end, size_t k, ab_sort_item *items,
                     ab_sort_item *spare)
{
    const size_t room = ab_room_to_choose(end - begin, k);
    size_t next = begin;
    for (; next < begin + room; next++)
        items[next - begin] = next;
    ab_sort_items(row, items, spare, room);
    while (next < end) {
        const uint64_t worst = rank_of(row, (uint32_t)items[k - 1]);
        size_t count = k;
        for (; next < end && count < room; next++)
            if (rank_of(row, next) < worst)
                items[count++] = next;
        ab_sort_items(row, items, spare, count);
    }
}

/* ---- Merging ---- */

/* An item holds only the high half of a key that `is_wide`. */
static inline bool precedes(const ab_key_row *row, bool is_wide, ab_sort_item a, ab_sort_item b)
{
    if (is_wide && a >> 32 == b >> 32)
        return (rank_of(row, (uint32_t)a) << 32 | (uint32_t)a) <
               (rank_of(row, (uint32_t)b) << 32 | (uint32_t)b);
    return a < b;
}

/* The first place in [low, high] whose item does not precede `pivot`. */
static size_t place_of(const ab_key_row *row, const ab_sort_item *items, size_t low, size_t high,
                       ab_sort_item pivot)
{
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (precedes(row, row->bytes > 4, items[middle], pivot))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Each run's share lies between two bounds. The middle of the widest such range is a pivot, and how many
 * items precede it says which bound moves, in all the runs at once. */
void ab_runs_skip(const ab_key_row *row, ab_sorted_runs *runs, size_t total, size_t *skipped)
{
    size_t *lows = skipped, highs[AB_MOST_RUNS], places[AB_MOST_RUNS];
    for (size_t r = 0; r < runs->count; r++) {
        lows[r] = 0;
        highs[r] = AB_MIN(runs->lengths[r], total);
    }
    for (;;) {
        size_t widest = 0, width = 0, before = 0;
        for (size_t r = 0; r < runs->count; r++)
            if (highs[r] - lows[r] > width) {
                widest = r;
                width = highs[r] - lows[r];
            }
        if (width == 0)
            break;
        const size_t middle = lows[widest] + width / 2;
        for (size_t r = 0; r < runs->count; r++) {
            places[r] = r == widest
                            ? middle
                            : place_of(row, runs->items[r], lows[r], highs[r], runs->items[widest][middle]);
            before += places[r];
        }
        places[widest] += before < total;
        memcpy(before < total ? lows : highs, places, runs->count * sizeof *places);
    }
    for (size_t r = 0; r < runs->count; r++) {
        runs->items[r] += skipped[r];
        runs->lengths[r] -= skipped[r];
    }
}

typedef struct piece {
    const ab_sort_item *begin, *end;
} piece;

/* Inlined for each width of key. Which piece comes next cannot be predicted, so it is chosen without a
 * branch. */
__attribute__((always_inline)) static inline void merge_two(const ab_key_row *row, bool is_wide, piece a,
                                                            piece b, ab_sort_item *to)
{
    while (a.begin < a.end && b.begin < b.end) {
        const ab_sort_item first = *a.begin, second = *b.begin;
        const bool takes_second = precedes(row, is_wide, second, first);
        *to++ = takes_second ? second : first;
        a.begin += !takes_second;
        b.begin += takes_second;
    }
    const piece rest = a.begin < a.end ? a : b;
    memcpy(to, rest.begin, (size_t)(rest.end - rest.begin) * sizeof *to);
}

const ab_sort_item *ab_runs_merge(const ab_key_row *row, ab_sorted_runs *runs, size_t total,
                                  ab_sort_item *room)
{
    size_t taken[AB_MOST_RUNS], count = 0;
    ab_runs_skip(row, runs, total, taken);
    piece pieces[AB_MOST_RUNS] = {{room, room}};
    for (size_t r = 0; r < runs->count; r++)
        if (taken[r] > 0)
            pieces[count++] = (piece){runs->items[r] - taken[r], runs->items[r]};

    if (count > MOST_MERGED && row->bytes <= 4) {
        ab_sort_item *to = room;
        for (const piece *from = pieces; from < pieces + count; from++)
            to = mempcpy(to, from->begin, (size_t)(from->end - from->begin) * sizeof *to);
        radix_sort(room, room + total, total);
        return room;
    }
    for (size_t pass = 0; count > 1; pass++, count = ab_divide_up(count, 2)) {
        ab_sort_item *to = room + pass % 2 * total;
        for (size_t p = 0; p < count; p += 2) {
            const piece a = pieces[p], b = p + 1 < count ? pieces[p + 1] : (piece){a.end, a.end};
            if (row->bytes > 4)
                merge_two(row, true, a, b, to);
            else
                merge_two(row, false, a, b, to);
            pieces[p / 2] = (piece){to, to + (a.end - a.begin) + (b.end - b.begin)};
            to += pieces[p / 2].end - to;
        }
    }
    return pieces->begin;
}
