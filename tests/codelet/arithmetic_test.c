/* half, the vector types, the builtins, and sources that count on Graphcore's compiler. */
#include "codelet/rig.h"

#include "codelet/toolchain/embedded.h"
#include "tensor/type.h"

#include <math.h>

/* Each `Check` gives the number of the first expectation that is false, or 0. */
#define EXPECT "#define EXPECT(...) if (++step, !(__VA_ARGS__)) { *out = step; return; }\n"

/* clang-format off */
static const char arithmetic[] = POPLAR EXPECT
    "#include <poplar/HalfFloat.hpp>\n#include <ipuvectormath>\n#include <ipu_intrinsics>\n" CODE(
    static_assert(std::is_trivial<half>::value && sizeof(half) == 2 && alignof(float2) == 8 && alignof(float4) == 8, "");
    static_assert(std::is_same<decltype(half() * 2), half>::value && std::is_same<decltype(half() * 2.f), float>::value, "");
    constexpr half tenth = 0.1, tiny = 1e-7f, huge = 65520.f;
    static_assert(float(tenth) == 0.0999755859375f && tiny == 2.f / 16777216 && huge > 1e30f, "");

    struct Converts : Vertex {
        Input<Vector<double>> wide;
        Output<Vector<half>> narrow, from_float;
        Output<Vector<float>> back;
        void compute() {
            for (unsigned i = 0; i < wide.size(); i++) {
                back[i] = narrow[i] = wide[i];
                from_float[i] = float(wide[i]);
            }
        }
    };
    template <class V> float sum(const V *v) { V twice = *v + *v; return twice[0] + twice[3]; }
    struct Check : Vertex {
        Output<int> out;
        Input<half> h;
        InOut<half> total;
        Input<Vector<float>> odd;
        void compute() {
            int step = 0;
            half a = 2048, b = h;
            EXPECT(a + half(1) == 2048 && a + 1.0f == 2049 && -h == -1.5f && h * h == 2.25 && 3 / b == 2);
            total += h; total = total * 2; ++b; b -= 0.25f;
            EXPECT(*total == 5 && b == 2.25f && int(b) == 2);
            EXPECT(std::sqrt(b) == 1.5f && ipu::fabs(-b) == b && std::fmax(a, b) == a && sqrtf(b) == 1.5f);
            EXPECT(std::numeric_limits<half>::max() == 65504 && std::isinf(a * a));
            float2 v = {1, 4}, w = v * 2.f + v / v;
            w -= 1.f;
            EXPECT(w[0] == 2 && w.y == 8 && (v < w)[0] == -1 && (v > w)[1] == 0 && (-v).x == -1);
            EXPECT(ipu::sqrt(v)[1] == 2 && __builtin_ipu_max(v, float2{3, 3})[0] == 3 && __builtin_ipu_min(1.f, 2.f) == 1);
            half4 q = {1, 2, 3, 4};
            q *= h;
            EXPECT(q[3] == 6 && ipu::copysign(q, -q)[0] == -1.5f && __builtin_ipu_f16tof32(q[1]) == 3);
            EXPECT(sum(reinterpret_cast<const float4 *>(&odd[1])) == 10);
            const float *p = &odd[0];
            __builtin_assume(p != nullptr);
            EXPECT(ipu::load_postinc(&p, 2) == 0 && *p == 2 && __builtin_ipu_ln(1.f) == 0 && (uint2{6, 1} >> 1)[0] == 3);
        }
    };
);
/* clang-format on */

static void half_rounds_as_the_host_does(void **state)
{
    enum { COUNT = 4 * 0x7c00 };
    static double wide[COUNT];
    static uint16_t narrow[COUNT], from_float[COUNT];
    static float back[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        /* Each half, the midpoint after it, and the doubles on both sides of that. */
        const double low = ab_half_to_float((uint16_t)(i / 4));
        const double middle = (low + fmin(ab_half_to_float((uint16_t)(i / 4 + 1)), 65536)) / 2;
        wide[i] =
            (double[]){low, middle, nextafter(middle, 0), nextafter(middle, 1e9)}[i % 4] * (i % 3 ? 1 : -1);
    }
    const char *const flags[] = {"", "-g -O0"};
    for (size_t run = 0; run < 2; run++) {
        ab_catalog *catalog = catalog_of(flags[run], "arithmetic.cpp", arithmetic);
        rig r = rig_open(catalog, "Converts");
        set_vector(&r, "wide", wide, COUNT);
        set_vector(&r, "narrow", narrow, COUNT);
        set_vector(&r, "from_float", from_float, COUNT);
        set_vector(&r, "back", back, COUNT);
        rig_run(&r);
        for (size_t i = 0; i < COUNT; i++) {
            assert_int_equal(narrow[i], ab_half_from_double(wide[i]));
            assert_int_equal(from_float[i], ab_half_from_double((float)wide[i]));
            assert_true(back[i] == ab_half_to_float(narrow[i]));
        }
        ab_library_unload(r.library);
        ab_catalog_destroy(catalog);
    }
}

static void operators_and_builtins_compute(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "arithmetic.cpp", arithmetic);
    rig r = rig_open(catalog, "Check");
    _Alignas(16) float odd[] = {0, 1, 2, 3, 4};
    uint16_t h = ab_half_from_double(1.5), total = ab_half_from_double(1);
    int failed_step = 0;
    set_scalar(&r, "out", &failed_step);
    set_scalar(&r, "h", &h);
    set_scalar(&r, "total", &total);
    set_vector(&r, "odd", odd, 5);
    rig_run(&r);
    assert_int_equal(failed_step, 0);
    assert_int_equal(total, ab_half_from_double(5));
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

static void check_result(const char *flags, const char *text, int expected)
{
    ab_catalog *catalog = catalog_of(flags, "dialect.cpp", text);
    assert_int_equal(result_of(catalog, "V"), expected);
    ab_catalog_destroy(catalog);
}

static void size_t_may_be_taken_for_unsigned(void **state)
{
    check_result(
        NULL,
        POPLAR "template <class T> T least(T a, T b) { return a < b ? a : b; }\n"
               "struct V : Vertex { Output<int> out; void compute() { *out = least(std::size_t(5), 4u); } };",
        4);
}

static void half_may_be_taken_for_built_in(void **state)
{
    check_result(
        NULL,
        POPLAR "struct V : Vertex { Output<int> out; void compute() { half h = 3; *out = h > 0 ? h : 0; } };",
        3);
}

static void clang_extensions_choose_clang(void **state)
{
    check_result(
        NULL,
        POPLAR
        "typedef int trio __attribute__((ext_vector_type(3)));\n"
        "struct V : Vertex { Output<int> out; void compute() { trio t = 2; *out = sizeof t + t.z; } };",
        18);
    check_result(
        NULL,
        POPLAR "struct V : Vertex { Output<int> out; void compute() { *out = int4{1, 2, 3, 4}.wzyx[0]; } };",
        4);
}

static void headers_raise_no_warning(void **state)
{
    char text[4096] = "";
    for (const ab_embedded_header *header = ab_embedded_headers; header->name; header++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "#include <%s>\n", header->name);
    snprintf(text + strlen(text), sizeof text - strlen(text), "%s",
             "typedef float float2 __attribute__((vector_size(8)));\n"
             "DEF_STACK_USAGE(64, \"f\");\n"
             "struct [[poplar::constraint(\"elem(*out) != elem(*out)\")]] V : poplar::Vertex {\n"
             "  poplar::Output<int> out;\n"
             "  bool compute() {\n"
             "#pragma unroll 4\n"
             "    for (rptsize_t i = 0; i < CTXT_WORKERS; i++) { __builtin_assume(i < 9); out += i; }\n"
             "    return true; } };\n");
    check_result("-std=c++11 -Wall -Wextra -Wdouble-promotion -Wold-style-cast -Wconversion -Werror", text,
                 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_rounds_as_the_host_does),     cmocka_unit_test(operators_and_builtins_compute),
        cmocka_unit_test(size_t_may_be_taken_for_unsigned), cmocka_unit_test(half_may_be_taken_for_built_in),
        cmocka_unit_test(clang_extensions_choose_clang),    cmocka_unit_test(headers_raise_no_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
