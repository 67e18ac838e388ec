/* What the IR says of each vertex type: the fields that it writes, whether its workers wait, and which of a
 * source's builds can run it. */
#include "codelet/rig.h"
#include "support/plain_codelets.h"

#include "base/text.h"

/* clang-format off */
static const char writers[] = POPLAR "#include <print.h>\n#include <algorithm>\n" CODE(
    struct Fields : Vertex { Input<Vector<int>> a, b; Vector<Input<Vector<int>>> rows; Output<int> out; int state; };
    int *kept;
    static int depth(const int *p, int n) { return n ? depth(p + 1, n - 1) * depth(p, n / 2) : *p; }
    static void sink(int *p, int n) { if (n) { sink(p + 1, n - 1); sink(p, n / 2); } else *p = 0; }
    struct OnlyB : Fields { void compute() { b[0] = a[0]; } };
    struct Either : Fields { void compute() { (a[0] ? a.data() : rows[0].data())[1] = b[0]; } };
    struct Counts : Fields { void compute() { state += a[0]; } };
    struct Keeps : Fields { void compute() { kept = b.data(); *out = a[0]; } };
    struct Recurses : Fields { void compute() { *out = depth(a.data(), a[0]); sink(b.data(), a[1]); } };
    struct ByTable : Fields {
        void compute() { int *in[] = {a.data(), a.data() + 1}, *to[] = {&*out, rows[0].data()}; *to[b[0]] = *in[b[1]]; }
    };
    struct Sorts : Fields { void compute() { std::sort(b.begin(), b.end()); *out = *std::max_element(a.begin(), a.end()); } };
    struct Prints : Fields { void compute() { printf("%s %p", (char *)a.data(), b.data()); } };
    struct Measures : Fields { void compute() { *out = (a.end() - a.begin()) + memcmp(a.data(), b.data(), a.size()); } };
    struct Atomic : Fields { void compute() { __atomic_fetch_add(&a[0], b[0], __ATOMIC_RELAXED); } };
    struct Smuggles : Fields {
        void compute() { int *p = a.data(); for (int i = 0; i < b[0]; i++) ((char *)&kept)[i] = ((char *)&p)[i]; *kept = 1; }
    };
    template <class Piece> static void move(void *to, void *from, int count) {
        for (int i = 0; i < count; i++) ((volatile Piece *)to)[i] = ((volatile Piece *)from)[i];
    }
    struct ByShorts : Fields { void compute() { int *p = a.data(), *q; move<short>(&q, &p, b[0]); *q = 1; } };
    struct ByFloats : Fields { void compute() { int *p = a.data(); move<float>(&kept, &p, b[0]); *kept = 1; } };
    struct ByField : Fields {
        void compute() { int *p = a.data(); move<int>(b.data(), &p, state); **(int *volatile *)b.data() = 1; }
    };
    struct ByValue : Fields {
        void compute() { volatile double d = (uintptr_t)a.data(); *(int *)((uintptr_t)d + ((uintptr_t)b.data() & state)) = 1; }
    };
    struct ByDistance : Fields { void compute() { volatile long far = a.data() - &*out; (&*out)[far] = 1; } };
    struct ByLength : Fields {
        void compute() { volatile long n = a.end() - a.begin(); b[n + (uintptr_t)a.data() % 8] = 1.0f / n; }
    };
    struct Parses : Fields { void compute() { char *end; *out = strtol((char *)a.data(), &end, 10); *end = 0; } };
    struct Truncates : Fields { void compute() { *out = *(int *)((unsigned)a.data() + 4); } };
    struct Aligned : Fields { void compute() { *out = (unsigned)a.data() % 4 + 3; } };
);

static const char c_writers[] = CODE(
    typedef struct { ABELE_INPUT_VECTOR(int) a; ABELE_INPUT_VECTOR(int) b; ABELE_OUTPUT_VECTOR(int) out; } Fields;
    typedef Fields Walks, Casts, Swaps;
    ABELE_VERTEX(Walks) { for (unsigned i = 0; i < self->a.size; i++) *self->out.data++ = *self->a.data++; return true; }
    ABELE_VERTEX(Casts) { *(int *)self->b.data = *self->a.data; return true; }
    ABELE_VERTEX(Swaps) { if (*self->b.data) self->out.data = (int *)self->a.data; *self->out.data = 1; return true; }
);

static const char skippers[] = POPLAR "#include <cassert>\n#include <cmath>\n#include <cstdlib>\n#include <algorithm>\n" CODE(
    struct Fields : Vertex { Input<Vector<float>> a, b; Vector<Output<Vector<float>>> out; Output<float> other; unsigned n; };
    struct Plain : Fields { void compute() { for (unsigned i = 1; i < n; i++) out[i / 4][i % 4] = expf(a[i]); } };
    struct Chooses : Fields { void compute() { for (unsigned i = 0; i < n; i++) out[0][i] = a[i] > 0 ? logf(a[i]) : std::max(a[0], b[i]); } };
    struct Forks : Fields {
        void compute() {
            for (unsigned i = 0; i < n; i++)
                if (a[i] > 1) out[i][1] = expf(a[i]); else if (b[i] > 1) out[i][1] = logf(a[i]); else out[i][1] = 0;
        }
    };
    struct Iterates : Fields { void compute() { float x = a[0]; while (x > 1) x /= 2; assert(x > -9); out[0][0] = x; } };
    struct Watches : Fields { void compute() { out[0][0] = a[0]; if (a[0] > 0) *other = 1; } };
    struct Skips : Fields { void compute() { if (a[0] > 0) out[0][0] = b[0]; } };
    struct Lopsided : Fields { void compute() { if (a[0] > 1) out[0][0] = expf(a[1]); else if (b[0] > 1) out[0][0] = logf(a[1]); } };
    struct Parts : Fields { void compute() { if (a[0] > 0) out[0][0] = expf(b[0]); else out[0][1] = logf(b[0]); } };
    struct Scatters : Fields { void compute() { out[0][(int)b[0]] = a[0]; } };
    struct Breaks : Fields { void compute() { for (unsigned i = 0; i < n; i++) { out[0][i] = b[i]; if (a[i] < 0) break; } } };
    struct Counts : Fields { void compute() { unsigned i = 0; while (a[i] > 0) i++; out[0][i] = 1; } };
    struct Remembers : Fields {
        void compute() { int to[9] = {}; if (a[0] > 0) to[n] = 1; out[0][to[n / 2]] = 1; }
    };
    struct Relays : Fields { void compute() { b[n] = a[0]; out[0][(int)b[0]] = 1; } };
    static void mark(float *p, unsigned n) { if (n) { mark(p + 1, n - 1); mark(p, n / 2); } else *p = 0; }
    struct Calls : Fields { void compute() { if (a[0] > 0) mark(&out[0][0], n); } };
    struct Clears : Fields { void compute() { memset(&out[0][0], 0, (int)b[0]); } };
    struct Adds : Fields { void compute() { out[0][0] += a[0]; } };
    struct Dices : Fields { void compute() { if (rand() % 2) out[0][0] = 1; } };
    struct Hides : Fields { void compute() { if (memcmp(a.data(), b.data(), n)) out[0][0] = 1; } };
);

static const char waiters[] = POPLAR "#include <atomic>\n" CODE(
    struct Team : MultiVertex { InOut<Vector<unsigned>> flags, out; };
    static void meet(volatile unsigned *flags, unsigned w, unsigned round) {
        flags[w] = round;
        for (unsigned i = 0; i < 6; i++) while (flags[i] < round) {}
    }
    struct Rotates : Team {
        void compute(unsigned w) {
            for (unsigned round = 0; round < 4; round++) {
                const unsigned next = ((volatile unsigned *)out.data())[(w + 1) % 6];
                meet(flags.data(), w, 2 * round + 1);
                ((volatile unsigned *)out.data())[w] = next;
                meet(flags.data(), w, 2 * round + 2);
            }
        }
    };
    struct Backwards : Team {
        void compute(unsigned w) {
            static std::atomic<unsigned> turn;
            while (turn != 5 - w) {}
            out[w] = flags[0]++;
            turn++;
        }
    };
    struct Idles : Team {
        void compute(unsigned w) { while (flags[0] != 5 - w) asm volatile("nop" ::: "memory"); out[w] = flags[0]++; }
    };
    static bool is_turn(volatile unsigned *flag, unsigned w) { return *flag == 5 - w; }
    static bool is_due(volatile unsigned *flag, unsigned w) { return *flag >= 5 - w; }
    static bool (*const tests[])(volatile unsigned *, unsigned) = {is_turn, is_due};
    struct Asks : Team { void compute(unsigned w) { while (!tests[w % 2](flags.data(), w)) {} out[w] = flags[0]++; } };
    static void await(volatile unsigned *flag, unsigned w) { if (!is_turn(flag, w)) await(flag, w); }
    struct Recurs : Team { void compute(unsigned w) { await(flags.data(), w); out[w] = flags[0]++; } };
    struct Tallies : Team {
        void compute(unsigned w) { for (unsigned i = 0; i < out.size(); i++) __atomic_fetch_add(&out[i], w, __ATOMIC_RELAXED); }
    };
    struct Streams : Team {
        void compute(unsigned w) { for (unsigned i = w; i < out.size(); i += 6) { out[i] = *(volatile unsigned *)&flags[i]; asm("" ::: "memory"); } }
    };
);

static const char builds[] = POPLAR
    "int shared = 10;\n"
    "struct Out : Vertex { Output<int> out; };\n"
    "#ifdef __IPU__\n"
    "static int where() { return 2; }\n"
    "struct IpuOnly : Out { void compute() { *out = where() + shared; } };\n"
    "struct Either : Out { void compute() { *out = where(); } };\n"
    "struct Tuned : Out { void compute() { asm(\"add $m0, $m0, 1\" ::: \"$m0\"); } };\n"
    "struct Hollow : Out { void compute() { asm(\"st32 $m0, %0\" :: \"r\"(&*out)); } };\n"
    "struct Filled : Out { void compute() { *out = 5; } };\n"
    "#define EXTERNAL true\n"
    "#else\n"
    "static int where() { return 1; }\n"
    "struct Tuned : Out { void compute() { *out = 3; } };\n"
    "struct Either : Out { void compute() { *out = where(); } };\n"
    "struct Hollow : Out { void compute() {} };\n"
    "struct Filled : Out { void compute() {} };\n"
    "#define EXTERNAL false\n"
    "#endif\n"
    "struct Bumps : Out { void compute() { *out = ++shared; } };\n"
    "struct Declared : Out { static const bool isExternalCodelet = EXTERNAL; bool compute() { return true; } };\n"
    "struct Backed : Out { static const bool isExternalCodelet = true; void compute() { *out = 4; } };\n"
    "namespace my { struct Routine : Out { void compute() {} }; }\n"
    "struct Rout : Out { void compute() {} };\n";
/* clang-format on */

/* `expected` names the fields, each after a space. */
static void expect_writes(ab_catalog *catalog, const char *name, const char *expected)
{
    const ab_vertex_type *type = linked_type(catalog, name);
    assert_ok(type);
    ab_phrase written = ab_phrase_of("%s:", name);
    for (size_t f = 0; type && f < type->field_count; f++)
        if (type->writes[f])
            written = ab_phrase_of("%s %s", written.text, type->fields[f].name);
    assert_string_equal(written.text, ab_phrase_of("%s:%s", name, expected).text);
}

static void each_field_is_judged_by_itself(void **state)
{
    static const char *const expected[][2] = {
        {"OnlyB", " b"},        {"Either", " a rows"},    {"Counts", " state"}, {"Keeps", " b out"},
        {"Recurses", " b out"}, {"ByTable", " rows out"}, {"Sorts", " b out"},  {"Prints", ""},
        {"Measures", " out"},   {"Atomic", " a"}};
    ab_catalog *catalog = catalog_of("-w", "writers.cpp", writers);
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        expect_writes(catalog, expected[i][0], expected[i][1]);
    expect_writes(catalog, "Smuggles", " a");
    expect_writes(catalog, "ByShorts", " a");
    expect_writes(catalog, "ByFloats", " a");
    expect_writes(catalog, "ByField", " a b");
    expect_writes(catalog, "ByValue", " a b");
    expect_writes(catalog, "ByDistance", " a out");
    expect_writes(catalog, "ByLength", " b");
    expect_writes(catalog, "Parses", " a out");
    assert_fails(ab_catalog_find(catalog, "Truncates"), ABELE_ERROR_UNSUPPORTED, "writers.cpp:5", "32 bits");
    assert_int_equal(result_of(catalog, "Aligned"), 3);
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_int_equal(linked_type(catalog, expected[i][0])->keeps_pointers,
                         strcmp(expected[i][0], "Keeps") == 0);
    assert_false(linked_type(catalog, "Aligned")->ignores_alignment ||
                 linked_type(catalog, "Keeps")->ignores_alignment);
    assert_true(linked_type(catalog, "Measures")->ignores_alignment);
    ab_catalog_destroy(catalog);

    catalog = catalog_of(NULL, "writers.c", c_writers);
    expect_writes(catalog, "Walks", " out");
    expect_writes(catalog, "Casts", " b");
    expect_writes(catalog, "Swaps", " a out");
    assert_int_equal(linked_type(catalog, "Casts")->traits, AB_TRAIT_WRITES_INPUTS);
    ab_catalog_destroy(catalog);
}

static void the_fields_that_decide_what_is_written_are_found(void **state)
{
    enum { A = 1, B = 2, OUT = 4 };
    static const struct {
        const char *name;
        uint64_t deciders;
    } expected[] = {{"Plain", 0},
                    {"Chooses", 0},
                    {"Forks", 0},
                    {"Iterates", 0},
                    {"Watches", 0},
                    {"Skips", A},
                    {"Lopsided", A | B},
                    {"Parts", A},
                    {"Scatters", B},
                    {"Breaks", A},
                    {"Counts", A},
                    {"Remembers", A},
                    {"Relays", A | B},
                    {"Calls", A},
                    {"Clears", B},
                    {"Adds", OUT},
                    {"Dices", AB_DECIDED_ELSEWHERE}};
    ab_catalog *catalog = catalog_of("-w", "skippers.cpp", skippers);
    for (size_t i = 0; i < AB_COUNT_OF(expected); i++) {
        const uint64_t *found = linked_type(catalog, expected[i].name)->deciders;
        if (!found || found[2] != expected[i].deciders)
            fail_msg("%s has %#llx", expected[i].name, found ? (unsigned long long)found[2] : ~0ULL);
    }
    assert_null(linked_type(catalog, "Hides")->deciders);
    ab_catalog_destroy(catalog);
}

static void expect_team(ab_catalog *catalog, const char *name, bool waits, const unsigned *expected)
{
    rig r = rig_open(catalog, name);
    assert_int_equal((r.type->traits & AB_TRAIT_WAITS) != 0, waits);
    const ab_field_shape shapes[] = {{.size = WORKERS}, {.size = WORKERS}};
    ab_library *special =
        ab_library_specialise(r.type->module, 1, &(ab_specialisation){r.type->index, shapes, true});
    assert_ok(special);
    for (int is_special = 0; special && is_special < 2; is_special++) {
        unsigned flags[WORKERS] = {0}, out[WORKERS] = {10, 11, 12, 13, 14, 15};
        set_vector(&r, "flags", flags, WORKERS);
        set_vector(&r, "out", out, WORKERS);
        r.entry = is_special ? ab_library_entry(special, 0) : r.entry;
        assert_int_equal(rig_run(&r), 0);
        assert_memory_equal(out, expected, sizeof out);
    }
    ab_library_unload(special);
    ab_library_unload(r.library);
}

static void workers_that_wait_take_turns(void **state)
{
    alarm(120);
    ab_catalog *catalog = catalog_of(NULL, "waiters.cpp", waiters);
    expect_team(catalog, "Rotates", true, (unsigned[]){14, 15, 10, 11, 12, 13});
    expect_team(catalog, "Backwards", true, (unsigned[]){5, 4, 3, 2, 1, 0});
    expect_team(catalog, "Idles", true, (unsigned[]){5, 4, 3, 2, 1, 0});
    expect_team(catalog, "Asks", true, (unsigned[]){5, 4, 3, 2, 1, 0});
    expect_team(catalog, "Recurs", true, (unsigned[]){5, 4, 3, 2, 1, 0});
    expect_team(catalog, "Tallies", false, (unsigned[]){25, 26, 27, 28, 29, 30});
    expect_team(catalog, "Streams", false, (unsigned[WORKERS]){0});
    ab_catalog_destroy(catalog);
    alarm(0);
}

static void a_type_comes_from_the_build_that_can_run_it(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "builds.cpp", builds);
    assert_int_equal(result_of(catalog, "Either"), 1);
    assert_int_equal(result_of(catalog, "Tuned"), 3);
    assert_int_equal(result_of(catalog, "Filled"), 5);

    rig r = rig_open(catalog, "Bumps");
    int out = 0;
    set_scalar(&r, "out", &out);
    rig_run(&r);
    r.entry = ab_library_entry(r.library, linked_type(catalog, "IpuOnly")->index);
    rig_run(&r);
    assert_int_equal(out, 2 + 11);
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);

    catalog =
        catalog_of(NULL, "insists.cpp",
                   "#ifndef __IPU__\n#error no\n#endif\n" POPLAR
                   "struct V : Vertex { Output<int> out; void compute() { *out = __IPU_ARCH_VERSION__; } };");
    assert_int_equal(result_of(catalog, "V"), 2);
    assert_fails(ab_catalog_add_text(catalog, NULL, "neither.c",
                                     "#ifdef __IPU__\nint a = first;\n#else\nint b = second;\n#endif\n"),
                 ABELE_ERROR_CODELET, "'second'", "Nor with __IPU__", "'first'");
    ab_catalog_destroy(catalog);
}

static void a_second_build_leaves_the_globals_of_the_first_alone(void **state)
{
    ab_catalog *catalog =
        catalog_of(NULL, "first.cpp", POPLAR "static int count = 100; int bump() { return ++count; }\n");
    assert_ok(ab_catalog_add_text(
        catalog, NULL, "second.cpp",
        POPLAR "struct Out : Vertex { Output<int> out; };\n"
               "int bump(), made; static int count = 100; struct Maker { Maker() { made++; } } maker;\n"
               "__attribute__((constructor)) static void prepare() { made += 10; }\n"
               "#ifdef __IPU__\n"
               "int table[] = {7, 8}; static int lanes() { return 6; } int only = lanes();\n"
               "struct Looks : Out { void compute() { *out = 10 * table[0] + only; } };\n"
               "struct Counts : Out { void compute() { bump(); *out = ++count; } };\n"
               "#else\n"
               "int table[] = {1, 2}; static int lanes() { return 1; }\n"
               "#endif\n"
               "const int width = lanes();\n"
               "struct Made : Out { void compute() { *out = 100 * width + made; } };\n"));
    assert_int_equal(result_of(catalog, "Made"), 111);
    assert_int_equal(result_of(catalog, "Looks"), 76);
    assert_int_equal(result_of(catalog, "Counts"), 101);
    ab_catalog_destroy(catalog);
}

static void types_that_share_a_variable_come_from_one_build(void **state)
{
    ab_catalog *catalog =
        catalog_of(NULL, "apart.cpp",
                   POPLAR "struct Out : Vertex { Output<int> out; };\n"
                          "#ifdef __IPU__\n"
                          "static int total = 10, step = 3, width = 6;\n"
                          "struct Sets : Out { void compute() { total += width; *out = total; } };\n"
                          "#else\n"
                          "static int total = 20, step = 4, width = 1;\n"
                          "struct Stranded : Out { void compute() { *out = total; } };\n"
                          "#endif\n"
                          "struct Adds : Out { void compute() { *out = total += step++; } };\n"
                          "struct Steps : Out { void compute() { *out = step; } };\n"
                          "struct Reads : Out { void compute() { *out = width; } };\n");
    assert_int_equal(result_of(catalog, "Sets"), 16);
    assert_int_equal(result_of(catalog, "Adds"), 13);
    assert_int_equal(result_of(catalog, "Steps"), 3);
    assert_int_equal(result_of(catalog, "Reads"), 1);
    assert_fails(ab_catalog_find(catalog, "Stranded"), ABELE_ERROR_UNSUPPORTED, "apart.cpp:9", "'total'",
                 "'Sets'");
    ab_catalog_destroy(catalog);
}

static void an_empty_body_does_not_stand_for_assembly(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "builds.cpp", builds);
    assert_fails(ab_catalog_find(catalog, "Hollow"), ABELE_ERROR_UNSUPPORTED, "does nothing", "assembly");
    assert_fails(ab_catalog_find(catalog, "Declared"), ABELE_ERROR_UNSUPPORTED, "does nothing");
    assert_ok(linked_type(catalog, "my::Routine"));
    assert_ok(ab_catalog_add_text(
        catalog, NULL, "routines.S",
        "#include <absent.h>\n__runCodelet_my__Routine:\n__runCodelet_Backed:\n  exitz $mzero\n"));
    assert_fails(linked_type(catalog, "my::Routine"), ABELE_ERROR_UNSUPPORTED, "my::Routine", "does nothing");
    assert_ok(linked_type(catalog, "Rout"));
    assert_int_equal(result_of(catalog, "Backed"), 4);
    assert_ok(ab_catalog_add_text(catalog, NULL, "unbuilt.cpp",
                                  POPLAR "struct Unbuilt : Vertex { Output<int> out; void compute() {\n"
                                         "#ifdef __IPU__\n#include <colossus/absent.h>\n#endif\n} };\n"));
    assert_fails(ab_catalog_find(catalog, "Unbuilt"), ABELE_ERROR_UNSUPPORTED, "does nothing");
    ab_catalog_destroy(catalog);
}

static void a_source_may_bring_its_own_types(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "own.cpp", POPLAR "#include <algorithm>\n" CODE(
        struct float2 { float a, b; }; typedef struct { int n; } int4; using half = double;
        namespace other { struct float4 {}; }
        struct V : Vertex {
            Output<int> out;
            void compute() { size_t n = 100; *out = float2{1, 2}.b + int4{10}.n + sizeof(half) + float4{0, 0, 0, 20}.w + std::min(n, 200u); }
        };));
    assert_int_equal(result_of(catalog, "V"), 140);
    ab_catalog_destroy(catalog);
}

static void declared_alignments_are_not_relied_on(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "aligned.cpp", POPLAR CODE(
        struct alignas(32) Eight { float lanes[8]; };
        __attribute__((noinline)) void twice(Eight &e) { for (float &x : e.lanes) x *= 2; }
        struct V : Vertex {
            InOut<Vector<float, VectorLayout::SPAN, 32>> v;
            void compute() {
                auto *all = (Eight *)__builtin_assume_aligned(v.data(), 32);
                all[1] = all[0];
                twice(all[1]);
            }
        };));
    rig r = rig_open(catalog, "V");
    _Alignas(32) float data[17] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    set_vector(&r, "v", data + 1, 16);
    rig_run(&r);
    assert_true(data[9] == 2 && data[16] == 16);
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

static void a_refusal_names_the_line(void **state)
{
    ab_catalog *catalog =
        catalog_of(NULL, "lines.cpp",
                   POPLAR "#include <vector>\n"
                          "struct Grows : Vertex { InOut<int> out; void compute() {\n"
                          "  std::vector<int> v(*out);\n"
                          "  *out = v[0]; } };\n"
                          "int absent(); static int helper() {\n"
                          "  return absent(); }\n"
                          "struct Lacks : Vertex { Output<int> out; void compute() { *out = helper(); } };\n"
                          "struct Never : Vertex { Output<int> out; void compute() { const int n = 0; *out = "
                          "n ? helper() : 7; } };\n");
    assert_fails(linked_type(catalog, "Grows"), ABELE_ERROR_LINK, "lines.cpp:5,", "no heap");
    assert_fails(linked_type(catalog, "Lacks"), ABELE_ERROR_LINK, "lines.cpp:8,", "absent()");
    assert_int_equal(result_of(catalog, "Never"), 7);
    ab_catalog_destroy(catalog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_is_judged_by_itself),
        WITH_PLAIN_CODELETS(the_fields_that_decide_what_is_written_are_found),
        cmocka_unit_test(workers_that_wait_take_turns),
        cmocka_unit_test(a_type_comes_from_the_build_that_can_run_it),
        cmocka_unit_test(a_second_build_leaves_the_globals_of_the_first_alone),
        cmocka_unit_test(types_that_share_a_variable_come_from_one_build),
        cmocka_unit_test(an_empty_body_does_not_stand_for_assembly),
        cmocka_unit_test(a_source_may_bring_its_own_types),
        cmocka_unit_test(declared_alignments_are_not_relied_on),
        cmocka_unit_test(a_refusal_names_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
