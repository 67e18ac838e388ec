/* half and the vectors as built-in types, the overloads of maths functions, and how fields convert. */
#include "codelet/expect.h"

#include "tensor/type.h"

static void check_source(const char *text)
{
    ab_catalog *catalog = catalog_of(NULL, "numbers.cpp", text);
    assert_int_equal(result_of(catalog, "V"), EXPECTATIONS_MET);
    ab_catalog_destroy(catalog);
}

/* clang-format off */
static void types_are_built_in(void **state)
{
    check_source(POPLAR EXPECTING "#include <limits>\n#include <stdio.h>\n" CODE(
        struct Padded { float a; float2 b; half c; float4 d; };
        struct V : Vertex {
            Output<int> out;
            void compute() {
                const half big = opaque(2048.0_h), one = opaque(1.0_h);
                EXPECT(big + one + one == 2048 && big + (one + one) == 2050 && big * big / big > 65504);
                EXPECT(IS(half, big * 2) && IS(float, big * 2.f) && IS(half, -big) && (one > 0 ? one : 0) == 1);
                const half2 pair = opaque(half2{2048, 1});
                EXPECT(has(pair + one + one, 2048, 3) && has(pair.yx, 1, 2048) && has(pair > one, -1, 0));
                float4 v = (float4){1, 2, 3, 4};
                v.xz = v.wy;
                EXPECT(has(v, 4, 2, 2, 4) && has(v.hi, 2, 4) && has(v > 3 ? v : -v, 4, -2, -2, 4));
                EXPECT(sizeof(Padded) == 40 && offsetof(Padded, b) == 8 && sizeof(long2) == 8);
                EXPECT(std::numeric_limits<half>::lowest() == -65504 && std::numeric_limits<half>::epsilon() == 0x1p-10);
                char text[16];
                snprintf(text, sizeof text, "%g", one / 4);
                EXPECT(strcmp(text, "0.25") == 0);
                DONE;
            }
        };));
}

#define MATHS CODE(                                                                                          \
    struct V : Vertex {                                                                                      \
        Output<int> out;                                                                                     \
        void compute() {                                                                                     \
            const float x = opaque(-2.75f);                                                                  \
            const half h = opaque(half(-2.25));                                                              \
            int exponent;                                                                                    \
            EXPECT(abs(x) == 2.75f && abs(-2.5) == 2.5 && abs(h) == 2.25f && abs(-5000000000LL) == 5000000000); \
            EXPECT(IS(float, sqrt(x)) && IS(float, atan2(x, x)) && IS(float, fma(x, x, x)) && IS(int, abs(-1))); \
            EXPECT(IS(half, sqrt(h)) && IS(half, pow(h, h)) && IS(half, std::exp(h)) && IS(float, fmax(h, x))); \
            EXPECT(IS(double, sqrt(2.0)) && sqrt(-h) == 1.5f && pow(h, 2) == 5.0625f && std::floor(h) == -3); \
            EXPECT(frexp(x, &exponent) == -0.6875f && exponent == 2 && ldexp(h, 2) == -9 && lround(h) == -2); \
            EXPECT(signbit(h) && !isnan(h) && std::isinf(h / half(0)) && !std::isnormal(h / 65504));         \
            EXPECT(has(fabs(float2{x, 1}), 2.75f, 1) && has(ipu::fmin(half2{h, 1}, half2{0, 0}), h, 0)); \
            EXPECT(IS(float, ipu::pow(x, 2)) && IS(float, ipu::exp(2.0)) && ipu::rsqrt(opaque(4.f)) == 0.5f); \
            DONE;                                                                                            \
        }                                                                                                    \
    };)

static void unqualified_maths_has_every_overload(void **state)
{
    check_source(POPLAR EXPECTING "#include <cmath>\n" MATHS);
    check_source(POPLAR EXPECTING "#include <math.h>\nusing namespace std;\nusing namespace ipu;\n" MATHS);
}

static void a_source_may_have_its_own_maths(void **state)
{
    check_source(POPLAR EXPECTING "#include <cmath>\n" CODE(
        inline float sqrt(float) { return 7; }
        template <class T> T abs(T) { return 8; }
        struct V : Vertex {
            Output<int> out;
            void compute() { EXPECT(sqrt(4.f) == 7 && abs(1.f) == 8 && abs(half(1)) == 8 && std::sqrt(4.f) == 2); DONE; }
        };));
}

static void abs_needs_only_cstdlib(void **state)
{
    check_source(POPLAR EXPECTING "#include <cstdlib>\n" CODE(
        struct V : Vertex { Output<int> out; void compute() { EXPECT(abs(-2.75f) == 2.75f && abs(-3) == 3); DONE; } };));
}

static void standard_headers_bring_what_they_do_in_libcxx(void **state)
{
    check_source("#include <memory>\n" CODE(
        int first(const char *text) { char c; std::memcpy(&c, text, 1); return abs(-0.5f) * c + std::numeric_limits<bool>::max(); })
        POPLAR EXPECTING CODE(struct V : Vertex { Output<int> out; void compute() { EXPECT(first("d") == 51); DONE; } };));
}

static void poplars_headers_need_no_folder(void **state)
{
    check_source("#include <Vertex.hpp>\n#include <StackSizeDefs.hpp>\n#include \"TileConstants.hpp\"\n" EXPECTING CODE(
        DEF_STACK_USAGE(64, "f");
        struct V : poplar::Vertex { poplar::Output<int> out; void compute() { EXPECT(CTXT_WORKERS == 6); DONE; } };));
}

static const char fields[] = POPLAR EXPECTING "#include <cmath>\n" CODE(
    int total(const Vector<int> &numbers) { int sum = 0; for (int n : numbers) sum += n; return sum; }
    template <class T> void clear(Vector<T> &numbers) { numbers[0] = 0; }
    struct V : Vertex {
        Output<int> out;
        Input<float> scale;
        InOut<half> h;
        InOut<Vector<int>> line;
        Vector<Input<Vector<int>>> from;
        Vector<Output<Vector<int>>> to;
        void compute() {
            float2 v = float2{1, 2} * scale;
            float f = 1;
            half g = h * scale;
            v += scale; f += h; g -= h; h++;
            EXPECT(has(v, 4, 6) && f == 2.5f && g == 1.5f && -h == -2.5f && h > scale && IS(float, sqrt(scale)));
            EXPECT(total(line) == 15 && total(*line) == 15 && total(from[1]) == 7);
            auto row = from[0];
            row = from[1];
            EXPECT(row[0] == 3 && from[0][0] == 1);
            to[0] = from[1];
            to[1] = line;
            to[2] = to[0];
            line = from[0];
            clear(line);
            DONE;
        }
    };);
/* clang-format on */

static void fields_convert_and_rows_are_assigned(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "fields.cpp", fields);
    rig r = rig_open(catalog, "V");
    int out = 0, line[] = {4, 5, 6}, from[] = {1, 2, 3, 4}, to[7] = {0};
    float scale = 2;
    uint16_t h = ab_half_from_double(1.5);
    set_scalar(&r, "out", &out);
    set_scalar(&r, "scale", &scale);
    set_scalar(&r, "h", &h);
    set_vector(&r, "line", line, 3);
    set_rows(&r, "from", (abele_rows_layout){.data = from, .size = 2, .row_size = 2, .stride = 2});
    set_rows(&r, "to", (abele_rows_layout){.data = to, .size = 3, .row_size = 2, .stride = 2});
    rig_run(&r);
    assert_int_equal(out, EXPECTATIONS_MET);
    assert_memory_equal(to, ((int[]){3, 4, 4, 5, 3, 4, 0}), sizeof to);
    assert_memory_equal(line, ((int[]){0, 2, 6}), sizeof line);
    assert_memory_equal(from, ((int[]){1, 2, 3, 4}), sizeof from);
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

static void check_mode_names_a_row_that_does_not_fit(void **state)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "assign.cpp",
                                           POPLAR
                                           "struct V : Vertex { Input<Vector<int>> from; Output<Vector<int>> "
                                           "to; void compute() { to = from; } };"));
    const abele_tensor *all = abele_graph_add_variable(graph, "all", ABELE_INT32, ABELE_DIMS(5));
    abele_graph_map(graph, all, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "assign");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "V");
    abele_vertex_connect(vertex, "from", abele_tensor_slice(all, 0, 0, 3));
    abele_vertex_connect(vertex, "to", abele_tensor_slice(all, 0, 3, 5));
    abele_graph_map_vertex(graph, vertex, 0);
    abele_program *program = abele_program_execute(set);
    setenv("ABELE_MODE", "check", 1);
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &program, NULL), NULL);
    unsetenv("ABELE_MODE");
    abele_graph_release(graph);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "out-of-bounds", "to[2]");
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_are_built_in),
        cmocka_unit_test(unqualified_maths_has_every_overload),
        cmocka_unit_test(a_source_may_have_its_own_maths),
        cmocka_unit_test(abs_needs_only_cstdlib),
        cmocka_unit_test(standard_headers_bring_what_they_do_in_libcxx),
        cmocka_unit_test(poplars_headers_need_no_folder),
        cmocka_unit_test(fields_convert_and_rows_are_assigned),
        cmocka_unit_test(check_mode_names_a_row_that_does_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
