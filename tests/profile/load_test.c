/* Reading profiles, sound and damaged, and comparing them. */
#include "support/profile_rig.h"
#include "support/rig.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

static const char fixture[] = SOURCE_DIR "/tests/fixtures/profile-1.json";

static void a_profile_of_version_1_still_loads(void **state)
{
    abele_profile *profile = abele_profile_load(fixture);
    assert_int_equal(number_at(profile, "version"), 1);
    assert_string_equal(text_at(profile, "findings/0/kind"), "split-copies");
    assert_int_equal(number_at(profile, "steps/%zu/runs", index_named(profile, "steps", "increment")), 200);
    uint64_t *received;
    assert_int_equal(abele_profile_series(profile, "steps/0/phases/0/received", &received), 6);
    assert_memory_equal(received, ((uint64_t[]){0, 400, 0, 0, 0, 0}), sizeof(uint64_t[6]));
    abele_free(received);

    assert_fails(abele_profile_series(profile, "memory/fullestTile", &received) >= 0, ABELE_ERROR_INDEX,
                 "no series");
    assert_fails(abele_profile_string(profile, "steps/x/name"), ABELE_ERROR_INDEX, "'steps/x/name'");
    assert_fails(abele_profile_number(profile, "title", &(double){0}), ABELE_ERROR_INDEX, "no number");
    assert_fails(abele_profile_render(profile, (abele_profile_format)9), ABELE_ERROR_ARGUMENT, "9");
    abele_profile_destroy(profile);
}

/* Gives a member of the fixture this JSON, or deletes it for NULL. */
static void expect_refusal(const char *parent, const char *key, const char *value, const char *words)
{
    json_t *root = json_load_file(fixture, 0, NULL), *object = ab_find(root, parent);
    assert_non_null(json_object_get(object, key));
    if (value)
        json_object_set_new(object, key, json_loads(value, JSON_DECODE_ANY, NULL));
    else
        json_object_del(object, key);
    const scratch_path path = scratch_file("damaged.json");
    assert_int_equal(json_dump_file(root, path.text, 0), 0);
    assert_fails(abele_profile_load(path.text), ABELE_ERROR_FILE, "damaged.json", words);
    json_decref(root);
}

static void damage_is_refused_by_the_name_of_the_member(void **state)
{
    expect_refusal("", "version", "2", "version 2, and this Abele reads up to 1");
    expect_refusal("", "format", "\"trace\"", "not a profile");
    expect_refusal("", "steps", NULL, "'steps' is missing");
    expect_refusal("", "timelines", "[]", "as long as 'programs'");
    expect_refusal("", "series", "[[1, 7, 0]]", "'series/0' should be a grain and then runs");
    expect_refusal("target", "tiles", "1000000000000", "'target/tiles' should be from 1 to");
    expect_refusal("target", "clockHz", "0", "'target/clockHz' should be at least 1");
    expect_refusal("steps/1", "cycles", "-1", "'steps/1/cycles' should be a whole number");
    expect_refusal("steps/1", "name", "null", "'steps/1/name' should be a string");
    expect_refusal("steps/1/phases/0", "load", "999", "'steps/1/phases/0/load' should be an index");
    expect_refusal("steps/1", "phases", "[]", "'timelines/0' should be rows of phases");
    expect_refusal("nodes/0", "children", "[0]", "'nodes/0/children' should be lower nodes");
    expect_refusal("traffic", "to", "[1]", "'traffic/to' should be as long as");
    expect_refusal("findings/0", "tile", "6", "one of the target's tiles");
    expect_refusal("mappings/0", "blocks", "[[0, 0, 5]]", "'mappings/0/blocks/0'");
    expect_refusal("memory", "layouts", "[]", "'memory/layout'");
}

static void other_files_are_refused_for_what_they_are(void **state)
{
    assert_fails(abele_profile_load(write_scratch_file("a", "").text), ABELE_ERROR_FILE,
                 "not a profile or an executable");
    assert_fails(abele_profile_load(write_scratch_file("a", "{\n\"format\":").text), ABELE_ERROR_FILE,
                 "line 2");
    assert_fails(abele_profile_load(write_scratch_file("a.pop", "SQLite format 3").text), ABELE_ERROR_FILE,
                 "Poplar SDK");
    assert_fails(abele_profile_load(write_scratch_file("a", "ABELEEXE").text), ABELE_ERROR_FILE,
                 "executable");
    assert_fails(abele_profile_load(scratch_file("").text), ABELE_ERROR_FILE, "profile.json");

    assert_int_equal(truncate(write_scratch_file("a", "{").text, 200000000), 0);
    assert_fails(abele_profile_load(scratch_file("a").text), ABELE_ERROR_FILE, "200000000 bytes");
    char *brackets = memset(ab_alloc(1, 2000001), '[', 2000000);
    assert_fails(abele_profile_load(write_scratch_file("a", brackets).text), ABELE_ERROR_FILE,
                 "2000000 lists");
    free(brackets);
}

static void a_folder_a_pop_file_and_a_byte_order_mark_all_lead_to_the_profile(void **state)
{
    abele_profile *original = abele_profile_load(fixture);
    char *json = json_dumps(original->root, JSON_INDENT(2)), *marked = ab_format("\xEF\xBB\xBF%s\r\n", json);
    write_scratch_file("profile.json", marked);
    for (const char *const *name = (const char *[]){"", "profile.pop", NULL}; *name; name++) {
        abele_profile *profile = abele_profile_load(scratch_file(*name).text);
        assert_ok(profile && json_equal(profile->root, original->root));
        abele_profile_destroy(profile);
    }
    free(marked);
    free(json);
    abele_profile_destroy(original);
}

static abele_profile *profile_saved(size_t count, uint64_t cycles, bool has_extra)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *in = add_ramp(graph, "in", count, 1, 0), *out = add_ramp(graph, "out", count, 1, 0);
    abele_program *steps = RIG_NOTHING;
    for (const char *const *name = (const char *[]){"same", "changed", has_extra ? "extra" : NULL, NULL};
         *name; name++) {
        abele_compute_set *set = abele_graph_add_compute_set(graph, *name);
        abele_vertex_set_estimate(add_one(graph, set, in, out, 0),
                                  (abele_estimate){.cycles = **name == 'c' ? cycles : 10});
        abele_program_add(&steps, abele_program_execute(set));
    }
    abele_executable *executable =
        abele_compile(graph, ABELE_PROGRAMS(abele_program_repeat(10, steps)), NULL);
    assert_ok(abele_executable_save(executable, scratch_file("saved.exe").text));
    abele_executable_release(executable);
    abele_graph_release(graph);
    return abele_profile_load(scratch_file("saved.exe").text);
}

static void a_diff_lists_what_changed_the_most_first(void **state)
{
    abele_profile *before = profile_saved(100, 5000, false), *after = profile_saved(300, 1000, true);
    assert_string_equal(text_at(before, "title"), "saved.exe");
    char *text = abele_profile_diff(before, after, ABELE_PROFILE_JSON);
    json_t *diff = json_loads(text, 0, NULL);
    json_t *expected = json_loads(
        "[{\"kind\": \"compute set\", \"name\": \"changed\", \"before\": 300000, \"after\": 60000},"
        " {\"kind\": \"compute set\", \"name\": \"extra\", \"before\": null, \"after\": 600}]",
        0, NULL);
    assert_true(json_equal(ab_find(diff, "stepCycles"), expected));
    assert_int_equal(ab_number_at(diff, "totals/cycles/before"), 300600);
    assert_int_equal(ab_number_at(diff, "variableBytes/1/after"), 1200);
    assert_true(json_is_null(ab_find(diff, "totals/hostNs/after")));
    assert_string_equal(ab_text_at(diff, "goneFindings/0/kind"), "idle-workers");
    assert_int_equal(json_array_size(ab_find(diff, "newFindings")), 0);
    json_decref(expected);
    json_decref(diff);
    abele_free(text);

    text = abele_profile_diff(before, after, ABELE_PROFILE_TEXT);
    assert_says(text, "300,000           60,000    -80.0%  compute set 'changed'", "x3.0  variable 'in'",
                "Findings that have gone");
    abele_free(text);
    text = abele_profile_diff(before, before, ABELE_PROFILE_TEXT);
    assert_null(strstr(text, "\n\n"));
    abele_free(text);
    assert_fails(abele_profile_diff(before, after, ABELE_PROFILE_PAGE), ABELE_ERROR_ARGUMENT,
                 "ABELE_PROFILE_TEXT");
    abele_profile_destroy(before);
    abele_profile_destroy(after);
}

/* Two copies, which a sync keeps apart. The second has no name. */
static abele_profile *profile_copies(size_t count, const char *name)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *from = add_ramp(graph, "left", 400, 1, 0),
                       *to = add_ramp(graph, "up to date", 400, 1, 1);
    const abele_tensor *source = abele_tensor_slice(from, 0, 0, count),
                       *target = abele_tensor_slice(to, 0, 0, count);
    return profile_of(graph, RIG_SEQUENCE(abele_program_named(abele_program_copy(source, target), name),
                                          abele_program_sync(false), abele_program_copy(target, source)));
}

static void expect_named_and_unnamed_copies(const abele_profile *before, const abele_profile *after,
                                            const char *name)
{
    char *text = abele_profile_diff(before, after, ABELE_PROFILE_TEXT);
    assert_says(text, ab_phrase_of("copy '%s'", name).text, "each copy without a name");
    assert_null(strstr(text, "[0:"));
    abele_free(text);
}

static void a_diff_keeps_names_that_read_like_descriptions(void **state)
{
    for (const char *const *name = (const char *[]){"left to up to date", "left to right", "a to b", NULL};
         *name; name++) {
        abele_profile *before = profile_copies(100, *name), *after = profile_copies(300, *name);
        expect_named_and_unnamed_copies(before, after, *name);

        /* A profile need not say which names are descriptions. Only the first name then passes for one. */
        for (size_t s = 0; s < (size_t)number_at(before, "steps"); s++)
            json_object_del(json_array_get(ab_find(before->root, "steps"), s), "described");
        assert_ok(ab_profile_validate(before->root));
        abele_profile *other = profile_copies(300, "other");
        if (!strstr(*name, "date"))
            expect_named_and_unnamed_copies(before, other, *name);
        abele_profile_destroy(other);
        abele_profile_destroy(before);
        abele_profile_destroy(after);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_of_version_1_still_loads),
        cmocka_unit_test(damage_is_refused_by_the_name_of_the_member),
        cmocka_unit_test(other_files_are_refused_for_what_they_are),
        cmocka_unit_test(a_folder_a_pop_file_and_a_byte_order_mark_all_lead_to_the_profile),
        cmocka_unit_test(a_diff_lists_what_changed_the_most_first),
        cmocka_unit_test(a_diff_keeps_names_that_read_like_descriptions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
