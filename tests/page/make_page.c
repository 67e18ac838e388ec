/* usage: make_page hostile|staged|empty|large|PROFILE PAGE
 * Writes the report of a saved profile, or of a ring of tiles that pass rows round. "hostile" has names that
 * look like HTML, an overfull tile and a slow one; "staged" has a long upload before it, and copies through a
 * hub after; "large" is 16 IPUs and a million supersteps. Only "hostile" is run. */
#include <abele/abele.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 4, COLUMNS = 16, SLOW_TILE = 3, FULL_TILE = 5, HUB_TILE = 6, SOURCE_TILE = 10 };

typedef struct {
    ABELE_INPUT_VECTOR(float) ghost;
    ABELE_INOUT_VECTOR(float) cells;
} Fill;

static bool fill(void *vertex)
{
    const Fill *self = vertex;
    for (unsigned i = 0; i < self->cells.size; i++)
        self->cells.data[i] = self->ghost.data[i % COLUMNS] + 1;
    return true;
}

static abele_program *add_superstep(abele_graph *graph, size_t tiles)
{
    const abele_field fields[] = {ABELE_FIELD(Fill, ghost), ABELE_FIELD(Fill, cells)};
    abele_vertex_type_register(&(abele_vertex_type){.struct_size = sizeof(abele_vertex_type),
                                                    .name = "Fill<float>",
                                                    .size = sizeof(Fill),
                                                    .field_count = 2,
                                                    .fields = fields,
                                                    .compute = fill});
    const abele_tensor *grid = abele_graph_add_variable(graph, "</script><script>alert(1)</script>",
                                                        ABELE_FLOAT, ABELE_DIMS(tiles * ROWS, COLUMNS));
    const abele_tensor *ghosts = abele_graph_add_variable(graph, "<!--<script> \"é\" \\ @PROFILE@",
                                                          ABELE_FLOAT, ABELE_DIMS(tiles, COLUMNS));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "<img src=x onerror=alert(2)>&amp;");
    abele_program *step = abele_program_sequence(0, NULL);
    for (size_t tile = 0; tile < tiles; tile++) {
        const abele_tensor *cells = abele_tensor_slice(grid, 0, tile * ROWS, (tile + 1) * ROWS);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Fill<float>");
        abele_vertex_connect(vertex, "ghost", abele_tensor_index(ghosts, tile));
        abele_vertex_connect(vertex, "cells",
                             abele_tensor_reshape(cells, ABELE_DIMS((size_t)ROWS * COLUMNS)));
        abele_vertex_set_estimate(
            vertex, (abele_estimate){.cycles = tile == SLOW_TILE ? 9000 : 500 + tile * 7919 % 500});
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, cells, tile);
        abele_graph_map(graph, abele_tensor_index(ghosts, tile), tile);
        step = abele_program_append(step, abele_program_copy(abele_tensor_index(cells, 0),
                                                             abele_tensor_index(ghosts, (tile + 1) % tiles)));
    }
    return abele_program_append(step, abele_program_execute(set));
}

static abele_profile *profile_without_running(abele_graph *graph, size_t count,
                                              abele_program *const *programs)
{
    abele_executable *executable = abele_compile(graph, count, programs, NULL);
    abele_profile *profile = abele_executable_profile(executable);
    abele_executable_release(executable);
    return profile;
}

static abele_profile *profile_hostile(abele_graph *graph, size_t tiles)
{
    abele_trace_begin("</title>", "<b>build</b>");
    const abele_tensor *huge =
        abele_graph_add_variable(graph, "<svg onload=alert(3)>", ABELE_FLOAT, ABELE_DIMS(170000));
    abele_graph_map(graph, huge, FULL_TILE);
    abele_graph_add_host_read(graph, "huge", huge);
    const abele_stream *out = abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_FLOAT, 1);
    abele_program *loop = abele_program_repeat(1000, add_superstep(graph, tiles));
    loop = abele_program_named(
        abele_program_append(loop, abele_program_send(abele_tensor_slice(huge, 0, 0, 1), out)), "]]>-->");
    abele_trace_end("</title>", "<b>build</b>");
    abele_trace_value("</title>", "<i>residual", -0.25);

    const abele_option timed = {"debug.instrument", "true"};
    const abele_settings settings = {.struct_size = sizeof settings, .option_count = 1, .options = &timed};
    abele_engine *engine = abele_engine_create(
        abele_compile(graph, ABELE_PROGRAMS(loop, abele_program_sequence(0, NULL)), NULL), &settings);
    float sent;
    abele_engine_connect_buffer(engine, "out", &sent, sizeof sent);
    abele_engine_run(engine, 0);
    abele_profile *profile = abele_engine_profile(engine);
    abele_engine_destroy(engine);
    return profile;
}

/* The hub has two variables that are never live together. */
static abele_profile *profile_staged(abele_graph *graph, size_t tiles)
{
    const abele_tensor *cube =
        abele_graph_add_variable(graph, "cube", ABELE_FLOAT, ABELE_DIMS(tiles, 20, 30));
    for (size_t tile = 0; tile < tiles; tile++)
        abele_graph_map(graph, abele_tensor_index(cube, tile), tile);
    const abele_stream *in =
        abele_graph_add_stream(graph, "upload", ABELE_STREAM_IN, ABELE_FLOAT, tiles * 600);
    abele_program *solve = abele_program_repeat(10, add_superstep(graph, tiles));
    for (const char *const *name = (const char *[]){"there", "back", NULL}; *name; name++) {
        const abele_tensor *stop = abele_graph_add_variable(graph, *name, ABELE_FLOAT, ABELE_DIMS(20, 30));
        abele_graph_map(graph, stop, HUB_TILE);
        abele_program *fetch = abele_program_copy(abele_tensor_index(cube, SOURCE_TILE), stop);
        solve = abele_program_append(solve, abele_program_named(fetch, "a copy from one tile to the hub"));
        solve = abele_program_append(solve, abele_program_copy(stop, abele_tensor_index(cube, 0)));
        solve = abele_program_append(solve, abele_program_write_undef(stop));
    }
    abele_program *upload =
        abele_program_named(abele_program_repeat(1000, abele_program_receive(in, cube)), "load");
    return profile_without_running(graph, ABELE_PROGRAMS(upload, abele_program_named(solve, "solve")));
}

static abele_profile *make_profile(const char *kind, abele_graph *graph, size_t tiles)
{
    if (strcmp(kind, "hostile") == 0)
        return profile_hostile(graph, tiles);
    if (strcmp(kind, "staged") == 0)
        return profile_staged(graph, tiles);
    if (strcmp(kind, "large") == 0)
        return profile_without_running(
            graph, ABELE_PROGRAMS(abele_program_repeat(1000000, add_superstep(graph, tiles))));
    if (strcmp(kind, "empty") == 0)
        return profile_without_running(graph, ABELE_PROGRAMS(abele_program_sequence(0, NULL)));
    return abele_profile_load(kind);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: make_page hostile|staged|empty|large|PROFILE PAGE\n", stderr);
        return 2;
    }
    const bool is_large = strcmp(argv[1], "large") == 0;
    const size_t ipus = is_large ? 16 : 2, tiles_per_ipu = is_large ? 1472 : 8;
    abele_target *target = abele_target_create("ipu2", ipus);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, tiles_per_ipu);
    abele_graph *graph = abele_graph_create(target);
    abele_profile *profile = make_profile(argv[1], graph, ipus * tiles_per_ipu);
    abele_profile_save(profile, ABELE_PROFILE_PAGE, argv[2]);
    abele_profile_destroy(profile);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return abele_error_report();
}
