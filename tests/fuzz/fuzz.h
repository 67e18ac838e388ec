/* A harness, NAME_fuzz.c, defines the first two functions. It is linked with seeded.c to make the test
 * fuzz/NAME, and with libfuzzer.c by the script `run`. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "base/memory.h"
#include "support/support.h"

/* Called once. Gives fuzz_add_seed some inputs, all of which the parser accepts. */
void fuzz_make_seeds(void);

/* Parses one input, and returns whether it was accepted. A refusal must leave an error, and nothing else may.
 * A zero byte follows the data, so it can be used as a string. */
bool fuzz_one(const char *data, size_t size);

/* ---- For harnesses ---- */

/* Copies a seed. */
void fuzz_add_seed(const void *data, size_t size);
void fuzz_add_text(const char *text);

/* Adds the executable's file as its version, in one byte, and its unpacked contents. Takes it over. */
void fuzz_add_executable(abele_executable *executable);

/* The same for each file in tests/fixtures that matches a shell pattern. */
void fuzz_add_fixtures(const char *pattern);

/* The reverse: packs an input with a good checksum, so that it reaches the parser. Free the result. */
void *fuzz_pack(const char *magic, const char *data, size_t *size);

/* The path of a file in memory that holds the data until the next call. */
const char *fuzz_file(const void *data, size_t size);

/* Aborts, so that libFuzzer keeps the input, unless the condition holds. */
#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_abort(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_abort(const char *condition, const char *file, int line);

/* ---- For the two drivers ---- */

typedef struct fuzz_input {
    char *data;
    size_t size;
} fuzz_input;

typedef AB_ARRAY(fuzz_input) fuzz_inputs;

/* Prepares the process, and returns the harness's seeds. */
const fuzz_inputs *fuzz_begin(void);

/* Calls fuzz_one, and aborts if it breaks its contract or takes ten seconds of CPU time. */
bool fuzz_try(const void *data, size_t size);

#endif
