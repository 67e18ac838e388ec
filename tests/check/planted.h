/* Small programs with a fault in them, for the checker to find. */
#ifndef TESTS_PLANTED_H
#define TESTS_PLANTED_H

#include "support/rig.h"

/* A path in tests/check/codelets. */
#define CODELETS(name) SOURCE_DIR "/tests/check/codelets/" name

typedef struct place {
    char text[256];
} place;

/* "faults.c:12": where the codelet file has the comment `line: MARK`. */
static inline place line_of(const char *path, const char *mark)
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    char line[256], wanted[64];
    snprintf(wanted, sizeof wanted, "/* line: %s */", mark);
    place found = {""};
    for (int number = 1; fgets(line, sizeof line, file); number++)
        if (strstr(line, wanted))
            snprintf(found.text, sizeof found.text, "%s:%d", strrchr(path, '/') + 1, number);
    fclose(file);
    assert_true(*found.text);
    return found;
}

/* Zeros, on one tile. */
static inline const abele_tensor *add_defined(abele_graph *graph, const char *name, abele_type type,
                                              size_t tile, size_t rank, const size_t *shape)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, name, type, rank, shape);
    abele_graph_map(graph, tensor, tile);
    abele_graph_set_initial(graph, tensor, ABELE_SCALAR(0.0));
    return tensor;
}

static inline abele_vertex *add_vertex(abele_graph *graph, abele_compute_set *set, const char *type,
                                       size_t tile, const abele_tensor *in, const abele_tensor *out)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    abele_graph_map_vertex(graph, vertex, tile);
    abele_vertex_connect(vertex, "in", in);
    abele_vertex_connect(vertex, "out", out);
    return vertex;
}

/* An engine in check mode, with one more option. Takes over the graph and the program. */
static inline abele_engine *checked_with(abele_graph *graph, abele_program *program, const char *key,
                                         const char *value)
{
    const abele_option options[] = {{"abele.mode", "check"}, {key, value}};
    const abele_settings settings = {.struct_size = sizeof settings, .option_count = 2, .options = options};
    return rig_engine_with(graph, &settings, 1, &program);
}

static inline abele_engine *checked(abele_graph *graph, abele_program *program)
{
    return checked_with(graph, program, "abele.check.ignore", "");
}

static inline bool run_once(abele_engine *engine)
{
    const bool ok = abele_engine_run(engine, 0);
    abele_engine_destroy(engine);
    return ok;
}

#define assert_finds(engine, ...) assert_fails(run_once(engine), ABELE_ERROR_RUNTIME, __VA_ARGS__)
#define assert_clean(engine) assert_ok(run_once(engine))

#endif
