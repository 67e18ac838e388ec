/* Descriptions of a graph are read back by Graphviz, Jansson and zstd, whatever the names in it. */
#include "support/small_graph.h"

#include "base/file.h"

#include <jansson.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

static const char awkward[] = "a\"]; x -> y \\N &lt; é\n\xff";

static char *describe(abele_graph_format format, size_t *size)
{
    abele_graph *graph = small_graph(4);
    const abele_tensor *in = add_ramp(graph, awkward, 6, 1, 3), *out = add_ramp(graph, "out", 3, 1, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "Fill<float>");
    add_one(graph, set, abele_tensor_subsample(in, 0, 2), out, 2);
    abele_program *program = abele_program_sequence(ABELE_PROGRAMS(
        abele_program_execute(set),
        abele_program_named(abele_program_copy(out, abele_tensor_slice(in, 0, 0, 3)), "back")));
    char *text = abele_graph_describe(graph, format, 1, &program, size);
    assert_ok(text);
    abele_program_release(program);
    abele_graph_release(graph);
    return text;
}

/* Graphviz's own reading of the drawing, as JSON. */
static json_t *draw(abele_graph_format format)
{
    size_t size;
    char *text = describe(format, &size);
    scratch_path input = write_scratch_file("graph.dot", text), output = scratch_file("graph.json");
    abele_free(text);

    char *arguments[] = {"dot", "-Tjson0", "-o", output.text, input.text, NULL};
    pid_t child;
    int status;
    assert_int_equal(posix_spawnp(&child, "dot", NULL, NULL, arguments, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return json_load_file(output.text, 0, NULL);
}

static void graphviz_sees_the_right_nodes_and_arrows(void **state)
{
    json_t *vertices = draw(ABELE_GRAPH_VERTEX_DOT), *steps = draw(ABELE_GRAPH_COMPUTE_DOT);
    assert_int_equal(json_array_size(json_object_get(vertices, "objects")), 3);
    assert_int_equal(json_array_size(json_object_get(vertices, "edges")), 2);
    assert_int_equal(json_array_size(json_object_get(steps, "objects")), 4);
    assert_int_equal(json_array_size(json_object_get(steps, "edges")), 4);
    json_decref(vertices);
    json_decref(steps);
}

static void the_json_holds_names_tiles_and_blocks(void **state)
{
    size_t size;
    char *text = describe(ABELE_GRAPH_JSON, &size);
    json_t *graph = json_loadb(text, size, 0, NULL);
    const char *name, *type;
    int variable_tile, vertex_tile, stride;
    assert_int_equal(json_unpack(graph, "{s[{sss[{si}]}]s[{s[{sssis{s[[{s[{si}]}]]}}]}]}", "variables",
                                 "name", &name, "mapping", "tile", &variable_tile, "computeSets", "vertices",
                                 "type", &type, "tile", &vertex_tile, "fields", "in", "axes", "stride",
                                 &stride),
                     0);
    assert_string_equal(name, "a\"]; x -> y \\N &lt; é\n?");
    assert_string_equal(type, "AddOne");
    assert_true(variable_tile == 3 && vertex_tile == 2 && stride == 2);

    size_t packed_size;
    char *packed = describe(ABELE_GRAPH_BINARY, &packed_size), unpacked[4096];
    assert_int_equal(ZSTD_decompress(unpacked, sizeof unpacked, packed, packed_size), size);
    assert_memory_equal(unpacked, text, size);
    json_decref(graph);
    abele_free(packed);
    abele_free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(graphviz_sees_the_right_nodes_and_arrows),
        cmocka_unit_test(the_json_holds_names_tiles_and_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
