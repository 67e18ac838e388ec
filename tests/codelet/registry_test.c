/* Registered vertex types, and the spelling of names. */
#include "codelet/rig.h"

#include "codelet/types/names.h"
#include "codelet/types/registry.h"

typedef struct {
    ABELE_INPUT_VECTOR(float) in;
    ABELE_OUTPUT_ROWS(short) out;
    double factor;
} Scale;

ABELE_VERTEX(Scale)
{
    return self->factor > 0;
}

static bool register_scale(void)
{
    return ABELE_REGISTER(Scale, ABELE_FIELD(Scale, in), ABELE_FIELD(Scale, out),
                          ABELE_STATE_FIELD(Scale, factor));
}

static void a_registered_type_is_in_every_catalog(void **state)
{
    ab_catalog *catalog = ab_catalog_create(WORKERS);
    assert_fails(ab_registry_find("Scale", 0), ABELE_ERROR_UNKNOWN_VERTEX, "'Scale'", "not registered");
    assert_ok(register_scale());
    assert_ok(register_scale());
    const ab_vertex_type *type = ab_registry_find("Scale", 0);
    assert_ptr_equal(linked_type(catalog, "Scale"), type);
    assert_int_equal(field_of(type, "out")->form, ABELE_FORM_ROWS);
    assert_int_equal(field_of(type, "out")->alignment, 2);
    assert_true(type->compute(&(Scale){.factor = 1}));
    assert_fails(ab_registry_find("Scale", 3), ABELE_ERROR_UNKNOWN_VERTEX, "version 3", "version 0");
    assert_fails(ab_catalog_find(catalog, "scale"), ABELE_ERROR_UNKNOWN_VERTEX, "did you mean 'Scale'");
    assert_fails(ABELE_REGISTER(Scale, ABELE_FIELD(Scale, out), ABELE_FIELD(Scale, in),
                                ABELE_STATE_FIELD(Scale, factor)),
                 ABELE_ERROR_ARGUMENT, "already registered");
    ab_catalog_destroy(catalog);
}

static void a_member_that_is_left_out_is_refused(void **state)
{
    assert_fails(ABELE_REGISTER(Scale, ABELE_FIELD(Scale, in), ABELE_STATE_FIELD(Scale, factor)),
                 ABELE_ERROR_ARGUMENT, "'Scale'", "bytes 16 to 47 of its 56");
    assert_fails(ABELE_REGISTER(Scale, ABELE_FIELD(Scale, in), ABELE_FIELD(Scale, out)), ABELE_ERROR_ARGUMENT,
                 "bytes 48 to 55");
}

static void only_near_names_are_suggested(void **state)
{
    static const char *const names[] = {
        "Fal", "Scales", "Scale<float,false>", "Scale<int,true>", "n::Sum", "Reducer", "Reduc"};
    static const char *const cases[][2] = {{"Scale", "Scale<int,true>"},
                                           {"Scale<float,true>", "Scale<float,false>"},
                                           {"sum", "n::Sum"},
                                           {"Reduce", "Reducer"},
                                           {"Fla", "Fal"},
                                           {"Stencil", "none"},
                                           {"", "none"}};
    for (size_t i = 0; i < AB_COUNT_OF(cases); i++) {
        ab_suggestion suggestion = {.wanted = cases[i][0]};
        for (size_t j = 0; j < AB_COUNT_OF(names); j++)
            ab_suggestion_offer(&suggestion, names[j]);
        assert_string_equal(suggestion.nearest ? suggestion.nearest : "none", cases[i][1]);
    }

    assert_ok(abele_vertex_type_register(&(abele_vertex_type){
        .struct_size = sizeof(abele_vertex_type), .name = "abele_own", .compute = abele_compute_Scale}));
    ab_suggestion suggestion = {.wanted = "abele_onw"};
    ab_registry_suggest(&suggestion);
    assert_null(suggestion.nearest);
}

static bool register_with(abele_field second)
{
    const abele_field fields[] = {{"first", ABELE_INPUT, ABELE_FORM_VECTOR, ABELE_FLOAT, 0, 0}, second};
    return abele_vertex_type_register(
        &(abele_vertex_type){sizeof(abele_vertex_type), "Bad", 0, 24, 2, fields, abele_compute_Scale, false});
}

static void a_bad_description_is_refused(void **state)
{
    static const struct {
        abele_field field;
        const char *words;
    } cases[] = {
        {{"b", ABELE_INPUT, ABELE_FORM_VECTOR, ABELE_FLOAT, 16, 0}, "outside"},
        {{"b", ABELE_INPUT, ABELE_FORM_SCALAR, ABELE_FLOAT, SIZE_MAX - 7, 0}, "outside"},
        {{"b", ABELE_INPUT, ABELE_FORM_SCALAR, ABELE_FLOAT, 8, 0}, "overlaps field 'first'"},
        {{"b", ABELE_INPUT, ABELE_FORM_SCALAR, ABELE_FLOAT, 16, 24}, "alignment of 24"},
        {{"b", ABELE_STATE, ABELE_FORM_SCALAR, ABELE_FLOAT, 18, 0}, "not aligned"},
        {{"b", ABELE_STATE, ABELE_FORM_SCALAR, ABELE_NO_TYPE, 16, 0}, "no element type"},
        {{"first", ABELE_STATE, ABELE_FORM_SCALAR, ABELE_FLOAT, 16, 0}, "twice"},
        {{NULL, ABELE_STATE, ABELE_FORM_SCALAR, ABELE_FLOAT, 16, 0}, "field 1 has no name"},
    };
    for (size_t i = 0; i < AB_COUNT_OF(cases); i++)
        assert_fails(register_with(cases[i].field), ABELE_ERROR_ARGUMENT, "'Bad'", cases[i].words);
    assert_fails(abele_vertex_type_register(NULL), ABELE_ERROR_ARGUMENT, "null");
    assert_fails(abele_vertex_type_register(&(abele_vertex_type){.name = "Bad"}), ABELE_ERROR_ARGUMENT,
                 "struct_size");
    assert_fails(ab_registry_find("Bad", 0), ABELE_ERROR_UNKNOWN_VERTEX, "'Bad'");
}

static void spellings_agree(void **state)
{
    static const char *const pairs[][2] = {
        {"A<short unsigned int, long long int>", "A<unsigned short,long long>"},
        {":: n :: A < std::size_t , std::uint64_t >", "n::A<unsigned int,unsigned long long>"},
        {"A<4U, -3L, 0x10, (unsigned char)'\\x07', 'a', '\\012'>", "A<4,-3,16,7,97,10>"},
        {"A<B<signed char> >::C<const int>", "A<B<signed char>>::C<const int>"},
        {"A<abele_codelet::vector<unsigned int, 2>, _Float16>", "A<uint2,half>"},
    };
    ab_arena arena = {0};
    for (size_t i = 0; i < AB_COUNT_OF(pairs); i++) {
        assert_string_equal(ab_canonical_name(&arena, pairs[i][0]), pairs[i][1]);
        assert_string_equal(ab_canonical_name(&arena, pairs[i][1]), pairs[i][1]);
        for (size_t length = 0; pairs[i][0][length]; length++) {
            char *cut = strndup(pairs[i][0], length);
            assert_in_range(strlen(ab_canonical_name(&arena, cut)), 0, length + 8); /* it stops at the end */
            free(cut);
        }
    }
    ab_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_registered_type_is_in_every_catalog),
        cmocka_unit_test(a_member_that_is_left_out_is_refused),
        cmocka_unit_test(only_near_names_are_suggested),
        cmocka_unit_test(a_bad_description_is_refused),
        cmocka_unit_test(spellings_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
