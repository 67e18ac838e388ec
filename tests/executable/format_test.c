#include "support/rig.h"

#include "base/file.h"
#include "executable/validate.h"

#include <unistd.h>

static const ab_archive_format container = {"ABELEEXE", 1, "executable"};

/* ---- A sample with one of everything ---- */

typedef struct {
    ABELE_INPUT_ROWS(int32_t) rows;
    ABELE_STATE_VECTOR(int32_t) weights;
    ABELE_INOUT_SCALAR(int32_t) total;
} Weigh;

ABELE_VERTEX(Weigh)
{
    for (unsigned y = 0; y < self->rows.size && y < self->weights.size; y++)
        for (unsigned x = 0; x < ABELE_ROW_SIZE(self->rows, y); x++)
            *self->total.data =
                (int32_t)((int64_t)ABELE_ROW(self->rows, y)[x] * self->weights.data[y] + *self->total.data);
    return true;
}

static bool plan_fill(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->operand_count != 1 || call->operands[0].type != ABELE_INT32 ||
        call->parameter_bytes != sizeof(int32_t)) {
        abele_error_raise(ABELE_ERROR_ARGUMENT, "fill takes one tensor and one integer");
        return false;
    }
    plan->chunks[0] = 1;
    return true;
}

static bool run_fill(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    if (call->operands[0].count > 0)
        *(int32_t *)call->operands[0].data = *(const int32_t *)call->parameters;
    return true;
}

static abele_program *weigh(abele_graph *graph, const abele_tensor *x, const abele_tensor *total)
{
    assert_ok(ABELE_REGISTER(Weigh, ABELE_FIELD(Weigh, rows), ABELE_FIELD(Weigh, weights),
                             ABELE_FIELD(Weigh, total)));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "weigh");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Weigh");
    assert_ok(abele_graph_map_vertex(graph, vertex, 1) && abele_vertex_connect(vertex, "total", total) &&
              abele_vertex_connect_row(vertex, "rows", 0, abele_tensor_slice(x, 0, 0, 1)) &&
              abele_vertex_connect_row(vertex, "rows", 1, abele_tensor_subsample(x, 0, 2)) &&
              abele_vertex_set(vertex, "weights", (abele_values){ABELE_INT32, 2, (int32_t[]){3, 5}}) &&
              abele_vertex_set_estimate(vertex, (abele_estimate){7, 8}));
    return abele_program_execute(set);
}

/* Program 0 has every step that ends, and program 1 the rest. */
static abele_executable *sample(void)
{
    assert_ok(abele_kernel_register(&(abele_kernel){sizeof(abele_kernel), "fill", 1, plan_fill, run_fill}));
    abele_graph *graph = rig_graph(2);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 6),
                       *n = rig_vector(graph, "n", ABELE_INT32, 1);
    const abele_tensor *stamp = rig_vector(graph, "stamp", ABELE_UINT32, 2),
                       *replica = abele_graph_add_replica_index(graph, "replica");
    const abele_tensor *matrix = abele_tensor_reshape(x, ABELE_DIMS(2, 3)),
                       *tail = abele_tensor_slice(x, 0, 4, 6);
    assert_ok(
        abele_graph_map(graph, replica, 2) && abele_graph_map(graph, tail, 3) &&
        abele_graph_random_state(graph) &&
        abele_graph_set_initial(graph, x, (abele_values){ABELE_INT32, 6, (int32_t[]){1, 2, 3, 4, 5, 6}}));
    const abele_remote_buffer *buffer = abele_graph_add_remote_buffer(graph, "buffer", ABELE_INT32, 2, 3);
    const abele_host_argument argument = {ABELE_INT32, 1};
    const abele_host_function *function =
        abele_graph_add_host_function(graph, "negate", 1, &argument, 1, &argument);

    abele_program *choice = abele_program_switch(replica, rig_affine(n, 1, 10));
    assert_ok(abele_program_add_case(&choice, 1, rig_affine(n, 1, 20)));
    abele_program *steps = RIG_SEQUENCE(
        abele_program_receive(abele_graph_add_stream(graph, "in", ABELE_STREAM_BROADCAST, ABELE_INT32, 1), n),
        abele_program_copy(abele_tensor_transpose(matrix), x), abele_program_sync(true),
        abele_program_count_cycles(abele_program_repeat(2, weigh(graph, x, abele_tensor_index(x, 5))), stamp),
        abele_program_cycle_stamp(stamp), abele_program_write_undef(stamp),
        abele_program_if(replica, rig_affine(x, 2, 1), rig_affine(tail, 3, 0)), choice,
        abele_program_store_rows(tail, buffer, replica),
        abele_program_kernel("fill", 1, &(abele_operand){tail, ABELE_OPERAND_UPDATE}, &(int32_t){77},
                             sizeof(int32_t)),
        abele_program_load_rows(buffer, replica, abele_tensor_slice(x, 0, 1, 3)),
        abele_program_call_host(function, ABELE_TENSORS(n), ABELE_TENSORS(n)),
        abele_program_collective((abele_collective){.reduction = ABELE_REDUCE_MIN}, n,
                                 abele_tensor_slice(x, 0, 0, 1)),
        abele_program_print("matrix", matrix, NULL),
        abele_program_send(x, abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_INT32, 6)));
    abele_program *countdown = RIG_SEQUENCE(abele_program_while(RIG_NOTHING, n, true, rig_affine(n, 1, 1)),
                                            abele_program_abort("done", ABELE_TENSORS(n)));
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 1, .options = &(abele_option){"abele.threads", "1"}};
    abele_executable *executable =
        abele_compile(graph, ABELE_PROGRAMS(abele_program_named(steps, "steps"), countdown), &settings);
    abele_graph_release(graph);
    assert_ok(executable);
    return executable;
}

static bool negate(void *context, size_t input_count, const void *const *inputs, size_t output_count,
                   void *const *outputs)
{
    *(int32_t *)outputs[0] = (int32_t) - (int64_t) * (const int32_t *)inputs[0];
    return true;
}

/* Connects the sample and runs program 0. */
static bool run_sample(abele_engine *engine, int32_t out[12])
{
    static int32_t in = 4;
    const abele_host_callback callback = {.call = negate};
    return abele_engine_connect_buffer(engine, "in", &in, sizeof in) &&
           abele_engine_connect_buffer(engine, "out", out, 48) &&
           abele_engine_connect_function(engine, "negate", 0, callback) &&
           abele_engine_connect_function(engine, "negate", 1, callback) && abele_engine_run(engine, 0);
}

static uint8_t *encode_sample(size_t *size)
{
    abele_executable *executable = sample();
    uint8_t *file = abele_executable_encode(executable, size);
    abele_executable_release(executable);
    assert_ok(file);
    return file;
}

/* ---- Round trips ---- */

static void every_kind_of_step_survives_a_file(void **state)
{
    abele_executable *original = sample();
    unsigned kinds = 0;
    for (size_t i = 0; i < original->steps.count; i++)
        kinds |= 1U << original->steps.items[i].kind;
    assert_int_equal(kinds, (2U << AB_STEP_COLLECTIVE) - 1);

    assert_ok(abele_executable_save(original, scratch_file("sample.exe").text));
    abele_executable *const executables[] = {original,
                                             abele_executable_load(scratch_file("sample.exe").text)};
    for (size_t i = 0; i < 2; i++) {
        abele_engine *engine = abele_engine_create(executables[i], NULL);
        int32_t out[12];
        rig_capture_stderr();
        const bool ran = run_sample(engine, out);
        const char *printed = rig_captured_stderr();
        assert_ok(ran);
        assert_memory_equal(out, ((int32_t[]){-24, 9, 216, 5, 77, 216, -24, 7, 145, 11, 77, 145}),
                            sizeof out);
        assert_non_null(strstr(printed, "matrix: [\n [-24   9 216]\n [  5  77 216]\n]\n"));
        assert_fails(abele_engine_run(engine, 1), ABELE_ERROR_RUNTIME, "done: [0]");
        abele_engine_destroy(engine);
    }
}

static void what_is_decoded_encodes_to_the_same_bytes(void **state)
{
    size_t size, used, second_size;
    uint8_t *file = encode_sample(&size);
    file = ab_resize(file, size + 3, 1);
    assert_fails(abele_executable_decode(file, size + 3, NULL), ABELE_ERROR_FILE, "3 bytes follow");
    abele_executable *executable = abele_executable_decode(file, size + 3, &used);
    uint8_t *second = abele_executable_encode(executable, &second_size);
    assert_ok(second);
    assert_true(used == size && second_size == size);
    assert_memory_equal(file, second, size);
    assert_string_equal(executable->options.items[0].key, "abele.threads");
    abele_executable_release(executable);
    free(file);
    free(second);
}

static void a_file_carries_its_codelets(void **state)
{
    const scratch_path source = write_scratch_file(
        "pair.c", "#include <abele/vertex.h>\n"
                  "typedef struct { ABELE_INOUT_SCALAR(int) x; } Double;\n"
                  "typedef struct { ABELE_INOUT_SCALAR(int) x; } Square;\n"
                  "ABELE_VERTEX(Double) { *self->x.data *= 2; return true; }\n"
                  "ABELE_VERTEX(Square) { *self->x.data *= *self->x.data; return true; }\n");
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 1);
    assert_ok(abele_graph_add_codelets(graph, NULL, ABELE_PATHS(source.text)));
    abele_program *program = rig_affine(x, 1, 3);
    for (int i = 0; i < 2; i++) {
        abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, i ? "Double" : "Square");
        assert_ok(abele_graph_map_vertex(graph, vertex, 0) && abele_vertex_connect(vertex, "x", x));
        program = abele_program_append(program, abele_program_execute(set));
    }
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    assert_ok(abele_executable_save(executable, scratch_file("pair.exe").text));
    abele_executable_release(executable);
    abele_graph_release(graph);
    assert_int_equal(unlink(source.text), 0);

    abele_engine *engine = abele_engine_create(abele_executable_load(scratch_file("pair.exe").text), NULL);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "x", 18);
    abele_engine_destroy(engine);
}

/* ---- Damage ---- */

static void errors_name_the_file(void **state)
{
    assert_fails(abele_executable_load(scratch_file("absent.exe").text), ABELE_ERROR_FILE, "absent.exe");
    assert_fails(abele_executable_load(write_scratch_file("text.exe", "not an executable").text),
                 ABELE_ERROR_FILE, "text.exe", "not an Abele executable");
    abele_executable *executable = sample();
    assert_fails(abele_executable_save(executable, scratch_file("absent/a.exe").text), ABELE_ERROR_FILE,
                 "absent/a.exe");
    abele_executable_release(executable);
}

/* The sample's contents, unpacked. */
static uint8_t *sample_payload(size_t *size)
{
    uint8_t *file = encode_sample(size);
    ab_archive archive;
    assert_ok(ab_archive_open(&archive, &container, NULL, file, *size, NULL));
    free(file);
    *size = archive.bytes.count;
    return archive.bytes.items;
}

/* Packs the contents with a good checksum, so that they reach the parser. */
static abele_executable *decode_payload(const uint8_t *payload, size_t size)
{
    ab_archive archive = ab_archive_begin(&container);
    ab_archive_bytes(&archive, payload, size);
    void *file = ab_archive_finish(&archive, &size);
    abele_executable *executable = abele_executable_decode(file, size, NULL);
    free(file);
    return executable;
}

static void every_truncation_is_refused(void **state)
{
    size_t size;
    uint8_t *file = encode_sample(&size);
    for (size_t kept = 0; kept < size; kept++)
        assert_fails(abele_executable_decode(file, kept, NULL), ABELE_ERROR_FILE, "executable");
    uint8_t *payload = sample_payload(&size);
    for (size_t kept = 0; kept < size; kept++)
        assert_fails(decode_payload(payload, kept), ABELE_ERROR_FILE, "damaged");
    free(file);
    free(payload);
}

static ab_step *find_step(abele_executable *executable, ab_step_kind kind)
{
    ab_step *step = executable->steps.items;
    while (step->kind != kind)
        step++;
    return step;
}

/* Sets one member of `e`, a fresh copy of `file`, and expects validation to say `words`. */
#define assert_invalid(member, value, words)                                                                 \
    do {                                                                                                     \
        abele_executable *e = abele_executable_decode(file, size, NULL);                                     \
        __typeof__(member) bad = (value);                                                                    \
        memcpy((void *)&(member), &bad, sizeof bad);                                                         \
        assert_fails(ab_executable_validate(e), ABELE_ERROR_FILE, words);                                    \
        abele_executable_release(e);                                                                         \
    } while (0)

static void validation_says_what_is_wrong(void **state)
{
    size_t size;
    uint8_t *file = encode_sample(&size);
    assert_invalid(e->replica_count, 3, "3 replicas");
    assert_invalid(e->variables.items[0].placements[0].tile, 4,
                   "variable 0 is on a tile that does not exist");
    assert_invalid(e->variables.items[0].placements[0].block.offset, 1, "each element on one tile");
    assert_invalid(e->host_reads.items[0].view.blocks[0].offset, 1, "host read 0 reaches outside a variable");
    assert_invalid(e->host_reads.items[0].view.blocks[0].axes[0].stride, INT64_MAX, "outside a variable");
    assert_invalid(e->sets.items[0].vertices[0].fields[0].row_count, SIZE_MAX, "number of rows");
    assert_invalid(e->vertex_types.items[0].fields[0].offset, SIZE_MAX - 1, "outside the struct");
    assert_invalid(find_step(e, AB_STEP_COPY)->moves[0].source.place, 6, "copies to outside");
    assert_invalid(find_step(e, AB_STEP_REPEAT)->children[0], e->steps.count - 1, "does not come before it");
    assert_invalid(find_step(e, AB_STEP_SEND)->kind, AB_STEP_RECEIVE, "wrong direction");
    assert_invalid(find_step(e, AB_STEP_COLLECTIVE)->collective->stride, 2, "groups");
    free(file);
}

/* Whether the executable is worth running in a test: a changed count can make a sound one run for ever. */
static bool ends_soon(const abele_executable *executable)
{
    size_t whiles = 0;
    for (size_t i = 0; i < executable->steps.count; i++) {
        const ab_step *step = &executable->steps.items[i];
        if (step->kind == AB_STEP_REPEAT && step->number > 100)
            return false;
        whiles += step->kind == AB_STEP_WHILE && i < executable->programs.items[0];
    }
    return whiles == 0;
}

static void mutate(uint8_t *payload, size_t *size, generator *random)
{
    enum { LONGEST_NUMBER = 9 };
    const size_t at = random_below(random, *size), kind = random_below(random, 8);
    if (kind == 0) { /* makes the number here a huge one */
        const size_t added = 1 + random_below(random, LONGEST_NUMBER);
        memmove(payload + at + added, payload + at, *size - at);
        memset(payload + at, random_below(random, 2) ? 0xff : 0x80, added);
        *size += added;
    } else {
        payload[at] = (uint8_t)(kind == 1  ? random_bits(random)
                                : kind < 5 ? random_below(random, 8)
                                           : payload[at] + random_below(random, 5) - 2);
    }
}

static void a_mutated_file_is_refused_or_runs_safely(void **state)
{
    size_t size, refused = 0, ran = 0;
    uint8_t *payload = sample_payload(&size), *mutant = ab_alloc(size + 32, 1);
    for (size_t seed = 0; seed < seed_count(5000); seed++) {
        generator random = {seed};
        size_t mutant_size = size;
        memcpy(mutant, payload, size);
        for (size_t changes = 1 + random_below(&random, 2); changes > 0; changes--)
            mutate(mutant, &mutant_size, &random);

        abele_executable *executable = decode_payload(mutant, mutant_size);
        if (!executable) {
            assert_int_equal(abele_error_take(NULL), ABELE_ERROR_FILE);
            refused++;
            continue;
        }
        /* The mutant's prints are of no interest, but a sanitizer's report, which bypasses stdio, is. */
        FILE *real_stderr = stderr;
        stderr = fopen("/dev/null", "w");
        abele_engine *engine = abele_engine_create(executable, NULL);
        ran += engine && ends_soon(executable) && run_sample(engine, (int32_t[12]){0});
        abele_free(abele_engine_summary(engine));
        abele_engine_destroy(engine);
        abele_error_take(NULL);
        fclose(stderr);
        stderr = real_stderr;
    }
    assert_true(refused > 1000 && ran > 200);
    free(payload);
    free(mutant);
}

int main(void)
{
    setenv("ABELE_LOG_LEVEL", "off", 1); /* mutants have misspelt options */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_step_survives_a_file),
        cmocka_unit_test(what_is_decoded_encodes_to_the_same_bytes),
        cmocka_unit_test(a_file_carries_its_codelets),
        cmocka_unit_test(errors_name_the_file),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(validation_says_what_is_wrong),
        cmocka_unit_test(a_mutated_file_is_refused_or_runs_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
