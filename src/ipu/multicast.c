/* Messages are taken apart into deliveries, with one receiver each, and put together again:
 *
 * 1. deliveries that continue one another at both ends are joined;
 * 2. deliveries whose sources overlap are cut at each other's ends, where that saves enough sending;
 * 3. deliveries of the same words become one message. */
#include "ipu/multicast.h"

/* Cutting costs exchange code, and n nested runs would make n * n pieces. So it has to save this share of the
 * words, and may make this many pieces of each delivery. */
#define LEAST_SAVING_DIVISOR 4
#define MOST_PIECES_PER_DELIVERY 8

typedef struct delivery {
    uint32_t source, tile;
    uint64_t begin, end; /* addresses on the source */
    uint64_t shift;      /* from there to the address on `tile`, modulo 2^64 */
} delivery;

typedef AB_ARRAY(delivery) deliveries;

static int compare_by_route(const void *left, const void *right)
{
    const delivery *a = left, *b = right;
    if (a->source != b->source)
        return AB_COMPARE(a->source, b->source);
    if (a->tile != b->tile)
        return AB_COMPARE(a->tile, b->tile);
    return a->shift != b->shift ? AB_COMPARE(a->shift, b->shift) : AB_COMPARE(a->begin, b->begin);
}

static int compare_by_words(const void *left, const void *right)
{
    const delivery *a = left, *b = right;
    if (a->source != b->source)
        return AB_COMPARE(a->source, b->source);
    if (a->begin != b->begin)
        return AB_COMPARE(a->begin, b->begin);
    return a->end != b->end ? AB_COMPARE(a->end, b->end) : compare_by_route(a, b);
}

static int compare_addresses(const void *left, const void *right)
{
    return AB_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static deliveries take_apart(const ab_exchange *exchange)
{
    deliveries all = {0};
    for (size_t i = 0; i < exchange->messages.count; i++) {
        const ab_ipu_message *message = &exchange->messages.items[i];
        const uint64_t end = message->address + message->words * AB_WORD_BYTES;
        for (size_t r = 0; r < message->receiver_count; r++) {
            const ab_receiver to = exchange->receivers.items[message->first_receiver + r];
            AB_PUSH(&all, (delivery){message->source, to.tile, message->address, end,
                                     to.address - message->address});
        }
    }
    return all;
}

static void join(deliveries *all)
{
    AB_SORT(all->items, all->count, compare_by_route);
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        const delivery next = all->items[i];
        delivery *last = &all->items[kept > 0 ? kept - 1 : 0];
        if (kept > 0 && last->source == next.source && last->tile == next.tile && last->shift == next.shift &&
            last->end == next.begin)
            last->end = next.end;
        else
            all->items[kept++] = next;
    }
    all->count = kept;
}

/* Cuts `count` deliveries at all their ends, into `pieces`. Gives up if they make too many. */
static bool cut(const delivery *cluster, size_t count, deliveries *pieces)
{
    uint64_t *ends = AB_NEW(uint64_t, 2 * count);
    for (size_t i = 0; i < count; i++) {
        ends[2 * i] = cluster[i].begin;
        ends[2 * i + 1] = cluster[i].end;
    }
    AB_SORT(ends, 2 * count, compare_addresses);
    for (size_t i = 1, distinct = 1; i < 2 * count; i++)
        if (ends[i] != ends[distinct - 1])
            ends[distinct++] = ends[i];

    pieces->count = 0;
    const size_t most = MOST_PIECES_PER_DELIVERY * count;
    for (size_t i = 0, first = 0; i < count && pieces->count <= most; i++) {
        while (ends[first] != cluster[i].begin)
            first++;
        for (size_t at = first; ends[at] != cluster[i].end; at++)
            AB_PUSH(pieces,
                    (delivery){cluster[i].source, cluster[i].tile, ends[at], ends[at + 1], cluster[i].shift});
    }
    free(ends);
    AB_SORT(pieces->items, pieces->count, compare_by_words);
    return pieces->count <= most;
}

static bool have_same_words(const delivery *a, const delivery *b)
{
    return a->source == b->source && a->begin == b->begin && a->end == b->end;
}

/* Makes messages of deliveries that have the same words and go to one IPU, in order of tile. A tile that
 * wants the words more than once has to listen to as many messages. */
static void add_multicasts(ab_exchange *result, const delivery *group, size_t count)
{
    size_t *waiting = AB_NEW(size_t, count), tiles = 0; /* the next delivery of each tile that has one */
    for (size_t i = 0; i < count; i++)
        if (i == 0 || group[i].tile != group[i - 1].tile)
            waiting[tiles++] = i;

    const uint64_t words = (group->end - group->begin) / AB_WORD_BYTES;
    for (size_t left; tiles > 0; tiles = left) {
        AB_PUSH(&result->messages,
                (ab_ipu_message){group->source, group->begin, words, result->receivers.count, tiles});
        left = 0;
        for (size_t t = 0; t < tiles; t++) {
            const size_t i = waiting[t];
            AB_PUSH(&result->receivers, (ab_receiver){group[i].tile, group[i].begin + group[i].shift});
            if (i + 1 < count && group[i + 1].tile == group[i].tile)
                waiting[left++] = i + 1;
        }
    }
    free(waiting);
}

static void add_messages(const ab_ipu_parameters *parameters, ab_exchange *result, const delivery *sorted,
                         size_t count)
{
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        const uint32_t ipu = ab_ipu_of(parameters, sorted[begin].tile);
        while (end < count && have_same_words(&sorted[begin], &sorted[end]) &&
               ab_ipu_of(parameters, sorted[end].tile) == ipu)
            end++;
        add_multicasts(result, sorted + begin, end - begin);
    }
}

ab_exchange ab_exchange_regroup(const ab_ipu_parameters *parameters, const ab_exchange *exchange)
{
    deliveries all = take_apart(exchange), pieces = {0};
    join(&all);
    AB_SORT(all.items, all.count, compare_by_words);

    ab_exchange result = {0};
    for (size_t begin = 0, end; begin < all.count; begin = end) {
        /* A cluster is deliveries whose sources overlap, directly or through others. */
        const delivery *cluster = all.items + begin;
        uint64_t reach = cluster->end, uncut_bytes = cluster->end - cluster->begin;
        for (end = begin + 1; end < all.count; end++) {
            const delivery *next = &all.items[end];
            if (next->source != cluster->source || next->begin >= reach)
                break;
            reach = AB_MAX(reach, next->end);
            uncut_bytes += have_same_words(next, next - 1) ? 0 : next->end - next->begin;
        }

        const uint64_t saving = uncut_bytes - (reach - cluster->begin);
        if (saving * LEAST_SAVING_DIVISOR >= uncut_bytes && cut(cluster, end - begin, &pieces))
            add_messages(parameters, &result, pieces.items, pieces.count);
        else
            add_messages(parameters, &result, cluster, end - begin);
    }
    free(all.items);
    free(pieces.items);
    return result;
}
