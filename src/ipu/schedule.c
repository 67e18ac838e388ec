/* The exchange scheduler.
 *
 * Every rule of the hardware says that something serves one transfer at a time: a tile's way out, its way in,
 * a memory element that is both sent from and received into, a lane of an IPU's links. So each is a timeline,
 * and a message is a job that claims several, those at a receiver later by the route's delay. No schedule is
 * shorter than the load of the busiest timeline. Jobs that claim the busiest go first, each into the earliest
 * gap that all its claims have in common.
 *
 * Two things can shorten a phase but have a price, so the phase is scheduled with and without them: 64-bit
 * transfers, which keep the sender's partner idle, and cutting a late message to fit gaps, which takes code.
 */
#include "ipu/exchange.h"
#include "ipu/multicast.h"
#include "ipu/timeline.h"

/* Messages are cut only in a phase that is longer than its bound by this share, into at most so many pieces,
 * of at least so many cycles. */
#define TOLERANCE_DIVISOR 20
#define MOST_PIECES 8
#define LEAST_PIECE_CYCLES 8

typedef enum pairing {
    PAIR_NONE,
    PAIR_IF_PARTNER_IDLE, /* where the partner has no part in the phase as a sender or a receiver */
    PAIR_ALL
} pairing;

/* Elements are bits, by their number modulo 64: past that, on an overfull tile, some are kept apart in vain.
 */
typedef struct tile_use {
    uint64_t sent_elements, received_elements;
    bool is_lender;
    size_t first_timeline; /* out, in, and then the elements that are in both sets */
} tile_use;

typedef struct job {
    const ab_ipu_message *message;
    uint32_t width;
    uint32_t turn; /* among equals, so that all tiles do not begin with the same receiver */
    uint64_t cycles;
    uint64_t urgency; /* the greatest load among its timelines */
    size_t first_claim, claim_count;
} job;

typedef struct scheduler {
    const ab_ipu_parameters *parameters;
    ab_exchange exchange; /* regrouped */

    size_t tile_limit;
    uint32_t *use_of_tile; /* an index into `uses` plus 1, or 0 */
    AB_ARRAY(tile_use) uses;

    size_t timeline_count;
    size_t first_lane; /* for each IPU the lanes out, then the lanes in */
    ab_timeline *timelines;
    uint64_t *loads;

    job *jobs; /* one for each message */
    AB_ARRAY(ab_claim) claims;
    uint64_t greatest_load;
} scheduler;

/* ---- Tiles and their timelines ---- */

static const ab_receiver *receivers_of(const scheduler *self, const ab_ipu_message *message)
{
    return self->exchange.receivers.items + message->first_receiver;
}

static uint32_t partner_of(const ab_ipu_parameters *parameters, uint32_t tile)
{
    return tile % parameters->tiles_per_ipu % 2 == 0 ? tile + 1 : tile - 1;
}

static bool is_remote(const scheduler *self, const ab_ipu_message *message)
{
    return ab_ipu_of(self->parameters, message->source) !=
           ab_ipu_of(self->parameters, receivers_of(self, message)->tile);
}

static bool can_pair(const scheduler *self, const ab_ipu_message *message)
{
    const ab_ipu_parameters *parameters = self->parameters;
    if (!parameters->has_pairs || message->words < parameters->paired_minimum_words ||
        message->words % 2 != 0 || message->address % 8 != 0 || message->receiver_count % 2 != 0 ||
        is_remote(self, message) ||
        ab_ipu_of(parameters, partner_of(parameters, message->source)) !=
            ab_ipu_of(parameters, message->source))
        return false;
    const ab_receiver *to = receivers_of(self, message);
    for (size_t r = 0; r < message->receiver_count; r += 2)
        if (partner_of(parameters, to[r].tile) != to[r + 1].tile || to[r].address != to[r + 1].address ||
            to[r].address % 8 != 0)
            return false;
    return true;
}

static uint64_t elements_of(const scheduler *self, uint64_t address, uint64_t words)
{
    const uint64_t first = ab_ipu_element(self->parameters, address),
                   last = ab_ipu_element(self->parameters, address + words * AB_WORD_BYTES - 1);
    uint64_t elements = 0;
    for (uint64_t element = first; element <= last && element < first + 64; element++)
        elements |= UINT64_C(1) << (element % 64);
    return elements;
}

static tile_use *use_of(scheduler *self, uint32_t tile)
{
    if (self->use_of_tile[tile] == 0) {
        AB_PUSH(&self->uses, (tile_use){0});
        self->use_of_tile[tile] = (uint32_t)self->uses.count;
    }
    return &self->uses.items[self->use_of_tile[tile] - 1];
}

static void survey_tiles(scheduler *self)
{
    const ab_exchange *exchange = &self->exchange;
    uint32_t last_tile = 0;
    for (size_t i = 0; i < exchange->messages.count; i++)
        last_tile = AB_MAX(last_tile, exchange->messages.items[i].source);
    for (size_t i = 0; i < exchange->receivers.count; i++)
        last_tile = AB_MAX(last_tile, exchange->receivers.items[i].tile);
    self->tile_limit = (size_t)last_tile + 2; /* the last may have a partner */
    self->use_of_tile = AB_NEW(uint32_t, self->tile_limit);

    bool uses_links = false;
    for (size_t i = 0; i < exchange->messages.count; i++) {
        const ab_ipu_message *message = &exchange->messages.items[i];
        const ab_receiver *to = receivers_of(self, message);
        use_of(self, message->source)->sent_elements |= elements_of(self, message->address, message->words);
        for (size_t r = 0; r < message->receiver_count; r++)
            use_of(self, to[r].tile)->received_elements |= elements_of(self, to[r].address, message->words);
        if (can_pair(self, message))
            use_of(self, partner_of(self->parameters, message->source))->is_lender = true;
        uses_links |= is_remote(self, message);
    }

    for (size_t i = 0; i < self->uses.count; i++) {
        tile_use *use = &self->uses.items[i];
        use->first_timeline = self->timeline_count;
        self->timeline_count += 2 + (size_t)__builtin_popcountll(use->sent_elements & use->received_elements);
    }
    self->first_lane = self->timeline_count;
    if (uses_links)
        self->timeline_count +=
            ((size_t)ab_ipu_of(self->parameters, last_tile) + 1) * 2 * self->parameters->link_lanes;
    self->timelines = AB_NEW(ab_timeline, self->timeline_count);
    self->loads = AB_NEW(uint64_t, self->timeline_count);
}

/* ---- Jobs ---- */

typedef enum direction { OUT, IN } direction;

static uint64_t bytes_per_cycle(const scheduler *self, uint32_t width)
{
    return self->parameters->exchange_bytes_per_cycle * (width / 32);
}

static void claim(scheduler *self, job *owner, size_t timeline, uint64_t delay)
{
    AB_PUSH(&self->claims, (ab_claim){.timeline = &self->timelines[timeline], .delay = delay});
    owner->claim_count++;
    self->loads[timeline] += owner->cycles;
    self->greatest_load = AB_MAX(self->greatest_load, self->loads[timeline]);
}

static void claim_end(scheduler *self, job *owner, direction way, uint32_t tile, uint64_t address,
                      uint64_t delay)
{
    const tile_use *use = use_of(self, tile);
    claim(self, owner, use->first_timeline + way, delay);

    uint64_t shared = use->sent_elements & use->received_elements;
    const uint64_t touched = shared ? elements_of(self, address, owner->message->words) : 0;
    for (size_t timeline = use->first_timeline + 2; shared != 0; shared &= shared - 1, timeline++)
        if (touched >> __builtin_ctzll(shared) & 1)
            claim(self, owner, timeline, delay);
}

static void claim_lane(scheduler *self, job *owner, direction way, uint32_t tile, uint64_t delay)
{
    const size_t lanes = self->parameters->link_lanes;
    const size_t first = self->first_lane + (2 * (size_t)ab_ipu_of(self->parameters, tile) + way) * lanes;
    size_t best = first;
    for (size_t lane = first + 1; lane < first + lanes; lane++)
        if (self->loads[lane] < self->loads[best])
            best = lane;
    claim(self, owner, best, delay);
}

static bool is_paired(scheduler *self, const ab_ipu_message *message, pairing choice)
{
    if (choice == PAIR_NONE || !can_pair(self, message))
        return false;
    const tile_use *partner = use_of(self, partner_of(self->parameters, message->source));
    return choice == PAIR_ALL || (partner->sent_elements | partner->received_elements) == 0;
}

static job make_job(scheduler *self, const ab_ipu_message *message, pairing choice)
{
    const ab_ipu_parameters *parameters = self->parameters;
    const ab_receiver *to = receivers_of(self, message);
    const size_t tiles = self->tile_limit - 1;
    job result = {.message = message,
                  .width = is_paired(self, message, choice) ? 64 : 32,
                  .turn = (uint32_t)((to->tile + tiles - message->source) % tiles),
                  .first_claim = self->claims.count};
    result.cycles = ab_divide_up(message->words * AB_WORD_BYTES, bytes_per_cycle(self, result.width));

    claim_end(self, &result, OUT, message->source, message->address, 0);
    for (size_t r = 0; r < message->receiver_count; r++)
        claim_end(self, &result, IN, to[r].tile, to[r].address,
                  ab_ipu_route_cycles(parameters, message->source, to[r].tile));
    if (result.width == 64) {
        const size_t partner = use_of(self, partner_of(parameters, message->source))->first_timeline;
        claim(self, &result, partner + OUT, 0);
        claim(self, &result, partner + IN, 0);
    }
    if (is_remote(self, message)) {
        claim_lane(self, &result, OUT, message->source, 0);
        claim_lane(self, &result, IN, to->tile, ab_ipu_route_cycles(parameters, message->source, to->tile));
    }
    return result;
}

static int compare_jobs(const void *left, const void *right)
{
    const job *a = left, *b = right;
    if (a->urgency != b->urgency)
        return AB_COMPARE(b->urgency, a->urgency);
    if (a->cycles != b->cycles)
        return AB_COMPARE(b->cycles, a->cycles);
    return a->turn != b->turn ? AB_COMPARE(a->turn, b->turn) : AB_COMPARE(a->message, b->message);
}

/* Lists the jobs in the order in which they are placed. */
static void make_jobs(scheduler *self, pairing choice)
{
    const size_t count = self->exchange.messages.count;
    self->claims.count = 0;
    self->greatest_load = 0;
    for (size_t i = 0; i < self->timeline_count; i++)
        self->loads[i] = 0;
    for (size_t i = 0; i < count; i++)
        self->jobs[i] = make_job(self, &self->exchange.messages.items[i], choice);

    for (job *next = self->jobs; next < self->jobs + count; next++)
        for (size_t i = next->first_claim; i < next->first_claim + next->claim_count; i++)
            next->urgency =
                AB_MAX(next->urgency, self->loads[self->claims.items[i].timeline - self->timelines]);
    AB_SORT(self->jobs, count, compare_jobs);
}

/* ---- Placing them ---- */

/* Sends `words` of a job, from word `first` on. */
static void add_transfer(const scheduler *self, ab_schedule *schedule, const job *owner, uint64_t first,
                         uint64_t words, uint64_t start)
{
    const ab_ipu_message *message = owner->message;
    const ab_claim *claims = self->claims.items + owner->first_claim;
    const uint64_t cycles = ab_divide_up(words * AB_WORD_BYTES, bytes_per_cycle(self, owner->width));
    ab_claims_take(claims, owner->claim_count, (ab_period){start, start + cycles});
    for (size_t i = 0; i < owner->claim_count; i++)
        schedule->cycles = AB_MAX(schedule->cycles, start + cycles + claims[i].delay);

    const uint64_t offset = first * AB_WORD_BYTES;
    AB_PUSH(&schedule->transfers,
            (ab_transfer){message->source, owner->width, message->address + offset, words, start, cycles,
                          schedule->receivers.count, message->receiver_count});
    const ab_receiver *to = receivers_of(self, message);
    for (size_t r = 0; r < message->receiver_count; r++)
        AB_PUSH(&schedule->receivers, (ab_receiver){to[r].tile, to[r].address + offset});
}

/* Places a job whole if it has then been sent by `deadline`. Otherwise pieces of it fill earlier gaps. */
static void place_job(scheduler *self, ab_schedule *schedule, const job *next, uint64_t deadline)
{
    ab_claim *claims = self->claims.items + next->first_claim;
    const uint64_t rate = bytes_per_cycle(self, next->width);
    const uint64_t least_piece = AB_MAX(ab_divide_up(next->cycles, MOST_PIECES), LEAST_PIECE_CYCLES);
    for (uint64_t sent = 0; sent < next->message->words;) {
        uint64_t words = next->message->words - sent;
        const uint64_t cycles = ab_divide_up(words * AB_WORD_BYTES, rate);
        ab_period gap = ab_claims_find(claims, next->claim_count, cycles);
        if (gap.begin + cycles > deadline && cycles > least_piece && next->width == 32) {
            gap = ab_claims_find(claims, next->claim_count, least_piece);
            if (gap.end - gap.begin < cycles)
                words = (gap.end - gap.begin) * rate / AB_WORD_BYTES;
        }
        add_transfer(self, schedule, next, sent, words, gap.begin);
        sent += words;
    }
}

/* Places all jobs, and replaces `*best` if that makes the first schedule or a shorter one. */
static void place_jobs(scheduler *self, ab_schedule *best, uint64_t deadline)
{
    for (size_t i = 0; i < self->timeline_count; i++)
        self->timelines[i].count = 0;
    ab_schedule schedule = {0};
    for (size_t i = 0; i < self->exchange.messages.count; i++)
        place_job(self, &schedule, &self->jobs[i], deadline);

    if (best->cycles == 0 || schedule.cycles < best->cycles) {
        ab_schedule_free(best);
        *best = schedule;
    } else {
        ab_schedule_free(&schedule);
    }
}

static void try_pairing(scheduler *self, ab_schedule *best, pairing choice)
{
    make_jobs(self, choice);
    place_jobs(self, best, UINT64_MAX);

    uint64_t longest_delay = 0;
    for (size_t i = 0; i < self->claims.count; i++)
        longest_delay = AB_MAX(longest_delay, self->claims.items[i].delay);
    const uint64_t deadline = self->greatest_load + self->greatest_load / TOLERANCE_DIVISOR;
    if (best->cycles > deadline + longest_delay)
        place_jobs(self, best, deadline);
}

/* ---- The result ---- */

static int compare_transfers(const void *left, const void *right)
{
    const ab_transfer *a = left, *b = right;
    return a->start != b->start ? AB_COMPARE(a->start, b->start) : AB_COMPARE(a->source, b->source);
}

static void add_totals(scheduler *self, ab_schedule *schedule)
{
    struct {
        ab_exchange_tile tile;
        uint64_t sending, receiving;
    } *totals = ab_alloc(self->uses.count, sizeof *totals);

    for (size_t i = 0; i < schedule->transfers.count; i++) {
        const ab_transfer *transfer = &schedule->transfers.items[i];
        const uint64_t end = transfer->start + transfer->cycles;
        size_t at = self->use_of_tile[transfer->source] - 1;
        totals[at].tile.finish = AB_MAX(totals[at].tile.finish, end);
        totals[at].tile.words_sent += transfer->words;
        totals[at].sending += transfer->cycles;
        if (transfer->width == 64) {
            at = self->use_of_tile[partner_of(self->parameters, transfer->source)] - 1;
            totals[at].tile.finish = AB_MAX(totals[at].tile.finish, end);
        }
        for (size_t r = 0; r < transfer->receiver_count; r++) {
            const uint32_t tile = schedule->receivers.items[transfer->first_receiver + r].tile;
            const uint64_t arrival = end + ab_ipu_route_cycles(self->parameters, transfer->source, tile);
            at = self->use_of_tile[tile] - 1;
            totals[at].tile.finish = AB_MAX(totals[at].tile.finish, arrival);
            totals[at].tile.words_received += transfer->words;
            totals[at].receiving += transfer->cycles;
        }
    }

    for (uint32_t tile = 0; tile < self->tile_limit; tile++) {
        const size_t at = (size_t)self->use_of_tile[tile] - 1;
        if (self->use_of_tile[tile] == 0 || totals[at].tile.finish == 0)
            continue;
        totals[at].tile.tile = tile;
        AB_PUSH(&schedule->tiles, totals[at].tile);
        schedule->busiest_cycles =
            AB_MAX(schedule->busiest_cycles, AB_MAX(totals[at].sending, totals[at].receiving));
    }
    schedule->crosses_ipus = self->timeline_count > self->first_lane;
    free(totals);
}

ab_schedule ab_exchange_schedule(const ab_ipu_parameters *parameters, const ab_exchange *exchange)
{
    ab_schedule best = {0};
    if (exchange->messages.count == 0)
        return best;
    scheduler self = {.parameters = parameters, .exchange = ab_exchange_regroup(parameters, exchange)};
    survey_tiles(&self);
    self.jobs = AB_NEW(job, self.exchange.messages.count);

    bool has_idle_lender = false, has_busy_lender = false;
    for (size_t i = 0; i < self.uses.count; i++) {
        const tile_use *use = &self.uses.items[i];
        const bool is_busy = (use->sent_elements | use->received_elements) != 0;
        has_idle_lender |= use->is_lender && !is_busy;
        has_busy_lender |= use->is_lender && is_busy;
    }
    try_pairing(&self, &best, PAIR_NONE);
    if (has_idle_lender)
        try_pairing(&self, &best, PAIR_IF_PARTNER_IDLE);
    if (has_busy_lender)
        try_pairing(&self, &best, PAIR_ALL);

    AB_SORT(best.transfers.items, best.transfers.count, compare_transfers);
    add_totals(&self, &best);

    for (size_t i = 0; i < self.timeline_count; i++)
        free(self.timelines[i].items);
    free(self.timelines);
    free(self.loads);
    free(self.jobs);
    free(self.claims.items);
    free(self.uses.items);
    free(self.use_of_tile);
    ab_exchange_free(&self.exchange);
    return best;
}
