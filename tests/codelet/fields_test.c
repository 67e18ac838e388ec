/* Reflection of vertex classes, and entry points that run them. */
#include "codelet/rig.h"

#include <pthread.h>

/* clang-format off */
static const char classes[] = POPLAR CODE(
    namespace shapes {
    enum class Op { ADD, SUBTRACT };
    enum Plain { ZERO, ONE };
    class [[poplar::constraint("elem(*a) != " "elem(**rows)")]] Base : public Vertex {
      protected:
        Input<Vector<float, VectorLayout::ONE_PTR, 16, true>> a;
        Vector<Output<Vector<short, VectorLayout::SPAN, 8>>, VectorLayout::ONE_PTR> rows;
    };
    class [[poplar::constraint("region(*a)!=region(*sizes)", "elem(*h) != elem(*a)")]] Every : Base {
        Every();
        InOut<half> h;
        Input<Vector<size_t>> sizes;
        Input<Vector<std::uint64_t>> wide;
        Vector<Input<bool>> flags;
        InOut<VectorList<char, VectorListLayout::DELTANELEMENTS>> list;
        Vector<signed char> scratch;
        const unsigned short count;
        Op op;
        static int not_a_field;
        void compute() {}
    };
    template <class T, Op op, unsigned char N, bool B, Plain P> struct Tuned : Vertex {
        Output<int> out;
        auto compute() -> bool { *out = int(sizeof(T)) * 100 + int(op) * 10 + N; return true; }
    };
    template struct Tuned<unsigned short, Op::SUBTRACT, 3, true, ONE>;
    template struct Tuned<uint64_t, Op::ADD, 0, false, ZERO>;
    template struct Tuned<float4, Op::ADD, 1, false, ZERO>;
    template struct Tuned<half2, Op::ADD, 2, false, ZERO>;
    }
    namespace { struct Hidden : SupervisorVertex {
        Output<int> out;
        __attribute__((target("supervisor"))) bool compute() { out = 7; return true; }
    }; }
    struct Pair { int a, b; };
    struct HasStruct : Vertex { Input<Pair> pair; bool compute() { return true; } };
    struct HasArray : Vertex { float array[4]; bool compute() { return true; } };
    struct TooDeep : Vertex { Vector<Vector<Input<Vector<float>>>> deep; bool compute() { return true; } };
    template <class T> struct Picky : Vertex { bool compute() { return T::missing; } };
    struct Overrides : Picky<int> { Output<int> out; bool compute() { *out = 9; return true; } };

    struct Sums : Vertex {
        Vector<Input<Vector<int>>> rows;
        Vector<Output<int>> sums;
        Input<int> bias;
        Vector<int> history;
        unsigned runs;
        bool compute() {
            unsigned y = 0;
            for (auto &row : rows) {
                sums[y] = bias;
                for (unsigned x = 0; x < row->size(); x++)
                    sums[y] += row[x];
                y++;
            }
            history[runs++] = *sums[0];
            return runs < 2;
        }
    };
    struct Workers : MultiVertex {
        Output<Vector<unsigned>> out;
        unsigned calls;
        bool compute(unsigned worker) { out[worker] = 10 * numWorkers() + calls++; return worker != 4; }
    };
    struct Relay : MultiVertex {
        unsigned turn;
        void compute(unsigned worker) {
            while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != 1 - worker) {}
            __atomic_fetch_add(&turn, 1, __ATOMIC_RELEASE);
        }
    };
);

static const char c_source[] = "#include <abele/vertex.h>\n" CODE(
    typedef struct {
        ABELE_INPUT_ROWS(int) rows;
        ABELE_OUTPUT_VECTOR(int) sums;
        ABELE_INPUT_SCALAR(int) bias;
        ABELE_STATE_VECTOR(int) history;
        unsigned runs;
    } Sums;
    ABELE_VERTEX(Sums)
    {
        for (unsigned y = 0; y < self->rows.size; y++) {
            self->sums.data[y] = *self->bias.data;
            for (unsigned x = 0; x < ABELE_ROW_SIZE(self->rows, y); x++)
                self->sums.data[y] += ABELE_ROW(self->rows, y)[x];
        }
        self->history.data[self->runs++] = self->sums.data[0];
        return self->runs < 2;
    }
);
/* clang-format on */

static void check_field(const ab_vertex_type *type, size_t index, abele_field expected)
{
    const abele_field *field = &type->fields[index];
    assert_string_equal(field->name, expected.name);
    assert_int_equal(field->role, expected.role);
    assert_int_equal(field->form, expected.form);
    assert_int_equal(field->type, expected.type);
    assert_int_equal(field->alignment, expected.alignment);
}

static void every_kind_of_field_is_reflected(void **state)
{
    static const abele_field expected[] = {
        {"a", ABELE_INPUT, ABELE_FORM_VECTOR, ABELE_FLOAT, 0, 16},
        {"rows", ABELE_OUTPUT, ABELE_FORM_ROWS, ABELE_INT16, 0, 8},
        {"h", ABELE_INOUT, ABELE_FORM_SCALAR, ABELE_HALF, 0, 2},
        {"sizes", ABELE_INPUT, ABELE_FORM_VECTOR, ABELE_UINT32, 0, 4},
        {"wide", ABELE_INPUT, ABELE_FORM_VECTOR, ABELE_UINT64, 0, 8},
        {"flags", ABELE_INPUT, ABELE_FORM_VECTOR, ABELE_BOOL, 0, 1},
        {"list", ABELE_INOUT, ABELE_FORM_ROWS, ABELE_CHAR, 0, 1},
        {"scratch", ABELE_STATE, ABELE_FORM_VECTOR, ABELE_INT8, 0, 1},
        {"count", ABELE_STATE, ABELE_FORM_SCALAR, ABELE_UINT16, 0, 2},
        {"op", ABELE_STATE, ABELE_FORM_SCALAR, ABELE_INT32, 0, 4},
    };
    ab_catalog *catalog = catalog_of(NULL, "classes.cpp", classes);
    const ab_vertex_type *type = ab_catalog_find(catalog, "shapes::Every");
    assert_ok(type);
    assert_int_equal(type->field_count, 10);
    for (size_t i = 0; i < 10; i++)
        check_field(type, i, expected[i]);

    assert_int_equal(type->constraint_count, 3);
    size_t seen = 0;
    for (size_t i = 0; i < 3; i++)
        seen += 100 * type->constraints[i].first +
                type->constraints[i].second * (type->constraints[i].is_region ? 10 : 1);
    assert_int_equal(seen, 231);
    ab_catalog_destroy(catalog);
}

static void names_match_however_they_are_spelt(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "classes.cpp", classes);
    assert_int_equal(
        result_of(catalog, "shapes::Tuned<unsigned short,shapes::Op::SUBTRACT,3,true,shapes::ONE>"), 213);
    assert_int_equal(
        result_of(catalog, "::shapes::Tuned< uint16_t, shapes::Op::SUBTRACT, 3u, true, shapes::ONE >"), 213);
    assert_int_equal(
        result_of(catalog, "shapes::Tuned<unsigned long long,shapes::Op::ADD,0,false,shapes::ZERO>"), 800);
    assert_int_equal(result_of(catalog, "shapes::Tuned<float4,shapes::Op::ADD,1,false,shapes::ZERO>"), 1601);
    assert_int_equal(result_of(catalog, "shapes::Tuned<half2,shapes::Op::ADD,2,false,shapes::ZERO>"), 402);
    assert_int_equal(result_of(catalog, "Hidden"), 7);
    assert_int_equal(ab_catalog_find(catalog, "Hidden")->traits, AB_TRAIT_SUPERVISOR);
    assert_null(ab_catalog_lookup(catalog, "Every"));
    assert_fails(ab_catalog_find(catalog, "Summs"), ABELE_ERROR_UNKNOWN_VERTEX, "'Summs'",
                 "did you mean 'Sums'");
    ab_catalog_destroy(catalog);
}

static void an_unusable_class_spoils_no_other(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "classes.cpp", classes);
    assert_fails(ab_catalog_find(catalog, "HasStruct"), ABELE_ERROR_TYPE, "'HasStruct'", "'pair'");
    assert_fails(ab_catalog_find(catalog, "HasArray"), ABELE_ERROR_TYPE, "'array'");
    assert_fails(ab_catalog_find(catalog, "TooDeep"), ABELE_ERROR_TYPE, "'deep'");
    assert_fails(ab_catalog_find(catalog, "shapes::Base"), ABELE_ERROR_UNSUPPORTED, "no compute()");
    assert_fails(ab_catalog_find(catalog, "Picky<int>"), ABELE_ERROR_CODELET, "classes.cpp:3", "missing");
    assert_int_equal(result_of(catalog, "Overrides"), 9);
    ab_catalog_destroy(catalog);
}

static void check_sums(ab_catalog *catalog)
{
    rig r = rig_open(catalog, "Sums");
    int data[] = {1, 2, 4, 8, 16, 32, 64, 128}, sums[2], bias = 1000, history[2];
    set_rows(&r, "rows", (abele_rows_layout){data + 4, 2, 3, -4, NULL});
    set_vector(&r, "sums", sums, 2);
    set_vector(&r, "history", history, 2);
    set_scalar(&r, "bias", &bias);
    assert_int_equal(rig_run(&r), 0);
    assert_memory_equal(sums, ((int[]){1112, 1007}), sizeof sums);

    set_rows(&r, "rows", (abele_rows_layout){data, 2, 0, 0, (abele_row_entry[]){{7, 1}, {1, 4}}});
    rig expected = r;
    FIELD(&expected, unsigned, "runs") = 2;
    assert_int_equal(rig_run(&r), 1);
    assert_memory_equal(sums, ((int[]){1128, 1030}), sizeof sums);
    assert_memory_equal(history, ((int[]){1112, 1128}), sizeof history);
    assert_memory_equal(r.object, expected.object, sizeof r.object);
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

static void rows_and_state_work_in_both_languages(void **state)
{
    check_sums(catalog_of(NULL, "classes.cpp", classes));
    check_sums(catalog_of("-Wall -Wextra -Werror", "sums.c", c_source));
}

static void many_even_rows_go_beside_uneven_ones(void **state)
{
    enum { ROWS = 5000 };
    ab_catalog *catalog = catalog_of(NULL, "many.cpp",
                                     POPLAR CODE(struct V
                                                 : Vertex {
                                                     Vector<Input<Vector<int>>> few;
                                                     Vector<Output<Vector<int>>> many;
                                                     void compute()
                                                     {
                                                         for (unsigned y = 0; y < many.size(); y++)
                                                             many[y][1] = few[y % 2][0] + y;
                                                     }
                                                 };));
    rig r = rig_open(catalog, "V");
    static int few[] = {10, 0, 20}, many[ROWS][2];
    set_rows(&r, "few", (abele_rows_layout){few, 2, 0, 0, (abele_row_entry[]){{2, 1}, {0, 2}}});
    set_rows(&r, "many", (abele_rows_layout){many, ROWS, 2, 2, NULL});
    rig_run(&r);
    for (int y = 0; y < ROWS; y++)
        assert_int_equal(many[y][1], y + (y % 2 ? 10 : 20));
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

static void workers_run_in_order_and_share_state(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "classes.cpp", classes);
    rig r = rig_open(catalog, "Workers");
    unsigned out[WORKERS];
    set_vector(&r, "out", out, WORKERS);
    assert_int_equal(rig_run(&r), 1);
    assert_int_equal(r.entry((void *[]){r.object}, 1, 1, 3, &r.running), 0);
    assert_memory_equal(out, ((unsigned[]){60, 66, 67, 63, 64, 65}), sizeof out);
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

static void *run_worker_one(void *argument)
{
    rig *r = argument;
    r->entry((void *[]){r->object}, 1, 1, 2, &r->running);
    return NULL;
}

static void workers_on_threads_can_wait_for_each_other(void **state)
{
    ab_catalog *catalog = catalog_of(NULL, "classes.cpp", classes);
    rig r = rig_open(catalog, "Relay");
    pthread_t thread;
    pthread_create(&thread, NULL, run_worker_one, &r);
    r.entry((void *[]){r.object}, 1, 0, 1, &r.running);
    pthread_join(thread, NULL);
    assert_int_equal(FIELD(&r, unsigned, "turn"), 2);
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_field_is_reflected),
        cmocka_unit_test(names_match_however_they_are_spelt),
        cmocka_unit_test(an_unusable_class_spoils_no_other),
        cmocka_unit_test(rows_and_state_work_in_both_languages),
        cmocka_unit_test(many_even_rows_go_beside_uneven_ones),
        cmocka_unit_test(workers_run_in_order_and_share_state),
        cmocka_unit_test(workers_on_threads_can_wait_for_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
