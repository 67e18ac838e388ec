#include "support/every_step.h"
#include "support/rig.h"

#include "base/file.h"
#include "executable/format.h"
#include "executable/validate.h"

#include <unistd.h>

static uint8_t *encode_sample(size_t *size)
{
    abele_executable *executable = every_step_compile();
    uint8_t *file = abele_executable_encode(executable, size);
    abele_executable_release(executable);
    assert_ok(file);
    return file;
}

/* ---- Round trips ---- */

static void every_kind_of_step_survives_a_file(void **state)
{
    abele_executable *original = every_step_compile();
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
        const bool ran = every_step_run(engine, out);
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
    abele_executable *executable = every_step_compile();
    assert_fails(abele_executable_save(executable, scratch_file("absent/a.exe").text), ABELE_ERROR_FILE,
                 "absent/a.exe");
    abele_executable_release(executable);
}

/* The sample's contents, unpacked. */
static uint8_t *sample_payload(size_t *size)
{
    uint8_t *file = encode_sample(size);
    ab_archive archive;
    assert_ok(ab_archive_open(&archive, &ab_executable_format, NULL, file, *size, NULL));
    free(file);
    *size = archive.bytes.count;
    return archive.bytes.items;
}

/* Packs the contents with a good checksum, so that they reach the parser. */
static abele_executable *decode_payload(const uint8_t *payload, size_t size)
{
    ab_archive archive = ab_archive_begin(&ab_executable_format);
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

static void a_step_cannot_hold_itself(void **state)
{
    size_t size;
    uint8_t *file = encode_sample(&size);
    abele_executable *executable = abele_executable_decode(file, size, NULL);
    const ab_step *loop = find_step(executable, AB_STEP_REPEAT);
    *(size_t *)loop->children = (size_t)(loop - executable->steps.items);
    void *damaged = abele_executable_encode(executable, &size);
    assert_fails(abele_executable_decode(damaged, size, NULL), ABELE_ERROR_FILE, "does not come before it");
    abele_executable_release(executable);
    free(damaged);
    free(file);
}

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
        ran += engine && ends_soon(executable) && every_step_run(engine, (int32_t[12]){0});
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
        cmocka_unit_test(a_step_cannot_hold_itself),
        cmocka_unit_test(validation_says_what_is_wrong),
        cmocka_unit_test(a_mutated_file_is_refused_or_runs_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
