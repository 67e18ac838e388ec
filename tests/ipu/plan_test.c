/* The exchanges and the memory that the plan gives to small programs. */
#include "ipu/model_rig.h"
#include "ipu/overflow.h"
#include "ops/tiling/costs.h"

#include <abele/kernel.h>

static const char constrained_codelets[] =
    "#include <poplar/Vertex.hpp>\n"
    "using namespace poplar;\n"
    "struct [[poplar::constraint(\"elem(*a) != elem(*b)\")]] InElements : Vertex {\n"
    "  InOut<Vector<int>> a, b;\n"
    "  void compute() { a[0] += b[0]; }\n"
    "};\n"
    "struct [[poplar::constraint(\"region(*a) != region(*b)\")]] InRegions : Vertex {\n"
    "  InOut<Vector<int>> a, b;\n"
    "  void compute() { a[0] += b[0]; }\n"
    "};\n"
    "struct AlignedRows : Vertex {\n"
    "  Vector<Input<Vector<int, VectorLayout::SPAN, 8>>> rows;\n"
    "  void compute() {}\n"
    "};\n";

static abele_program *keep_apart(abele_graph *graph, const char *type, const abele_tensor *a,
                                 const abele_tensor *b, size_t tile)
{
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "constrained.cpp", constrained_codelets));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "keep apart");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    assert_ok(abele_vertex_connect(vertex, "a", a) && abele_vertex_connect(vertex, "b", b) &&
              abele_graph_map_vertex(graph, vertex, tile));
    return abele_program_execute(set);
}

static const ab_ipu_allocation *allocation_named(const ab_ipu_plan *plan, const char *name)
{
    for (size_t a = 0; a < plan->allocations.count; a++)
        if (strcmp(plan->allocations.items[a].name, name) == 0)
            return &plan->allocations.items[a];
    fail_msg("nothing is named '%s'", name);
    abort();
}

static void assert_in_different_elements(const ab_ipu_plan *plan, const char *first, const char *second)
{
    const ab_ipu_allocation *a = allocation_named(plan, first), *b = allocation_named(plan, second);
    const ab_ipu_allocation *low = a->address < b->address ? a : b, *high = low == a ? b : a;
    assert_true(ab_ipu_element(&plan->parameters, low->address + low->bytes - 1) <
                ab_ipu_element(&plan->parameters, high->address));
}

/* The kinds of a stage's phases, such as "exchange copy". */
static void assert_phases(const ab_ipu_plan *plan, size_t stage, const char *expected)
{
    char found[128] = "";
    for (size_t p = 0, length = 0; p < plan->stages.items[stage].phase_count; p++)
        length += (size_t)snprintf(found + length, sizeof found - length, "%s%s", p ? " " : "",
                                   ab_ipu_phase_name(plan->stages.items[stage].phases[p].kind));
    assert_string_equal(found, expected);
}

/* ---- Exchange ---- */

enum { WORDS = 1000, MOST_LATENCY = 170 };

static void a_pivot_sends_as_it_receives(void **state)
{
    for (int variant = 0; variant < 4; variant++) {
        const bool is_reversed = variant % 2, is_constrained = variant / 2;
        abele_graph *graph = graph_for("ipu2", 1);
        const abele_tensor *in = vector_on(graph, "in", ABELE_INT32, WORDS, 24),
                           *out = vector_on(graph, "out", ABELE_INT32, WORDS, 24);
        abele_program *copies[] = {abele_program_copy(vector_on(graph, NULL, ABELE_INT32, WORDS, 54), in),
                                   abele_program_copy(out, vector_on(graph, NULL, ABELE_INT32, WORDS, 900))};
        abele_program *program = SEQUENCE(copies[is_reversed], copies[!is_reversed]);
        if (is_constrained)
            program = abele_program_append(program, keep_apart(graph, "InElements", in, out, 24));
        ab_ipu_plan *plan = plan_of(graph, program);

        assert_int_equal(plan->stages.count, 1 + is_constrained);
        assert_phases(plan, 0, "exchange");
        assert_in_different_elements(plan, "in", "out");
        assert_in_range(plan->stages.items->phases->cycles, WORDS, WORDS + MOST_LATENCY);
        free_plan(plan);
    }
}

static void a_pivot_within_one_element_takes_turns(void **state)
{
    abele_graph *graph = graph_for("ipu2", 1);
    const abele_tensor *both = vector_on(graph, "both", ABELE_INT32, 2 * WORDS, 24);
    const abele_tensor *in = abele_tensor_slice(both, 0, 0, WORDS),
                       *out = abele_tensor_slice(both, 0, WORDS, 2 * WORDS);
    ab_ipu_plan *plan =
        plan_of(graph, SEQUENCE(abele_program_copy(vector_on(graph, NULL, ABELE_INT32, WORDS, 54), in),
                                abele_program_copy(out, vector_on(graph, NULL, ABELE_INT32, WORDS, 38)),
                                keep_apart(graph, "InElements", in, out, 24)));
    assert_in_range(plan->stages.items->phases->cycles, 2 * WORDS, 2 * WORDS + 2 * MOST_LATENCY);

    /* The vertex's constraint can only be met by a copy. */
    assert_phases(plan, 1, "copy compute copy");
    assert_in_different_elements(plan, "both", "field 'a' of InElements");
    assert_int_equal(plan->broken_constraints, 0);
    free_plan(plan);
}

/* Broadcasts WORDS 64-bit items from tile 0 to every `step`th tile from `first`. */
static ab_ipu_plan *plan_multicast(size_t first, size_t step, size_t receivers)
{
    abele_graph *graph = graph_for("ipu2", 1);
    const abele_tensor *source = vector_on(graph, "source", ABELE_UINT64, WORDS, 0);
    const abele_tensor **copies = AB_NEW(const abele_tensor *, receivers);
    for (size_t r = 0; r < receivers; r++)
        copies[r] = vector_on(graph, NULL, ABELE_UINT64, WORDS, first + r * step);
    abele_program *copy = abele_program_copy(abele_tensor_broadcast(source, 0, receivers),
                                             abele_tensor_concat(0, receivers, copies));
    free(copies);
    return plan_of(graph, copy);
}

static void a_multicast_to_pairs_is_one_wide_send(void **state)
{
    const size_t pairs[] = {1, 16, 735};
    for (size_t p = 0; p < AB_COUNT_OF(pairs); p++) {
        ab_ipu_plan *plan = plan_multicast(2, 1, 2 * pairs[p]);
        assert_phases(plan, 0, "exchange");
        const ab_schedule *schedule = &plan->stages.items->phases->schedule;
        assert_int_equal(schedule->transfers.count, 1);
        assert_int_equal(schedule->transfers.items->width, 64);
        assert_int_equal(schedule->transfers.items->receiver_count, 2 * pairs[p]);
        assert_in_range(schedule->cycles, WORDS, WORDS + MOST_LATENCY);
        free_plan(plan);
    }
}

static void broken_pairs_take_32_bits(void **state)
{
    for (size_t step = 1; step <= 2; step++) {
        ab_ipu_plan *plan = plan_multicast(3, step, 8);
        const ab_schedule *schedule = &plan->stages.items->phases->schedule;
        assert_int_equal(schedule->transfers.count, 1);
        assert_int_equal(schedule->transfers.items->width, 32);
        assert_in_range(schedule->cycles, 2 * WORDS, 2 * WORDS + MOST_LATENCY);
        free_plan(plan);
    }
}

static void scattered_and_sub_word_data_is_rearranged_on_tile(void **state)
{
    static const struct {
        abele_type type;
        size_t count, from_step, to_step; /* a step of 0 repeats one element */
        const char *phases;
        uint64_t words;
    } cases[] = {
        {ABELE_FLOAT, 100, 1, 1, "exchange", 100},          {ABELE_FLOAT, 100, 3, 1, "exchange", 100},
        {ABELE_FLOAT, 1000, 3, 1, "copy exchange", 1000},   {ABELE_FLOAT, 100, 1, 3, "exchange copy", 100},
        {ABELE_FLOAT, 1000, 0, 1, "exchange copy", 1},      {ABELE_HALF, 100, 1, 1, "exchange", 50},
        {ABELE_HALF, 1, 1, 1, "exchange copy", 1},          {ABELE_HALF, 100, 2, 1, "copy exchange", 50},
        {ABELE_UINT8, 101, 3, 2, "copy exchange copy", 26},
    };
    for (size_t c = 0; c < AB_COUNT_OF(cases); c++) {
        const size_t count = cases[c].count, from_step = cases[c].from_step, to_step = cases[c].to_step;
        abele_graph *graph = small_graph(2);
        const abele_tensor *from = vector_on(graph, NULL, cases[c].type, AB_MAX(count * from_step, 1), 0),
                           *to = vector_on(graph, NULL, cases[c].type, count * to_step, 1);
        from =
            from_step ? abele_tensor_subsample(from, 0, from_step) : abele_tensor_broadcast(from, 0, count);
        ab_ipu_plan *plan = plan_of(graph, abele_program_copy(from, abele_tensor_subsample(to, 0, to_step)));
        assert_phases(plan, 0, cases[c].phases);
        const ab_ipu_phase *phases = plan->stages.items->phases;
        assert_int_equal(phases[phases->kind != AB_PHASE_EXCHANGE].bytes, cases[c].words * AB_WORD_BYTES);
        free_plan(plan);
    }
}

static void a_remote_input_comes_once_and_a_remote_output_only_goes(void **state)
{
    abele_graph *graph = small_graph(3);
    const abele_tensor *in = vector_on(graph, "in", ABELE_INT32, 10, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    add_one(graph, set, in, vector_on(graph, "near", ABELE_INT32, 10, 1), 1);
    add_one(graph, set, in, vector_on(graph, "far", ABELE_INT32, 10, 2), 1);
    ab_ipu_plan *plan = plan_of(graph, abele_program_execute(set));
    assert_phases(plan, 0, "exchange preload compute exchange");
    const ab_ipu_phase *phases = plan->stages.items->phases;
    assert_true(phases[0].bytes == 40 && phases[1].cycles == 0 && phases[3].bytes == 40);
    assert_int_equal(plan->tiles[1].category_bytes[AB_MEMORY_TEMPORARY], 80);
    free_plan(plan);
}

static bool plan_negation(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    *plan = (abele_kernel_plan){.chunks = {1}, .cycles = 10 * call->operands->count};
    return true;
}

static bool negate(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    for (size_t i = 0; i < call->operands->count; i++)
        ((int *)call->operands[1].data)[i] = -((const int *)call->operands[0].data)[i];
    return true;
}

static void an_elementwise_operand_goes_to_the_tiles_of_the_output(void **state)
{
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "negate", 0, .plan = plan_negation, .run = negate}));
    abele_graph *graph = small_graph(2);
    const abele_tensor *in = add_ramp(graph, "in", 8, 1, 0), *out = add_ramp(graph, "out", 8, 0, 0);
    assert_ok(abele_graph_map(graph, abele_tensor_slice(out, 0, 1, 3), 1));
    const abele_operand operands[] = {{in, ABELE_OPERAND_READ | ABELE_OPERAND_ELEMENTWISE},
                                      {out, ABELE_OPERAND_WRITE}};
    ab_ipu_plan *plan = plan_of(graph, abele_program_kernel("negate", 2, operands, NULL, 0));
    assert_phases(plan, 0, "exchange compute");
    const ab_ipu_phase *phases = plan->stages.items->phases;
    const uint64_t launch = (uint64_t)ab_fitted_costs.launch;
    assert_true(phases[0].bytes == 8 && phases[1].loads[0].cycles == launch + 60 &&
                phases[1].loads[1].cycles == launch + 20);

    int found[8];
    abele_engine *engine = engine_in("model", abele_executable_retain((abele_executable *)plan->executable));
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "out", found, sizeof found));
    assert_memory_equal(found, ((int[]){0, -1, -2, -3, -4, -5, -6, -7}), sizeof found);
    abele_engine_destroy(engine);
    free_plan(plan);
}

static void a_sum_is_shared_among_the_tiles_of_its_input(void **state)
{
    enum { TILES = 4 };
    for (size_t share = 100; share <= 100000; share *= 10) {
        abele_graph *graph = graph_for("ipu2", 1);
        const abele_tensor *in = vector_on(graph, "in", ABELE_INT32, TILES * share, 0);
        for (size_t tile = 1; tile < TILES; tile++)
            assert_ok(
                abele_graph_map(graph, abele_tensor_slice(in, 0, tile * share, (tile + 1) * share), tile));
        assert_ok(abele_graph_set_initial(graph, in, ABELE_SCALAR(1)));
        abele_program *steps = abele_program_sequence(0, NULL);
        const abele_reduce how = {.reduction = ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0)};
        const abele_tensor *sum = abele_op_reduce(graph, "total", ABELE_INT32, in, how, &steps);
        assert_ok(abele_graph_map(graph, sum, 0) && abele_graph_add_host_read(graph, "sum", sum));
        ab_ipu_plan *plan = plan_of(graph, steps);
        assert_phases(plan, 0, "compute exchange compute");
        const ab_ipu_phase *phases = plan->stages.items->phases;
        assert_int_equal(phases[0].load_count, TILES);
        assert_in_range(phases[0].cycles - (uint64_t)ab_fitted_costs.launch, share / 4, share);
        assert_int_equal(phases[1].bytes, (TILES - 1) * sizeof(int));

        int found = 0;
        abele_engine *engine =
            engine_in("model", abele_executable_retain((abele_executable *)plan->executable));
        assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "sum", &found, sizeof found));
        assert_int_equal(found, TILES * share);
        char *summary = abele_engine_summary(engine);
        const char *kernels = strstr(summary, "Cycles by kernel step");
        assert_true(kernels && strstr(kernels, "total ("));
        abele_free(summary);
        abele_engine_destroy(engine);
        free_plan(plan);
    }
}

static void a_large_input_travels_in_rounds(void **state)
{
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "negate", 0, .plan = plan_negation, .run = negate}));
    enum { COUNT = 30000 };
    abele_graph *graph = graph_for("ipu2", 1);
    const abele_operand operands[] = {{add_ramp(graph, "in", COUNT, 1, 1), ABELE_OPERAND_READ},
                                      {add_ramp(graph, "out", COUNT, 0, 0), ABELE_OPERAND_WRITE}};
    ab_ipu_plan *plan = plan_of(graph, abele_program_kernel("negate", 2, operands, NULL, 0));
    assert_phases(plan, 0, "exchange compute");
    const ab_ipu_phase *phases = plan->stages.items->phases;
    assert_int_equal(phases[0].bytes, COUNT * sizeof(int));
    assert_int_equal(phases[0].sync_cycles, 2 * plan->parameters.sync_cycles);
    assert_int_equal(plan->tiles[0].category_bytes[AB_MEMORY_TEMPORARY], COUNT * sizeof(int) / 2);
    assert_true(phases[1].cycles > (uint64_t)10 * COUNT);

    static int found[COUNT];
    abele_engine *engine = engine_in("model", abele_executable_retain((abele_executable *)plan->executable));
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "out", found, sizeof found));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(found[i], -i);
    abele_engine_destroy(engine);
    free_plan(plan);
}

/* ---- Memory ---- */

static void a_region_constraint_is_met_or_counted(void **state)
{
    const size_t counts[] = {100, 60000}; /* the second is more than region 0 holds */
    for (size_t c = 0; c < AB_COUNT_OF(counts); c++) {
        abele_graph *graph = graph_for("ipu2", 1);
        ab_ipu_plan *plan =
            plan_of(graph, keep_apart(graph, "InRegions", vector_on(graph, "a", ABELE_INT32, counts[c], 0),
                                      vector_on(graph, "b", ABELE_INT32, counts[c], 0), 0));
        const ab_ipu_allocation *a = allocation_named(plan, "a"), *b = allocation_named(plan, "b");
        const uint64_t border = plan->parameters.interleaved_base;
        assert_int_equal((a->address + a->bytes <= border && b->address >= border) ||
                             (b->address + b->bytes <= border && a->address >= border),
                         c == 0);
        assert_int_equal(plan->broken_constraints, c);
        free_plan(plan);
    }
}

/* Two variables of 400,000 bytes on one tile, each written in one part and then read in another. */
static abele_executable *two_large_lives(bool are_undefined_first)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *small = add_ramp(graph, "small", 4, 1, 1);
    abele_program *program = abele_program_sequence(0, NULL);
    for (size_t v = 0; v < 2; v++) {
        const abele_tensor *large = vector_on(graph, v ? "second" : "first", ABELE_INT32, 100000, 1);
        const abele_tensor *part = abele_tensor_slice(large, 0, 99996, 100000);
        assert_ok(!are_undefined_first || abele_program_add(&program, abele_program_write_undef(large)));
        assert_ok(abele_program_add(
            &program, SEQUENCE(abele_program_copy(small, part),
                               abele_program_copy(abele_tensor_slice(large, 0, 99995, 99999), small),
                               abele_program_sync(false))));
    }
    return compile_one(graph, program);
}

static void write_undef_ends_a_life(void **state)
{
    ab_ipu_plan *plan = ab_ipu_plan_create(two_large_lives(true));
    assert_int_equal(allocation_named(plan, "first")->address, allocation_named(plan, "second")->address);
    assert_int_equal(plan->overfull_tiles, 0);
    assert_in_range(plan->tiles[1].bytes, 400000, 405000);
    free_plan(plan);
}

static void a_chain_of_outputs_needs_two_buffers(void **state)
{
    enum { COUNT = 25000 };
    abele_graph *graph = small_graph(1);
    const abele_tensor *last = vector_on(graph, "input", ABELE_INT32, COUNT, 0);
    abele_program *program = abele_program_sequence(0, NULL);
    for (size_t link = 0; link < 20; link++) {
        abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
        const abele_tensor *next = vector_on(graph, "link", ABELE_INT32, COUNT, 0);
        add_one(graph, set, last, next, 0);
        program = abele_program_append(program, abele_program_execute(set));
        last = next;
    }
    ab_ipu_plan *plan = plan_of(graph, program);
    assert_in_range(plan->tiles->bytes - plan->tiles->always_live_bytes, 8 * COUNT, 8 * COUNT + 64);
    assert_in_range(plan->tiles->always_live_bytes, 4 * COUNT, 4 * COUNT + 5000);
    free_plan(plan);
}

static void an_overfull_tile_runs_unless_that_is_an_error(void **state)
{
    abele_executable *executable = two_large_lives(false);
    for (size_t m = 0; m < 2; m++) {
        const abele_option options[] = {{"abele.mode", m ? "model" : "fast"},
                                        {"abele.outOfMemoryIsError", "true"}};
        const abele_settings settings = {
            .struct_size = sizeof settings, .option_count = 2, .options = options};
        assert_fails(abele_engine_create(abele_executable_retain(executable), &settings), ABELE_ERROR_MEMORY,
                     "Out of memory", "tile 1 is 161 KiB over its 624 KiB",
                     "'first' (391 KiB), 'second' (391 KiB)", "over more tiles");
    }
    int found[4];
    abele_engine *engine = engine_in("model", executable);
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "small", found, sizeof found));
    assert_memory_equal(found, ((int[]){0, 0, 0, 1}), sizeof found);
    abele_engine_destroy(engine);
}

static void spreading_is_not_advised_when_every_tile_is_full(void **state)
{
    abele_graph *graph = graph_for("ipu2", 1);
    const abele_tensor *vast =
        abele_graph_add_variable(graph, "vast", ABELE_INT32, ABELE_DIMS((size_t)1 << 28));
    assert_ok(abele_graph_map(graph, vast, 0) && abele_graph_add_host_read(graph, "vast", vast));
    ab_ipu_plan *plan = plan_of(graph, abele_program_sequence(0, NULL));
    char *message = ab_ipu_plan_describe_overflow(plan);
    assert_true(strstr(message, "'vast' (1.00 GiB)") && strstr(message, "Use more IPUs"));
    assert_null(strstr(message, "more tiles"));
    free(message);
    free_plan(plan);
}

static void a_padded_field_with_billions_of_runs_is_refused(void **state)
{
    abele_graph *graph = small_graph(2);
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "constrained.cpp", constrained_codelets));
    const abele_tensor *rows =
        abele_graph_add_variable(graph, "rows", ABELE_INT32, ABELE_DIMS(2, (size_t)1 << 31));
    const abele_tensor *odd_rows = abele_tensor_slice(abele_tensor_subsample(rows, 1, 2), 1, 1, 1 << 30);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "set");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "AlignedRows");
    assert_ok(abele_graph_map(graph, rows, 0) && abele_vertex_connect(vertex, "rows", odd_rows) &&
              abele_graph_map_vertex(graph, vertex, 1));
    abele_program *program = abele_program_execute(set);
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    assert_ok(executable);
    assert_fails(ab_ipu_plan_create(executable), ABELE_ERROR_OVERFLOW, "into rows", "2^24 pieces");
    abele_executable_release(executable);
    abele_graph_release(graph);
}

/* Each tile takes columns of others, some of which several take. */
static abele_executable *random_columns(generator *random)
{
    enum { TILES = 12, ROWS = 40, COLUMNS = 6 };
    abele_graph *graph = graph_for("ipu2", 1);
    const abele_tensor *from[TILES];
    for (size_t t = 0; t < TILES; t++) {
        from[t] = abele_graph_add_variable(graph, "from", ABELE_INT32, ABELE_DIMS(ROWS, COLUMNS));
        abele_graph_map(graph, from[t], t);
    }
    abele_program *program = abele_program_sequence(0, NULL);
    for (size_t c = 0; c < 5 * TILES; c++) {
        const size_t column = random_below(random, COLUMNS);
        const abele_tensor *source =
            abele_tensor_slice(from[random_below(random, TILES)], 1, column, column + 1);
        program = abele_program_append(
            program, abele_program_copy(source, vector_on(graph, "to", ABELE_INT32, ROWS, c % TILES)));
    }
    return compile_one(graph, program);
}

static const ab_ipu_phase *exchange_of(const ab_ipu_plan *plan)
{
    const ab_ipu_phase *phase = plan->stages.items->phases;
    assert_int_equal(plan->stages.count, 1);
    assert_int_equal(phase->kind, AB_PHASE_EXCHANGE);
    return phase;
}

static void a_summarised_exchange_has_the_traffic_of_its_schedule(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(10); seed++) {
        abele_executable *executable = random_columns(&(generator){seed});
        ab_ipu_plan *exact = ab_ipu_plan_create(executable), *rough = ab_ipu_plan_scheduling(executable, 100);
        const ab_ipu_phase *scheduled = exchange_of(exact), *summarised = exchange_of(rough);
        assert_true(!scheduled->is_summarised && summarised->is_summarised);
        assert_int_equal(summarised->bytes, scheduled->bytes);
        assert_in_range(summarised->cycles, scheduled->cycles / 2, scheduled->cycles * 5 / 4);
        assert_int_equal(summarised->schedule.tiles.count, scheduled->schedule.tiles.count);
        for (size_t t = 0; t < scheduled->schedule.tiles.count; t++) {
            assert_int_equal(summarised->schedule.tiles.items[t].words_received,
                             scheduled->schedule.tiles.items[t].words_received);
            const uint64_t code = exact->exchange_code[t].bytes;
            assert_in_range(rough->exchange_code[t].bytes, code * 3 / 4, code * 3 / 2);
        }
        ab_ipu_plan_destroy(rough);
        free_plan(exact);
    }
}

static void code_must_fit_in_region_0(void **state)
{
    for (size_t copies = 4000; copies <= 6000; copies += 2000) { /* each takes 24 bytes of the 131,072 */
        abele_graph *graph = graph_for("ipu1", 1);
        const abele_tensor *from = vector_on(graph, "from", ABELE_INT32, 1, 0),
                           *to = vector_on(graph, "to", ABELE_INT32, 1, 1);
        abele_program *program = abele_program_sequence(0, NULL);
        for (size_t c = 0; c < copies; c++)
            program = abele_program_append(program, abele_program_copy(from, to));
        ab_ipu_plan *plan = plan_of(graph, program);
        assert_true(plan->tiles[plan->fullest_tile].bytes < plan->parameters.memory_bytes);
        assert_int_equal(plan->overfull_tiles, copies == 4000 ? 0 : 2);
        char *message = plan->overfull_tiles ? ab_ipu_plan_describe_overflow(plan) : NULL;
        assert_true(!message || strstr(message, "code must fit in the 128 KiB of region 0"));
        free(message);
        free_plan(plan);
    }
}

static void a_long_chain_of_variables_takes_turns_at_two_addresses(void **state)
{
    enum { LINKS = 20000, BYTES = 64 };
    abele_graph *graph = small_graph(1);
    const abele_tensor *last = vector_on(graph, "input", ABELE_UINT8, BYTES, 0);
    abele_program *program = abele_program_sequence(0, NULL);
    for (size_t link = 0; link < LINKS; link++) {
        const abele_tensor *next = vector_on(graph, "link", ABELE_UINT8, BYTES, 0);
        program = abele_program_append(program, abele_program_copy(last, next));
        last = next;
    }
    ab_ipu_plan *plan = plan_of(graph, program);
    assert_int_equal(plan->tiles->occupied_bytes - plan->tiles->always_live_bytes, 2 * BYTES);
    free_plan(plan);
}

static void an_exponential_tree_is_planned_at_once(void **state)
{
    abele_graph *graph = small_graph(2);
    abele_program *program = abele_program_copy(add_ramp(graph, "a", 4, 1, 0), add_ramp(graph, "b", 4, 1, 1));
    for (size_t level = 0; level < 40; level++)
        program = abele_program_repeat(
            2, SEQUENCE(abele_program_retain(program), abele_program_sync(false), program));
    ab_ipu_plan *plan = plan_of(graph, program);
    assert_true(ab_ipu_estimate(plan, 0).cycles == UINT64_MAX);
    free_plan(plan);
}

int main(void)
{
    unsetenv("ABELE_MODE");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pivot_sends_as_it_receives),
        cmocka_unit_test(a_pivot_within_one_element_takes_turns),
        cmocka_unit_test(a_multicast_to_pairs_is_one_wide_send),
        cmocka_unit_test(broken_pairs_take_32_bits),
        cmocka_unit_test(scattered_and_sub_word_data_is_rearranged_on_tile),
        cmocka_unit_test(a_remote_input_comes_once_and_a_remote_output_only_goes),
        cmocka_unit_test(an_elementwise_operand_goes_to_the_tiles_of_the_output),
        cmocka_unit_test(a_sum_is_shared_among_the_tiles_of_its_input),
        cmocka_unit_test(a_large_input_travels_in_rounds),
        cmocka_unit_test(a_region_constraint_is_met_or_counted),
        cmocka_unit_test(write_undef_ends_a_life),
        cmocka_unit_test(a_chain_of_outputs_needs_two_buffers),
        cmocka_unit_test(an_overfull_tile_runs_unless_that_is_an_error),
        cmocka_unit_test(spreading_is_not_advised_when_every_tile_is_full),
        cmocka_unit_test(a_padded_field_with_billions_of_runs_is_refused),
        cmocka_unit_test(a_summarised_exchange_has_the_traffic_of_its_schedule),
        cmocka_unit_test(code_must_fit_in_region_0),
        cmocka_unit_test(a_long_chain_of_variables_takes_turns_at_two_addresses),
        cmocka_unit_test(an_exponential_tree_is_planned_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
