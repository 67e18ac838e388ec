/* What a newcomer writes: initialisers and constructors, and files with the wrong name or encoding. */
#include "codelet/rig.h"
#include "support/plain_codelets.h"

#include "base/memory.h"
#include "base/text.h"
#include "support/small_graph.h"

#include <signal.h>
#include <sys/stat.h>

/* clang-format off */
static const char constructed[] = POPLAR "#include <print.h>\n" CODE(
    int global = 3;
    struct Plain : Vertex { Output<int> out; float k = 2.5f; int unset; void compute() { *out = 2 * k + unset; } };
    class Private : public Vertex {
        Output<int> out; const long long big{-(7ll << 40)}; half h = 1.5f; bool yes = true; int unset;
        void compute() { *out = int(big >> 40) * int(2 * h) + yes + unset; }
    };
    struct Aggregate : Vertex { Output<int> out; const int unset; const int k = 4; void compute() { *out = k + unset; } };
    template <int N> struct Base : Vertex { int n = N; };
    struct Derived : Base<11> { Output<int> out; void compute() { *out = n; } };
    struct Body : Vertex { Output<int> out; int a, b, unset; Body() : a(6) { b = a * a; } void compute() { *out = b + unset; } };
    struct Outside : Vertex { Output<int> out; int k; Outside(); void compute() { *out = k; } };
    Outside::Outside() { k = 8; }
    struct Declared : Vertex { Declared(); Output<int> out; const int k; void compute() { *out = k; } };
    struct Undefined : Vertex { Undefined(); Output<int> out; int k, late = 9; void compute() { *out = k + late; } };
    struct OnDeclared : Declared { int n = 3; OnDeclared() { n *= 2; } void compute() { *out = k + n; } };
    struct OnVaries : Declared { int late; OnVaries() : late(global) {} void compute() { *out = late; } };
    namespace far { int value(); }
    struct Calls : Vertex { Output<int> out; int late; Calls() : late(far::value()) {} void compute() { *out = late; } };
    struct Argued : Vertex { Output<int> out; int k, late [[maybe_unused]] {2}; Argued(int n) : k(n) {} void compute() { *out = k + late; } };
    struct Varies : Vertex { Output<int> out; int k = 1, late = global; void compute() { *out = k + late; } };
    struct Prints : Vertex { Output<int> out; int k; Prints() : k(2) { printf("made"); } void compute() { *out = k; } };
    template <class T> struct Broken : Vertex { Output<int> out; int late; Broken() : late(T::absent) {} void compute() { *out = late; } };
    template void Broken<int>::compute();
    struct Misspelt : Vertex { void Compute() {} };
    int elsewhere();
    struct Waits : Vertex { Output<int> out; void compute() { *out = elsewhere(); } };
);
/* clang-format on */

#define C_FIELDS "typedef struct { ABELE_OUTPUT_SCALAR(int) out; } V;\n"

/* What building the files logs. The caller frees it. */
static char *log_of_building(const char *output, size_t count, const char *const *paths)
{
    assert_int_equal(truncate(scratch_file("log").text, 0), 0);
    assert_ok(abele_codelets_build(output, count, paths, 0, NULL));
    return ab_file_read(scratch_file("log").text, &(size_t){0});
}

/* Frees the log. */
static void expect_log(char *log, size_t warned_count, const char *const *warned, size_t spared_count,
                       const char *const *spared)
{
    for (size_t i = 0; i < warned_count; i++)
        if (!strstr(log, warned[i]))
            fail_msg("no %s in: %s", warned[i], log);
    for (size_t i = 0; i < spared_count; i++)
        if (strstr(log, spared[i]))
            fail_msg("%s in: %s", spared[i], log);
    free(log);
}

static void state_starts_as_it_is_constructed(void **state)
{
    const scratch_path source = write_scratch_file("made.cpp", constructed),
                       package = scratch_file("made.out");
    char *log = log_of_building(package.text, ABELE_PATHS(source.text));
    static const char *const warned[] = {"'Prints' is not run, and only", "'Misspelt' of"};
    static const char *const spared[] = {"'Plain'", "'Private'", "'Aggregate'", "'Base<", "'Derived'",
                                         "'Body'",  "'Outside'", "Declared'",   "'Waits'"};
    expect_log(log, AB_COUNT_OF(warned), warned, AB_COUNT_OF(spared), spared);

    static const char *const names[] = {
        "Undefined", "OnVaries", "Calls", "Argued",  "Varies",   "Broken<int>", "Plain",  "Private",
        "Aggregate", "Derived",  "Body",  "Outside", "Declared", "OnDeclared",  "Prints", "Plain"};
    enum { UNKNOWN = 6 }; /* the first few have a field `late`, whose value cannot be worked out */
    abele_graph *graph = small_graph(1);
    assert_ok(abele_graph_add_codelets(graph, NULL, ABELE_PATHS(package.text)));
    const abele_tensor *results = add_ramp(graph, "results", AB_COUNT_OF(names), 100, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "all");
    abele_vertex *vertex = NULL;
    for (size_t i = 0; i < AB_COUNT_OF(names); i++) {
        vertex = abele_graph_add_vertex(graph, set, names[i]);
        assert_ok(abele_vertex_connect(vertex, "out", abele_tensor_index(results, i)));
        if (i < UNKNOWN) {
            abele_program *step = abele_program_execute(set);
            assert_fails(abele_compile(graph, 1, &step, NULL), ABELE_ERROR_CONNECTION, "'late'", names[i],
                         "no known value");
            assert_fails(abele_vertex_get(vertex, "late", ABELE_INT32, &(int){0}), ABELE_ERROR_CONNECTION,
                         "'late'", "no known value");
            assert_ok(abele_vertex_set(vertex, "late", ABELE_SCALAR(6)));
        }
    }
    float k = 0;
    assert_ok(abele_vertex_get(vertex, "k", ABELE_FLOAT, &k));
    assert_true(k == 2.5f);
    assert_ok(abele_vertex_set(vertex, "k", (abele_values){ABELE_FLOAT, 1, &(float){0}}));
    expect_ints(graph, abele_program_execute(set), "results",
                INTS(6, 6, 6, 6, 7, 6, 5, -20, 4, 11, 36, 8, 0, 6, 2, 0));
    abele_graph_release(graph);
    assert_fails(abele_executable_load(package.text), ABELE_ERROR_FILE,
                 "not an Abele executable, but a codelet file");
}

static void a_constructor_may_be_in_another_file(void **state)
{
#define APART POPLAR "struct Apart : Vertex { Apart(); Output<int> out; int k; void compute(); };\n"
    abele_graph *graph = small_graph(1);
    assert_ok(
        abele_graph_add_codelet_text(graph, NULL, "a.cpp", APART "void Apart::compute() { *out = k; }\n"));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "all");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Apart");
    assert_ok(abele_vertex_connect(vertex, "out", add_ramp(graph, "result", 1, 0, 0)));
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "b.cpp", APART "Apart::Apart() : k(42) {}\n"));
    int k = 0;
    assert_ok(abele_vertex_get(vertex, "k", ABELE_INT32, &k));
    assert_int_equal(k, 42);
    expect_ints(graph, abele_program_execute(set), "result", INTS(42));
    abele_graph_release(graph);
}

static void rival_definitions_and_wide_overlays_are_named(void **state)
{
    /* clang-format off */
    static const char first[] = POPLAR CODE(
        static int own() { return 1; }
        struct Copied : Vertex { Output<int> out; void compute() { *out = 3; } };
        struct Clashes : Vertex { Output<int> out; void compute() { *out = 1; } };
        struct Indirect : Vertex { Output<int> out; void compute() { *out = own(); } };
        struct Sized { size_t n[2]; };
        struct Linked { Linked *next; };
        typedef struct : Sized { float x; } Heir;
        struct Fixed { int64_t n; long long m; static long count; };
        struct Uncast { long n; };
        void declared(Uncast *);
        long read(char *p) {
            return reinterpret_cast<const Sized *>(p)->n[0] + !((Linked const *)p)->next + ((Heir &)*p).n[0] + *(unsigned long *)p +
                   ((Fixed *)p)->n + *(long long *)p + *(uint64_t *)p + sizeof(Uncast *);
        }
    );
    static const char second[] = POPLAR CODE(
        static int own() { return 2; }
        struct Copied : Vertex { Output<int> out; void compute() { *out = 3; } };
        struct Clashes : Vertex { Output<int> out; void compute() { *out = 2; } };
        struct Indirect : Vertex { Output<int> out; void compute() { *out = own(); } };
    );
    /* clang-format on */
    const scratch_path a = write_scratch_file("first.cpp", first),
                       b = write_scratch_file("second.cpp", second);
    char *log = log_of_building(scratch_file("rivals.gp").text, ABELE_PATHS(a.text, b.text));
    static const char *const warned[] = {"'Clashes::compute()' is ignored",
                                         "'Indirect::compute()' is ignored",
                                         "to 'Sized'",
                                         "to 'Linked'",
                                         "to 'Heir'",
                                         "to 'long'"};
    static const char *const spared[] = {"Copied::", "'Fixed'", "'Uncast'", "'uint64_t'"};
    expect_log(log, AB_COUNT_OF(warned), warned, AB_COUNT_OF(spared), spared);
}

static void casts_keep_bits_in_c_too(void **state)
{
    /* clang-format off */
    ab_catalog *catalog = catalog_of("-Wall -Werror", "casts.c", "#include <abele/vertex.h>\n#include <ipudef.h>\n" C_FIELDS CODE(
        typedef V Kept, Filled;
        typedef half2 pair;
        static const half2 constant = (half2)0x44004200, tenths = (half2)1e+0f;
        static struct { unsigned bits[2]; short n; } from = {{0x40003c00, -0x40003c00}, 4}, *at = &from;
        static int digits(half2 h) { return 10 * h.x + h.y; }
        ABELE_VERTEX(Kept) {
            int i = 0;
            const int first = digits((pair)at->bits[i++] * 2);
            *self->out.data = first * 10000 + digits((half2)-(int)from.bits[i]) * 100 + digits(constant) + ((int2)(uint64_t)0).y;
            enum { ONE_TWO = 0x40003c00 } named = ONE_TWO;
            const int half2 = named;
            return ((int2)(7ull << 32)).y == 7 && digits((__typeof__(constant))half2) == 12 && digits((pair)named) == 12;
        }
        ABELE_VERTEX(Filled) {
            *self->out.data = digits((half2)at->n) + digits(tenths) + digits((half2)(float)2 + (half2)constant) + ((float2)1).y;
            return true;
        }
    ));
    /* clang-format on */
    assert_int_equal(result_of(catalog, "Kept"), 241234);
    assert_int_equal(result_of(catalog, "Filled"), 44 + 11 + 56 + 1);
    ab_catalog_destroy(catalog);
}

static void a_missing_return_gives_true(void **state)
{
    /* clang-format off */
    static const char text[] = POPLAR CODE(
        struct Never : Vertex { Output<int> out; bool compute() { for (int i = 0; *out < 10; i++) *out += i; } };
        struct Sometimes : Vertex { Output<int> out; bool compute() { if (*out) return false; *out = 4; } };
    );
    /* clang-format on */
    for (int is_optimised = 0; is_optimised < 2; is_optimised++) {
        ab_catalog *catalog = catalog_of(is_optimised ? "-w" : "-w -g -O0", "ends.cpp", text);
        assert_int_equal(result_of(catalog, "Never"), 10);
        rig r = rig_open(catalog, "Sometimes");
        int out = 0;
        set_scalar(&r, "out", &out);
        assert_int_equal(rig_run(&r), 0);
        assert_int_equal(rig_run(&r), 1);
        ab_library_unload(r.library);
        ab_catalog_destroy(catalog);
    }
}

/* clang-format off */
static const char casts[] = POPLAR CODE(
    struct Out : Vertex { Output<int> out; };
    volatile unsigned one_two = 0x40003c00;
    static int digits(half2 h) { return 10 * h.x + h.y; }
    struct Kept : Out { void compute() { *out = digits((half2)one_two) * 100 + digits(-(half2)*&one_two * 2); } };
    typedef half4 four; using quad = four;
    half4 (*table)[2]; int apply(half4 (*f)(int), half4(unsigned)); using maker = half4(int);
    volatile uint64_t ramp = 0x4400420040003c00, negated = -0x4400420040003c00;
    struct Spelt : Out {
        void compute() {
            const half4 direct(half4(ramp + 0));
            *out = 1e4f * direct.x + 1e3f * ((four)ramp).y + 100 * quad(ramp).z + 10 * ((quad)-negated).w + quad(5.0f).w;
        }
    };
    struct Named : Out { void compute() { unsigned n = 0x40003c00; *out = digits(static_cast<half2>(n)) * 100 + digits((const ::half2)n) + digits(static_cast<const half2>(1.0f)) * 10000; } };
    namespace plain { typedef float four; int f() { return (four)2 + four(3); } }
    struct Scalar : Out { void compute() { *out = plain::f(); } };
    struct Wide : Out { void compute() { *out = ((int2)(uint64_t(7) << 32 | 3)).y; } };
    constexpr half2 threes = (half2)3.0f;
    struct Filled : Out { void compute() { short n = 4; *out = digits((half2)n) + digits(threes) + ((float2)1).y; } };
    namespace own { struct half2 { int n; explicit half2(int n) : n(n + 1) {} }; int f(int n) { return ((half2)n).n; } }
    int second_half() { int float2 = 5; return (float2) * 2 + (float2) - 1; }
    struct Others : Out {
        int operator()(half2) const { return sizeof(half2) * 100; }
        void compute() {
            half4 h = {1, 2, 3, 4};
            int char2 = 1;
            if (char2) *out = (*this)((half2){0, 0}) + digits((half2)h.zw) + own::f((char2) * 999);
        }
    };
) CODE(
    template <class To, class From> To convert(From from) { return (To)from; }
    template <class T> struct Wider { using type = T; };
    template <class T> T made(unsigned bits) { return typename Wider<T>::type(bits); }
    template <class T> constexpr T constant = static_cast<T>(0x40003c00);
    namespace outer { namespace inner { using pair = half2; } }
    struct Generic : Out {
        void compute() {
            *out = digits(convert<half2>(one_two)) * 1000000 + digits(convert<half2>(3.0f)) * 10000 + digits(made<half2>(one_two)) * 100 +
                   digits(constant<half2>) + convert<float>(7u) + made<int>(70) - 77;
        }
    };
    template <class To, class From> To forwarded(From &&from) { return static_cast<To>(from); }
    template <class T, class... A> T built(A... a) { return T(a...); }
    struct Pinned { int n; Pinned(int a, int b = 0) : n(a + b) {} Pinned(const Pinned &) = delete; };
    struct Shared : Out {
        void compute() {
            int n = 0x40003c00, count = 0;
            forwarded<int &>(count)++;
            convert<void>(n);
            *out = digits(forwarded<half2>(n)) * 10000 + digits(built<half2>(n)) * 100 + count * 10 + built<Pinned>(1, 2).n +
                   built<int>() + convert<Pinned>(4u).n;
        }
    };
    struct Deduced : Out {
        void compute() {
            half2 h = {};
            const auto like = [](auto model, auto bits) { return decltype(model)(bits); };
            const int half2 = 0x40003c00;
            *out = digits((outer::inner::pair)half2) * 10000 + digits((decltype(h))one_two) * 100 + digits(like(h, half2)) + like(1.0f, 5);
        }
    };
    struct Field : Vertex { Output<int> out; void compute() { *out = 0x40003c00; *out = digits((half2)out); } };
    struct Chosen : Out {
        void compute() {
            const int2 flags = {1, 0}, a = {1, 2}, b = {3, 4}, picked = flags ? a : b, least = b < a ? b : a;
            *out = 1000 * picked.x + 100 * picked.y + 10 * least.x + least.y;
        }
    };
    typedef short mine __attribute__((ext_vector_type(2)));
    struct Mine : Out { void compute() { int n = 3; *out = ((mine)n).y * 10 + ((short2)n).y + (mine{1, -1} ? (mine)100 : (mine)0).x; } };
);
/* clang-format on */

static void a_cast_from_an_integer_of_its_size_keeps_a_vectors_bits(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "casts.cpp", casts);
    assert_int_equal(result_of(catalog, "Kept"), 1200 - 24);
    assert_int_equal(result_of(catalog, "Spelt"), 12345);
    assert_int_equal(result_of(catalog, "Named"), 111212);
    assert_int_equal(result_of(catalog, "Scalar"), 5);
    assert_int_equal(result_of(catalog, "Wide"), 7);
    assert_int_equal(result_of(catalog, "Filled"), 44 + 33 + 1);
    assert_int_equal(result_of(catalog, "Others"), 400 + 34 + 1000);
    assert_int_equal(result_of(catalog, "Generic"), 12331212);
    assert_int_equal(result_of(catalog, "Shared"), 121217);
    assert_int_equal(result_of(catalog, "Deduced"), 121212 + 5);
    assert_int_equal(result_of(catalog, "Field"), 12);
    assert_int_equal(result_of(catalog, "Chosen"), 1412);
    assert_int_equal(result_of(catalog, "Mine"), 30);

    /* Each of these is all that shows that its source may cast to a vector. */
    static const char *const lone[] = {"half2 h = (half2 const)n;", "typedef half2 pair; half2 h = pair(n);",
                                       "half2 h = {}; h = (decltype(h))n;"};
    for (size_t i = 0; i < AB_COUNT_OF(lone); i++) {
        ab_catalog *own =
            catalog_of(NULL, "lone.cpp",
                       ab_phrase_of(POPLAR "struct V : Vertex { Output<int> out; void compute() { int n = "
                                           "0x40003c00; %s *out = h.y; } };\n",
                                    lone[i])
                           .text);
        assert_int_equal(result_of(own, "V"), 2);
        ab_catalog_destroy(own);
    }

    /* In a template, nothing tells the source's own vector from the IPU's. */
    assert_fails(ab_catalog_add_text(catalog, NULL, "either.cpp",
                                     "typedef short mine __attribute__((ext_vector_type(2)));\n"
                                     "template <class T> T f(int n) { return (T)n; }\n"
                                     "int g() { return f<mine>(1).y + f<short2>(1).y; }\n"),
                 ABELE_ERROR_CODELET, "either.cpp:2:", "could be either");
    assert_fails(
        ab_catalog_add_text(catalog, NULL, "short.cpp", "int2 f(int2 a, int2 b) { return a ?: b; }\n"),
        ABELE_ERROR_CODELET, "short.cpp:1:", "middle operand");
    ab_catalog_destroy(catalog);
}

static scratch_path log_path;
static volatile int is_released;

/* Ends the wait once something is logged, or after half a minute. */
static void release_if_logged(int signal)
{
    static volatile sig_atomic_t ticks;
    struct stat status;
    is_released = (stat(log_path.text, &status) == 0 && status.st_size > 0) || ++ticks > 300;
}

static void workers_that_wait_in_vain_are_named(void **state)
{
    /* clang-format off */
    ab_catalog *catalog = catalog_of(NULL, "stuck.cpp", POPLAR CODE(
        struct Stuck : MultiVertex { Input<int> go; void compute(unsigned w) { while (w < 4 && !*(volatile int *)&*go) {} } };
    ));
    /* clang-format on */
    rig r = rig_open(catalog, "Stuck");
    set_scalar(&r, "go", (void *)&is_released);
    log_path = scratch_file("log");
    assert_int_equal(truncate(log_path.text, 0), 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = release_if_logged, .sa_flags = SA_RESTART}, NULL);
    ualarm(100000, 100000);
    const size_t failures = rig_run(&r);
    ualarm(0, 0);
    assert_int_equal(failures, 0);
    char *log = ab_file_read(log_path.text, &(size_t){0});
    assert_true(log && strstr(log, "'Stuck'") && strstr(log, "2 of its 6 workers"));
    free(log);
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

static void slips_are_explained(void **state)
{
    static const char good[] = C_FIELDS "ABELE_VERTEX(V) { *self->out.data = 1; return true; }\n";
    ab_catalog *catalog = ab_catalog_create(WORKERS);
    assert_fails(
        ab_catalog_add_text(catalog, NULL, "v.c", C_FIELDS "ABELE_VERTEX(V) { *self->out.data = 1; }\n"),
        ABELE_ERROR_CODELET, "v.c:2:", "return-type");
    assert_fails(ab_catalog_add_text(catalog, NULL, "v.cpp", good), ABELE_ERROR_CODELET, "name in .c)");
    assert_fails(ab_catalog_add_text(catalog, NULL, "v.c", POPLAR), ABELE_ERROR_CODELET, "name in .cpp)");

    const scratch_path wide = scratch_file("wide.c"), source = write_scratch_file("good.c", good);
    assert_ok(ab_file_write(wide.text, u"\ufeffint n;", sizeof u"int n;"));
    assert_fails(ab_catalog_add_files(catalog, NULL, ABELE_PATHS(wide.text)), ABELE_ERROR_FILE, "wide.c",
                 "UTF-16");
    assert_fails(abele_codelets_build(wide.text, ABELE_PATHS(source.text), 0, NULL), ABELE_ERROR_ARGUMENT,
                 "wide.c", "named like a source");

    setenv("ABELE_CLANG", "ccache gcc", 1);
    assert_fails(ab_catalog_add_text(catalog, NULL, "v.c", good), ABELE_ERROR_CODELET, "ABELE_CLANG",
                 "no arguments");
    ab_catalog_destroy(catalog);
}

int main(void)
{
    setenv("ABELE_CACHE_DIR", scratch_file("cache").text, 1);
    setenv("ABELE_LOG_LEVEL", "warn", 1);
    setenv("ABELE_LOG_DEST", write_scratch_file("log", "").text, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(state_starts_as_it_is_constructed),
        cmocka_unit_test(a_constructor_may_be_in_another_file),
        cmocka_unit_test(rival_definitions_and_wide_overlays_are_named),
        cmocka_unit_test(casts_keep_bits_in_c_too),
        WITH_PLAIN_CODELETS(a_missing_return_gives_true), /* UBSan rightly stops there */
        cmocka_unit_test(a_cast_from_an_integer_of_its_size_keeps_a_vectors_bits),
        cmocka_unit_test(workers_that_wait_in_vain_are_named),
        cmocka_unit_test(slips_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
