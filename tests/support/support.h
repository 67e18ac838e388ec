/* What every test needs: cmocka, checks on the error record, seeded randomness and a scratch directory. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <abele/abele.h>
#include <cmocka.h>

/* Fails the test with Abele's own message unless the call succeeded and left no error. */
#define assert_ok(call) check_ok((call) ? true : false, #call, __FILE__, __LINE__)

/* Checks that the call failed with `code` and a message that holds each of the given strings. */
#define assert_fails(call, code, ...)                                                                        \
    check_fails((call) ? true : false, code, (const char *const[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)

void check_ok(bool succeeded, const char *call, const char *file, int line);
void check_fails(bool succeeded, abele_error_code code, const char *const *words, const char *file, int line);

/* A replayable stream of numbers. Zero is as good a seed as any. */
typedef struct generator {
    uint64_t state;
} generator;

uint64_t random_bits(generator *random);
size_t random_below(generator *random, size_t limit);

/* How many seeds a property test tries: `usual`, times ABELE_TEST_EFFORT if that is set. */
size_t seed_count(size_t usual);

/* A path in a directory that is removed at exit. Its name has a space and an accent. */
typedef struct scratch_path {
    char text[512];
} scratch_path;

scratch_path scratch_file(const char *name);

/* Writes a scratch file and returns its path. */
scratch_path write_scratch_file(const char *name, const char *contents);

#endif
