/* Every path through an entry point, general or specialised, against a plain loop. */
#include "codelet/rig.h"

#include "base/memory.h"

/* clang-format off */
static const char stencil[] = POPLAR CODE(
    struct Blur : Vertex {
        Input<VectorList<float>> in;
        Vector<Output<Vector<float>>> out;
        float weight;
        void compute() {
            for (unsigned y = 0; y < out.size(); y++)
                for (unsigned x = 0; x < out[y].size(); x++)
                    out[y][x] = in[y][x] * weight + in[y + 1][x + 1];
            weight += 1;
        }
    };
);
/* clang-format on */

typedef struct blur_case {
    uint32_t rows, columns;
    bool in_has_table, out_has_table, size_varies;
} blur_case;

static const blur_case cases[] = {
    {10, 10, false, false, false}, {3, 37, true, false, false}, {3, 37, false, true, true},
    {5, 19, true, true, false},    {7, 64, false, false, true}, {5000, 2, true, false, false},
};

static abele_rows_layout lay_out(float *data, uint32_t rows, uint32_t columns, abele_row_entry *table)
{
    for (uint32_t y = 0; table && y < rows; y++)
        table[y] = (abele_row_entry){(ptrdiff_t)y * (columns + 3), columns};
    return (abele_rows_layout){data, rows, table ? 0 : columns, table ? 0 : columns + 3, table};
}

static void check_case(rig *r, ab_vertex_entry *entry, blur_case c)
{
    enum { ROOM = 32000 };
    static float in[ROOM], out[ROOM], expected[ROOM];
    static abele_row_entry in_table[5001], out_table[5001];
    generator random = {c.rows};
    for (size_t i = 0; i < ROOM; i++) {
        in[i] = (float)random_below(&random, 100000) / 7;
        out[i] = expected[i] = -1;
    }
    for (size_t y = 0; y < c.rows; y++)
        for (size_t x = 0; x < c.columns; x++)
            expected[y * (c.columns + 3) + x] =
                in[y * (c.columns + 4) + x] * 0.3F + in[(y + 1) * (c.columns + 4) + x + 1];

    set_rows(r, "in", lay_out(in, c.rows + 1, c.columns + 1, c.in_has_table ? in_table : NULL));
    set_rows(r, "out", lay_out(out, c.rows, c.columns, c.out_has_table ? out_table : NULL));
    FIELD(r, float, "weight") = 0.3F;
    assert_int_equal(entry((void *[]){r->object}, 1, 0, 1, &r->running), 0);
    assert_memory_equal(out, expected, sizeof out);
    assert_true(FIELD(r, float, "weight") == 0.3F + 1);
}

static void all_paths_give_the_same_bits(void **state)
{
    enum { COUNT = AB_COUNT_OF(cases) };
    ab_catalog *catalog = catalog_of(NULL, "blur.cpp", stencil);
    rig r = rig_open(catalog, "Blur");
    ab_field_shape shapes[COUNT][3] = {0};
    ab_specialisation wanted[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        const blur_case c = cases[i];
        const uint32_t rows = c.size_varies ? 1 : c.rows;
        shapes[i][0] = (ab_field_shape){rows + 1, c.columns + 1, c.columns + 4, c.in_has_table,
                                        .size_varies = c.size_varies};
        shapes[i][1] =
            (ab_field_shape){rows, c.columns, c.columns + 3, c.out_has_table, .size_varies = c.size_varies};
        wanted[i] = (ab_specialisation){r.type->index, shapes[i], i % 2 == 0};
    }

    ab_library *built = ab_library_specialise(r.type->module, COUNT, wanted);
    assert_ok(built);
    for (size_t i = 0; i < COUNT; i++) {
        check_case(&r, r.entry, cases[i]);
        check_case(&r, ab_library_entry(built, i), cases[i]);
    }

    ab_library_unload(built);

    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

static void a_vertex_sees_its_own_writes_through_an_alias(void **state)
{
    enum { COUNT = 40 };
    ab_catalog *catalog = catalog_of(NULL, "blur.cpp", stencil);
    rig r = rig_open(catalog, "Blur");
    float data[2 * COUNT + 4] = {1};
    set_rows(&r, "in", (abele_rows_layout){data, 2, COUNT + 1, COUNT + 2, NULL});
    set_rows(&r, "out", (abele_rows_layout){data + 1, 1, COUNT, COUNT, NULL});
    FIELD(&r, float, "weight") = 2;
    rig_run(&r);
    assert_true(data[COUNT] == 0x1p40F);
    ab_library_unload(r.library);
    ab_catalog_destroy(catalog);
}

int main(void)
{
    setenv("ABELE_CACHE_DIR", scratch_file("cache").text, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_paths_give_the_same_bits),
        cmocka_unit_test(a_vertex_sees_its_own_writes_through_an_alias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
