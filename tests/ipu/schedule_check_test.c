/* The checker, on schedules that are written out here. Each test has a legal one and a breach next to it. */
#include "support/messages.h"
#include "support/support.h"

/* Three IPUs of eight tiles, with one lane each. Within an IPU every route takes LATENCY cycles. */
enum { TILES = 24, LATENCY = 58, FROM = 0x50000, TO = 0x54000, WORDS = 200 };

static ab_ipu_parameters parameters;

static int set_up(void **state)
{
    abele_target *target = abele_target_create("ipu2", 3);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, 8);
    parameters = ab_ipu_parameters_of(target);
    parameters.link_lanes = 1;
    abele_target_destroy(target);
    return 0;
}

/* One transfer. The second receiver is there if it has an address. */
typedef struct send {
    uint32_t source, width;
    uint64_t address, words, start;
    ab_receiver to[2];
} send;

typedef struct sample {
    ab_exchange exchange;
    ab_schedule schedule;
    ab_code_place code[TILES];
} sample;

/* The transfers, with the messages and the totals that go with them. */
static sample sample_of(size_t count, const send *sends)
{
    sample result = {0};
    ab_schedule *schedule = &result.schedule;
    ab_exchange_tile tiles[TILES] = {0};
    uint64_t sending[TILES] = {0}, receiving[TILES] = {0};
    for (const send *s = sends; s < sends + count; s++) {
        const size_t receivers = s->to[1].address ? 2 : 1;
        const uint64_t cycles = ab_divide_up(s->words * 32, s->width), end = s->start + cycles;
        AB_PUSH(&schedule->transfers, (ab_transfer){s->source, s->width, s->address, s->words, s->start,
                                                    cycles, schedule->receivers.count, receivers});
        tiles[s->source].finish = AB_MAX(tiles[s->source].finish, end);
        tiles[s->source].words_sent += s->words;
        sending[s->source] += cycles;
        if (s->width == 64)
            tiles[s->source ^ 1].finish = AB_MAX(tiles[s->source ^ 1].finish, end);
        for (const ab_receiver *to = s->to; to < s->to + receivers; to++) {
            AB_PUSH(&schedule->receivers, *to);
            add_message(&result.exchange, s->source, s->address, s->words, to->tile, to->address);
            tiles[to->tile].finish =
                AB_MAX(tiles[to->tile].finish, end + ab_ipu_route_cycles(&parameters, s->source, to->tile));
            tiles[to->tile].words_received += s->words;
            receiving[to->tile] += cycles;
            schedule->crosses_ipus |= to->tile / 8 != s->source / 8;
        }
    }
    for (uint32_t tile = 0; tile < TILES; tile++) {
        tiles[tile].tile = tile;
        if (tiles[tile].finish > 0)
            AB_PUSH(&schedule->tiles, tiles[tile]);
        schedule->cycles = AB_MAX(schedule->cycles, tiles[tile].finish);
        schedule->busiest_cycles = AB_MAX(schedule->busiest_cycles, AB_MAX(sending[tile], receiving[tile]));
    }
    return result;
}

#define SAMPLE(...) sample_of(ABELE_LIST(const send, __VA_ARGS__))

static ab_exchange_rule verdict(sample s)
{
    const ab_breach breach = ab_schedule_check(&parameters, TILES, s.code, &s.exchange, &s.schedule);
    assert_int_equal(breach.rule == AB_RULE_NONE, breach.message[0] == '\0');
    ab_exchange_free(&s.exchange);
    ab_schedule_free(&s.schedule);
    return breach.rule;
}

#define assert_verdict(rule, ...) assert_int_equal(verdict(SAMPLE(__VA_ARGS__)), rule)

static const send plain = {0, 32, FROM, WORDS, 0, {{2, TO}}};
static const send paired = {0, 64, FROM, WORDS, 0, {{2, TO}, {3, TO}}};

static void transfers_are_aligned_words_at_their_rate(void **state)
{
    assert_verdict(AB_RULE_NONE, plain);
    assert_verdict(AB_RULE_WORDS, {0, 32, FROM + 2, WORDS, 0, {{2, TO}}});
    assert_verdict(AB_RULE_WORDS, {0, 32, FROM, WORDS, 0, {{2, TO + 1}}});
    assert_verdict(AB_RULE_WORDS, {0, 32, FROM, WORDS, 0, {{2, 0x100}}});
    assert_verdict(AB_RULE_WORDS, {0, 128, FROM, WORDS, 0, {{2, TO}}});
    sample s = SAMPLE(plain);
    s.schedule.transfers.items[0].cycles--;
    assert_int_equal(verdict(s), AB_RULE_WORDS);
    s = SAMPLE(plain);
    s.schedule.receivers.items[0].tile = TILES;
    assert_int_equal(verdict(s), AB_RULE_WORDS);
}

static void a_tile_does_not_send_to_itself(void **state)
{
    assert_verdict(AB_RULE_REMOTE, {0, 32, FROM, WORDS, 0, {{0, TO}}});
}

static void a_tile_sends_one_stream(void **state)
{
    assert_verdict(AB_RULE_NONE, plain, {0, 32, FROM, 1, WORDS, {{4, TO}}});
    assert_verdict(AB_RULE_ONE_SEND, plain, {0, 32, FROM, 1, WORDS - 1, {{4, TO}}});
}

static void a_tile_listens_to_one_source(void **state)
{
    assert_verdict(AB_RULE_NONE, plain, {4, 32, FROM, 1, WORDS, {{1, TO}, {2, FROM}}});
    assert_verdict(AB_RULE_ONE_RECEIVE, plain, {4, 32, FROM, 1, WORDS - 1, {{1, TO}, {2, FROM}}});

    /* These leave at different times, and meet because one comes from further away. */
    const uint64_t later = parameters.link_latency - LATENCY;
    assert_verdict(AB_RULE_ONE_RECEIVE, {8, 32, FROM, 1, 0, {{2, TO}}}, {0, 32, FROM, 1, later, {{2, FROM}}});
}

static void sending_and_receiving_at_once_needs_two_elements(void **state)
{
    assert_verdict(AB_RULE_NONE, plain, {2, 32, TO - 4, 1, LATENCY, {{4, TO}}});
    assert_verdict(AB_RULE_ELEMENTS, plain, {2, 32, TO + 0x3FFC, 1, LATENCY, {{4, TO}}});
    assert_verdict(AB_RULE_NONE, plain, {2, 32, TO + 0x3FFC, 1, LATENCY - 1, {{4, TO}}});
    assert_verdict(AB_RULE_NONE, plain, {2, 32, TO + 0x3FFC, 1, LATENCY + WORDS, {{4, TO}}});

    /* Elements of region 1 are twice as large. */
    const send high = {0, 32, FROM, WORDS, 0, {{2, 0x80000}}};
    assert_verdict(AB_RULE_ELEMENTS, high, {2, 32, 0x87FFC, 1, LATENCY, {{4, TO}}});
    assert_verdict(AB_RULE_NONE, high, {2, 32, 0x88000, 1, LATENCY, {{4, TO}}});
}

static ab_exchange_rule verdict_with_code(uint32_t tile, uint64_t address, uint64_t bytes)
{
    sample s = SAMPLE(plain);
    s.code[tile] = (ab_code_place){address, bytes};
    return verdict(s);
}

static void data_stays_out_of_the_elements_of_exchange_code(void **state)
{
    assert_int_equal(verdict_with_code(0, FROM - 16, 16), AB_RULE_NONE);
    assert_int_equal(verdict_with_code(0, FROM - 16, 20), AB_RULE_CODE);
    assert_int_equal(verdict_with_code(2, TO + 0x3000, 16), AB_RULE_CODE);
}

static void sixty_four_bits_go_to_whole_pairs(void **state)
{
    assert_verdict(AB_RULE_NONE, paired);
    assert_verdict(AB_RULE_PAIRED_SHAPE, {0, 64, FROM, WORDS, 0, {{2, TO}}});
    assert_verdict(AB_RULE_PAIRED_SHAPE, {0, 64, FROM, WORDS, 0, {{3, TO}, {4, TO}}});
    assert_verdict(AB_RULE_PAIRED_SHAPE, {0, 64, FROM, WORDS, 0, {{2, TO}, {3, TO + 8}}});
    assert_verdict(AB_RULE_PAIRED_SHAPE, {0, 64, FROM, WORDS, 0, {{2, TO + 4}, {3, TO + 4}}});
    assert_verdict(AB_RULE_PAIRED_SHAPE, {0, 64, FROM + 4, WORDS, 0, {{2, TO}, {3, TO}}});
    assert_verdict(AB_RULE_PAIRED_SHAPE, {0, 64, FROM, WORDS + 1, 0, {{2, TO}, {3, TO}}});
    assert_verdict(AB_RULE_PAIRED_SHAPE, {0, 64, FROM, 126, 0, {{2, TO}, {3, TO}}});
    assert_verdict(AB_RULE_PAIRED_SHAPE, {0, 64, FROM, WORDS, 0, {{10, TO}, {11, TO}}});
}

static void the_partner_of_a_paired_sender_is_idle(void **state)
{
    assert_verdict(AB_RULE_NONE, paired, {1, 32, FROM, 1, WORDS / 2, {{4, TO}}});
    assert_verdict(AB_RULE_PAIRED_LENDER, paired, {1, 32, FROM, 1, WORDS / 2 - 1, {{4, TO}}});
    assert_verdict(AB_RULE_PAIRED_LENDER, paired, {4, 32, FROM, 1, 0, {{1, TO}}});
    assert_verdict(AB_RULE_PAIRED_LENDER, {0, 64, FROM, WORDS, 0, {{1, TO}, {2, TO}}});
}

static void links_have_so_many_lanes(void **state)
{
    const send across = {0, 32, FROM, WORDS, 0, {{8, TO}}};
    assert_verdict(AB_RULE_NONE, across, {1, 32, FROM, 1, WORDS, {{16, TO}}});
    assert_verdict(AB_RULE_LINKS, across, {1, 32, FROM, 1, WORDS - 1, {{16, TO}}});
    assert_verdict(AB_RULE_NONE, across, {9, 32, FROM, 1, 0, {{1, TO}}});
    assert_verdict(AB_RULE_LINKS, {8, 32, FROM, 1, 0, {{0, TO}}}, {16, 32, FROM, 1, 0, {{1, TO}}});
    assert_verdict(AB_RULE_LINKS, {0, 32, FROM, 1, 0, {{2, TO}, {8, TO}}});
}

static void exactly_the_messages_are_delivered(void **state)
{
    sample s = SAMPLE(plain, {0, 32, FROM + 4 * WORDS, 5, WORDS, {{2, TO + 4 * WORDS}}});
    s.exchange.messages.count = 1;
    s.exchange.messages.items[0].words += 5;
    assert_int_equal(verdict(s), AB_RULE_NONE);

    s = SAMPLE(plain);
    s.exchange.messages.items[0].words++;
    assert_int_equal(verdict(s), AB_RULE_DELIVERY);
    s = SAMPLE(plain);
    s.exchange.messages.items[0].words--;
    assert_int_equal(verdict(s), AB_RULE_DELIVERY);
    s = SAMPLE(plain);
    s.exchange.messages.items[0].source = 1;
    assert_int_equal(verdict(s), AB_RULE_DELIVERY);
    s = SAMPLE(plain);
    s.exchange.receivers.items[0].address += 4;
    assert_int_equal(verdict(s), AB_RULE_DELIVERY);
    s = SAMPLE(plain, {0, 32, FROM, WORDS, WORDS, {{2, TO}}});
    s.exchange.messages.count = 1;
    assert_int_equal(verdict(s), AB_RULE_DELIVERY);
}

static void no_word_is_written_twice_or_read_and_written(void **state)
{
    assert_verdict(AB_RULE_NONE, plain, {4, 32, FROM, 1, 1000, {{2, TO + 4 * WORDS}}});
    assert_verdict(AB_RULE_HAZARD, plain, {4, 32, FROM, 1, 1000, {{2, TO + 4 * WORDS - 4}}});
    assert_verdict(AB_RULE_HAZARD, plain, {2, 32, TO + 8, 1, 1000, {{4, TO}}});
    assert_verdict(AB_RULE_HAZARD, plain, {4, 32, FROM, 1, 1000, {{0, FROM + 8}}});
}

static void the_totals_are_those_of_the_transfers(void **state)
{
    sample s = SAMPLE(plain);
    s.schedule.cycles--;
    assert_int_equal(verdict(s), AB_RULE_TOTALS);
    s = SAMPLE(plain);
    s.schedule.tiles.items[0].finish--;
    assert_int_equal(verdict(s), AB_RULE_TOTALS);
    s = SAMPLE(plain);
    s.schedule.tiles.count--;
    assert_int_equal(verdict(s), AB_RULE_TOTALS);
    s = SAMPLE(plain);
    s.schedule.crosses_ipus = true;
    assert_int_equal(verdict(s), AB_RULE_TOTALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transfers_are_aligned_words_at_their_rate),
        cmocka_unit_test(a_tile_does_not_send_to_itself),
        cmocka_unit_test(a_tile_sends_one_stream),
        cmocka_unit_test(a_tile_listens_to_one_source),
        cmocka_unit_test(sending_and_receiving_at_once_needs_two_elements),
        cmocka_unit_test(data_stays_out_of_the_elements_of_exchange_code),
        cmocka_unit_test(sixty_four_bits_go_to_whole_pairs),
        cmocka_unit_test(the_partner_of_a_paired_sender_is_idle),
        cmocka_unit_test(links_have_so_many_lanes),
        cmocka_unit_test(exactly_the_messages_are_delivered),
        cmocka_unit_test(no_word_is_written_twice_or_read_and_written),
        cmocka_unit_test(the_totals_are_those_of_the_transfers),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
