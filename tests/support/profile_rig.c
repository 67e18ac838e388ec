#include "support/profile_rig.h"

#include "base/text.h"

static abele_profile *checked(abele_profile *profile)
{
    assert_ok(profile && ab_profile_validate(profile->root));
    return profile;
}

abele_profile *profile_of(abele_graph *graph, abele_program *program)
{
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    abele_profile *profile = abele_executable_profile(executable);
    abele_executable_release(executable);
    abele_graph_release(graph);
    return checked(profile);
}

abele_profile *profile_of_engine(abele_engine *engine)
{
    return checked(abele_engine_profile(engine));
}

double number_at(const abele_profile *profile, const char *path, ...)
{
    ab_phrase whole;
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(whole.text, sizeof whole.text, path, arguments);
    va_end(arguments);
    double number = 0;
    assert_ok(abele_profile_number(profile, whole.text, &number));
    return number;
}

const char *text_at(const abele_profile *profile, const char *path, ...)
{
    ab_phrase whole;
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(whole.text, sizeof whole.text, path, arguments);
    va_end(arguments);
    const char *text = abele_profile_string(profile, whole.text);
    assert_ok(text);
    return text;
}

size_t index_named(const abele_profile *profile, const char *list, const char *name)
{
    size_t index = 0;
    while (strcmp(text_at(profile, "%s/%zu/name", list, index), name) != 0)
        index++;
    return index;
}

void check_says(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (!text || !strstr(text, *words))
            fail_msg("'%s' is not in:\n%s", *words, text ? text : "(null)");
}

const abele_tensor *add_rows(abele_graph *graph, const char *name, size_t rows, size_t columns, size_t tiles)
{
    const abele_tensor *matrix =
        abele_graph_add_variable(graph, name, ABELE_INT32, ABELE_DIMS(rows, columns));
    for (size_t row = 0; row < rows; row++)
        assert_ok(abele_graph_map(graph, abele_tensor_index(matrix, row), row * tiles / rows));
    return matrix;
}
