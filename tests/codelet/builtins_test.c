/* The IPU's builtins and intrinsics. */
#include "codelet/expect.h"

/* clang-format off */
static const char builtins[] = POPLAR EXPECTING
    "#include <ipu_intrinsics>\n#include <poplar/TileConstants.hpp>\n"
    "#define VERTEX(name) struct name : Vertex { Output<int> out; void compute(); }; void name::compute()\n" CODE(
    constexpr float inf = __builtin_inff(), nan = __builtin_nanf("");
    template <class To, class From> To as(From from) { return __builtin_bit_cast(To, from); }

    VERTEX(Arithmetic) {
        const float2 v = opaque(float2{-3, 2});
        const half4 h = opaque(half4{-3, 2, 2048, 1});
        EXPECT(__builtin_ipu_min(opaque(nan), 1) == 1 && __builtin_ipu_max(1, opaque(nan)) == 1 && __builtin_ipu_min(3, 2) == 2);
        EXPECT(has(ipu::max(v, float2{nan, 1}), -3, 2) && has(__builtin_ipu_f16v4min(h, -h), -3, -2, -2048, -1));
        EXPECT(has(ipu::absadd(v, v.yx), 5, 5) && has(ipu::absmax(h, h.yxwz), 3, 3, 2048, 2048));
        EXPECT(has(ipu::clamp(h, half2{-1, 4}), -1, 2, 4, 1) && ipu::clamp(7.f, v) == 2);
        EXPECT(has(ipu::maxc(h), 2, 2048) && ipu::maxc(h.lo) == 2 && has(ipu::sum(h), -1, 2049));
        EXPECT(has(__builtin_ipu_exp2(h.lo), 0.125, 4) && ipu::sigm(0.f) == 0.5f && has(__builtin_ipu_log2(v * 0 + 8), 3, 3));
        EXPECT(IS(half, __builtin_ipu_max(h.x + 0, h.y + 0)) && IS(float, __builtin_ipu_max(h.x, 1.f)));
        DONE;
    }
    VERTEX(Comparisons) {
        const float2 v = opaque(float2{nan, 2});
        const half4 h = opaque(half4{nan, -inf, 65504, 0});
        EXPECT(as<int>(ipu::cmplt(1.f, v.y)) == -1 && as<int>(ipu::cmpge(v.x, v.x)) == 0);
        EXPECT(has(as<int2>(ipu::cmpeq(v, v)), 0, -1) && has(as<int2>(ipu::cmpne(v, v)), -1, 0));
        EXPECT(has(as<short4>(ipu::cmpgt(h, h.wwww)), 0, 0, -1, 0) && has(as<short4>(ipu::cmple(h, h.wwww)), 0, -1, 0, -1));
        EXPECT(__builtin_ipu_isnan(v.x) == 1 && __builtin_ipu_isinf(v.x) == 0 && __builtin_ipu_isfinite(v.y) == 1);
        EXPECT(has(__builtin_ipu_isnan(h), -1, 0, 0, 0) && has(__builtin_ipu_isinf(h), 0, -1, 0, 0));
        EXPECT(has(__builtin_ipu_isfinite(h), 0, 0, -1, -1) && has(__builtin_ipu_isfinite_v2f32(v), 0, -1));
        EXPECT(has(__builtin_ipu_class(h), 2, 3, 9, 7) && has(__builtin_ipu_class(half4{-1, -1e-6f, -0.f, 1e-6f}), 4, 5, 6, 8));
        EXPECT(__builtin_ipu_f32class(__builtin_nansf("")) == 1 && has(__builtin_ipu_class(float2{inf, 1e-40f}), 10, 8));
        DONE;
    }
    VERTEX(Bits) {
        const unsigned a = opaque(0x33221100u), b = opaque(0x77665544u);
        EXPECT(ipu::roll8l(a, b) == 0x66554433 && ipu::roll8r(a, b) == 0x44332211 && ipu::swap8(a) == 0x22330011);
        EXPECT(ipu::shuf8x8lo(a, b) == 0x55114400 && ipu::shuf8x8hi(a, b) == 0x77336622 && ipu::sort8(a) == 0x33112200);
        EXPECT(ipu::sort8x8lo(a, b) == 0x66442200 && ipu::sort8x8hi(a, b) == 0x77553311 && ipu::bitrev8(a) == 0xcc448800);
        EXPECT(ipu::popc(a) == 8 && ipu::clz(a) == 2 && ipu::clz(a - a) == 32 && ipu::cms(-2) == 30);
        EXPECT(ipu::andc(a, 0xff00) == 0x33220000 && ipu::andc(-2.f, -0.f) == 2 && __builtin_ipu_or(2.f, -0.f) == -2);
        const float2 v = {1, 2}, w = {3, 4};
        EXPECT(has(__builtin_ipu_and(v, __builtin_ipu_not(ipu::cmplt(v, v.yx))), 0, 2));
        EXPECT(has(ipu::roll32(v, w), 2, 3) && has(ipu::sort4x32lo(v, w), 1, 3) && has(ipu::sort4x16hi(half2{1, 2}, half2{3, 4}), 2, 4));
        DONE;
    }
    VERTEX(Accumulators) {
        const float2 zeros = 0;
        __builtin_ipu_uput(10.f, CSR_W_TAS__INDEX & CSR_UPPER_MASK);
        EXPECT(has(ipu::axpy(float2{1, 2}, float2{3, 4}), 0, 0) && has(ipu::axpy(zeros, float2{1, 1}), 31, 42));
        __builtin_ipu_uput(CSR_W_FP_CLR__ZAACC__MASK << CSR_W_FP_CLR__ZAACC__SHIFT, CSR_W_FP_CLR__INDEX);
        for (int i = 0; i < 2; i++)
            __builtin_ipu_f32v2aop(float2{1, 2}, float2{3, 5}, 0);
        EXPECT(has(__builtin_ipu_f32v2gina(zeros, 0), 6, 12) && has(__builtin_ipu_gina(zeros, 0), 10, 20));
        ipu::cmac(half4{2048, 1, 2, 3}, half4{1, 1, 2, 3});
        ipu::cmac(half2{1, 2}, half2{2, 2});
        EXPECT(has(__builtin_ipu_gina(float2{8, 9}, 0), 2055, 13));
        for (int i = 0; i < 3; i++)
            EXPECT(has(__builtin_ipu_f16v2gina(half2{1, 1}, 0), 0, 0));
        EXPECT(has(__builtin_ipu_f16v2gina(half2{1, 1}, 0), 8, 9));
        DONE;
    }
    struct Workers : MultiVertex {
        Output<int> out;
        void compute(unsigned worker) {
            const bool is_own = ipu::axpy(float2{1, 1}, float2{1, 1}).x == 0 && __builtin_ipu_get_worker_id() == worker &&
                                (__builtin_ipu_get(CSR_W_WSR__INDEX) & CSR_W_WSR__CTXTID_M1__MASK) == worker;
            *out += is_own;
        }
    };
    VERTEX(Masks) {
        for (int i = 0; i < 1000; i++) {
            const float2 kept = ipu::sum(ipu::rmask(half4{1, 1, 1, 1}, as<float>(0x4000)));
            *out += int(kept.x + kept.y);
        }
    }
    VERTEX(Hardware) { __builtin_ipu_uput(0, 2); }
);

static const char in_c[] = "#include <abele/vertex.h>\n#include <ipudef.h>\n" CODE(
    typedef struct { ABELE_OUTPUT_SCALAR(int) out; } V;
    ABELE_VERTEX(V) {
        volatile half big = 2048, one = 1;
        const half2 pair = __builtin_ipu_max((half2){big + one + one, -1}, (half2){1, 3});
        *self->out.data = (int)__builtin_ipu_sum(pair) + (int)__builtin_ipu_min(10000, 20000);
        return true;
    });
/* clang-format on */

static int compile(void **state)
{
    *state = catalog_of(NULL, "builtins.cpp", builtins);
    return 0;
}

static int destroy(void **state)
{
    ab_catalog_destroy(*state);
    return 0;
}

static void builtins_give_the_ipus_results(void **state)
{
    assert_int_equal(result_of(*state, "Arithmetic"), EXPECTATIONS_MET);
    assert_int_equal(result_of(*state, "Comparisons"), EXPECTATIONS_MET);
    assert_int_equal(result_of(*state, "Bits"), EXPECTATIONS_MET);
}

static void each_worker_starts_with_empty_accumulators(void **state)
{
    for (int run = 0; run < 2; run++)
        assert_int_equal(result_of(*state, "Accumulators"), EXPECTATIONS_MET);
    assert_int_equal(result_of(*state, "Workers"), WORKERS);
}

static void a_random_mask_keeps_its_share(void **state)
{
    rig r = rig_open(*state, "Masks");
    uint32_t random_state[4 * WORKERS] = {0};
    int kept = 0;
    r.header.random_state = random_state;
    set_scalar(&r, "out", &kept);
    rig_run(&r);
    assert_in_range(kept, 900, 1100);
    ab_library_unload(r.library);
}

static void other_registers_need_the_hardware(void **state)
{
    assert_fails(linked_type(*state, "Hardware"), ABELE_ERROR_UNSUPPORTED, "__builtin_ipu_uput");
}

static void maths_refuses_lanes_that_a_float_would_round(void **state)
{
    assert_fails(
        ab_catalog_add_text(*state, NULL, "wide.cpp", "int2 f(int2 a) { return __builtin_ipu_max(a, a); }"),
        ABELE_ERROR_CODELET, "cannot hold these lanes");
}

static void c_has_the_same_builtins(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "builtins.c", in_c);
    assert_int_equal(result_of(catalog, "V"), 12051);
    ab_catalog_destroy(catalog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(builtins_give_the_ipus_results),
        cmocka_unit_test(each_worker_starts_with_empty_accumulators),
        cmocka_unit_test(a_random_mask_keeps_its_share),
        cmocka_unit_test(other_registers_need_the_hardware),
        cmocka_unit_test(maths_refuses_lanes_that_a_float_would_round),
        cmocka_unit_test(c_has_the_same_builtins),
    };
    return cmocka_run_group_tests(tests, compile, destroy);
}
