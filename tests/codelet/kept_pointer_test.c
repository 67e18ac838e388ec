/* A vertex may keep a pointer into a field, for a later vertex on its tile that has the same row. */
#include "codelet/rig.h"

/* Each row is aligned on its tile, but few are in one array. */
enum { TILES = 8, BYTES = 20 };

/* clang-format off */
static const char codelet[] = POPLAR CODE(
    typedef Input<Vector<unsigned char, VectorLayout::SPAN, 16>> Row;
    const unsigned char *kept;
    struct Keep : Vertex { Row row; void compute() { kept = &row[0]; } };
    struct Use : Vertex { Row row; Output<int> out; void compute() { *out = *kept; } };);
/* clang-format on */

static abele_program *on_each_tile(abele_graph *graph, const char *type, const abele_tensor *rows,
                                   const abele_tensor *out)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, type);
    for (size_t tile = 0; tile < TILES; tile++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
        abele_vertex_connect(vertex, "row", abele_tensor_index(rows, tile));
        if (out)
            abele_vertex_connect(vertex, "out", abele_tensor_index(out, tile));
        abele_graph_map_vertex(graph, vertex, tile);
    }
    return abele_program_execute(set);
}

static void each_tile_reads_its_own_row(void **state)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "kept.cpp", codelet));
    const abele_tensor *rows = abele_graph_add_variable(graph, "rows", ABELE_UINT8, ABELE_DIMS(TILES, BYTES)),
                       *out = abele_graph_add_variable(graph, "out", ABELE_INT32, ABELE_DIMS(TILES));
    uint8_t data[TILES][BYTES] = {0};
    for (size_t tile = 0; tile < TILES; tile++) {
        data[tile][0] = (uint8_t)(tile + 1);
        abele_graph_map(graph, abele_tensor_index(rows, tile), tile);
        abele_graph_map(graph, abele_tensor_index(out, tile), tile);
    }
    abele_graph_add_host_write(graph, "rows", rows);
    abele_graph_add_host_read(graph, "out", out);
    abele_program *programs[] = {on_each_tile(graph, "Keep", rows, NULL),
                                 on_each_tile(graph, "Use", rows, out)};
    abele_engine *engine = abele_engine_create(abele_compile(graph, 2, programs, NULL), NULL);
    abele_graph_release(graph);

    int found[TILES] = {0};
    assert_ok(abele_engine_write(engine, "rows", data, sizeof data) && abele_engine_run(engine, 0) &&
              abele_engine_run(engine, 1) && abele_engine_read(engine, "out", found, sizeof found));
    for (size_t tile = 0; tile < TILES; tile++)
        assert_int_equal(found[tile], tile + 1);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_tile_reads_its_own_row)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
