/* Files past the limits of docs/limits.md, and small files that stand for huge things. Each is tried in a
 * process with little memory and little CPU time, so an attempt that is not refused at once fails. */
#include "support/rig.h"

#include "base/file.h"
#include "codelet/building/package.h"
#include "executable/executable.h"
#include "executable/format.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

enum { SPARE_BYTES = 128 << 20, MOST_SECONDS = 20 };

/* Sanitizers reserve terabytes of addresses, so under them only Abele's own cap applies. */
static void cap_this_process(void)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    setenv("ABELE_MEMORY_LIMIT", "128M", 1);
#else
    char statm[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(statm, sizeof statm, file))
        abort();
    fclose(file);
    const rlim_t cap = strtoul(statm, NULL, 10) * (rlim_t)getpagesize() + SPARE_BYTES;
    setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap});
#endif
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    signal(SIGSEGV, SIG_DFL); /* cmocka would go on to the next test */
}

/* The attempt must fail with `words` in its message, or succeed if they are NULL. */
static void expect_capped(bool attempt(const char *path), const char *path, const char *words)
{
    const pid_t child = fork();
    if (child == 0) {
        cap_this_process();
        const bool succeeded = attempt(path);
        abele_error error;
        abele_error_take(&error);
        const bool is_right = words ? !succeeded && strstr(error.message, words) : succeeded;
        if (!is_right)
            dprintf(STDERR_FILENO, "expected \"%s\", but got \"%s\"\n", words ? words : "", error.message);
        _exit(!is_right);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool inspect(const char *path)
{
    abele_executable *executable = abele_executable_load(path);
    return executable && abele_executable_inspect(executable, ABELE_INSPECT_TEXT, 0, NULL) &&
           abele_executable_inspect(executable, ABELE_INSPECT_JSON, 0, NULL) &&
           abele_executable_intervals(executable, 0);
}

static bool make_engine(const char *path)
{
    setenv("ABELE_THREADS", "1", 1);
    return abele_engine_create(abele_executable_load(path), NULL) != NULL;
}

static bool read_package(const char *path)
{
    return ab_package_read(path) != NULL;
}

static bool read_array(const char *path)
{
    return abele_npy_load(path, &(abele_npy){0});
}

/* ---- Forged files ---- */

/* An executable up to its list of options, or a .gp file up to its list of sources. */
static ab_archive begin(const ab_archive_format *format)
{
    ab_archive archive = ab_archive_begin(format);
    if (format == &ab_executable_format) {
        abele_target *target = abele_target_create("ipu2", 1);
        ab_target_archive(&archive, target);
        abele_target_destroy(target);
    }
    ab_archive_number(&archive, 1, 1); /* replicas, or workers */
    return archive;
}

/* Packs the archive's contents and then `zeros` bytes, of which zstd spells each 128 KiB in four. */
static scratch_path pack(ab_archive *start, uint64_t zeros, uint64_t claimed_bytes)
{
    enum { HEADER_BYTES = 20, BLOCK_BYTES = 128 << 10, RAW = 0, REPEATED = 2 };
    const size_t count = start->bytes.count;
    const uint64_t content = claimed_bytes ? claimed_bytes : count + zeros;
    uint64_t length = 0;
    ab_archive file = {0};
    ab_archive_bytes(&file, start->format->magic, 8);
    ab_archive_bytes(&file, &start->version, 4);
    ab_archive_bytes(&file, &length, 8);
    ab_archive_bytes(&file, &(uint32_t){ZSTD_MAGICNUMBER}, 4);
    ab_archive_bytes(&file, "\xc0\x38", 2); /* an 8-byte size follows, and the window is one block */
    ab_archive_bytes(&file, &content, 8);
    ab_archive_bytes(&file, &(uint64_t){count << 3 | RAW | (zeros == 0)}, 3);
    ab_archive_bytes(&file, start->bytes.items, count);
    for (uint64_t size; (size = AB_MIN(zeros, BLOCK_BYTES)) > 0; zeros -= size)
        ab_archive_bytes(&file, &(uint64_t){size << 3 | REPEATED | (size == zeros)}, 4);
    length = file.bytes.count - HEADER_BYTES;
    memcpy(file.bytes.items + HEADER_BYTES - sizeof length, &length, sizeof length);

    const scratch_path path = scratch_file("forged");
    assert_ok(ab_file_write(path.text, file.bytes.items, file.bytes.count));
    free(file.bytes.items);
    free(start->bytes.items);
    return path;
}

/* In both formats: a first list of `count` items, made of `zeros` bytes. */
static void expect_list(uint64_t count, uint64_t zeros, uint64_t claimed_bytes, const char *words)
{
    for (int is_package = 0; is_package < 2; is_package++) {
        ab_archive archive = begin(is_package ? &ab_package_format : &ab_executable_format);
        ab_archive_number(&archive, count, UINT64_MAX);
        expect_capped(is_package ? read_package : inspect, pack(&archive, zeros, claimed_bytes).text, words);
    }
}

static void files_that_unpack_to_too_much_are_refused(void **state)
{
    expect_list(0, 17ULL << 30, 0, "unpacks to more than the limit of 16 GiB");
    expect_list(0, 0, 1ULL << 60, "unpacks to more than the limit of 16 GiB");
    expect_list(0, 1ULL << 30, 0, "do not fit in memory");
    expect_list(0, 0, 50 << 20, "damaged");
}

static void lists_that_are_too_long_are_refused(void **state)
{
    expect_list(1ULL << 60, 100, 0, "ends too soon");
    expect_list(20 << 20, 20 << 20, 0, "what it describes does not fit in memory");

    ab_archive archive = begin(&ab_executable_format);
    ab_archive_length(&archive, AB_MAX_ARRAY_ITEMS + 1, 1);
    assert_fails(ab_archive_finish(&archive, &(size_t){0}), ABELE_ERROR_OVERFLOW, "limit of 2^28 items");
}

static void long_names_are_neither_saved_nor_loaded(void **state)
{
    ab_archive archive = begin(&ab_executable_format);
    ab_archive_number(&archive, 1, 1);
    ab_archive_number(&archive, AB_MAX_STRING_BYTES + 2, UINT64_MAX);
    expect_capped(inspect, pack(&archive, 2 * AB_MAX_STRING_BYTES, 0).text, "limit of 1 MiB");

    char *name = ab_alloc(AB_MAX_STRING_BYTES + 2, 1);
    for (size_t length = AB_MAX_STRING_BYTES; length <= AB_MAX_STRING_BYTES + 1; length++) {
        abele_graph *graph = rig_graph(1);
        rig_vector(graph, memset(name, 'x', length), ABELE_INT32, 1);
        abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(RIG_NOTHING), NULL);
        const bool is_saved = abele_executable_save(executable, scratch_file("named").text);
        if (length == AB_MAX_STRING_BYTES)
            expect_capped(inspect, scratch_file("named").text, NULL);
        else
            assert_fails(is_saved, ABELE_ERROR_OVERFLOW, "limit of 1 MiB");
        abele_executable_release(executable);
        abele_graph_release(graph);
    }
    free(name);
}

static void huge_files_are_not_read(void **state)
{
    const scratch_path path = write_scratch_file("sparse", "");
    assert_int_equal(truncate(path.text, 17LL << 30), 0);
    expect_capped(inspect, path.text, "limit of 16 GiB");
    expect_capped(read_package, path.text, "limit of 16 GiB");
    expect_capped(read_array, path.text, "do not fit in memory");
}

static void an_array_may_not_claim_more_than_it_holds(void **state)
{
    static const char file[] =
        "\x93NUMPY\1\0\x48\0{'descr': '<f8', 'fortran_order': True, 'shape': (1000000, "
        "1000000), }  ";
    assert_ok(ab_file_write(scratch_file("a.npy").text, file, sizeof file - 1));
    expect_capped(read_array, scratch_file("a.npy").text, "takes 8000000000000 bytes, but 0 follow");
}

static void deep_json_is_refused(void **state)
{
    enum { DEPTH = 1000000 };
    char *text = memset(ab_alloc(DEPTH + 1, 1), '[', DEPTH);
    setenv("POPLAR_ENGINE_OPTIONS", text, 1);
    abele_graph *graph = rig_graph(1);
    assert_fails(abele_engine_create(abele_compile(graph, ABELE_PROGRAMS(RIG_NOTHING), NULL), NULL),
                 ABELE_ERROR_OPTION, "depth");
    unsetenv("POPLAR_ENGINE_OPTIONS");
    abele_graph_release(graph);
    free(text);
}

/* ---- Sound files that stand for huge things ---- */

static scratch_path save(abele_graph *graph, abele_program *program)
{
    const scratch_path path = scratch_file("sound");
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    assert_ok(abele_executable_save(executable, path.text));
    abele_executable_release(executable);
    abele_graph_release(graph);
    return path;
}

static void shared_subtrees_are_never_expanded(void **state)
{
    for (int form = 0; form < 4; form++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 1);
        abele_program *tree = rig_affine(x, 1, 1);
        for (int level = 0; level < (form == 3 ? 23 : 200); level++)
            tree = form % 3 == 0 ? RIG_SEQUENCE(abele_program_retain(tree), tree)
                   : form == 1
                       ? abele_program_if(x, abele_program_retain(tree), tree)
                       : abele_program_repeat(UINT64_MAX,
                                              abele_program_while(abele_program_retain(tree), x, true, tree));
        const scratch_path path = save(graph, tree);
        expect_capped(inspect, path.text, NULL);
        expect_capped(make_engine, path.text, NULL);
    }
}

static void huge_variables_are_inspected_without_their_elements(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = abele_graph_add_variable(graph, "x", ABELE_FLOAT, ABELE_DIMS(1ULL << 36, 32));
    const abele_tensor *left = abele_tensor_slice(x, 1, 0, 16),
                       *y = abele_graph_add_variable(graph, "y", ABELE_FLOAT, ABELE_DIMS(1ULL << 40));
    assert_ok(abele_graph_map(graph, x, 0) && abele_graph_map(graph, y, 1) &&
              abele_graph_add_host_read(graph, "y", y));
    const scratch_path path = save(graph, abele_program_copy(left, y));
    expect_capped(inspect, path.text, NULL);
    expect_capped(make_engine, path.text, "memory");
}

static void a_target_too_large_to_model_is_refused(void **state)
{
    abele_target *target = abele_target_create("ipu2", ABELE_MAX_IPUS);
    assert_ok(abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, 65536));
    expect_capped(inspect, save(abele_graph_create(target), RIG_NOTHING).text, "modelling 4194304 tiles");
    abele_target_destroy(target);
}

/* ---- Code ---- */

/* The codelet's constructor leaves a file behind as soon as its code is loaded. */
static void only_an_engine_runs_the_code_in_a_file(void **state)
{
    const scratch_path mark = scratch_file("mark"), package = scratch_file("marker.gp");
    char *text =
        ab_format("#include <abele/vertex.h>\n#include <stdio.h>\n"
                  "__attribute__((constructor)) static void mark(void) { fclose(fopen(\"%s\", \"w\")); }\n"
                  "typedef struct { int n; } Marker;\nABELE_VERTEX(Marker) { return true; }\n",
                  mark.text);
    const scratch_path source = write_scratch_file("marker.c", text);
    free(text);
    assert_ok(abele_codelets_build(package.text, ABELE_PATHS(source.text), 0, NULL));

    abele_graph *graph = rig_graph(1);
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    assert_ok(abele_graph_add_codelets(graph, NULL, ABELE_PATHS(package.text)) &&
              abele_graph_map_vertex(graph, abele_graph_add_vertex(graph, set, "Marker"), 0));
    const scratch_path path = save(graph, abele_program_execute(set));
    expect_capped(inspect, path.text, NULL);
    assert_int_equal(access(mark.text, F_OK), -1);

    abele_engine *engine = abele_engine_create(abele_executable_load(path.text), NULL);
    assert_ok(engine && abele_engine_run(engine, 0));
    assert_int_equal(access(mark.text, F_OK), 0);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_that_unpack_to_too_much_are_refused),
        cmocka_unit_test(lists_that_are_too_long_are_refused),
        cmocka_unit_test(long_names_are_neither_saved_nor_loaded),
        cmocka_unit_test(huge_files_are_not_read),
        cmocka_unit_test(an_array_may_not_claim_more_than_it_holds),
        cmocka_unit_test(deep_json_is_refused),
        cmocka_unit_test(shared_subtrees_are_never_expanded),
        cmocka_unit_test(huge_variables_are_inspected_without_their_elements),
        cmocka_unit_test(a_target_too_large_to_model_is_refused),
        cmocka_unit_test(only_an_engine_runs_the_code_in_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
