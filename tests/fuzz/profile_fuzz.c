/* Profiles. What is accepted must be safe to show in every way, and must survive being written and read
 * again. */
#include "fuzz/fuzz.h"

#include "base/file.h"
#include "profile/document.h"
#include "support/small_graph.h"

void fuzz_make_seeds(void)
{
    size_t size;
    char *text = ab_file_read(SOURCE_DIR "/tests/fixtures/profile-1.json", &size);
    FUZZ_REQUIRE(text);
    fuzz_add_seed(text, size);
    free(text);

    abele_graph *graph = small_graph(2);
    abele_program *copy = abele_program_copy(add_ramp(graph, "a", 4, 1, 0), add_ramp(graph, "b", 4, 1, 1));
    abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(abele_program_repeat(9, copy)), NULL);
    abele_profile *profile = abele_executable_profile(executable);
    text = abele_profile_render(profile, ABELE_PROFILE_JSON);
    FUZZ_REQUIRE(text);
    fuzz_add_text(text);
    abele_free(text);
    abele_profile_destroy(profile);
    abele_executable_release(executable);
    abele_graph_release(graph);
}

static void require_json(char *text)
{
    json_t *parsed = text ? json_loads(text, 0, NULL) : NULL;
    FUZZ_REQUIRE(parsed);
    json_decref(parsed);
    abele_free(text);
}

static void require_plain(char *text)
{
    FUZZ_REQUIRE(text);
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        FUZZ_REQUIRE(*next >= ' ' || *next == '\n');
    abele_free(text);
}

bool fuzz_one(const char *data, size_t size)
{
    abele_profile *profile = ab_profile_parse(data, size);
    if (!profile)
        return false;
    char *text = abele_profile_render(profile, ABELE_PROFILE_JSON);
    abele_profile *again = ab_profile_parse(text, strlen(text));
    FUZZ_REQUIRE(again && json_equal(again->root, profile->root));
    json_array_remove(ab_find(again->root, "findings"), 0);
    json_array_remove(ab_find(again->root, "vertexTypes"), 0);

    require_json(abele_profile_render(profile, ABELE_PROFILE_TRACE));
    require_json(abele_profile_diff(profile, again, ABELE_PROFILE_JSON));
    require_plain(abele_profile_diff(again, profile, ABELE_PROFILE_TEXT));
    require_plain(abele_profile_render(profile, ABELE_PROFILE_TEXT));
    require_plain(abele_profile_render(profile, ABELE_PROFILE_STEPS));
    uint64_t *values;
    FUZZ_REQUIRE(abele_profile_series(profile, "memory/bytes", &values) > 0);
    abele_free(values);
    abele_free(text);
    abele_profile_destroy(again);
    abele_profile_destroy(profile);
    return true;
}
