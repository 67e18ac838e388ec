/* Runs scale.cpp on four tiles, for gdb_test.sh to stop in. Each element holds its own index. */
#include <abele/abele.h>

enum { TILES = 4, ROWS = 2, COLUMNS = 3 };

int main(void)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_graph_add_codelets(graph, "", ABELE_PATHS("scale.cpp"));
    const abele_tensor *grid =
        abele_graph_add_variable(graph, "grid", ABELE_FLOAT, ABELE_DIMS(TILES, ROWS, COLUMNS));
    const abele_tensor *factor = abele_graph_add_variable(graph, "factor", ABELE_FLOAT, 0, NULL);
    abele_graph_map(graph, factor, 0);
    abele_graph_set_initial(graph, factor, ABELE_SCALAR(1.5));
    abele_graph_add_host_write(graph, "grid", grid);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "scaling");
    for (size_t tile = 0; tile < TILES; tile++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Scale");
        abele_vertex_connect(vertex, "factor", factor);
        abele_vertex_connect(vertex, "rows", abele_tensor_index(grid, tile));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, abele_tensor_index(grid, tile), tile);
    }

    abele_engine *engine =
        abele_engine_create(abele_compile(graph, ABELE_PROGRAMS(abele_program_execute(set)), NULL), NULL);
    float values[TILES * ROWS * COLUMNS];
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = (float)i;
    abele_engine_write(engine, "grid", values, sizeof values);
    abele_engine_run(engine, 0);
    abele_engine_destroy(engine);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return abele_error_report();
}
