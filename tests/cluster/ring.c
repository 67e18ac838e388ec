#include "ring.h"

#include <abele/vertex.h>
#include <signal.h>
#include <stdlib.h>

void check(bool succeeded)
{
    if (abele_error_report() || !succeeded)
        exit(EXIT_FAILURE);
}

uint32_t *multiplier, turns_counted;
_Thread_local uint32_t thread_multiplier;

__attribute__((constructor)) static void set_multiplier(void)
{
    static uint32_t *three;
    multiplier = three = malloc(sizeof *three);
    if (three)
        *three = 3;
}

static const char loud_source[] =
    "#include <poplar/Vertex.hpp>\n"
    "#include <print.h>\n"
    "#include <stdlib.h>\n"
    "template <bool draws> struct Loud : poplar::Vertex {\n"
    "  poplar::Input<unsigned> left; poplar::InOut<poplar::Vector<unsigned>> row;\n"
    "  unsigned high, tile, how, low; unsigned long long address;\n"
    "  bool compute() {\n"
    "    for (unsigned &cell : row) cell += *left + (draws ? rand() : tile);\n"
    "    printf(\"tile %u has %u\\n\", tile, row[0]);\n"
    "    return true;\n"
    "  }\n"
    "};\n"
    "template struct Loud<false>; template struct Loud<true>;\n";

typedef struct {
    ABELE_INPUT_SCALAR(uint32_t) left;
    ABELE_INOUT_VECTOR(uint32_t) row;
    uint32_t high, tile, how, low;
    uint64_t address;
} Turn;

__attribute__((noinline)) static bool turn(Turn *self, uint32_t factor)
{
    for (uint32_t i = 0; i < self->row.size; i++)
        self->row.data[i] = self->row.data[i] * factor + *self->left.data + i;
    const quirk last = self->tile == TILES - 1 ? self->how : PLAIN;
    if (last == IS_KILLED || last == CRASHES)
        raise(last == IS_KILLED ? SIGKILL : SIGSEGV);
    return last != RETURNS_FALSE;
}

ABELE_VERTEX(Turn)
{
    return turn(self, 3);
}

static bool count(void *vertex)
{
    turns_counted = 3 * turns_counted + ((Turn *)vertex)->tile;
    return turn(vertex, 3);
}

__attribute__((noinline)) static bool turn_by_global(void *vertex)
{
    return turn(vertex, *multiplier);
}

/* The global is a jump away. */
static bool read_global(void *vertex)
{
    return turn_by_global(vertex);
}

static bool read_thread_local(void *vertex)
{
    return turn(vertex, thread_multiplier);
}

static bool read_environment(void *vertex)
{
    return turn(vertex, getenv("RING_IS_FAST") ? 5 : 3);
}

static bool read_address(void *vertex)
{
    const Turn *self = vertex;
    const uintptr_t address = self->address | (uint64_t)self->high << 32 | self->low;
    return turn(vertex, *(const uint32_t *)address); /* NOLINT(performance-no-int-to-ptr) */
}

static const struct {
    const char *name;
    bool (*compute)(void *vertex);
} types[RETURNS_FALSE] = {[PLAIN] = {"Turn", abele_compute_Turn},
                          [PRINTS] = {"Loud<false>", NULL},
                          [DRAWS] = {"Loud<true>", NULL},
                          [KEEPS_ADDRESS] = {"Pointing", read_address},
                          [KEEPS_HALVES] = {"Pointing", read_address},
                          [COUNTS] = {"Counting", count},
                          [READS_GLOBAL] = {"Global", read_global},
                          [READS_THREAD_LOCAL] = {"ThreadLocal", read_thread_local},
                          [READS_ENVIRONMENT] = {"Environment", read_environment}};

ring ring_of(size_t replicas, size_t length, quirk how)
{
    const abele_field fields[] = {ABELE_FIELD(Turn, left),         ABELE_FIELD(Turn, row),
                                  ABELE_STATE_FIELD(Turn, tile),   ABELE_STATE_FIELD(Turn, how),
                                  ABELE_STATE_FIELD(Turn, high),   ABELE_STATE_FIELD(Turn, low),
                                  ABELE_STATE_FIELD(Turn, address)};
    const quirk kind = how < RETURNS_FALSE ? how : PLAIN;
    const char *type = types[kind].name;
    if (types[kind].compute)
        abele_vertex_type_register(&(abele_vertex_type){sizeof(abele_vertex_type), type, 0, sizeof(Turn), 7,
                                                        fields, types[kind].compute, how == COUNTS});
    abele_target *target = abele_target_create("ipu2", IPUS);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, TILES / IPUS * replicas);
    ring made = {.graph = abele_graph_create_replicated(target, replicas)};
    abele_target_destroy(target);
    if (!types[kind].compute)
        abele_graph_add_codelet_text(made.graph, NULL, "loud.cpp", loud_source);

    made.cells = abele_graph_add_variable(made.graph, "cells", ABELE_UINT32, ABELE_DIMS(TILES, length));
    made.firsts = abele_tensor_flatten(abele_tensor_slice(made.cells, 1, 0, 1));
    abele_graph_set_initial(made.graph, made.cells, ABELE_SCALAR(1));
    abele_graph_add_host_read(made.graph, "firsts", made.firsts);
    abele_graph_add_host_write(made.graph, "firsts", made.firsts);
    abele_compute_set *set = abele_graph_add_compute_set(made.graph, "turn");
    for (size_t v = 0; v < TILES; v++) {
        const size_t tile = v * 3 % TILES; /* so that the order of printing is not that of the ranks */
        const abele_tensor *row = abele_tensor_index(made.cells, tile),
                           *before = abele_tensor_index(made.cells, (tile + TILES - 1) % TILES);
        abele_vertex *vertex = abele_graph_add_vertex(made.graph, set, type);
        abele_vertex_connect(vertex, "left", abele_tensor_index(before, length - 1));
        abele_vertex_connect(vertex, "row", row);
        abele_vertex_set(vertex, "tile", ABELE_SCALAR((double)tile));
        abele_vertex_set(vertex, "how", ABELE_SCALAR(how));
        const uint64_t address = (uintptr_t)multiplier, halves = how == KEEPS_HALVES ? address : 0;
        abele_vertex_set(vertex, "address", ABELE_SCALAR(how == KEEPS_ADDRESS ? (double)address : 0));
        abele_vertex_set(vertex, "high", ABELE_SCALAR((double)(halves >> 32)));
        abele_vertex_set(vertex, "low", ABELE_SCALAR((uint32_t)halves));
        abele_graph_map_vertex(made.graph, vertex, tile);
        abele_graph_map(made.graph, row, tile);
    }
    made.turn = abele_program_repeat(3, abele_program_execute(set));
    return made;
}

abele_engine *engine_of(ring made, abele_program *program)
{
    abele_engine *engine = abele_engine_create(abele_compile(made.graph, 1, &program, NULL), NULL);
    abele_graph_release(made.graph);
    check(engine != NULL);
    return engine;
}

abele_engine *plain_engine(size_t replicas, size_t length, quirk how)
{
    const ring made = ring_of(replicas, length, how);
    return engine_of(made, made.turn);
}

uint32_t sum_of(abele_engine *engine)
{
    uint32_t firsts[IPUS * TILES] = {0}, sum = 0;
    check(abele_engine_read(engine, "firsts", firsts, ABELE_UNKNOWN_SIZE));
    for (size_t i = 0; i < sizeof firsts / sizeof *firsts; i++)
        sum = sum * 31 + firsts[i];
    return sum;
}

uint32_t run_plainly(size_t replicas, size_t length, quirk how)
{
    abele_engine *engine = plain_engine(replicas, length, how);
    check(abele_engine_run(engine, 0));
    const uint32_t sum = sum_of(engine);
    abele_engine_destroy(engine);
    return sum;
}
