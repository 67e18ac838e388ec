/* Loops over short vectors are rewritten to run at the CPU's width. The reference is the unoptimised build.
 */
#include "codelet/rig.h"

/* clang-format off */
static const char loops[] = POPLAR "#include <ipu_intrinsics>\n"
    "#define LOOP(name, V) struct name : Arrays { void compute() { run((V *)&a[0], (V *)&b[0], (V *)&c[0], a.size()); } \\\n"
    "    static void run(V *a, V *b, V *c, unsigned n); }; inline void name::run(V *a, V *b, V *c, unsigned n)\n" CODE(
    struct Arrays : Vertex { InOut<Vector<unsigned char>> a, b, c; };

    LOOP(Scales, float2) { for (unsigned i = 0; i < n; i++) c[i] = 0.5f * a[i] + b[i]; }
    LOOP(Walks, float2) {
        for (const float2 *end = a + n; a != end;)
            ipu::store_postinc(&c, ipu::fmax(ipu::load_postinc(&a, 1) * float2{2, -3}, *b++), 1);
        (*c)[0] = 7;
    }
    LOOP(PicksLanes, float2) {
        for (int i = 1; i <= int(n); i++) {
            const float2 sum = float2{a[i - 1].y + a[i].y, a[i + 1].x + a[i].x} - b[i];
            ((float *)c)[2 * i - 1] = sum.x;
            ((float *)c)[2 * i] = sum.y;
        }
    }
    LOOP(StepsByTwo, float) {
        unsigned i = 0;
        for (; i + 1 < n; i += 2)
            *(float2 *)&c[i] = *(float2 *)&a[i + 1] * *b;
        c[i] = float(i);
    }
    LOOP(StoresTwice, half4) {
        for (rptsize_t i = 0; i != n; i++) {
            c[i] = a[i] * half(0.5);
            b[i] = a[i] > c[i] ? a[i] : -b[i];
        }
    }
    LOOP(Widens, half2) { for (unsigned i = 0; i < n; i++) ((float2 *)c)[i] = __builtin_ipu_f16v2tof32(a[i] - b[i]); }
    LOOP(WrapsItsIndex, int2) {
        unsigned char at = 250;
        for (unsigned i = 0; i < n; i++, at++)
            c[i] = a[at] ^ (b[i] >> 3);
    }
    LOOP(CountsDown, float2) { for (int left = int(n); left > 0; left -= 2, a += 2, c += 2) c[0] = a[0] * a[0], c[1] = a[1] * a[1]; }
    LOOP(Swaps, float2) { for (unsigned i = 0; i < n; i++) c[i] = a[i].yx - b[i]; }
    LOOP(Sums, float2) { float2 sum = 0; for (unsigned i = 0; i < n; i++) c[i] = sum += a[i]; }
);
/* clang-format on */

enum { WORDS = 2048, MOST_ITERATIONS = 70 };

static void run_on(rig *r, uint32_t *memory, const size_t *places, uint32_t count)
{
    set_vector(r, "a", memory + places[0], count);
    set_vector(r, "b", memory + places[1], count);
    set_vector(r, "c", memory + places[2], count);
    rig_run(r);
}

static void compare_builds(rig *fast, rig *plain, generator *random)
{
    /* Each word is a small float, and also two small halves, so that no result is a NaN. */
    static uint32_t found[WORDS], expected[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        found[i] = expected[i] = 0x38003800 | ((uint32_t)random_bits(random) & 0x83ff83ff);

    /* The arrays are far apart, or the same, or overlap in any way. */
    const size_t spread = (size_t[]){1, 4, 40, WORDS / 2}[random_below(random, 4)];
    size_t places[3];
    for (size_t i = 0; i < 3; i++)
        places[i] = 2 + random_below(random, spread);
    const uint32_t count = (uint32_t)random_below(random, MOST_ITERATIONS);
    run_on(fast, found, places, count);
    run_on(plain, expected, places, count);
    if (memcmp(found, expected, sizeof found) != 0)
        fail_msg("%s differs in %u iterations at %zu, %zu and %zu", fast->type->name, count, places[0],
                 places[1], places[2]);
}

static void no_bit_changes(void **state)
{
    static const char *const names[] = {"Scales", "Walks",         "PicksLanes", "StepsByTwo", "StoresTwice",
                                        "Widens", "WrapsItsIndex", "CountsDown", "Swaps",      "Sums"};
    ab_catalog *optimised = catalog_of(NULL, "loops.cpp", loops),
               *unoptimised = catalog_of("-g -O0", "loops.cpp", loops);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        rig fast = rig_open(optimised, names[i]), plain = rig_open(unoptimised, names[i]);
        for (size_t seed = 0; seed < seed_count(400); seed++)
            compare_builds(&fast, &plain, &(generator){seed});
        ab_library_unload(fast.library);
        ab_library_unload(plain.library);
    }
    ab_catalog_destroy(optimised);
    ab_catalog_destroy(unoptimised);
}

static void assert_vectorises(const char *fields, const char *loop)
{
    char text[1024];
    snprintf(text, sizeof text, POPLAR "struct V : Vertex { %s void compute() { %s } };", fields, loop);
    const scratch_path source = write_scratch_file("loop.cpp", text), listing = scratch_file("loop.ll");
    assert_ok(abele_codelets_build(listing.text, 1, (const char *[]){source.text}, 2,
                                   (const char *[]){"--emit-llvm", "-march=x86-64-v3"}));
    size_t size;
    char *code = ab_file_read(listing.text, &size);
    assert_true(code && strstr(code, "vector.body"));
    free(code);
}

static void loops_vectorise(void **state)
{
#ifndef __x86_64__
    skip();
#endif
    unsetenv("ABELE_CODELET_FLAGS"); /* a sanitizer's checks are branches */
    assert_vectorises(
        "InOut<Vector<float>> v;",
        "auto *p = (float2 *)&v[0]; for (unsigned i = 0; i < v.size() / 2; i++) p[i] = p[i] * p[i] + 1;");
    assert_vectorises("InOut<Vector<half>> v;",
                      "for (half &h : v) h = __builtin_ipu_min(h * h, half(9)) * 0.2;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_bit_changes), cmocka_unit_test(loops_vectorise)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
