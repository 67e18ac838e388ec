/* Sources on disk, .gp files, linking, popc and the cache. */
#include "base/file.h"
#include "codelet/rig.h"

#include "codelet/building/package.h"
#include "codelet/toolchain/programs.h"
#include "codelet/worker_code.h"

#include <glob.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define C_VERTEX(name, value)                                                                                \
    "typedef struct { ABELE_OUTPUT_SCALAR(int) out; } " name ";\n"                                           \
    "ABELE_VERTEX(" name ") { *self->out.data = " value "; return true; }\n"

static bool add_file(ab_catalog *catalog, const char *flags, scratch_path path)
{
    return ab_catalog_add_files(catalog, flags, 1, (const char *[]){path.text});
}

static int result_of_file(size_t workers, const char *flags, scratch_path path)
{
    ab_catalog *catalog = ab_catalog_create(workers);
    assert_ok(add_file(catalog, flags, path));
    assert_ok(add_file(catalog, flags, path));
    const int result = result_of(catalog, "V");
    ab_catalog_destroy(catalog);
    return result;
}

static scratch_path write_nested_file(const char *name, const char *contents)
{
    ab_make_parents(scratch_file(name).text, 0700);
    return write_scratch_file(name, contents);
}

static void a_package_outlives_its_sources(void **state)
{
    const scratch_path header = write_nested_file("own headers/n.h", "#define N (M + 100)\r\n");
    const scratch_path near = write_nested_file("up.h", "enum { UP = 2000 };\n");
    const scratch_path source =
        write_nested_file("sub/v.cpp", "\xef\xbb\xbf#include <n.h>\r\n#include \"../up.h\"\r\n" POPLAR
                                       "struct V : Vertex { Output<int> out; void compute() { *out = UP + N "
                                       "+ MultiVertex::numWorkers(); } };\r\n");
    const scratch_path package = scratch_file("v.gp"), directory = scratch_file("own headers");
    assert_ok(abele_codelets_build(package.text, ABELE_PATHS(source.text),
                                   ABELE_PATHS("-I", directory.text, "-DM=30", "-O0")));
    assert_int_equal(unlink(header.text) | unlink(near.text) | unlink(source.text), 0);

    setenv("ABELE_CLANG", "no-such-compiler", 1);
    assert_int_equal(result_of_file(6, NULL, package), 2136);
    ab_catalog *catalog = ab_catalog_create(1);
    assert_fails(add_file(catalog, NULL, package), ABELE_ERROR_CODELET, "no-such-compiler", "ABELE_CLANG");
    unsetenv("ABELE_CLANG");
    assert_ok(add_file(catalog, NULL, package));
    assert_int_equal(result_of(catalog, "V"), 2131);

    /* As if it came from another machine, whose code is of no use here. */
    ab_linked *linked = &ab_catalog_find(catalog, "V")->module->linked;
    linked->machine.low++;
    linked->code.size = 10;
    assert_int_equal(result_of(catalog, "V"), 2131);
    ab_catalog_destroy(catalog);
}

static void files_link_and_share_globals(void **state)
{
    const scratch_path user = write_scratch_file("user.c", "int bump(void);\n" C_VERTEX("V", "bump()"));
    const scratch_path owner =
        write_scratch_file("owner.c", "int n = 4; int bump(void) { return ++n; }\n" C_VERTEX("Reads", "n"));
    const scratch_path first = scratch_file("user.gp"), second = scratch_file("owner.gp"),
                       both = scratch_file("both.gp");
    assert_ok(abele_codelets_build(first.text, ABELE_PATHS(user.text), 0, NULL));
    assert_ok(abele_codelets_build(second.text, ABELE_PATHS(owner.text), 0, NULL));
    assert_ok(abele_codelets_build(both.text, ABELE_PATHS(first.text, second.text, first.text), 0, NULL));
    assert_int_equal(result_of_file(WORKERS, NULL, both), 5);

    ab_catalog *catalog = ab_catalog_create(WORKERS);
    assert_ok(add_file(catalog, NULL, first));
    assert_fails(linked_type(catalog, "V"), ABELE_ERROR_LINK, "'V'", "user.c", "'bump'");
    assert_ok(add_file(catalog, NULL, second));
    assert_int_equal(result_of(catalog, "V"), 5);
    assert_int_equal(linked_type(catalog, "V")->traits, AB_TRAIT_GLOBALS);
    assert_ptr_equal(linked_type(catalog, "V")->module, linked_type(catalog, "Reads")->module);
    ab_catalog_destroy(catalog);
}

static void files_may_have_any_name(void **state)
{
    const scratch_path source = write_scratch_file("v.inc", C_VERTEX("V", "3")),
                       package = scratch_file("v.o");
    assert_fails(abele_codelets_build(package.text, ABELE_PATHS(source.text), 0, NULL), ABELE_ERROR_FILE,
                 "-x");
    assert_ok(abele_codelets_build(package.text, ABELE_PATHS(source.text), ABELE_PATHS("-x", "c")));
    assert_int_equal(result_of_file(WORKERS, NULL, package), 3);
}

static void usual_code_passes_strict_warnings(void **state)
{
    ab_catalog *catalog = catalog_of(
        "-Wall -Wextra -Werror -Wdouble-promotion -Wold-style-cast", "strict.cpp",
        POPLAR "struct [[poplar::constraint(\"elem(*a) != elem(*b)\")]] [[poplar::constraint(\"region(*b) != "
               "region(*a)\")]]\n"
               "V : Vertex { InOut<Vector<half>> a, b;\n"
               "  void compute() { __builtin_assume(a.size() > 1); a[0] = half2{b[0], b[1]}[1]; } };\n");
    const ab_vertex_type *type = ab_catalog_find(catalog, "V");
    assert_int_equal(type->constraint_count, 2);
    ab_catalog_destroy(catalog);
}

static void mistakes_are_named(void **state)
{
    ab_catalog *catalog = ab_catalog_create(WORKERS);
    const scratch_path good = write_scratch_file("good.c", C_VERTEX("V", "1"));
    write_scratch_file("broken.h", "\n\nint f(void) { return nonesuch; }\n");
    const scratch_path broken = write_scratch_file("broken.c", "#include \"broken.h\"\n");
    assert_fails(ab_catalog_add_files(catalog, NULL, ABELE_PATHS(good.text, broken.text)),
                 ABELE_ERROR_CODELET, scratch_file("broken.h:3:").text, "nonesuch");
    assert_null(ab_catalog_lookup(catalog, "V"));
    assert_fails(ab_catalog_add_text(catalog, NULL, "t.c", "\n#include <absent.h>\n"), ABELE_ERROR_CODELET,
                 "t.c:2:", "absent.h");
    assert_fails(ab_catalog_add_text(catalog, "-Wall -Werror", "t.c", "void f(void) { int idle; }"),
                 ABELE_ERROR_CODELET, "idle");
    assert_fails(
        ab_catalog_add_text(
            catalog, NULL, "t.cpp",
            POPLAR
            "struct [[poplar::constraint(\"elem(*in) != elem(*ni)\")]] V : Vertex { Input<int> in; };"),
        ABELE_ERROR_CODELET, "'V'", "'ni'", "did you mean 'in'");
    assert_fails(ab_catalog_add_text(catalog, NULL, "t.cpp",
                                     POPLAR "struct [[poplar::constraint(\"elem(*in\")]] V : Vertex {};"),
                 ABELE_ERROR_CODELET, "malformed");
    assert_fails(add_file(catalog, "--fast", good), ABELE_ERROR_OPTION, "'--fast'");
    assert_fails(add_file(catalog, "-I", good), ABELE_ERROR_OPTION, "needs a value");
    assert_fails(add_file(catalog, "--target=ipu2,gpu", good), ABELE_ERROR_OPTION, "'gpu'");
    assert_fails(add_file(catalog, "-fno-such-thing", good), ABELE_ERROR_CODELET, "-fno-such-thing");
    assert_fails(add_file(catalog, "-march=pentium", good), ABELE_ERROR_OPTION, "x86-64-v3");
    assert_fails(add_file(catalog, "-S", good), ABELE_ERROR_OPTION, "listing");
    assert_fails(add_file(catalog, NULL, scratch_file("v.ll")), ABELE_ERROR_UNSUPPORTED, "v.ll",
                 "its source");
    assert_fails(add_file(catalog, NULL, scratch_file("absent.cpp")), ABELE_ERROR_FILE, "absent.cpp");
    assert_fails(add_file(catalog, NULL, write_scratch_file("sdk.gp", "!<arch>\n")), ABELE_ERROR_FILE,
                 "sdk.gp");
    assert_fails(abele_codelets_build(good.text, ABELE_PATHS(good.text), 0, NULL), ABELE_ERROR_ARGUMENT,
                 "replace");
    assert_ok(add_file(catalog, NULL, write_scratch_file("EMPTY.CPP", "")));
    assert_fails(ab_catalog_find(catalog, "V"), ABELE_ERROR_UNKNOWN_VERTEX, "'V'", "define no vertex types");
    ab_catalog_destroy(catalog);
}

static void damage_inside_a_module_is_survived(void **state)
{
    static const ab_archive_format format = {"ABELETST", 1, "module"};
    ab_catalog *catalog = catalog_of(NULL, "v.c", C_VERTEX("V", "1"));
    ab_archive written = ab_archive_begin(&format);
    ab_module_archive(&written, ab_catalog_find(catalog, "V")->module);
    size_t refused = 0;
    for (size_t at = 0; at < AB_MIN(written.bytes.count, 600); at++) {
        ab_archive damaged = written;
        damaged.reading = true;
        damaged.bytes.items[at] ^= 0x55;
        ab_module *module = ab_module_archive(&damaged, NULL);
        for (size_t i = 0; module && i < ab_module_type_count(module); i++)
            assert_null(ab_layout_fault(&module->arena, ab_module_type(module, i)));
        refused += module == NULL;
        ab_module_release(module);
        damaged.bytes.items[at] ^= 0x55;
    }
    assert_true(refused > 10);
    free(written.bytes.items);

    /* Only abele-ir reads the bitcode. */
    ab_module *module = ab_catalog_find(catalog, "V")->module;
    module->linked.bitcode.size = module->linked.bitcode.size / 8 * 4;
    ab_worker_code code;
    assert_fails(ab_worker_code_build(module, &module->arena, &code), ABELE_ERROR_LINK,
                 "stored bitcode of 'v.c'");
    ab_catalog_destroy(catalog);
}

static pid_t start_popc(const char *const *arguments)
{
    pid_t process;
    assert_int_equal(
        posix_spawn(&process, BUILD_DIR "/bin/popc", NULL, NULL, (char *const *)arguments, environ), 0);
    return process;
}

static int exit_status(pid_t process)
{
    int status;
    waitpid(process, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

#define START_POPC(...) start_popc((const char *[]){"popc", __VA_ARGS__, NULL})

static void *add_on_thread(void *path)
{
    ab_catalog *catalog = ab_catalog_create(WORKERS);
    const bool added = add_file(catalog, "-DN=8", *(scratch_path *)path);
    ab_catalog_destroy(catalog);
    return added ? path : NULL;
}

static void threads_and_processes_fill_one_cache(void **state)
{
    scratch_path source = write_scratch_file("race.c", C_VERTEX("V", "N"));
    const scratch_path package = scratch_file("race.gp");
    const pid_t popc = START_POPC("--target", "cpu,ipu2", source.text, "-D", "N=8", "-o", package.text);
    pthread_t thread;
    pthread_create(&thread, NULL, add_on_thread, &source);
    assert_int_equal(result_of_file(WORKERS, "-DN=8", source), 8);
    void *result;
    pthread_join(thread, &result);
    assert_non_null(result);
    assert_int_equal(exit_status(popc), 0);
    assert_int_equal(result_of_file(WORKERS, NULL, package), 8);
    assert_int_equal(exit_status(START_POPC("--fast", source.text)), 1);
}

static void assert_listing_has(const char *flag, scratch_path source, const char *expected)
{
    const scratch_path listing = scratch_file("listing");
    assert_int_equal(exit_status(START_POPC(flag, source.text, "-o", listing.text)), 0);
    size_t size;
    char *text = ab_file_read(listing.text, &size);
    assert_true(text && strlen(text) == size && strstr(text, "abele_run_") && strstr(text, expected));
    free(text);
}

static void popc_lists_the_code(void **state)
{
    const scratch_path source = write_scratch_file("listed.c", C_VERTEX("V", "12345"));
    assert_listing_has("-S", source, "12345");
    assert_listing_has("--emit-llvm", source, "store i32 12345");
    assert_listing_has("--S", source, "12345");
}

static void headers_that_only_an_ipu_reads_are_followed(void **state)
{
    const scratch_path package = scratch_file("only.gp");
    const scratch_path source =
        write_scratch_file("only.c", "#ifdef __IPU__\n#include \"only.h\"\n" C_VERTEX("V", "N") "#endif\n");
    write_scratch_file("only.h", "#define N 1\n");
    assert_int_equal(result_of_file(WORKERS, NULL, source), 1);
    const scratch_path header = write_scratch_file("only.h", "#define N 2\n");
    assert_int_equal(result_of_file(WORKERS, NULL, source), 2);

    assert_ok(abele_codelets_build(package.text, ABELE_PATHS(source.text), 0, NULL));
    assert_int_equal(unlink(header.text) | unlink(source.text), 0);
    ab_catalog *catalog = ab_catalog_create(WORKERS);
    assert_ok(add_file(catalog, NULL, package));
    ab_catalog_find(catalog, "V")->module->linked.machine.low++;
    assert_int_equal(result_of(catalog, "V"), 2);
    ab_catalog_destroy(catalog);
}

static void what_the_preprocessor_does_not_list_is_read_again(void **state)
{
    const scratch_path mended = write_scratch_file(
        "mended.c", "#ifdef __IPU__\n#include \"mended.h\"\n" C_VERTEX("V", "N") "#endif\n");
    write_scratch_file("mended.h", "#error not yet\n");
    ab_catalog *catalog = ab_catalog_create(WORKERS);
    assert_ok(add_file(catalog, NULL, mended));
    assert_null(ab_catalog_lookup(catalog, "V"));
    ab_catalog_destroy(catalog);
    write_scratch_file("mended.h", "#define N 3\n");
    assert_int_equal(result_of_file(WORKERS, NULL, mended), 3);

    const scratch_path embeds = write_scratch_file(
        "embeds.c", "static const char data[] = {\n#embed \"data\"\n};\n" C_VERTEX("V", "data[0]"));
    write_scratch_file("data", "a");
    assert_int_equal(result_of_file(WORKERS, "-w", embeds), 'a');
    write_scratch_file("data", "b");
    assert_int_equal(result_of_file(WORKERS, "-w", embeds), 'b');
}

static void a_new_warning_does_not_stop_a_stored_source(void **state)
{
    ab_catalog *catalog = catalog_of("-Werror", "strict.c", "static int spare;\n" C_VERTEX("V", "9"));
    ab_module *module = ab_catalog_find(catalog, "V")->module;
    ab_words_add(&module->arena, &module->sources.items[0].options.warnings, "-Wunused-variable");
    module->linked.machine.low++;
    assert_int_equal(result_of(catalog, "V"), 9);
    ab_catalog_destroy(catalog);
}

static void char_is_signed_unless_a_flag_says_otherwise(void **state)
{
    const scratch_path source = write_scratch_file("char.c", C_VERTEX("V", "(char)200"));
    assert_int_equal(result_of_file(WORKERS, NULL, source), -56);
    assert_int_equal(result_of_file(WORKERS, "-X -mllvm -X -ipu-only -funsigned-char", source), 200);
}

static void popc_takes_the_flags_of_real_builds(void **state)
{
    const scratch_path header = write_scratch_file("flags #1.h", "#define N 6\n"),
                       package = scratch_file("flags.gp"),
                       source = write_scratch_file("flags.c", "#include \"flags #1.h\"\n" C_VERTEX("V", "N"));
    assert_int_equal(exit_status(START_POPC("--target", "[\"ipu2\", \"cpu\"]", "-ffast-math", "-fno-rtti",
                                            "-flto", "-fno-strict-overflow", "-mllvm", "-ipu-only", "-Wl,-x",
                                            "-X", "-mllvm", "-X", "-inline-threshold=100", "-MD", "-MT",
                                            "all", source.text, "-o", package.text)),
                     0);
    assert_int_equal(result_of_file(WORKERS, NULL, package), 6);
    char *rule = ab_file_read(scratch_file("flags.d").text, &(size_t){0});
    assert_true(rule && ab_starts_with(rule, "all: /") && strstr(rule, "/flags\\ \\#1.h"));
    free(rule);
    unlink(header.text);
}

static void a_level_suits_every_cpu_that_has_it(void **state)
{
    if (!ab_cpu_has_level(1))
        skip();
    const scratch_path package = scratch_file("level.gp"),
                       source = write_scratch_file(
                           "level.c",
                           "#ifdef __AVX__\n#define N 1\n#else\n#define N 2\n#endif\n" C_VERTEX("V", "N"));
    assert_ok(abele_codelets_build(package.text, ABELE_PATHS(source.text), ABELE_PATHS("-march=x86-64")));
    ab_module *module = ab_package_read(package.text);
    assert_true(ab_digest_equal(module->linked.machine, ab_machine_digest(1)));
    assert_false(ab_digest_equal(module->linked.machine, ab_machine_digest(AB_THIS_CPU)));
    ab_module_release(module);
    setenv("ABELE_CLANG", "no-such-compiler", 1);
    assert_int_equal(result_of_file(WORKERS, NULL, package), 2);
    unsetenv("ABELE_CLANG");

    /* On a CPU that lacks the level, it is built again. */
    assert_ok(abele_codelets_build(package.text, ABELE_PATHS(source.text), ABELE_PATHS("-march=x86-64-v4")));
    assert_true(result_of_file(WORKERS, NULL, package) == 1 || !ab_cpu_has_level(3));
}

static void generated_code_is_built_and_found(void **state)
{
    ab_library *library =
        ab_library_build("#include <math.h>\nfloat f(float x) { return x * x - 1 + expf(x - x); }");
    float (*function)(float);
    assert_ok(*(void **)&function = ab_library_symbol(library, "f"));
    assert_true(function(3) == 9);
    assert_fails(ab_library_symbol(library, "g"), ABELE_ERROR_LINK, "'g'");
    ab_library_unload(library);
    assert_fails(ab_library_build("float f("), ABELE_ERROR_CODELET, "does not compile");
}

/* How often the compiler was run to load `source`, which must give `expected`. */
static size_t compiler_runs(scratch_path source, int expected)
{
    const scratch_path tally = write_scratch_file("cc.tally", "");
    assert_int_equal(result_of_file(WORKERS, NULL, source), expected);
    size_t runs = 0;
    free(ab_file_read(tally.text, &runs));
    return runs;
}

/* The same to specialise its one type, which is in the cache, with or without `restrict`. */
static size_t compiler_runs_to_specialise(scratch_path source, bool is_disjoint)
{
    const scratch_path tally = write_scratch_file("cc.tally", "");
    ab_catalog *catalog = ab_catalog_create(WORKERS);
    assert_ok(add_file(catalog, NULL, source));
    const ab_specialisation wanted = {.fields = &(ab_field_shape){.size = 1},
                                      .fields_are_disjoint = is_disjoint};
    ab_library *library = ab_library_specialise(ab_catalog_find(catalog, "V")->module, 1, &wanted);
    assert_ok(library);
    ab_library_unload(library);
    ab_catalog_destroy(catalog);
    size_t runs = 0;
    free(ab_file_read(tally.text, &runs));
    return runs;
}

static void the_cache_is_used_and_never_trusted(void **state)
{
    const scratch_path compiler =
        write_scratch_file("cc", "#!/bin/sh\necho >>\"$0.tally\"\nexec clang-19 \"$@\"\n");
    chmod(compiler.text, 0700);
    setenv("ABELE_CLANG", compiler.text, 1);
    setenv("ABELE_CACHE_DIR", scratch_file("new/cache").text, 1);
    write_scratch_file("n.h", "#define N 1\n");
    const scratch_path source = write_scratch_file("cached.c", "#include \"n.h\"\n" C_VERTEX("V", "N"));
    assert_true(compiler_runs(source, 1) > 1);
    assert_int_equal(compiler_runs(source, 1), 0);
    write_scratch_file("n.h", "#define N 2\n");
    assert_true(compiler_runs(source, 2) > 1);

    glob_t entries;
    assert_int_equal(glob(scratch_file("new/cache/*").text, 0, NULL, &entries), 0);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        assert_int_equal(truncate(entries.gl_pathv[i], 100), 0);
    globfree(&entries);
    assert_true(compiler_runs(source, 2) > 1);
    assert_int_equal(compiler_runs(source, 2), 0);

    assert_true(compiler_runs_to_specialise(source, false) > 0);
    assert_int_equal(compiler_runs_to_specialise(source, false), 0);
    assert_true(compiler_runs_to_specialise(source, true) > 0);

    setenv("ABELE_CACHE_DIR", scratch_file("n.h/not a directory").text, 1);
    assert_true(compiler_runs(source, 2) > 1);
}

static void a_new_header_hides_an_old_one(void **state)
{
    write_nested_file("second/deep/n.h", "#define N 1\n");
    write_nested_file("first/deep/other.h", "");
    const scratch_path source = write_scratch_file("hidden.c", "#include <deep/n.h>\n" C_VERTEX("V", "N"));
    char *flags = ab_format("\"-I%s\" \"-I%s\"", scratch_file("first").text, scratch_file("second").text);
    assert_int_equal(result_of_file(WORKERS, flags, source), 1);
    write_nested_file("first/deep/n.h", "#define N 2\n");
    assert_int_equal(result_of_file(WORKERS, flags, source), 2);
    free(flags);
}

int main(void)
{
    setenv("ABELE_CACHE_DIR", scratch_file("cache").text, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_package_outlives_its_sources),
        cmocka_unit_test(files_link_and_share_globals),
        cmocka_unit_test(files_may_have_any_name),
        cmocka_unit_test(usual_code_passes_strict_warnings),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(damage_inside_a_module_is_survived),
        cmocka_unit_test(threads_and_processes_fill_one_cache),
        cmocka_unit_test(popc_lists_the_code),
        cmocka_unit_test(headers_that_only_an_ipu_reads_are_followed),
        cmocka_unit_test(what_the_preprocessor_does_not_list_is_read_again),
        cmocka_unit_test(a_new_warning_does_not_stop_a_stored_source),
        cmocka_unit_test(char_is_signed_unless_a_flag_says_otherwise),
        cmocka_unit_test(popc_takes_the_flags_of_real_builds),
        cmocka_unit_test(a_level_suits_every_cpu_that_has_it),
        cmocka_unit_test(generated_code_is_built_and_found),
        cmocka_unit_test(a_new_header_hides_an_old_one),
        cmocka_unit_test(the_cache_is_used_and_never_trusted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
