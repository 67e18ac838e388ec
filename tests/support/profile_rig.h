/* Profiles in a few lines, for tests. */
#ifndef TESTS_PROFILE_RIG_H
#define TESTS_PROFILE_RIG_H

#include "support/small_graph.h"

#include "profile/document.h"

/* The profile of one program, checked against the format. Takes over the graph and the program. */
abele_profile *profile_of(abele_graph *graph, abele_program *program);

/* The same for an engine's runs so far. */
abele_profile *profile_of_engine(abele_engine *engine);

/* The member at a path, which is a printf format. Each fails the test if there is none. */
double number_at(const abele_profile *profile, const char *path, ...) __attribute__((format(printf, 2, 3)));
const char *text_at(const abele_profile *profile, const char *path, ...)
    __attribute__((format(printf, 2, 3)));

/* The index of the item of a list that has this name. */
size_t index_named(const abele_profile *profile, const char *list, const char *name);

#define assert_says(text, ...) check_says(text, (const char *const[]){__VA_ARGS__, NULL})
void check_says(const char *text, const char *const *words);

/* A matrix of ints with row r on tile r * tiles / rows. */
const abele_tensor *add_rows(abele_graph *graph, const char *name, size_t rows, size_t columns, size_t tiles);

#endif
