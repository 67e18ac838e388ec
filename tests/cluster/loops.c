/* Stencils on a torus, whose loops are blocked in time across the ranks. */
#include "trial.h"

static const char source[] = "#include <poplar/Vertex.hpp>\n"
                             "using namespace poplar;\n"
                             "template <class T, bool drifts> struct Blend : Vertex {\n"
                             "  Vector<Input<Vector<T>>> in; Vector<Output<Vector<T>>> out; float drift;\n"
                             "  bool compute() {\n"
                             "    for (unsigned y = 0; y < out.size(); y++)\n"
                             "      for (unsigned x = 0; x < out[y].size(); x++)\n"
                             "        out[y][x] = (in[y][x] + in[y][x + 1] + in[y + 1][x + 2] + in[y + 2][x] "
                             "- in[y + 1][x + 1]) / 3 + T(drift);\n"
                             "    if (drifts) drift += 1;\n"
                             "    return true;\n"
                             "  }\n"
                             "};\n"
                             "template struct Blend<float, false>; template struct Blend<float, true>; "
                             "template struct Blend<unsigned, false>;\n";

typedef struct torus {
    const char *vertex;
    abele_type type;
    size_t blocks[2], side[2]; /* how many, and their cells */
    bool is_dealt_by_column;
    bool copies_halos; /* to a variable of each block's own */
    size_t sets;       /* one works in place */
    uint64_t repeats;
} torus;

static const abele_tensor *wrapped(const abele_tensor *cells, size_t dim, size_t extent)
{
    const abele_tensor *parts[] = {abele_tensor_slice(cells, dim, extent - 1, extent), cells,
                                   abele_tensor_slice(cells, dim, 0, 1)};
    return abele_tensor_concat(dim, 3, parts);
}

static const abele_tensor *block_of(const torus *how, const abele_tensor *cells, size_t y, size_t x,
                                    size_t halo)
{
    const abele_tensor *rows =
        abele_tensor_slice(cells, 0, y * how->side[0], (y + 1) * how->side[0] + 2 * halo);
    return abele_tensor_slice(rows, 1, x * how->side[1], (x + 1) * how->side[1] + 2 * halo);
}

static void add_sweep(trial *self, const torus *how, const abele_tensor *from, const abele_tensor *to,
                      abele_program **body)
{
    abele_graph *graph = self->maker.graph;
    const size_t count = how->blocks[0] * how->blocks[1];
    const abele_tensor *padded =
        wrapped(wrapped(from, 0, how->blocks[0] * how->side[0]), 1, how->blocks[1] * how->side[1]);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
    for (size_t b = 0; b < count; b++) {
        const size_t y = how->is_dealt_by_column ? b % how->blocks[0] : b / how->blocks[1],
                     x = how->is_dealt_by_column ? b / how->blocks[0] : b % how->blocks[1],
                     tile = b * self->tiles / count;
        const abele_tensor *in = block_of(how, padded, y, x, 1), *out = block_of(how, to, y, x, 0);
        if (how->copies_halos) {
            const abele_tensor *own = abele_graph_add_variable(
                graph, "own", how->type, ABELE_DIMS(how->side[0] + 2, how->side[1] + 2));
            assert_ok(abele_graph_map(graph, own, tile) &&
                      abele_program_add(body, abele_program_copy(in, own)));
            in = own;
        }
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, how->vertex);
        assert_ok(abele_vertex_connect(vertex, "in", in) && abele_vertex_connect(vertex, "out", out) &&
                  abele_vertex_set(vertex, "drift", ABELE_SCALAR((double)(b % 3))) &&
                  abele_graph_map_vertex(graph, vertex, tile) && abele_graph_map(graph, out, tile));
    }
    assert_ok(abele_program_add(body, abele_program_execute(set)));
}

/* Returns the exchanges of this rank. */
static uint64_t compare_torus(trial *self, const torus *how)
{
    abele_graph *graph = self->maker.graph;
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "blend.cpp", source));
    const abele_tensor *arrays[3] = {0};
    for (size_t s = 0; s < how->sets; s++)
        arrays[s] = abele_graph_add_variable(
            graph, "cells", how->type,
            ABELE_DIMS(how->blocks[0] * how->side[0], how->blocks[1] * how->side[1]));
    assert_ok(abele_graph_add_host_write(graph, "cells", *arrays));
    keep(self, *arrays);
    abele_program *body = abele_program_sequence(0, NULL);
    for (size_t s = 0; s < how->sets; s++)
        add_sweep(self, how, arrays[s], arrays[(s + 1) % how->sets], &body);
    add(self, abele_program_repeat(how->repeats, body));
    return compare_with_one_process(self).exchanges;
}

void loops_with_deep_halos(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(24); seed++) {
        trial self = trial_on(seed, (machine){seed % 2 ? 4 : 6, 1});
        torus how = {"Blend<float, false>", ABELE_FLOAT, .is_dealt_by_column = seed % 3 == 0,
                     .copies_halos = seed % 4 < 2};
        how.blocks[how.is_dealt_by_column] = 12 + below(&self, 30);
        how.blocks[!how.is_dealt_by_column] = 1 + below(&self, 3);
        how.side[0] = 1 + below(&self, 9);
        how.side[1] = 1 + below(&self, 70);
        if (seed % 6 == 1) { /* rows that are padded */
            how.blocks[1] = 1;
            how.side[1] += 256;
        }
        how.sets = 1 + below(&self, 3);
        how.repeats = 4 + below(&self, 6);
        const size_t depth = 1 + below(&self, 4);
        pretend_exchanges_are_dear(depth);
        assert_int_equal(compare_torus(&self, &how), ab_divide_up(how.repeats, depth));
    }
    stop_pretending();
}

void loops_that_cannot_be_deepened(void **state)
{
    const torus tori[] = {{"Blend<float, true>", ABELE_FLOAT, {24, 1}, {3, 8}, .sets = 2, .repeats = 6},
                          {"Blend<unsigned, false>",
                           ABELE_UINT32,
                           {24, 2},
                           {3, 8},
                           .copies_halos = true,
                           .sets = 2,
                           .repeats = 6}};
    pretend_exchanges_are_dear(3);
    for (size_t t = 0; t < AB_COUNT_OF(tori); t++) {
        trial self = trial_on(t, (machine){4, 1});
        assert_int_equal(compare_torus(&self, &tori[t]), tori[t].sets * tori[t].repeats);
    }
    stop_pretending();
}

/* The ranks choose the depth for themselves, and may compile lanes. */
void a_large_loop_is_deepened_and_optimised(void **state)
{
    const torus how = {"Blend<float, false>", ABELE_FLOAT, {768, 1}, {4, 14}, .sets = 2, .repeats = 240};
    trial self = trial_on(0, (machine){12, 1});
    self.compiles = true;
    assert_in_range(compare_torus(&self, &how), 1, how.repeats);
}
