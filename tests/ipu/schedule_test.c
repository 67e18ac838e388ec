/* The scheduler: what it makes of the patterns that matter, and of random traffic. */
#include "support/messages.h"
#include "support/support.h"

/* Addresses in different elements on every architecture. */
enum { FROM = 0x50000, TO = 0x100000 };

typedef struct phase {
    ab_ipu_parameters parameters;
    size_t tiles;
    ab_exchange exchange;
    ab_schedule schedule;
} phase;

static phase phase_on(abele_target *target)
{
    assert_ok(target);
    const phase result = {.parameters = ab_ipu_parameters_of(target),
                          .tiles = abele_target_get(target, ABELE_TARGET_TILES)};
    abele_target_destroy(target);
    return result;
}

static phase phase_on_ipu2(size_t ipus)
{
    return phase_on(abele_target_create("ipu2", ipus));
}

static void schedule_and_check(phase *self)
{
    self->schedule = ab_exchange_schedule(&self->parameters, &self->exchange);
    const ab_breach breach =
        ab_schedule_check(&self->parameters, self->tiles, NULL, &self->exchange, &self->schedule);
    assert_string_equal(breach.message, "");
}

static void phase_free(phase *self)
{
    ab_exchange_free(&self->exchange);
    ab_schedule_free(&self->schedule);
}

static void an_empty_phase_takes_no_time(void **state)
{
    phase p = phase_on_ipu2(1);
    schedule_and_check(&p);
    assert_int_equal(p.schedule.cycles, 0);
    assert_int_equal(p.schedule.tiles.count, 0);
}

static uint64_t pivot_cycles(uint64_t words, uint64_t received_at)
{
    phase p = phase_on_ipu2(1);
    add_message(&p.exchange, 54, FROM, words, 24, received_at);
    add_message(&p.exchange, 24, FROM, words, 38, TO);
    schedule_and_check(&p);
    const uint64_t cycles = p.schedule.cycles;
    phase_free(&p);
    return cycles;
}

static void a_tile_sends_and_receives_at_once_only_in_different_elements(void **state)
{
    assert_int_equal(pivot_cycles(2000, FROM + 0x4000), 2000 + 58);
    assert_in_range(pivot_cycles(2000, FROM + 0x2000), 4000, 4000 + 2 * 58);
}

/* 512 words from tile 0 to `count` tiles from `first` on. */
static phase broadcast(uint32_t first, uint32_t count)
{
    phase p = phase_on_ipu2(1);
    for (uint32_t tile = first; tile < first + count; tile++)
        add_message(&p.exchange, 0, FROM, 512, tile, TO);
    return p;
}

static void assert_one_send(phase p, uint32_t width, uint64_t cycles)
{
    schedule_and_check(&p);
    assert_int_equal(p.schedule.transfers.count, 1);
    assert_int_equal(p.schedule.transfers.items[0].width, width);
    assert_int_equal(p.schedule.transfers.items[0].cycles, cycles);
    phase_free(&p);
}

static void whole_pairs_get_one_64_bit_send(void **state)
{
    assert_one_send(broadcast(2, 2), 64, 256);
    assert_one_send(broadcast(2, 1470), 64, 256);
}

static void a_broken_pair_gets_32_bits(void **state)
{
    assert_one_send(broadcast(3, 4), 32, 512);
    assert_one_send(broadcast(2, 3), 32, 512);
    assert_one_send(broadcast(1, 3), 32, 512);
    phase p = broadcast(2, 2);
    p.exchange.receivers.items[1].address += 8;
    assert_one_send(p, 32, 512);
}

static void pairing_is_left_out_where_it_would_not_shorten_the_phase(void **state)
{
    phase p = broadcast(2, 2);
    add_message(&p.exchange, 1, FROM, 512, 9, TO);
    schedule_and_check(&p);
    assert_int_equal(p.schedule.cycles, 512 + 58);
    assert_int_equal(p.schedule.transfers.items[0].width, 32);
    phase_free(&p);

    p = broadcast(2, 2);
    add_message(&p.exchange, 1, FROM, 10, 9, TO);
    schedule_and_check(&p);
    assert_int_equal(p.schedule.cycles, 256 + 10 + 58);
    phase_free(&p);
}

static void messages_that_continue_each_other_are_joined(void **state)
{
    phase p = phase_on_ipu2(1);
    for (uint64_t row = 10; row-- > 0;)
        add_message(&p.exchange, 0, FROM + 40 * row, 10, 5, TO + 40 * row);
    assert_one_send(p, 32, 100);
}

static void a_tile_that_wants_a_word_many_times_hears_it_as_often(void **state)
{
    phase p = phase_on_ipu2(1);
    for (uint32_t i = 0; i < 100000; i++)
        add_message(&p.exchange, 0, FROM, 1, i % 100 == 0 ? 2 : 1, TO + 4 * i);
    schedule_and_check(&p);
    assert_int_equal(p.schedule.cycles, 99000 + 58);
    phase_free(&p);
}

static void overlapping_windows_are_sent_once(void **state)
{
    phase p = phase_on_ipu2(1);
    for (uint32_t window = 0; window < 10; window++)
        add_message(&p.exchange, 0, FROM + 200 * window, 150, 2 + 2 * window, TO);
    schedule_and_check(&p);
    assert_int_equal(p.schedule.tiles.items[0].words_sent, 9 * 50 + 150);
    phase_free(&p);
}

static void a_gather_of_single_words_leaves_no_gap(void **state)
{
    phase p = phase_on_ipu2(1);
    for (uint32_t tile = 1; tile < 1472; tile++)
        add_message(&p.exchange, tile, FROM, 1, 0, TO + 4 * tile);
    schedule_and_check(&p);
    assert_int_equal(p.schedule.cycles, 1471 + 58);
    phase_free(&p);
}

static void links_carry_as_many_transfers_as_they_have_lanes(void **state)
{
    phase p = phase_on_ipu2(2);
    for (uint32_t tile = 0; tile < 3 * p.parameters.link_lanes; tile++)
        add_message(&p.exchange, tile, FROM, 1000, 1472 + tile, TO);
    schedule_and_check(&p);
    assert_true(p.schedule.crosses_ipus);
    assert_int_equal(p.schedule.cycles, 3000 + p.parameters.link_latency);
    phase_free(&p);
}

static void code_is_counted_for_the_phase_and_for_each_message(void **state)
{
    phase p = phase_on_ipu2(1);
    add_message(&p.exchange, 0, FROM, 64, 1, TO);
    add_message(&p.exchange, 0, FROM, 65, 2, TO);
    uint64_t bytes[4] = {0, 1000, 0, 0};
    ab_exchange_count_code(&p.parameters, &p.exchange, bytes);
    assert_memory_equal(bytes, ((uint64_t[]){16 + 8 + 12, 1000 + 16 + 8, 16 + 8, 0}), sizeof bytes);
    phase_free(&p);
}

/* Sources overlap and share elements with destinations, receivers repeat and pair up, and the machine is odd.
 */
static void every_schedule_of_awkward_traffic_is_legal(void **state)
{
    for (size_t seed = 0; seed < seed_count(400); seed++) {
        generator random = {seed};
        abele_target *target = abele_target_create(seed % 2 ? "ipu1" : "ipu21", 1 + random_below(&random, 4));
        abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, 2 + random_below(&random, 7));
        if (seed % 5 == 0)
            abele_target_set(target, ABELE_TARGET_EXCHANGE_BYTES_PER_CYCLE, 1 + random_below(&random, 20));
        phase p = phase_on(target);
        p.parameters.link_lanes = 1 + (uint32_t)random_below(&random, 3);

        uint64_t free_address = FROM + 0x2000;
        for (size_t left = 1 + random_below(&random, 40); left > 0; left--) {
            const uint32_t source = (uint32_t)random_below(&random, p.tiles);
            const uint64_t unit = 1 + random_below(&random, 2),
                           words = unit * (1 + random_below(&random, 300));
            const uint64_t address = FROM + 4 * unit * random_below(&random, 500);
            for (size_t copies = 1 + random_below(&random, 2); copies > 0;
                 copies--, free_address += 4 * words) {
                const size_t first = random_below(&random, p.tiles),
                             end = first + 1 + random_below(&random, 2);
                for (uint32_t tile = (uint32_t)first; tile < AB_MIN(end, p.tiles); tile++)
                    if (tile != source)
                        add_message(&p.exchange, source, address, words, tile, free_address);
            }
        }
        schedule_and_check(&p);
        phase_free(&p);
    }
}

typedef struct traffic {
    const char *name;
    size_t tiles, per_tile, longest, fan_out;
    bool is_balanced; /* equal messages, along `per_tile` permutations of the tiles */
    double limit;     /* of the median ratio */
} traffic;

static void shuffle_first(generator *random, uint32_t *tiles, size_t count, size_t first)
{
    for (size_t i = 0; i < first; i++) {
        const size_t other = i + random_below(random, count - i);
        const uint32_t kept = tiles[i];
        tiles[i] = tiles[other];
        tiles[other] = kept;
    }
}

/* The schedule's length over a bound that is worked out from the messages: the most words that a tile sends
 * or receives, plus the least latency. */
static double random_traffic_ratio(generator *random, const traffic *kind)
{
    phase p = phase_on_ipu2(1);
    uint64_t sent[1472] = {0}, received[1472] = {0}, bound = 0;
    uint32_t order[1472];
    for (uint32_t tile = 0; tile < AB_COUNT_OF(order); tile++)
        order[tile] = tile;

    for (size_t round = 0; round < kind->per_tile; round++)
        for (size_t i = 0; i < kind->tiles; i++) {
            const size_t count = 1 + random_below(random, kind->fan_out), at = kind->is_balanced ? i : 0;
            if (at == 0)
                shuffle_first(random, order, kind->tiles, kind->is_balanced ? kind->tiles : count + 1);
            const uint32_t source = order[at];
            const uint64_t words =
                kind->is_balanced ? kind->longest : 1 + random_below(random, kind->longest);
            for (size_t r = 1; r <= count; r++) {
                const uint32_t tile = order[(at + r) % kind->tiles];
                add_message(&p.exchange, source, FROM + 4 * sent[source], words, tile,
                            TO + 4 * received[tile]);
                received[tile] += words;
                bound = AB_MAX(bound, received[tile]);
            }
            sent[source] += words;
            bound = AB_MAX(bound, sent[source]);
        }
    schedule_and_check(&p);
    const double ratio = (double)p.schedule.cycles / (double)(bound + p.parameters.near_latency);
    phase_free(&p);
    return ratio;
}

static int compare_ratios(const void *left, const void *right)
{
    return AB_COMPARE(*(const double *)left, *(const double *)right);
}

/* The last two kinds leave no slack on any tile, or tie many tiles together, and end further from the bound.
 */
static void the_median_schedule_of_random_traffic_is_near_the_bound(void **state)
{
    static const traffic kinds[] = {
        {"few and long", 1472, 2, 1000, 1, false, 1.1}, {"medium", 256, 16, 200, 1, false, 1.1},
        {"many and short", 32, 100, 64, 1, false, 1.1}, {"narrow multicast", 256, 8, 500, 4, false, 1.1},
        {"permutations", 256, 8, 256, 1, true, 1.5},    {"wide multicast", 256, 4, 500, 16, false, 1.8}};
    for (size_t k = 0; k < AB_COUNT_OF(kinds); k++) {
        generator random = {k};
        double ratios[9];
        for (size_t i = 0; i < AB_COUNT_OF(ratios); i++)
            ratios[i] = random_traffic_ratio(&random, &kinds[k]);
        AB_SORT(ratios, AB_COUNT_OF(ratios), compare_ratios);
        print_message("%s: median %.3f\n", kinds[k].name, ratios[4]);
        assert_true(ratios[0] >= 1 && ratios[4] <= kinds[k].limit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_phase_takes_no_time),
        cmocka_unit_test(a_tile_sends_and_receives_at_once_only_in_different_elements),
        cmocka_unit_test(whole_pairs_get_one_64_bit_send),
        cmocka_unit_test(a_broken_pair_gets_32_bits),
        cmocka_unit_test(pairing_is_left_out_where_it_would_not_shorten_the_phase),
        cmocka_unit_test(messages_that_continue_each_other_are_joined),
        cmocka_unit_test(a_tile_that_wants_a_word_many_times_hears_it_as_often),
        cmocka_unit_test(overlapping_windows_are_sent_once),
        cmocka_unit_test(a_gather_of_single_words_leaves_no_gap),
        cmocka_unit_test(links_carry_as_many_transfers_as_they_have_lanes),
        cmocka_unit_test(code_is_counted_for_the_phase_and_for_each_message),
        cmocka_unit_test(every_schedule_of_awkward_traffic_is_legal),
        cmocka_unit_test(the_median_schedule_of_random_traffic_is_near_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
