#include "support/rig.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    ABELE_INOUT_VECTOR(int32_t) x;
    int32_t factor, addend;
} RigAffine;

ABELE_VERTEX(RigAffine)
{
    for (unsigned i = 0; i < self->x.size; i++)
        self->x.data[i] = (int32_t)((int64_t)self->x.data[i] * self->factor + self->addend);
    return true;
}

abele_graph *rig_graph(size_t replicas)
{
    assert_ok(ABELE_REGISTER(RigAffine, ABELE_FIELD(RigAffine, x), ABELE_STATE_FIELD(RigAffine, factor),
                             ABELE_STATE_FIELD(RigAffine, addend)));
    abele_target *target = abele_target_create("ipu2", replicas);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, 4);
    abele_graph *graph = abele_graph_create_replicated(target, replicas);
    abele_target_destroy(target);
    assert_ok(graph);
    return graph;
}

const abele_tensor *rig_vector(abele_graph *graph, const char *name, abele_type type, size_t count)
{
    const abele_tensor *vector = abele_graph_add_variable(graph, name, type, ABELE_DIMS(count));
    assert_ok(abele_graph_map(graph, vector, 0) && abele_graph_add_host_read(graph, name, vector) &&
              abele_graph_add_host_write(graph, name, vector));
    return vector;
}

abele_program *rig_affine(const abele_tensor *vector, int32_t factor, int32_t addend)
{
    abele_graph *graph = abele_tensor_graph(vector);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "affine");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "RigAffine");
    assert_ok(abele_graph_map_vertex(graph, vertex, 0) && abele_vertex_connect(vertex, "x", vector) &&
              abele_vertex_set(vertex, "factor", ABELE_SCALAR(factor)) &&
              abele_vertex_set(vertex, "addend", ABELE_SCALAR(addend)));
    return abele_program_execute(set);
}

abele_engine *rig_engine_with(abele_graph *graph, const abele_settings *settings, size_t count,
                              abele_program *const *programs)
{
    abele_engine *engine = abele_engine_create(abele_compile(graph, count, programs, NULL), settings);
    abele_graph_release(graph);
    assert_ok(engine);
    return engine;
}

void check_holds(abele_engine *engine, const char *name, size_t count, const int32_t *expected,
                 const char *file, int line)
{
    int32_t *actual = AB_NEW(int32_t, count);
    check_ok(abele_engine_read(engine, name, actual, count * sizeof *actual), "reading", file, line);
    for (size_t i = 0; i < count; i++)
        if (actual[i] != expected[i]) {
            print_error("%s[%zu] is %d, not %d\n", name, i, actual[i], expected[i]);
            _fail(file, line);
        }
    free(actual);
}

static int real_stderr;

void rig_capture_stderr(void)
{
    const int capture = open(scratch_file("stderr").text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    real_stderr = dup(STDERR_FILENO);
    assert_int_equal(dup2(capture, STDERR_FILENO), STDERR_FILENO);
    close(capture);
}

const char *rig_captured_stderr(void)
{
    static char *text;
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    free(text);
    text = ab_file_read(scratch_file("stderr").text, &(size_t){0});
    assert_non_null(text);
    return text;
}
