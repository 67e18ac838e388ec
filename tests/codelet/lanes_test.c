/* Gangs: what lanes that are off may not do, what is refused, and what the verdicts say. */
#include "lanes_rig.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

/* clang-format off */
static const char source[] = POPLAR "#include <algorithm>\n#include <cassert>\n#include <cmath>\n#include <print.h>\n"
"#define FIELDS Input<Vector<float>> in; InOut<Vector<float>> out; unsigned n;\n"
"#define TYPE(name, ...) struct name : Vertex { FIELDS bool compute() { __VA_ARGS__; return true; } };\n" CODE(
    TYPE(Stencil, for (unsigned i = 1; i + 1 < n; i++) out[i] = in[i - 1] + in[i] * in[i + 1])
    TYPE(Recurrence, for (size_t i = 2; i < n; i++) out[i] = out[i - 2] * 0.5f + in[i])
    TYPE(Hash, unsigned s = n; for (unsigned i = 0; i < n; i++) out[i] = s = (s ^ s >> 7) * 5 + (in[i] > 0))
    TYPE(Backwards, for (unsigned i = n - 1; i > 0; i--) out[i - 1] += out[i] * in[n - 1])
    TYPE(Lookup, for (unsigned i = 0; i < n; i++) out[i] = in[unsigned(in[i] + 4) % n])
    TYPE(Exp, for (unsigned i = 0; i < n; i++) out[i] = std::exp(in[i] * (i % 8 ? 1.f : i % 64 ? 27.f : 300.f)))
    TYPE(Folded, for (unsigned i = 0; i < n; i++) out[i] = std::sin(1.37f * n + i) + std::pow(in[i] + 4, n / 8.f) * (i == 0))
    TYPE(Waves, float s, c; for (unsigned i = 0; i < n; i++) { sincosf(1.37f * n + i, &s, &c); out[i] = std::tan(s + c); })
    TYPE(Sorted, float a[5]; std::copy(in.begin(), in.begin() + 5, a);
         for (int i = 1; i < 5; i++) for (int j = i; j && a[j] < a[j - 1]; j--) std::swap(a[j], a[j - 1]);
         std::reverse_copy(a, a + 5, out.begin()); out[5] = std::max_element(in.begin(), in.begin() + n) - in.begin())
    TYPE(Tangled, unsigned i = 0; if (in[0] > 0) goto second; first: out[i++] += 1; second: out[i] *= 2;
         if (++i + 1 < n && in[i] > -3) goto first)
    static float twice(float x) { return 2 * x; }
    static float apply(float (*f)(float), float x) { return f(x); }
    float scale = 3;
    TYPE(Indirect, assert(n > 0); out[0] = apply(twice, in[0]) * scale)
    TYPE(Flat, for (unsigned y = 1; y < 9; y++) for (unsigned x = 0; x < n; x++) out[y * n + x] = in[y * n - n + x] * out[x])
    TYPE(Move, memmove(&out[0], &in[0], n * sizeof(float)))
    TYPE(Store, out[0] = 7)
    TYPE(Divide, out[0] = unsigned(in[0] + 9) / n)
    TYPE(Count, n += in[0] > 0)

    int calls;
    static int depth(unsigned n) { return n < 2 ? 1 : depth(n - 1) * depth(n - 2) + 1; }
    TYPE(Prints, printf("%u", n))
    TYPE(Global, out[0] = calls++)
    TYPE(Recursive, out[0] = depth(n))
    TYPE(Aligned, out[0] = uintptr_t(&in[0]) % 8)
    TYPE(Stretchy, float a[n]; for (unsigned i = 0; i < n; i++) a[i] = in[i]; out[0] = a[n / 2])
    TYPE(Huge, float a[8200] = {}; a[n] = 1; out[0] = a[unsigned(in[0] + 4)])
    TYPE(Compares, out[0] = memcmp(&in[0], &out[0], n)));
/* clang-format on */

enum { IN, OUT, N, SIZE = 512 };

static ab_catalog *catalog;
static ab_arena arena;

static const ab_vertex_type *type_named(const char *name)
{
    const ab_vertex_type *type = linked_type(catalog, name);
    assert_ok(type);
    if (!type)
        abort();
    return type;
}

static ab_gang_shape shape_of(const char *name, ab_gang_storage storage, ab_spread spread, uint64_t n)
{
    const ab_gang_field vector = {.storage = storage, .size = {AB_SPREAD_UNIFORM, SIZE}};
    const ab_gang_field fields[] = {[IN] = vector, [OUT] = vector, [N] = {.state = {spread, n}}};
    return (ab_gang_shape){.type_index = type_named(name)->index,
                           .width = ab_gang_width(),
                           .fields = AB_ARENA_COPY(&arena, fields, AB_COUNT_OF(fields)),
                           .fields_are_disjoint = true};
}

static ab_module *module(void)
{
    return type_named("Stencil")->module;
}

static ab_library *widen(size_t count, const ab_gang_shape *shapes)
{
    ab_gang_verdict *verdicts = AB_ARENA_NEW(&arena, ab_gang_verdict, count);
    ab_library *library = ab_library_widen(module(), count, shapes, &arena, verdicts);
    assert_ok(library);
    for (size_t i = 0; i < count; i++)
        if (verdicts[i].refusal)
            fail_msg("shape %zu is refused: %s", i, verdicts[i].refusal);
    return library;
}

static void check_against_plain(size_t count, const ab_gang_shape *shapes, size_t trials)
{
    ab_library *plain = ab_library_load(module()), *wide = widen(count, shapes);
    generator random = {0};
    for (size_t i = 0; i < count * trials; i++) {
        const ab_gang_shape *shape = &shapes[i % count];
        const ab_vertex_type *type = ab_module_type(module(), shape->type_index);
        const char *fault = compare_with_plain(type, shape, ab_library_entry(plain, type->index),
                                               ab_library_entry(wide, i % count), 2, &random);
        if (fault)
            fail_msg("%s differs in %s", type->name, fault);
    }
    ab_library_unload(plain);
    ab_library_unload(wide);
}

static void the_standard_library_and_tangled_loops_are_widened(void **state)
{
    static const char *const names[] = {"Stencil", "Backwards", "Flat",     "Lookup",
                                        "Sorted",  "Tangled",   "Indirect", "Count"};
    ab_gang_shape shapes[AB_COUNT_OF(names)];
    for (size_t i = 0; i < AB_COUNT_OF(names); i++)
        shapes[i] = shape_of(names[i], AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 20);
    check_against_plain(AB_COUNT_OF(shapes), shapes, 10);
}

/* With n as a constant, LLVM could work out the sines, and would round some otherwise than libm does. */
static void maths_gives_the_bits_of_libm(void **state)
{
    ab_gang_shape shapes[8] = {shape_of("Waves", AB_STORAGE_OWNED, AB_SPREAD_CONSTANT, 16)};
    for (size_t i = 1; i < AB_COUNT_OF(shapes); i++)
        shapes[i] = shape_of("Folded", AB_STORAGE_OWNED, AB_SPREAD_CONSTANT, 12 + i);
    check_against_plain(AB_COUNT_OF(shapes), shapes, 1);
    shapes[0] = shape_of("Exp", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, SIZE);
    check_against_plain(1, shapes, seed_count(100));
}

/* A gang of a type with the usual fields, in which only lane 0 is present. */
static void *lone_gang(const char *name, const ab_gang_shape *shape, float *in, float *out, unsigned n)
{
    rig plain = {.type = type_named(name)};
    set_vector(&plain, "in", in, 1);
    set_vector(&plain, "out", out, 1);
    FIELD(&plain, unsigned, "n") = n;
    void *gang = ab_arena_alloc(&arena, ab_gang_bytes(plain.type, shape), 1);
    memcpy(gang, plain.object, plain.type->size);
    ab_gang_set_lane(plain.type, shape, gang, 0, plain.object);
    return gang;
}

static void run_gang(const ab_library *library, size_t index, void *gang)
{
    const ab_vertex_header *volatile running;
    ab_library_entry(library, index)(&gang, 1, 0, WORKERS, &running);
}

static void lanes_that_are_off_neither_change_memory_nor_fault(void **state)
{
    ab_gang_shape shapes[] = {shape_of("Store", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 1),
                              shape_of("Divide", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 1)};
    shapes[0].may_lack_lanes = shapes[1].may_lack_lanes = true;
    ab_library *library = widen(AB_COUNT_OF(shapes), shapes);

    /* The other lanes' divisors are zero. */
    float in[AB_MAX_LANES] = {0}, out[AB_MAX_LANES];
    for (size_t lane = 0; lane < AB_MAX_LANES; lane++)
        out[lane] = -1;
    run_gang(library, 0, lone_gang("Store", &shapes[0], in, out, 0));
    assert_true(*out == 7);
    run_gang(library, 1, lone_gang("Divide", &shapes[1], in, out, 2));
    assert_true(*out == 4);
    for (size_t lane = 1; lane < AB_MAX_LANES; lane++)
        assert_true(out[lane] == -1);

#ifdef __x86_64__ /* elsewhere, dividing by zero is no fault */
    void *faulty = lone_gang("Divide", &shapes[1], in, out, 0);
    const pid_t child = fork();
    if (child == 0) {
        signal(SIGFPE, _exit);
        run_gang(library, 1, faulty);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), SIGFPE);
#endif
    ab_library_unload(library);
}

static void fields_may_overlap(void **state)
{
    ab_gang_shape shape = shape_of("Move", AB_STORAGE_OWNED, AB_SPREAD_UNIFORM, 3);
    shape.fields_are_disjoint = false;
    shape.may_lack_lanes = true;
    ab_library *library = widen(1, &shape);
    float data[4 * AB_MAX_LANES] = {0};
    for (size_t i = 0; i < 4; i++)
        data[i * shape.width] = (float)i;
    run_gang(library, 0, lone_gang("Move", &shape, data, data + shape.width, 3));
    for (size_t i = 1; i < 4; i++)
        assert_true(data[i * shape.width] == (float)(i - 1));
    ab_library_unload(library);
}

static void what_cannot_be_widened_is_refused_with_a_reason(void **state)
{
    static const char *const cases[][2] = {{"Prints", "it prints"},
                                           {"Global", "global variables"},
                                           {"Recursive", "'depth(unsigned int)', which is recursive"},
                                           {"Aligned", "at lanes.cpp:"},
                                           {"Aligned", "an address as a number"},
                                           {"Stretchy", "variable length"},
                                           {"Huge", "its locals take more than"},
                                           {"Compares", "'memcmp'"},
                                           {"Count", "it changes 'n'"},
                                           {"Store", "it writes 'out'"}};
    enum { COUNT = AB_COUNT_OF(cases) };
    ab_gang_shape shapes[COUNT + 1] = {[COUNT] = shape_of("Stencil", AB_STORAGE_OWNED, AB_SPREAD_UNIFORM, 9)};
    for (size_t i = 0; i < COUNT; i++)
        shapes[i] =
            shape_of(cases[i][0], i + 1 < COUNT ? AB_STORAGE_OWNED : AB_STORAGE_SHARED, AB_SPREAD_UNIFORM, 9);
    for (size_t i = 0; i < COUNT; i++)
        shapes[i].width = AB_MAX_LANES;
    ab_gang_verdict verdicts[COUNT + 1];
    ab_library *library = ab_library_widen(module(), COUNT + 1, shapes, &arena, verdicts);
    assert_ok(library);
    for (size_t i = 0; i < COUNT; i++)
        if (!verdicts[i].refusal || !strstr(verdicts[i].refusal, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], verdicts[i].refusal ? verdicts[i].refusal : "not refused");
    assert_null(verdicts[0].changes_state);
    assert_true(verdicts[COUNT - 2].changes_state[N]);
    assert_null(verdicts[COUNT].refusal);
    assert_false(verdicts[COUNT].changes_state[N]);
    ab_library_unload(library);
}

static void verdicts_say_what_lanes_would_gain(void **state)
{
    enum { STENCIL, LONGER, RECURRENCE, HASH, BACKWARDS, LOOKUP, COUNT };
    const ab_gang_shape shapes[] = {shape_of("Stencil", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 200),
                                    shape_of("Stencil", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 400),
                                    shape_of("Recurrence", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 200),
                                    shape_of("Hash", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 200),
                                    shape_of("Backwards", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 200),
                                    shape_of("Lookup", AB_STORAGE_OWNED, AB_SPREAD_PER_LANE, 200)};
    ab_gang_verdict verdicts[COUNT];
    assert_ok(ab_gang_assess(module(), COUNT, shapes, &arena, verdicts));
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(verdicts[i].gathers, i == LOOKUP);
    assert_true(fabs(verdicts[LONGER].gang_cycles / verdicts[STENCIL].gang_cycles - 2) < 0.1);
    assert_true(verdicts[STENCIL].gang_cycles > 2 * verdicts[STENCIL].plain_cycles);
    assert_true(verdicts[RECURRENCE].gang_cycles < 1.5 * verdicts[RECURRENCE].plain_cycles);
}

static int compile(void **state)
{
    build_without_ubsan();
    catalog = catalog_of("-w", "lanes.cpp", source);
    return 0;
}

static int discard(void **state)
{
    ab_catalog_destroy(catalog);
    ab_arena_free(&arena);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_standard_library_and_tangled_loops_are_widened),
                                       cmocka_unit_test(maths_gives_the_bits_of_libm),
                                       cmocka_unit_test(lanes_that_are_off_neither_change_memory_nor_fault),
                                       cmocka_unit_test(fields_may_overlap),
                                       cmocka_unit_test(what_cannot_be_widened_is_refused_with_a_reason),
                                       cmocka_unit_test(verdicts_say_what_lanes_would_gain)};
    return cmocka_run_group_tests(tests, compile, discard);
}
