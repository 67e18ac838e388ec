/* The schedule checker. It knows the hardware's rules and nothing of how a schedule is made: it lists what
 * each tile does and when, sorts the list, and looks at what coincides. */
#include "ipu/exchange.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef enum role { SENDS, RECEIVES, LENDS, ROLES } role;

/* One tile's part in one transfer. */
typedef struct part {
    uint32_t tile;
    role role;
    size_t transfer;
    uint64_t begin, end;      /* cycles */
    uint64_t address, beyond; /* the bytes that it touches */
} part;

typedef struct checker {
    const ab_ipu_parameters *parameters;
    size_t tile_count;
    const ab_code_place *code;
    const ab_exchange *exchange;
    const ab_schedule *schedule;
    AB_ARRAY(part) parts;
    ab_breach breach;
} checker;

/* Records the breach, and returns false. */
__attribute__((format(printf, 3, 4))) static bool reject(checker *self, ab_exchange_rule rule,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->breach.message, sizeof self->breach.message, format, arguments);
    va_end(arguments);
    self->breach.rule = rule;
    return false;
}

/* ---- Each transfer alone ---- */

static bool share_an_element(const checker *self, uint64_t a, uint64_t beyond_a, uint64_t b,
                             uint64_t beyond_b)
{
    return ab_ipu_element(self->parameters, a) <= ab_ipu_element(self->parameters, beyond_b - 1) &&
           ab_ipu_element(self->parameters, b) <= ab_ipu_element(self->parameters, beyond_a - 1);
}

/* Lists one end of a transfer, if it is in order. */
static bool add_end(checker *self, size_t index, role what, uint32_t tile, uint64_t address)
{
    const ab_transfer *transfer = &self->schedule->transfers.items[index];
    if (tile >= self->tile_count || address % AB_WORD_BYTES != 0 || address < self->parameters->memory_base)
        return reject(self, AB_RULE_WORDS,
                      "transfer %zu uses 0x%" PRIx64 " on tile %u, which is not a word of memory", index,
                      address, tile);
    const uint64_t beyond = address + transfer->words * AB_WORD_BYTES;
    const ab_code_place code = self->code ? self->code[tile] : (ab_code_place){0};
    if (code.bytes > 0 && share_an_element(self, address, beyond, code.address, code.address + code.bytes))
        return reject(self, AB_RULE_CODE,
                      "transfer %zu uses 0x%" PRIx64
                      " on tile %u, in an element with the exchange code at 0x%" PRIx64,
                      index, address, tile, code.address);

    const uint64_t begin =
        transfer->start +
        (what == RECEIVES ? ab_ipu_route_cycles(self->parameters, transfer->source, tile) : 0);
    AB_PUSH(&self->parts, (part){tile, what, index, begin, begin + transfer->cycles, address, beyond});
    return true;
}

static bool check_paired(checker *self, size_t index, const ab_receiver *to)
{
    const ab_transfer *transfer = &self->schedule->transfers.items[index];
    const uint32_t per_ipu = self->parameters->tiles_per_ipu, first = transfer->source / per_ipu * per_ipu;
    const uint32_t partner = first + ((transfer->source - first) ^ 1);
    if (!self->parameters->has_pairs || partner - first >= per_ipu || partner >= self->tile_count)
        return reject(self, AB_RULE_PAIRED_LENDER, "transfer %zu is 64 bits wide, but tile %u has no partner",
                      index, transfer->source);
    for (size_t r = 0; r < transfer->receiver_count; r++)
        if (to[r].tile == partner)
            return reject(self, AB_RULE_PAIRED_LENDER, "transfer %zu goes to tile %u, whose bus it borrows",
                          index, partner);

    if (transfer->address % 8 != 0 || transfer->words % 2 != 0 ||
        transfer->words < self->parameters->paired_minimum_words)
        return reject(self, AB_RULE_PAIRED_SHAPE,
                      "transfer %zu sends %" PRIu64 " words from 0x%" PRIx64
                      ", which are not enough whole 64-bit items",
                      index, transfer->words, transfer->address);
    for (size_t r = 0; r < transfer->receiver_count; r += 2)
        if (to[r].tile / per_ipu != first / per_ipu || (to[r].tile - first) % 2 != 0 ||
            to[r].address % 8 != 0 || r + 1 == transfer->receiver_count || to[r + 1].tile != to[r].tile + 1 ||
            to[r + 1].address != to[r].address)
            return reject(self, AB_RULE_PAIRED_SHAPE,
                          "transfer %zu is 64 bits wide, but tile %u is not in a pair of its IPU that "
                          "receives at one aligned address",
                          index, to[r].tile);
    AB_PUSH(&self->parts,
            (part){partner, LENDS, index, transfer->start, transfer->start + transfer->cycles, 0, 0});
    return true;
}

static bool check_transfer(checker *self, size_t index)
{
    const ab_transfer *transfer = &self->schedule->transfers.items[index];
    const uint64_t rate = self->parameters->exchange_bytes_per_cycle * transfer->width / 32;
    if (transfer->words == 0 || (transfer->width != 32 && transfer->width != 64) ||
        transfer->cycles != ab_divide_up(transfer->words * AB_WORD_BYTES, rate))
        return reject(self, AB_RULE_WORDS,
                      "transfer %zu cannot move %" PRIu64 " words in %" PRIu64 " cycles at %u bits", index,
                      transfer->words, transfer->cycles, transfer->width);
    if (transfer->receiver_count == 0 ||
        transfer->first_receiver + transfer->receiver_count > self->schedule->receivers.count)
        return reject(self, AB_RULE_DELIVERY, "transfer %zu has no receivers", index);
    if (!add_end(self, index, SENDS, transfer->source, transfer->address))
        return false;

    const ab_receiver *to = self->schedule->receivers.items + transfer->first_receiver;
    for (size_t r = 0; r < transfer->receiver_count; r++) {
        if (to[r].tile == transfer->source)
            return reject(self, AB_RULE_REMOTE, "transfer %zu goes from tile %u to itself", index,
                          to[r].tile);
        if (ab_ipu_of(self->parameters, to[r].tile) != ab_ipu_of(self->parameters, to[0].tile))
            return reject(self, AB_RULE_LINKS, "transfer %zu goes to tiles %u and %u, on different IPUs",
                          index, to[0].tile, to[r].tile);
        if (!add_end(self, index, RECEIVES, to[r].tile, to[r].address))
            return false;
    }
    return transfer->width == 32 || check_paired(self, index, to);
}

/* ---- What a tile does at once ---- */

static int compare_by_time(const void *left, const void *right)
{
    const part *a = left, *b = right;
    return a->tile != b->tile ? AB_COMPARE(a->tile, b->tile) : AB_COMPARE(a->begin, b->begin);
}

static bool check_coincidence(checker *self, const part *a, const part *b)
{
    ab_exchange_rule rule = AB_RULE_ELEMENTS;
    const char *offence = "sends from and receives into one element";
    if (a->role == LENDS || b->role == LENDS)
        rule = AB_RULE_PAIRED_LENDER, offence = "is busy while it lends its bus";
    else if (a->role == SENDS && b->role == SENDS)
        rule = AB_RULE_ONE_SEND, offence = "sends twice";
    else if (a->role == RECEIVES && b->role == RECEIVES)
        rule = AB_RULE_ONE_RECEIVE, offence = "receives twice";
    else if (!share_an_element(self, a->address, a->beyond, b->address, b->beyond))
        return true;
    return reject(self, rule, "tile %u %s in cycle %" PRIu64 ", for transfers %zu and %zu", b->tile, offence,
                  b->begin, a->transfer, b->transfer);
}

/* Parts in one role never overlap, so only the latest in each role can still be going on. */
static bool check_tiles(checker *self)
{
    AB_SORT(self->parts.items, self->parts.count, compare_by_time);
    const part *latest[ROLES] = {0};
    for (size_t i = 0; i < self->parts.count; i++) {
        const part *next = &self->parts.items[i];
        for (size_t r = 0; r < ROLES; r++)
            if (latest[r] && latest[r]->tile == next->tile && latest[r]->end > next->begin &&
                !check_coincidence(self, latest[r], next))
                return false;
        latest[next->role] = next;
    }
    return true;
}

/* ---- Counting what covers each point ---- */

/* A count that goes up or down at one position of a line. Lines are told apart by three numbers. */
typedef struct edge {
    uint32_t line[2];
    uint64_t shift, position;
    int change;
} edge;

typedef AB_ARRAY(edge) edges;

static int compare_edges(const void *left, const void *right)
{
    const edge *a = left, *b = right;
    for (size_t i = 0; i < 2; i++)
        if (a->line[i] != b->line[i])
            return AB_COMPARE(a->line[i], b->line[i]);
    return a->shift != b->shift ? AB_COMPARE(a->shift, b->shift) : AB_COMPARE(a->position, b->position);
}

static void add_stretch(edges *all, edge start, uint64_t length)
{
    AB_PUSH(all, start);
    start.position += length;
    start.change = -start.change;
    AB_PUSH(all, start);
}

/* Finds a point whose count is outside [0, most], and gives the count as its `change`. Frees the edges. */
static bool find_excess(edges *all, int most, edge *found)
{
    AB_SORT(all->items, all->count, compare_edges);
    bool is_found = false;
    int count = 0;
    for (size_t i = 0; i < all->count && !is_found; i++) {
        *found = all->items[i];
        found->change = count += found->change;
        const bool is_last_here = i + 1 == all->count || compare_edges(found, &all->items[i + 1]) != 0;
        is_found = is_last_here && (count < 0 || count > most);
    }
    free(all->items);
    return is_found;
}

static bool check_links(checker *self)
{
    edges all = {0};
    for (size_t i = 0; i < self->schedule->transfers.count; i++) {
        const ab_transfer *transfer = &self->schedule->transfers.items[i];
        const uint32_t tile = self->schedule->receivers.items[transfer->first_receiver].tile;
        const uint32_t from = ab_ipu_of(self->parameters, transfer->source),
                       to = ab_ipu_of(self->parameters, tile);
        if (from == to)
            continue;
        const uint64_t arrival =
            transfer->start + ab_ipu_route_cycles(self->parameters, transfer->source, tile);
        add_stretch(&all, (edge){{from, SENDS}, 0, transfer->start, 1}, transfer->cycles);
        add_stretch(&all, (edge){{to, RECEIVES}, 0, arrival, 1}, transfer->cycles);
    }
    const bool crosses_ipus = all.count > 0;
    edge at;
    if (find_excess(&all, (int)self->parameters->link_lanes, &at))
        return reject(self, AB_RULE_LINKS,
                      "%d transfers %s IPU %u in cycle %" PRIu64 ", but its links have %u lanes", at.change,
                      at.line[1] == SENDS ? "leave" : "enter", at.line[0], at.position,
                      self->parameters->link_lanes);
    if (crosses_ipus != self->schedule->crosses_ipus)
        return reject(self, AB_RULE_TOTALS, "the schedule is wrong about whether it crosses IPUs");
    return true;
}

/* Words that go from one tile to another with the same shift of address lie on one line. */
static void add_words(edges *all, ab_ipu_message run, const ab_receiver *receivers, int change)
{
    for (size_t r = run.first_receiver; r < run.first_receiver + run.receiver_count; r++)
        add_stretch(
            all,
            (edge){{run.source, receivers[r].tile}, receivers[r].address - run.address, run.address, change},
            run.words * AB_WORD_BYTES);
}

static bool check_delivery(checker *self)
{
    edges all = {0};
    for (size_t i = 0; i < self->exchange->messages.count; i++)
        add_words(&all, self->exchange->messages.items[i], self->exchange->receivers.items, -1);
    for (size_t i = 0; i < self->schedule->transfers.count; i++) {
        const ab_transfer *sent = &self->schedule->transfers.items[i];
        add_words(&all,
                  (ab_ipu_message){sent->source, sent->address, sent->words, sent->first_receiver,
                                   sent->receiver_count},
                  self->schedule->receivers.items, 1);
    }
    edge at;
    return !find_excess(&all, 0, &at) ||
           reject(self, AB_RULE_DELIVERY, "the word at 0x%" PRIx64 " on tile %u %s 0x%" PRIx64 " on tile %u",
                  at.position, at.line[0], at.change < 0 ? "never reaches" : "goes, unasked, to",
                  at.position + at.shift, at.line[1]);
}

/* ---- The rest ---- */

/* Expects the parts in order of tile. */
static bool check_totals(checker *self)
{
    const ab_schedule *schedule = self->schedule;
    uint64_t cycles = 0, busiest = 0;
    size_t listed = 0;
    for (size_t i = 0; i < self->parts.count; listed++) {
        const uint32_t tile = self->parts.items[i].tile;
        uint64_t finish = 0, words[ROLES] = {0}, busy[ROLES] = {0};
        for (; i < self->parts.count && self->parts.items[i].tile == tile; i++) {
            const part *next = &self->parts.items[i];
            finish = AB_MAX(finish, next->end);
            words[next->role] += (next->beyond - next->address) / AB_WORD_BYTES;
            busy[next->role] += next->end - next->begin;
        }
        const ab_exchange_tile *stated =
            listed < schedule->tiles.count ? &schedule->tiles.items[listed] : NULL;
        if (!stated || stated->tile != tile || stated->finish != finish ||
            stated->words_sent != words[SENDS] || stated->words_received != words[RECEIVES])
            return reject(self, AB_RULE_TOTALS,
                          "tile %u sends %" PRIu64 " words, receives %" PRIu64 " and finishes at %" PRIu64
                          ", which is not what the schedule says",
                          tile, words[SENDS], words[RECEIVES], finish);
        cycles = AB_MAX(cycles, finish);
        busiest = AB_MAX(busiest, AB_MAX(busy[SENDS], busy[RECEIVES]));
    }
    if (listed != schedule->tiles.count || cycles != schedule->cycles || busiest != schedule->busiest_cycles)
        return reject(self, AB_RULE_TOTALS,
                      "%zu tiles take %" PRIu64 " cycles and the busiest works for %" PRIu64
                      ", which is not what the schedule says",
                      listed, cycles, busiest);
    return true;
}

static int compare_by_address(const void *left, const void *right)
{
    const part *a = left, *b = right;
    return a->tile != b->tile ? AB_COMPARE(a->tile, b->tile) : AB_COMPARE(a->address, b->address);
}

static bool check_hazards(checker *self)
{
    AB_SORT(self->parts.items, self->parts.count, compare_by_address);
    uint64_t reach[ROLES] = {0};
    for (size_t i = 0; i < self->parts.count; i++) {
        const part *next = &self->parts.items[i];
        if (i > 0 && next->tile != next[-1].tile)
            reach[SENDS] = reach[RECEIVES] = 0;
        if (next->address < reach[RECEIVES] || (next->role == RECEIVES && next->address < reach[SENDS]))
            return reject(self, AB_RULE_HAZARD,
                          "the word at 0x%" PRIx64
                          " on tile %u is written, and also read or written; see transfer %zu",
                          next->address, next->tile, next->transfer);
        reach[next->role] = AB_MAX(reach[next->role], next->beyond);
    }
    return true;
}

ab_breach ab_schedule_check(const ab_ipu_parameters *parameters, size_t tile_count, const ab_code_place *code,
                            const ab_exchange *exchange, const ab_schedule *schedule)
{
    checker self = {.parameters = parameters,
                    .tile_count = tile_count,
                    .code = code,
                    .exchange = exchange,
                    .schedule = schedule};
    size_t checked = 0;
    while (checked < schedule->transfers.count && check_transfer(&self, checked))
        checked++;
    if (checked == schedule->transfers.count && check_tiles(&self) && check_links(&self) &&
        check_delivery(&self) && check_totals(&self))
        check_hazards(&self);
    free(self.parts.items);
    return self.breach;
}
