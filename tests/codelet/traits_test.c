/* What is learnt about each vertex type from the code that it reaches. */
#include "codelet/rig.h"

#include <dirent.h>
#include <math.h>

/* clang-format off */
static const char effects[] = POPLAR "#include <algorithm>\n#include <print.h>\n#include <assert.h>\n" CODE(
    static const int table[] = {3, 5, 8};
    int counter = 40, settings[] = {7, 8};
    static int seeded = counter + 1;
    __attribute__((noinline)) static void say(int n) { if (n < 0) printf("%d %f\n", n, half(1)); }
    static void (*const speakers[])(int) = {nullptr, say};
    void (*hook)(int);
    int elsewhere(int);
    asm(".globl in_assembly; in_assembly: br $lr");

    struct Pure : Vertex { InOut<int> out; void compute() { assert(*out < 3); *out = table[*out] + int(ipu::sin(*out)); } };
    struct Tuned : Vertex { InOut<int> out; void compute() { *out = std::max(settings[*out], 1); } };
    struct Prints : Vertex { InOut<int> out; void compute() { say(*out); } };
    struct PrintsByTable : Vertex { InOut<int> out; void compute() { speakers[*out](1); } };
    struct SetsHook : Vertex { void compute() { hook = say; } };
    struct CallsHook : Vertex { void compute() { hook(1); } };
    struct Counts : Vertex { Output<int> out; void compute() { static int calls; *out = ++counter + seeded + 100 * ++calls; } };
    struct Where : Vertex { Output<int> out; void compute() { *out = __builtin_ipu_get_tile_id(); } };
    struct Draws : MultiVertex {
        Output<Vector<float>> out;
        void compute(unsigned w) { for (unsigned i = w; i < out.size(); i += numWorkers()) out[i] = __builtin_ipu_urand_f32(); }
    };
    struct Idles : Vertex { Output<int> out; void compute() { asm volatile("nop\n\tnop" ::: "memory"); asm(""); *out = 2; } };
    struct Assembly : Vertex {
        InOut<Vector<float>> v;
        void compute() { unsigned address = (unsigned)&v[0]; __asm__ volatile(R"(ld32 $a0, %0, 0)" :: "r"(address) : "$a0"); }
    };
    struct Register : Vertex { Output<int> out; void compute() { *out = __builtin_ipu_get(32) & 3; } };
    struct Packs : Vertex { Output<int> out; void compute() { uint2 p = __builtin_ipu_tapack(&*out, 0, 0); *out = p[0]; } };
    struct Eights : Vertex { Input<quarter> q; Output<float> out; void compute() { *out = *q * 2; } };
    struct CopiesEights : Vertex { Input<quarter> q; Output<quarter> out; void compute() { *out = *q; } };
    struct Allocates : Vertex { InOut<int> out; void compute() { int *volatile p = new int[*out]; *out = p[0]; } };
    struct Dangles : Vertex { InOut<int> out; void compute() { *out = elsewhere(*out); } };
);

static const char writers[] = POPLAR "#include <algorithm>\n"
    "struct Fields : Vertex { Input<Vector<float>> in; Vector<Input<Vector<float>>> rows; Output<float> out; };\n"
    "static float first(const float *p) { return *p; }\n"
    "static void sneak(const float *p) { *(float *)p = 1; }\n"
    "template <class T> void clear(T *p) { *p = 0; }\n"
    "struct Reads : Fields { void compute() { *out = first(&in[0]) + rows[0][0]; } };\n"
    "struct ReadsByCast : Fields { void compute() { auto *p = reinterpret_cast<float2 *>(&in[0]); *out = p[0][1]; } };\n"
    "struct ReadsByCCast : Fields { void compute() { const int *p = (int *)&rows[1][0]; *out = *p; } };\n"
    "struct ByCCast : Fields { void compute() { auto p = (int *)in.data(); *p = 1; } };\n"
    "struct Assigns : Fields { void compute() { in[0] = 1; } };\n"
    "struct AssignsRow : Fields { void compute() { rows[0][1] += 1; } };\n"
    "struct Inherits : Assigns {};\n"
    "struct ByHelper : Fields { void compute() { sneak(in.data()); } };\n"
    "struct ByTemplate : Fields { void compute() { clear(in.data()); } };\n"
    "struct ByLibrary : Fields { void compute() { std::fill(in.begin(), in.end(), 0); } };\n"
    "struct ByCast : Fields { void compute() { reinterpret_cast<float2 *>(&in[0])[0][0] = 1; } };\n"
    "struct ByConstCast : Fields { void compute() { *const_cast<float *>(&in[0]) = 1; } };\n"
    "struct ByInteger : Fields { void compute() { *(float *)(size_t)&in[0] = 1; } };\n"
    "struct ByBytes : Fields { void compute() { auto *p = &in[0]; float *q; memcpy(&q, &p, sizeof q); *q = 1; } };\n"
    "typedef unsigned long address; using number = address; typedef float *pointer;\n"
    "struct ByAlias : Fields { void compute() { *(pointer)(number)&in[0] = 1; } };\n"
    "template <class I> void poke(const float *p) { *(float *)(I)p = 1; }\n"
    "struct ByParameter : Fields { void compute() { poke<address>(&in[0]); } };\n"
    "template <class To, class From> To as(From from) { return reinterpret_cast<To>(from); }\n"
    "struct ByWrapper : Fields { void compute() { *as<float *>(as<address>(&in[0])) = 1; } };\n"
    "static void take(float &x) { x = 0; } static void take(const float &) {}\n"
    "struct ByOverload : Fields { void compute() { take(in[0]); take(*out); take(1.0f); } };\n"
    "template <class T> void wipe(T &x) { if constexpr (!std::is_const<T>::value) x = 0; }\n"
    "struct ByBranch : Fields { void compute() { wipe(in[0]); } };\n"
    "template <class T> float head(T *p) { return *p; }\n"
    "struct ReadsByTemplate : Fields { void compute() { *out = head(&in[0]) + head(&*out); } };\n"
    "struct ReadsByLibrary : Fields { void compute() { std::copy(in.begin(), in.end(), &*out); } };\n"
    "struct ByMemset : Fields { void compute() { memset(&in[0], 0, 4); } };\n";
/* clang-format on */

static unsigned traits_of(ab_catalog *catalog, const char *name)
{
    const ab_vertex_type *type = linked_type(catalog, name);
    assert_ok(type);
    return type ? type->traits : 0;
}

static void effects_are_found_for_each_type(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "effects.cpp", effects);
    assert_int_equal(traits_of(catalog, "Pure"), 0);
    assert_int_equal(traits_of(catalog, "Where"), 0);
    assert_int_equal(traits_of(catalog, "Tuned"), 0);
    assert_int_equal(traits_of(catalog, "Prints"), AB_TRAIT_IN_ORDER);
    assert_int_equal(traits_of(catalog, "CallsHook"), AB_TRAIT_IN_ORDER | AB_TRAIT_GLOBALS);
    assert_int_equal(traits_of(catalog, "Draws"), AB_TRAIT_RANDOM | AB_TRAIT_MULTI);
    assert_true(traits_of(catalog, "PrintsByTable") & AB_TRAIT_IN_ORDER);
    assert_true(traits_of(catalog, "Counts") & AB_TRAIT_GLOBALS);
    ab_catalog_destroy(catalog);
}

static void only_types_that_need_an_ipu_fail(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "effects.cpp", effects);
    assert_fails(ab_catalog_find(catalog, "Assembly"), ABELE_ERROR_UNSUPPORTED, "'Assembly'", "IPU assembly");
    assert_fails(ab_catalog_find(catalog, "Register"), ABELE_ERROR_UNSUPPORTED, "__builtin_ipu_get");
    assert_fails(ab_catalog_find(catalog, "Packs"), ABELE_ERROR_UNSUPPORTED, "__builtin_ipu_tapack");
    assert_fails(ab_catalog_find(catalog, "Eights"), ABELE_ERROR_UNSUPPORTED, "FP8");
    assert_fails(linked_type(catalog, "Allocates"), ABELE_ERROR_LINK, "'Allocates'", "operator new",
                 "no heap");
    assert_fails(linked_type(catalog, "Dangles"), ABELE_ERROR_LINK, "'Dangles'", "elsewhere(int)",
                 "assembly");
    assert_ok(linked_type(catalog, "CopiesEights"));
    assert_int_equal(result_of(catalog, "Idles"), 2);
    assert_int_equal(result_of(catalog, "Pure"), 3);
    ab_catalog_destroy(catalog);
}

static void writes_through_inputs_are_never_missed(void **state)
{
    static const char *const guilty[] = {
        "Assigns", "AssignsRow",  "Inherits",  "ByHelper",   "ByTemplate", "ByLibrary",
        "ByCast",  "ByConstCast", "ByInteger", "ByBytes",    "ByMemset",   "ByCCast",
        "ByAlias", "ByParameter", "ByWrapper", "ByOverload", "ByBranch"};
    ab_catalog *catalog = catalog_of(NULL, "writers.cpp", writers);
    for (size_t i = 0; i < sizeof guilty / sizeof *guilty; i++)
        if (traits_of(catalog, guilty[i]) != AB_TRAIT_WRITES_INPUTS)
            fail_msg("%s was cleared", guilty[i]);
    assert_int_equal(traits_of(catalog, "Reads"), 0);
    assert_int_equal(traits_of(catalog, "ReadsByCast"), 0);
    assert_int_equal(traits_of(catalog, "ReadsByCCast"), 0);
    assert_int_equal(traits_of(catalog, "ReadsByTemplate"), 0);
    assert_int_equal(traits_of(catalog, "ReadsByLibrary"), 0);
    ab_catalog_destroy(catalog);
}

static int count_once(rig *r)
{
    int out = 0;
    set_scalar(r, "out", &out);
    rig_run(r);
    return out;
}

static size_t open_descriptors(void)
{
    size_t count = 0;
    DIR *directory = opendir("/proc/self/fd");
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static void each_library_has_globals_that_can_be_swapped(void **state)
{
    const size_t descriptors = open_descriptors();
    ab_catalog *catalog = catalog_of(NULL, "effects.cpp", effects);
    rig a = rig_open(catalog, "Counts"), b = rig_open(catalog, "Counts");
    size_t bytes;
    void *globals = ab_library_globals(a.library, &bytes), *saved = malloc(bytes);
    memcpy(saved, globals, bytes);
    assert_int_equal(count_once(&a), 182);
    assert_int_equal(count_once(&a), 283);
    assert_int_equal(count_once(&b), 182);
    memcpy(globals, saved, bytes);
    assert_int_equal(count_once(&a), 182);
    assert_int_equal(open_descriptors(), descriptors);
    free(saved);
    ab_library_unload(a.library);
    ab_library_unload(b.library);
    ab_catalog_destroy(catalog);
}

static void builtins_know_their_tile(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "effects.cpp", effects);
    rig where = rig_open(catalog, "Where"), draws = rig_open(catalog, "Draws");
    where.header.tile = 1472 + 17;
    assert_int_equal(count_once(&where), 17);

    enum { COUNT = 6000 };
    static float out[3][COUNT];
    for (uint32_t run = 0; run < 3; run++) {
        uint32_t random_state[WORKERS][4] = {0};
        draws.header.random_state = random_state[0];
        draws.header.tile = run / 2;
        set_vector(&draws, "out", out[run], COUNT);
        rig_run(&draws);
    }
    assert_memory_equal(out[0], out[1], sizeof out[0]);
    float sum = 0, squares = 0, by_worker = 0, by_tile = 0;
    for (size_t i = 1; i < COUNT; i++) {
        sum += out[0][i];
        squares += out[0][i] * out[0][i];
        by_worker += out[0][i] * out[0][i - 1];
        by_tile += out[0][i] * out[2][i];
    }
    assert_true(fabsf(sum / (float)COUNT) < 0.02F && fabsf(squares / (float)COUNT - 1.0F / 12) < 0.005F);
    assert_true(fabsf(by_worker / squares) < 0.06F && fabsf(by_tile / squares) < 0.06F);
    ab_library_unload(where.library);
    ab_library_unload(draws.library);
    ab_catalog_destroy(catalog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(effects_are_found_for_each_type),
        cmocka_unit_test(only_types_that_need_an_ipu_fail),
        cmocka_unit_test(writes_through_inputs_are_never_missed),
        cmocka_unit_test(each_library_has_globals_that_can_be_swapped),
        cmocka_unit_test(builtins_know_their_tile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
