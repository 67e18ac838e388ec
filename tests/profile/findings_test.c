/* Each fault is planted, and must be named with its numbers; its mended form must get no finding. */
#include "support/profile_rig.h"
#include "support/rig.h"

enum { TILES = 16, WORKERS = 6, WIDTH = 1200 };

static void expect_only(abele_profile *profile, const char *kind, const char *title)
{
    char *text = abele_profile_render(profile, ABELE_PROFILE_TEXT);
    if (number_at(profile, "findings") != (kind != NULL))
        fail_msg("expected %s, but found:\n%s", kind ? kind : "nothing", text);
    assert_says(text, kind ? text_at(profile, "findings/0/severity") : "No findings");
    abele_free(text);
    if (kind) {
        assert_string_equal(text_at(profile, "findings/0/kind"), kind);
        assert_string_equal(text_at(profile, "findings/0/title"), title);
    }
}

static void expect_nothing(abele_profile *profile)
{
    expect_only(profile, NULL, NULL);
    abele_profile_destroy(profile);
}

static const abele_tensor *part(const abele_tensor *rows, size_t row, size_t begin, size_t end)
{
    return abele_tensor_slice(abele_tensor_index(rows, row), 0, begin, end);
}

/* Adds one to each of the first `tiles` rows on its own tile, with `workers` vertices of `cycles` each. */
static abele_compute_set *add_work(abele_graph *graph, size_t tiles, size_t workers, uint64_t cycles,
                                   uint64_t cycles_on_tile_3)
{
    const abele_tensor *in = add_rows(graph, "in", TILES, WIDTH, TILES),
                       *out = add_rows(graph, "out", TILES, WIDTH, TILES);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "work");
    for (size_t tile = 0; tile < tiles; tile++)
        for (size_t begin = 0; begin < WIDTH; begin += WIDTH / workers) {
            abele_vertex *vertex = add_one(graph, set, part(in, tile, begin, begin + WIDTH / workers),
                                           part(out, tile, begin, begin + WIDTH / workers), tile);
            abele_vertex_set_estimate(vertex,
                                      (abele_estimate){.cycles = tile == 3 ? cycles_on_tile_3 : cycles});
        }
    return set;
}

static abele_profile *profile_work(size_t tiles, size_t workers, uint64_t cycles, uint64_t cycles_on_tile_3)
{
    abele_graph *graph = small_graph(TILES);
    return profile_of(
        graph, abele_program_repeat(
                   100, abele_program_execute(add_work(graph, tiles, workers, cycles, cycles_on_tile_3))));
}

/* Each row goes to the next tile. In place, that must be done from the last row back. */
static abele_profile *profile_shift(bool is_in_place, bool is_backwards, const char *name)
{
    abele_graph *graph = small_graph(TILES);
    const abele_tensor *from = add_rows(graph, "rows", TILES, 100, TILES);
    const abele_tensor *to = is_in_place ? from : add_rows(graph, "next", TILES, 100, TILES);
    abele_program *steps = RIG_NOTHING;
    for (size_t i = 0; i + 1 < TILES; i++) {
        const size_t row = is_backwards ? TILES - 2 - i : i;
        abele_program *copy =
            abele_program_copy(abele_tensor_index(from, row), abele_tensor_index(to, row + 1));
        abele_program_add(&steps, name ? abele_program_named(copy, name) : copy);
    }
    return profile_of(graph, abele_program_repeat(50, steps));
}

static void split_copies_are_named_by_their_slices_with_the_cause(void **state)
{
    abele_profile *profile = profile_shift(true, false, NULL);
    expect_only(
        profile, "split-copies",
        "These 15 copies need 15 exchanges, because the copy rows[1, 0:100] to rows[2, 0:100] reads what "
        "the copy rows[0, 0:100] to rows[1, 0:100] writes");
    assert_says(text_at(profile, "findings/0/detail"), "over rows[1, 0]", "14 times here.",
                "each of 50 runs");
    assert_int_equal(number_at(profile, "findings/0/figures/exchanges"), 15);
    assert_true(number_at(profile, "findings/0/share") > 0.9);
    assert_says(text_at(profile, "steps/%.0f/split", number_at(profile, "findings/0/step")),
                "reads rows[1, 0]");
    abele_profile_destroy(profile);

    profile = profile_shift(true, true, "shift");
    assert_says(text_at(profile, "findings/0/title"),
                "'shift' (rows[13, 0:100] to rows[14, 0:100]) writes what", "rows[15, 0:100]) reads");
    abele_profile_destroy(profile);
    expect_nothing(profile_shift(false, false, NULL));
}

static abele_profile *profile_hog(const char *name, size_t bytes)
{
    abele_graph *graph = small_graph(32);
    add_ramp(graph, "small", 100, 1, 17);
    add_ramp(graph, name, bytes / 4, 1, 17);
    return profile_of(graph, RIG_NOTHING);
}

static void a_full_tile_is_named_with_its_variable(void **state)
{
    abele_profile *profile = profile_hog("hog", 4096);
    uint64_t *bytes;
    assert_int_equal(abele_profile_series(profile, "memory/bytes", &bytes), 32);
    const size_t room = (size_t)number_at(profile, "target/bytesPerTile") - (bytes[17] - 4096);
    abele_free(bytes);
    expect_nothing(profile);

    profile = profile_hog("hog", room + (12 << 10));
    assert_says(text_at(profile, "findings/0/title"), "Tile 17 is 12.0 KiB over, mostly variable 'hog'");
    assert_string_equal(text_at(profile, "findings/0/severity"), "error");
    assert_int_equal(number_at(profile, "findings/0/tile"), 17);
    assert_int_equal(number_at(profile, "findings/0/variable"), index_named(profile, "variables", "hog"));
    assert_says(text_at(profile, "findings/0/detail"), "1 of 32 tiles is out of memory", "A tile has 624 KiB",
                "needs 636 KiB", "variable 'small' (400 bytes)");
    assert_says(text_at(profile, "findings/0/advice"), "over more tiles");
    abele_profile_destroy(profile);

    profile = profile_hog("hog", 40 << 20);
    assert_says(text_at(profile, "findings/0/detail"), "the mean tile needs 1.25 MiB", "'hog' (40.0 MiB)");
    assert_says(text_at(profile, "findings/0/advice"), "more IPUs");
    assert_null(strstr(text_at(profile, "findings/0/detail"), "more tiles"));
    assert_null(strstr(text_at(profile, "findings/0/advice"), "more tiles"));
    abele_profile_destroy(profile);

    profile = profile_hog("hog", room - (12 << 10));
    assert_says(text_at(profile, "findings/0/title"), "Tile 17 is 98% full, mostly variable 'hog'");
    abele_profile_destroy(profile);
}

static void idle_tiles_and_workers_are_told_apart(void **state)
{
    expect_nothing(profile_work(TILES, WORKERS, 2000, 2200));

    abele_profile *profile = profile_work(TILES, WORKERS, 700, 13500);
    expect_only(profile, "imbalance", "Tile 3 does 9.0 times the mean work in compute set 'work'");
    abele_profile_destroy(profile);

    profile = profile_work(2, WORKERS, 2000, 2000);
    expect_only(profile, "idle-tiles", "The compute set 'work' runs on 2 of 16 tiles");
    abele_profile_destroy(profile);

    profile = profile_work(TILES, 1, 2000, 2000);
    expect_only(profile, "idle-workers", "The compute set 'work' keeps 1.0 of each tile's 6 workers busy");
    abele_profile_destroy(profile);
}

/* Each vertex reads its own row but for the first `borrowed` elements, which are its neighbour's. */
static abele_profile *profile_stitched(size_t borrowed, uint64_t cycles, uint64_t repeats)
{
    abele_graph *graph = small_graph(TILES);
    const abele_tensor *in = add_rows(graph, "in", TILES, WIDTH, TILES),
                       *out = add_rows(graph, "out", TILES, WIDTH, TILES);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "stitch");
    for (size_t tile = 0; tile < TILES; tile++) {
        const abele_tensor *parts[] = {part(in, (tile + 1) % TILES, 0, borrowed),
                                       part(in, tile, borrowed, WIDTH)};
        abele_vertex_set_estimate(
            add_one(graph, set, abele_tensor_concat(0, 2, parts), abele_tensor_index(out, tile), tile),
            (abele_estimate){.cycles = cycles});
    }
    return profile_of(graph, abele_program_repeat(repeats, abele_program_execute(set)));
}

static void a_field_that_is_gathered_on_every_step_is_named(void **state)
{
    abele_profile *profile = profile_stitched(12, 500, 100);
    expect_only(profile, "gathered-field", "Field 'in' of AddOne is gathered on every step");
    assert_says(text_at(profile, "findings/0/detail"), "'stitch'", "16 vertices", "100 runs", "99% are on");
    assert_int_equal(number_at(profile, "findings/0/figures/bytes"), 100 * TILES * WIDTH * 4);
    abele_profile_destroy(profile);

    expect_nothing(profile_stitched(0, 500, 100));
    expect_nothing(profile_stitched(12, 500, 1));
    expect_nothing(profile_stitched(WIDTH, 1500, 100)); /* all remote, and cheaper than its compute */
}

static abele_profile *profile_copy(const abele_tensor *from, const abele_tensor *to, abele_graph *graph)
{
    return profile_of(graph, abele_program_repeat(100, abele_program_copy(from, to)));
}

static void a_transpose_is_a_rearrangement_but_a_halo_column_is_not(void **state)
{
    abele_graph *graph = small_graph(TILES);
    const abele_tensor *a = add_rows(graph, "a", 200, 200, 1), *b = add_rows(graph, "b", 200, 200, 1);
    abele_profile *profile = profile_of(
        graph, abele_program_named(abele_program_copy(abele_tensor_permute(a, ABELE_DIMS(1, 0)), b), "turn"));
    expect_only(profile, "rearrangement", "The copy 'turn' moves its data 4 bytes at a time");
    abele_profile_destroy(profile);

    graph = small_graph(TILES);
    a = add_rows(graph, "a", 200, 200, 1);
    expect_nothing(profile_copy(abele_tensor_slice(a, 1, 1, 2), abele_tensor_slice(a, 1, 199, 200), graph));
}

static void one_tile_in_every_transfer_is_a_hotspot(void **state)
{
    abele_graph *graph = small_graph(32);
    const abele_tensor *spread = add_rows(graph, "spread", 32, 500, 32);
    abele_profile *profile = profile_copy(spread, add_rows(graph, "heap", 32, 500, 1), graph);
    expect_only(profile, "exchange-hotspot",
                "Tile 0 receives 16 times the mean in the exchange of the copy 'spread to heap'");
    abele_profile_destroy(profile);
}

static abele_profile *profile_stream(uint64_t transfers)
{
    abele_graph *graph = small_graph(TILES);
    const abele_stream *stream = abele_graph_add_stream(graph, "feed", ABELE_STREAM_IN, ABELE_INT32, 4);
    return profile_of(
        graph, abele_program_repeat(transfers, abele_program_receive(stream, add_ramp(graph, "x", 4, 1, 0))));
}

static void many_transfers_are_noted_but_one_is_not(void **state)
{
    abele_profile *profile = profile_stream(1000);
    expect_only(profile, "host-io",
                "Tiles wait for the host inside a loop, most of all in the receive 'feed'");
    assert_says(text_at(profile, "findings/0/detail"), "1,000 transfers of 16 bytes");
    abele_profile_destroy(profile);
    expect_nothing(profile_stream(1));
}

static void errors_come_first_and_then_the_largest_share(void **state)
{
    abele_graph *graph = small_graph(TILES);
    add_ramp(graph, "hog", 200000, 1, 5);
    abele_program *steps = RIG_NOTHING;
    for (uint64_t set = 1; set <= 4; set++)
        abele_program_add(&steps,
                          abele_program_execute(add_work(graph, TILES, WORKERS, 100, 50000 + 1000 * set)));
    abele_profile *profile = profile_of(graph, steps);
    assert_int_equal(number_at(profile, "findings"), 1 + 3);
    assert_string_equal(text_at(profile, "findings/0/kind"), "out-of-memory");
    for (int f = 1; f <= 3; f++)
        assert_int_equal(number_at(profile, "findings/%d/step", f), 4 - f);
    abele_profile_destroy(profile);
}

static void findings_that_would_read_the_same_are_one(void **state)
{
    abele_graph *graph = small_graph(TILES);
    abele_program *steps = RIG_NOTHING;
    for (int set = 0; set < 4; set++)
        abele_program_add(&steps, abele_program_execute(add_work(graph, TILES, WORKERS, 700, 13500)));
    abele_profile *profile = profile_of(graph, steps);
    expect_only(profile, "imbalance", "Tile 3 does 9.0 times the mean work in compute set 'work'");
    assert_says(text_at(profile, "findings/0/detail"), "3 other places");
    assert_in_range(1000 * number_at(profile, "findings/0/share"), 888, 889);
    abele_profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(split_copies_are_named_by_their_slices_with_the_cause),
        cmocka_unit_test(a_full_tile_is_named_with_its_variable),
        cmocka_unit_test(idle_tiles_and_workers_are_told_apart),
        cmocka_unit_test(a_field_that_is_gathered_on_every_step_is_named),
        cmocka_unit_test(a_transpose_is_a_rearrangement_but_a_halo_column_is_not),
        cmocka_unit_test(one_tile_in_every_transfer_is_a_hotspot),
        cmocka_unit_test(many_transfers_are_noted_but_one_is_not),
        cmocka_unit_test(errors_come_first_and_then_the_largest_share),
        cmocka_unit_test(findings_that_would_read_the_same_are_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
