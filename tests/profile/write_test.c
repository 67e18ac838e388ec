/* A profile against the plan that it describes, whole and cut down to its budget. */
#include "support/every_step.h"
#include "support/profile_rig.h"
#include "support/random_program.h"
#include "support/rig.h"

#include "profile/budget.h"
#include "profile/series.h"
#include "profile/words.h"
#include "profile/write.h"

static const json_t *item(const abele_profile *profile, const char *list, size_t index)
{
    return json_array_get(ab_find(profile->root, list), index);
}

static uint64_t value_of(const abele_profile *profile, const json_t *series, size_t tile)
{
    return ab_series_at(ab_follow(profile->root, "series", series), tile);
}

static void a_coarse_series_has_the_largest_value_of_each_group(void **state)
{
    enum { MOST_TILES = 100, COUNT = 5 };
    for (uint64_t seed = 0; seed < seed_count(300); seed++) {
        generator random = {seed};
        ab_series_pool pool = {.tiles = 1 + random_below(&random, MOST_TILES),
                               .budget = COUNT + random_below(&random, 150)};
        uint64_t values[COUNT][MOST_TILES];
        size_t numbers[COUNT], coarsest, runs = 0;
        for (size_t s = 0; s < COUNT; s++) {
            for (size_t t = 0; t < pool.tiles; t++) {
                values[s][t] =
                    t && random_below(&random, s + 1) ? values[s][t - 1] : random_below(&random, 4);
                if (values[s][t])
                    ab_series_put(&pool, t, values[s][t]);
            }
            numbers[s] = ab_series_end(&pool, s == 0 ? AB_SERIES_EXACT : 1);
        }
        json_t *all = ab_series_finish(&pool, &coarsest);
        for (size_t s = 0; s < COUNT; s++) {
            const json_t *series = json_array_get(all, numbers[s]);
            const size_t grain = ab_item_count(series, 0);
            assert_in_range(grain, 1, s == 0 ? 1 : coarsest);
            uint64_t expanded[MOST_TILES] = {0};
            ab_series_expand(series, expanded);
            for (size_t t = 0; t < MOST_TILES; t++) {
                uint64_t largest = 0;
                for (size_t u = t / grain * grain;
                     t < pool.tiles && u < AB_MIN((t / grain + 1) * grain, pool.tiles); u++)
                    largest = AB_MAX(largest, values[s][u]);
                assert_int_equal(expanded[t], largest);
                assert_int_equal(ab_series_at(series, t), largest);
            }
        }
        for (size_t s = 1; s < json_array_size(all); s++)
            runs += json_array_size(json_array_get(all, s)) / 2;
        assert_true(runs <= pool.budget);
        json_decref(all);
    }
}

/* Sets the tile of each of the variable's `count` elements, which its blocks must cover once. Returns the
 * number of blocks. */
static size_t read_mapping(const abele_profile *profile, size_t variable, size_t count, size_t *tiles)
{
    const json_t *blocks = ab_find(
        ab_follow(profile->root, "mappings", ab_find(item(profile, "variables", variable), "mapping")),
        "blocks");
    memset(tiles, 0xff, count * sizeof *tiles);
    size_t covered = 0;
    for (size_t b = 0; b < json_array_size(blocks); b++) {
        const json_t *block = json_array_get(blocks, b);
        for (size_t place = 0;; place++, covered++) {
            uint64_t element = ab_item_count(block, 1), rest = place;
            for (size_t i = 2; i < json_array_size(block); rest /= ab_item_count(block, i), i += 2)
                element += rest % ab_item_count(block, i) * ab_item_count(block, i + 1);
            if (rest > 0)
                break;
            assert_true(element < count && tiles[element] == SIZE_MAX);
            tiles[element] = ab_item_count(block, 0);
        }
    }
    assert_int_equal(covered, count);
    return json_array_size(blocks);
}

static void expect_mappings(const abele_profile *profile, const random_program *program)
{
    for (size_t v = 0; v < program->maker.variables.count; v++) {
        const listed_view *variable = &program->maker.variables.items[v];
        size_t *tiles = AB_NEW(size_t, variable->count + 1);
        read_mapping(profile, v, variable->count, tiles);
        for (size_t e = 0; e < variable->count; e++)
            assert_int_equal(tiles[e], program->tiles[variable->elements[e]]);
        free(tiles);
    }
}

static void boxes_that_were_mapped_piecemeal_are_one_block_each(void **state)
{
    enum { RANK = 3, LONGEST = 7, MOST = LONGEST * LONGEST * LONGEST };
    for (uint64_t seed = 0; seed < seed_count(60); seed++) {
        generator random = {seed};
        size_t shape[RANK], box[RANK], count = 1, boxes = 1, expected[MOST], found[MOST];
        for (size_t d = 0; d < RANK; d++) {
            shape[d] = 1 + random_below(&random, LONGEST);
            box[d] = 1 + random_below(&random, shape[d]);
            count *= shape[d];
            boxes *= ab_divide_up(shape[d], box[d]);
        }
        abele_graph *graph = small_graph(boxes);
        const abele_tensor *flat = abele_tensor_reshape(
            abele_graph_add_variable(graph, "grid", ABELE_INT32, RANK, shape), ABELE_DIMS(count));
        for (size_t e = 0; e < count; e++) {
            expected[e] = 0;
            for (size_t d = RANK, rest = e; d-- > 0; rest /= shape[d])
                expected[e] = expected[e] * ab_divide_up(shape[d], box[d]) + rest % shape[d] / box[d];
            abele_graph_map(graph, abele_tensor_slice(flat, 0, e, e + 1), expected[e]);
        }
        abele_profile *profile = profile_of(graph, RIG_NOTHING);
        assert_int_equal(read_mapping(profile, 0, count, found), boxes);
        assert_memory_equal(found, expected, count * sizeof *found);
        abele_profile_destroy(profile);
    }
}

/* A layout's allocations, with what it omits, are all of its tile's. */
static void expect_layouts(const abele_profile *profile, const ab_ipu_plan *plan)
{
    for (size_t t = 0; t < plan->tile_count; t++) {
        const json_t *layout =
            item(profile, "memory/layouts", value_of(profile, ab_find(profile->root, "memory/layout"), t));
        double bytes = ab_number_at(layout, "omittedBytes");
        for (size_t a = 0; a < json_array_size(ab_find(layout, "bytes")); a++)
            bytes += (double)ab_item_count(ab_find(layout, "bytes"), a);
        for (size_t c = 0; c < AB_MEMORY_CATEGORIES; c++)
            bytes -= (double)value_of(profile, ab_find(item(profile, "memory/categories", c), "bytes"), t);
        assert_true(bytes == 0);
        assert_int_equal(value_of(profile, ab_find(profile->root, "memory/bytes"), t), plan->tiles[t].bytes);
    }
}

static double traffic_bytes(const abele_profile *profile)
{
    double bytes = 0;
    for (size_t p = 0; p < (size_t)number_at(profile, "traffic/bytes"); p++)
        bytes += number_at(profile, "traffic/bytes/%zu", p);
    return bytes;
}

static double received_bytes(const abele_profile *profile, size_t tiles)
{
    double bytes = 0;
    for (size_t s = 0; s < (size_t)number_at(profile, "steps"); s++) {
        const json_t *step = item(profile, "steps", s), *phases = ab_find(step, "phases");
        for (size_t p = 0; p < json_array_size(phases); p++)
            for (size_t t = 0; t < tiles; t++)
                bytes += ab_number_at(step, "runs") *
                         (double)value_of(profile, ab_find(json_array_get(phases, p), "received"), t);
    }
    return bytes;
}

/* The pairs of each exchange add up to what each of its groups of tiles receives. */
static void expect_exchanges(const abele_profile *profile, const ab_ipu_plan *plan)
{
    for (size_t s = 0; s < (size_t)number_at(profile, "steps"); s++) {
        const json_t *phases = ab_find(item(profile, "steps", s), "phases");
        for (size_t p = 0; p < json_array_size(phases); p++) {
            const json_t *phase = json_array_get(phases, p);
            const json_t *pairs = ab_follow(profile->root, "exchanges", ab_find(phase, "exchange"));
            if (ab_number_at(ab_follow(profile->root, "series", ab_find(phase, "received")), "0") > 1 ||
                (!pairs && number_at(profile, "coarsened") > 0))
                continue;
            const size_t grain = pairs ? (size_t)ab_number_at(pairs, "grain") : 1;
            for (size_t first = 0; first < plan->tile_count; first += grain) {
                uint64_t received = 0, delivered = 0;
                for (size_t t = first; t < AB_MIN(first + grain, plan->tile_count); t++)
                    received += value_of(profile, ab_find(phase, "received"), t);
                for (size_t i = 0; i < json_array_size(ab_find(pairs, "to")); i++)
                    if (ab_item_count(ab_find(pairs, "to"), i) == first)
                        delivered += ab_item_count(ab_find(pairs, "bytes"), i);
                assert_int_equal(delivered, received);
            }
        }
    }
}

/* No tile does two things at once, and the last ends with the run. */
static void expect_timeline(const abele_profile *profile, size_t tiles)
{
    const json_t *timeline = item(profile, "timelines", 0);
    uint64_t last = 0;
    for (size_t t = 0; t < tiles; t++)
        for (uint64_t r = 0, free_from = 0; r < json_array_size(ab_find(timeline, "step")); r++) {
            const json_t *step =
                ab_follow(profile->root, "steps", json_array_get(ab_find(timeline, "step"), r));
            const json_t *phase =
                json_array_get(ab_find(step, "phases"), ab_item_count(ab_find(timeline, "phase"), r));
            const uint64_t load = value_of(profile, ab_find(phase, "load"), t),
                           end = ab_item_count(ab_find(timeline, "end"), r);
            const uint64_t begin = ab_item_count(ab_find(timeline, "begin"), r) +
                                   value_of(profile, json_array_get(ab_find(timeline, "starts"), r), t);
            assert_true(load == 0 || (begin >= free_from && begin + load <= end));
            free_from = load ? begin + load : free_from;
            last = AB_MAX(last, end);
        }
    assert_int_equal(last, number_at(profile, "programs/0/time/cycles"));
}

static void random_programs_keep_their_totals_at_any_budget(void **state)
{
    size_t cuts = 0;
    for (uint64_t seed = 0; seed < seed_count(40); seed++) {
        random_program program;
        random_program_create(&program, seed, false);
        ab_ipu_plan *plan = ab_ipu_plan_create(program.executable);
        abele_profile *whole = ab_profile_create(plan, &(ab_records){0});
        assert_ok(ab_profile_validate(whole->root));
        assert_int_equal(number_at(whole, "coarsened"), 0);
        expect_mappings(whole, &program);
        expect_layouts(whole, plan);
        expect_exchanges(whole, plan);
        expect_timeline(whole, plan->tile_count);
        assert_true(traffic_bytes(whole) == received_bytes(whole, plan->tile_count));

        abele_profile *cut = ab_profile_create_smaller(plan, &(ab_records){0}, 11 + (unsigned)(seed % 10));
        assert_ok(ab_profile_validate(cut->root));
        assert_int_equal(number_at(cut, "coarsened") == 0, json_equal(cut->root, whole->root));
        assert_true(json_equal(ab_find(cut->root, "time"), ab_find(whole->root, "time")));
        assert_true(traffic_bytes(cut) == traffic_bytes(whole));
        expect_layouts(cut, plan);
        expect_exchanges(cut, plan);
        cuts += number_at(cut, "coarsened") > 0;
        abele_profile_destroy(cut);
        abele_profile_destroy(whole);
        ab_ipu_plan_destroy(plan);
        random_program_free(&program);
    }
    assert_true(cuts >= 30);
}

static size_t rendered_bytes(const abele_profile *profile, abele_profile_format format)
{
    char *text = abele_profile_render(profile, format);
    const size_t bytes = strlen(text);
    abele_free(text);
    return bytes;
}

static void a_million_supersteps_on_sixteen_ipus_are_one_loop(void **state)
{
    abele_graph_release(small_graph(1));
    abele_target *target = abele_target_create("ipu2", 16);
    abele_graph *graph = abele_graph_create(target);
    const size_t tiles = abele_target_get(target, ABELE_TARGET_TILES);
    const abele_tensor *a = add_rows(graph, "a", tiles, 8, tiles), *b = add_rows(graph, "b", tiles, 8, tiles);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "step");
    for (size_t tile = 0; tile < tiles; tile++)
        add_one(graph, set, abele_tensor_index(a, tile), abele_tensor_index(b, tile), tile);
    abele_program *shift =
        abele_program_copy(abele_tensor_slice(b, 0, 1, tiles), abele_tensor_slice(a, 0, 0, tiles - 1));
    abele_profile *profile =
        profile_of(graph, abele_program_repeat(1000000, RIG_SEQUENCE(abele_program_execute(set), shift)));

    assert_int_equal(number_at(profile, "target/tiles"), 23552);
    assert_int_equal(number_at(profile, "steps"), 2);
    assert_int_equal(number_at(profile, "steps/0/runs"), 1000000);
    assert_int_equal(number_at(profile, "nodes/0/repeats"), 1000000);
    assert_int_equal(number_at(profile, "coarsened"), 0);
    assert_true(traffic_bytes(profile) == 1e6 * (double)(tiles - 1) * 32);
    assert_in_range(rendered_bytes(profile, ABELE_PROFILE_PAGE), 1, 2000000);
    assert_in_range(rendered_bytes(profile, ABELE_PROFILE_TRACE), 1, 100000);
    abele_profile_destroy(profile);
    abele_target_destroy(target);
}

static void the_costliest_of_too_many_steps_stay_and_the_cut_is_stated(void **state)
{
    enum { STEPS = 10500 };
    abele_graph *graph = small_graph(64);
    const abele_tensor *a = add_rows(graph, "a", 64, 1, 64), *b = add_rows(graph, "b", 64, 1, 64);
    abele_program *steps = RIG_NOTHING;
    for (size_t s = 0; s < STEPS; s++) {
        abele_compute_set *set = abele_graph_add_compute_set(graph, ab_phrase_of("set %zu", s).text);
        abele_vertex_set_estimate(
            add_one(graph, set, abele_tensor_index(a, s % 64), abele_tensor_index(b, s % 64), s % 64),
            (abele_estimate){.cycles = 1 + s});
        abele_program_add(&steps, abele_program_execute(set));
    }
    abele_profile *profile = profile_of(graph, steps);
    assert_says(text_at(profile, "coarsened/0"), "10,000 of 10,500 steps");
    assert_string_equal(text_at(profile, "steps/0/name"), "set 500");
    assert_int_equal(number_at(profile, "nodes/0/omitted"), 500);
    assert_int_equal(number_at(profile, "nodes/0/cycles"), 6 * STEPS * (STEPS + 1) / 2);
    assert_in_range(rendered_bytes(profile, ABELE_PROFILE_TRACE), 1, AB_PROFILE_BYTES);
    abele_profile_destroy(profile);
}

static void counts_saturate_and_names_stay_text(void **state)
{
    char name[400] = "</script>\"\x1b[2J\xff";
    for (size_t length = strlen(name); length + 2 < sizeof name; length += 2)
        memcpy(name + length, "é", 3);
    abele_graph *graph = small_graph(2);
    const abele_tensor *first = add_ramp(graph, name, 4, 1, 0);
    abele_program *steps =
        abele_program_named(abele_program_copy(first, add_ramp(graph, "b", 4, 1, 1)), name);
    for (int depth = 0; depth < 30; depth++)
        steps = abele_program_repeat(UINT64_MAX, RIG_SEQUENCE(steps, abele_program_sync(false)));
    abele_profile *profile = profile_of(graph, steps);
    assert_true(number_at(profile, "steps/0/runs") == 0x1p53 && number_at(profile, "time/cycles") == 0x1p53);
    assert_says(text_at(profile, "variables/0/name"), "</script>\"\x1b[2J?éé", "é...");
    assert_in_range(strlen(text_at(profile, "variables/0/name")), 119, 120);

    char *listing = abele_profile_render(profile, ABELE_PROFILE_STEPS);
    assert_says(listing, "copy '</script>\"?[2J?é", "exchange of 16 bytes on 2 tiles");
    abele_free(listing);
    abele_profile_destroy(profile);
}

static void a_set_without_a_name_is_named_for_its_step_or_its_vertices(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *a = add_ramp(graph, "a", 4, 1, 0), *b = add_ramp(graph, "b", 4, 1, 0);
    abele_compute_set *first = abele_graph_add_compute_set(graph, ""),
                      *second = abele_graph_add_compute_set(graph, "");
    add_one(graph, first, a, b, 0);
    add_one(graph, second, b, a, 0);
    abele_profile *profile =
        profile_of(graph, RIG_SEQUENCE(abele_program_execute(first),
                                       abele_program_named(abele_program_execute(second), "back")));
    assert_string_equal(text_at(profile, "steps/0/name"), "#0 AddOne");
    assert_string_equal(text_at(profile, "steps/1/name"), "back");
    abele_profile_destroy(profile);
}

/* Viewers refuse spans that overlap on one track without nesting. */
static void the_trace_keeps_modelled_spans_in_order_and_off_the_hosts_tracks(void **state)
{
    abele_engine *engine = abele_engine_create(
        every_step_compile(), &(abele_settings){.struct_size = sizeof(abele_settings),
                                                .option_count = 1,
                                                .options = &(abele_option){"debug.instrument", "true"}});
    abele_trace_begin("app", "outer \"span\"");
    abele_trace_begin("app", "inner");
    assert_ok(every_step_run(engine, (int32_t[12]){0}));
    abele_trace_end("app", "inner");
    abele_trace_value("loss", "train", 0.25);
    abele_profile *profile = profile_of_engine(engine);
    char *text = abele_profile_render(profile, ABELE_PROFILE_TRACE);
    assert_says(text, "Host (measured)", "IPU model: one run of program 0", "\"tile 0\"", "{\"train\":0.25}");

    json_t *trace = json_loads(text, 0, NULL), *ends = json_object(), *event;
    size_t index, modelled = 0;
    json_array_foreach(ab_find(trace, "traceEvents"), index, event)
    {
        if (strcmp(ab_text_at(event, "ph"), "X") != 0)
            continue;
        const bool is_host = ab_number_at(event, "pid") == 1;
        const ab_phrase key = is_host ? ab_phrase_of("%.9s", ab_text_at(event, "name"))
                                      : ab_phrase_of("%.0f", ab_number_at(event, "tid"));
        assert_int_equal(is_host, strcmp(ab_text_at(event, "cat"), "app") == 0 ||
                                      strcmp(ab_text_at(event, "cat"), "abele") == 0);
        assert_true(is_host || ab_number_at(event, "ts") > ab_number_at(ends, key.text) - 1e-6);
        json_object_set_new(ends, key.text,
                            json_real(ab_number_at(event, "ts") + ab_number_at(event, "dur")));
        modelled += !is_host;
    }
    assert_true(modelled > 20);
    assert_true(ab_number_at(ends, "plan and ") > 0);
    assert_true(ab_number_at(ends, "plan and ") < ab_number_at(ends, "program 0"));
    assert_true(ab_number_at(ends, "program 0") <= ab_number_at(ends, "inner"));
    assert_true(ab_number_at(ends, "inner") < ab_number_at(ends, "outer \"sp")); /* which is still open */
    json_decref(ends);
    json_decref(trace);
    abele_free(text);
    abele_profile_destroy(profile);

    abele_trace_begin("app", "early");
    abele_trace_begin("app", "crossing");
    abele_trace_end("app", "early");
    abele_trace_end("app", "crossing");
    profile = profile_of_engine(engine);
    text = abele_profile_render(profile, ABELE_PROFILE_TRACE);
    assert_says(text, "{\"name\":\"crossing\",\"cat\":\"app\",\"id\":", "\"ph\":\"b\"", "\"ph\":\"e\"",
                "{\"name\":\"early\",\"cat\":\"app\",\"ts\":");
    abele_free(text);
    abele_profile_destroy(profile);

    for (int i = 0; i < 20000; i++) {
        abele_trace_begin("app", "outer \"span\"");
        abele_trace_end("app", "outer \"span\"");
    }
    profile = profile_of_engine(engine);
    assert_int_equal(number_at(profile, "host/omitted"), 5);
    assert_says(text_at(profile, "coarsened/0"), "lacks 5 spans and tracepoints");
    abele_profile_destroy(profile);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_coarse_series_has_the_largest_value_of_each_group),
        cmocka_unit_test(boxes_that_were_mapped_piecemeal_are_one_block_each),
        cmocka_unit_test(random_programs_keep_their_totals_at_any_budget),
        cmocka_unit_test(a_million_supersteps_on_sixteen_ipus_are_one_loop),
        cmocka_unit_test(the_costliest_of_too_many_steps_stay_and_the_cut_is_stated),
        cmocka_unit_test(counts_saturate_and_names_stay_text),
        cmocka_unit_test(a_set_without_a_name_is_named_for_its_step_or_its_vertices),
        cmocka_unit_test(the_trace_keeps_modelled_spans_in_order_and_off_the_hosts_tracks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
