/* What the optimiser decides for typical programs, on a machine that is described to it. Nothing runs. */
#include "support/rig.h"

#include "executable/field_layout.h"
#include "optimise/families.h"
#include "optimise/optimise.h"

enum { DOWN = 24, ACROSS = 8, LANES = 8 };

static const char source[] =
    "#include <abele/vertex.h>\n"
    "typedef struct { ABELE_INPUT_ROWS(float) in; ABELE_OUTPUT_ROWS(float) out; ABELE_INPUT_VECTOR(float) "
    "weights; } Sweep;\n"
    "ABELE_VERTEX(Sweep) {\n"
    "    for (unsigned y = 0; y < self->out.size; y++) {\n"
    "        float last = ABELE_ROW(self->in, y + 1)[0];\n"
    "        for (unsigned x = 0; x < ABELE_ROW_SIZE(self->out, y); x++)\n"
    "            ABELE_ROW(self->out, y)[x] = last = self->weights.data[0] * last + self->weights.data[1] *\n"
    "                (ABELE_ROW(self->in, y)[x + 1] + ABELE_ROW(self->in, y + 2)[x + 1] + "
    "ABELE_ROW(self->in, y + 1)[x + 2]);\n"
    "    }\n"
    "    return true;\n"
    "}\n";

/* Two arrays with a border, and sweeps that do not vectorise by themselves. */
typedef struct grids {
    abele_graph *graph;
    size_t height, width; /* inside the border */
    size_t across;        /* vertices */
    const abele_tensor *a, *b, *weights;
    abele_executable *executable;
    ab_optimised *optimised;
    const abele_executable *result;
} grids;

static const abele_tensor *add_array(const grids *self, const char *name, size_t rank, const size_t *shape)
{
    const abele_tensor *array = abele_graph_add_variable(self->graph, name, ABELE_FLOAT, rank, shape);
    abele_graph_map(self->graph, array, 0);
    abele_graph_add_host_read(self->graph, name, array);
    return array;
}

static grids begin(size_t height, size_t width)
{
    grids self = {rig_graph(1), .height = height, .width = width, .across = ACROSS};
    assert_ok(abele_graph_add_codelet_text(self.graph, NULL, "sweep.c", source));
    self.a = add_array(&self, "a", ABELE_DIMS(height + 2, width + 2));
    self.b = add_array(&self, "b", ABELE_DIMS(height + 2, width + 2));
    self.weights = add_array(&self, "weights", ABELE_DIMS(2));
    return self;
}

static const abele_tensor *block_of(const grids *self, const abele_tensor *array, size_t number, size_t halo)
{
    const size_t y = number / self->across, x = number % self->across;
    return abele_tensor_crop(
        array, 2, (size_t[]){1 + y * self->height / DOWN - halo, 1 + x * self->width / self->across - halo},
        (size_t[]){1 + (y + 1) * self->height / DOWN + halo,
                   1 + (x + 1) * self->width / self->across + halo});
}

static abele_program *sweep(const grids *self, const abele_tensor *from, const abele_tensor *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(self->graph, "sweep");
    for (size_t v = 0; v < DOWN * self->across; v++) {
        abele_vertex *vertex = abele_graph_add_vertex(self->graph, set, "Sweep");
        abele_vertex_connect(vertex, "in", block_of(self, from, v, 1));
        abele_vertex_connect(vertex, "out", block_of(self, to, v, 0));
        abele_vertex_connect(vertex, "weights", self->weights);
        abele_graph_map_vertex(self->graph, vertex, v % 4);
    }
    return abele_program_execute(set);
}

/* Returns the log. */
static const char *optimise(grids *self, unsigned lanes, uint64_t repeats, abele_program *body)
{
    self->executable = abele_compile(self->graph, ABELE_PROGRAMS(abele_program_repeat(repeats, body)), NULL);
    assert_ok(self->executable);
    const ab_optimiser_aim aim = {2, 256 << 10, 8 << 20, lanes, .compile_above_ns = 1e6};
    rig_capture_stderr();
    self->optimised = ab_optimise(self->executable, &(ab_backend_options){.threads = 2}, aim);
    const char *log = rig_captured_stderr();
    assert_ok(self->optimised);
    self->result = ab_optimised_executable(self->optimised);
    return log;
}

static void end(const grids *self)
{
    ab_optimised_destroy(self->optimised);
    abele_executable_release(self->executable);
    abele_graph_release(self->graph);
}

static const ab_family *family_of(const grids *self, size_t set)
{
    assert_int_equal(ab_optimised_families(self->optimised, set).count, 1);
    return ab_optimised_families(self->optimised, set).items;
}

static double growth_of(const grids *self)
{
    double count = 0;
    for (size_t v = 0; v < self->result->variables.count; v++)
        if (self->result->variables.items[v].residence != AB_UNSTORED)
            count += (double)self->result->variables.items[v].count;
    return count / (2 * (double)abele_tensor_count(self->a));
}

static void expect_gangs_in_place(const grids *self, size_t set)
{
    const ab_family *family = family_of(self, set);
    assert_true(family->is_interleaved);
    assert_in_range(family->gang_count, DOWN * ACROSS / LANES, DOWN * ACROSS / LANES + 2);
    for (const ab_gang *gang = family->gangs; gang < family->gangs + family->gang_count; gang++) {
        assert_int_equal(gang->fields[0].kind, AB_WIDE_IN_PLACE);
        assert_int_equal(gang->fields[1].kind, AB_WIDE_IN_PLACE);
        assert_int_equal(gang->fields[2].kind, AB_WIDE_SHARED);
    }
}

/* The last copy that the optimiser made with this name. */
static const ab_step *copy_named(const grids *self, const char *name)
{
    for (size_t s = self->result->steps.count; s-- > self->executable->steps.count;)
        if (self->result->steps.items[s].kind == AB_STEP_COPY &&
            strcmp(self->result->steps.items[s].name, name) == 0)
            return &self->result->steps.items[s];
    fail_msg("no copy is named '%s'", name);
    return NULL;
}

static void views_of_unequal_sizes_run_in_place_in_full_gangs(void **state)
{
    grids self = begin(500, 317);
    const char *log =
        optimise(&self, LANES, 100, RIG_SEQUENCE(sweep(&self, self.a, self.b), sweep(&self, self.b, self.a)));
    assert_non_null(strstr(log, "'a' is stored interleaved by lane"));
    expect_gangs_in_place(&self, 0);
    expect_gangs_in_place(&self, 1);
    assert_true(growth_of(&self) > 1 && growth_of(&self) < 1.2);
    assert_in_range(copy_named(&self, "ghosts")->move_count, 1, 16 * family_of(&self, 0)->gang_count);
    end(&self);
}

static void a_copy_back_moves_whole_vectors(void **state)
{
    grids self = begin(500, 317);
    const size_t begins[] = {1, 1}, ends[] = {501, 318};
    abele_program *copy = abele_program_copy(abele_tensor_crop(self.b, 2, begins, ends),
                                             abele_tensor_crop(self.a, 2, begins, ends));
    optimise(&self, LANES, 100,
             RIG_SEQUENCE(sweep(&self, self.a, self.b), abele_program_named(copy, "back")));
    expect_gangs_in_place(&self, 0);
    const ab_step *step = copy_named(&self, "back");
    int64_t runs = 0;
    for (size_t m = 0; m < step->move_count; m++)
        runs += ab_block_run_count(&step->moves[m].source);
    assert_in_range(runs, 1, 500 * 317 / 16);
    end(&self);
}

static void the_host_s_copies_can_outweigh_the_lanes(void **state)
{
    grids self = begin(500, 317);
    const abele_stream *stream = abele_graph_add_stream(self.graph, "frames", ABELE_STREAM_OUT, ABELE_FLOAT,
                                                        abele_tensor_count(self.a));
    const char *log = optimise(&self, LANES, 100,
                               RIG_SEQUENCE(sweep(&self, self.a, self.b), sweep(&self, self.b, self.a),
                                            abele_program_repeat(8, abele_program_send(self.a, stream))));
    assert_non_null(strstr(log, "'a' stays row-major: converting it"));
    assert_int_equal(self.result->variables.items[0].residence, AB_RESIDENT);
    end(&self);
}

static void one_sweep_is_left_alone(void **state)
{
    grids self = begin(96, 64);
    optimise(&self, LANES, 1, sweep(&self, self.a, self.b));
    assert_int_equal(self.result->variables.count, self.executable->variables.count);
    end(&self);
}

/* The array with its side borders replaced by the inner columns opposite. */
static const abele_tensor *wrapped(const grids *self, const abele_tensor *array)
{
    return abele_tensor_concat(1, ABELE_TENSORS(abele_tensor_slice(array, 1, self->width, self->width + 1),
                                                abele_tensor_slice(array, 1, 1, self->width + 1),
                                                abele_tensor_slice(array, 1, 1, 2)));
}

static void without_lanes_foreign_columns_go_by_block(void **state)
{
    grids self = begin(3072, 2048);
    const char *log = optimise(&self, 0, 100,
                               RIG_SEQUENCE(sweep(&self, wrapped(&self, self.a), self.b),
                                            sweep(&self, wrapped(&self, self.b), self.a)));
    assert_non_null(strstr(log, "'a' is stored by block"));
    assert_int_equal(family_of(&self, 0)->gang_count, 0);
    const ab_compute_set *set = &self.result->sets.items[0];
    for (const ab_vertex *vertex = set->vertices; vertex < set->vertices + set->vertex_count; vertex++)
        for (size_t f = 0; f < 2; f++)
            assert_int_equal(ab_field_layout_of(&vertex->fields[f], sizeof(float)).spacing, AB_ROWS_EVEN);
    assert_true(growth_of(&self) < 1.1);
    end(&self);
}

static void halos_that_would_double_the_memory_are_gathered_as_vectors(void **state)
{
    grids self = begin(48, 65536);
    optimise(&self, LANES, 100,
             RIG_SEQUENCE(sweep(&self, wrapped(&self, self.a), self.b),
                          sweep(&self, wrapped(&self, self.b), self.a)));
    const ab_family *family = family_of(&self, 0);
    assert_true(family->is_interleaved && growth_of(&self) < 1.3);
    assert_int_equal(family->gangs[1].fields[0].kind, AB_WIDE_GATHERED);
    assert_int_equal(family->gangs[1].fields[1].kind, AB_WIDE_IN_PLACE);
    end(&self);
}

static void halos_a_little_over_their_share_are_stored(void **state)
{
    grids self = begin(6 * DOWN, 65536);
    optimise(&self, LANES, 100,
             RIG_SEQUENCE(sweep(&self, wrapped(&self, self.a), self.b),
                          sweep(&self, wrapped(&self, self.b), self.a)));
    expect_gangs_in_place(&self, 0);
    assert_true(growth_of(&self) > 1.31 && growth_of(&self) < 1.4);
    end(&self);
}

static void long_rows_are_padded_unless_all_are_needed_at_once(void **state)
{
    for (size_t is_sorted = 0; is_sorted < 2; is_sorted++) {
        grids self = begin(64 * DOWN, 992);
        self.across = 2;
        abele_program *body = RIG_SEQUENCE(sweep(&self, self.a, self.b), sweep(&self, self.b, self.a));
        if (is_sorted)
            abele_program_add(&body, abele_op_sort(abele_tensor_flatten(self.b), 0, false));
        optimise(&self, 0, 100, body);
        assert_int_equal(self.result->variables.items[0].residence, AB_UNSTORED);
        assert_int_equal(self.result->variables.items[1].residence, is_sorted ? AB_RESIDENT : AB_UNSTORED);
        for (size_t v = 0; v < DOWN * self.across; v++) {
            const ab_field *in = &self.result->sets.items[0].vertices[v].fields[0];
            const ab_view *out = &self.result->sets.items[1].vertices[v].fields[1].view;
            assert_int_equal(ab_field_layout_of(in, sizeof(float)).spacing, AB_ROWS_EVEN);
            assert_true(out->block_count == 1 && out->blocks->offset % 16 == 0 &&
                        out->blocks->axes->stride == 1008);
        }
        end(&self);
    }
}

static void whole_rows_of_a_field_stay_end_to_end(void **state)
{
    for (size_t width = 1005; width < 1008; width++) {
        grids self = begin(4 * DOWN, width);
        self.across = 1;
        optimise(&self, 0, 100, RIG_SEQUENCE(sweep(&self, self.a, self.b), sweep(&self, self.b, self.a)));
        for (size_t v = 0; v < DOWN; v++) {
            const ab_field *in = &self.result->sets.items[0].vertices[v].fields[0];
            const ab_field_layout layout = ab_field_layout_of(in, sizeof(float));
            assert_int_equal(layout.spacing, AB_ROWS_EVEN);
            assert_int_equal(layout.stride, width + 2);
            if (layout.stride % 16 == 0) /* the start alone is moved */
                assert_int_equal(self.result->sets.items[1].vertices[v].fields[1].view.blocks->offset % 16,
                                 0);
        }
        end(&self);
    }
}

int main(void)
{
    setenv("ABELE_LOG_LEVEL", "info", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_of_unequal_sizes_run_in_place_in_full_gangs),
        cmocka_unit_test(a_copy_back_moves_whole_vectors),
        cmocka_unit_test(the_host_s_copies_can_outweigh_the_lanes),
        cmocka_unit_test(one_sweep_is_left_alone),
        cmocka_unit_test(without_lanes_foreign_columns_go_by_block),
        cmocka_unit_test(halos_that_would_double_the_memory_are_gathered_as_vectors),
        cmocka_unit_test(halos_a_little_over_their_share_are_stored),
        cmocka_unit_test(long_rows_are_padded_unless_all_are_needed_at_once),
        cmocka_unit_test(whole_rows_of_a_field_stay_end_to_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
