/* An executable and the modules in it: loading, and all that describes it without running it. */
#include "fuzz/fuzz.h"

#include "support/random_program.h"

void fuzz_make_seeds(void)
{
    fuzz_add_fixtures("*.exe");
    for (uint64_t seed = 0; seed < 4; seed++) {
        random_program program;
        random_program_create(&program, seed, false);
        fuzz_add_executable(abele_executable_retain(program.executable));
        random_program_free(&program);
    }
}

static bool describe(const abele_executable *executable)
{
    size_t size;
    void *file = abele_executable_encode(executable, &size);
    abele_executable *again = abele_executable_decode(file, size, NULL);
    FUZZ_REQUIRE(again);
    abele_executable_release(again);
    free(file);

    const bool is_json = size % 2;
    char *text = abele_executable_inspect(executable, is_json ? ABELE_INSPECT_JSON : ABELE_INSPECT_TEXT,
                                          size % 4 < 2 ? ABELE_ALL_TILES : 0, NULL);
    if (text && abele_executable_program_count(executable) > 0) {
        free(text);
        text = abele_executable_intervals(executable, 0);
    }
    free(text);
    return text != NULL;
}

bool fuzz_one(const char *data, size_t size)
{
    void *file = fuzz_pack("ABELEEXE", data, &size);
    abele_executable *executable = abele_executable_decode(file, size, NULL);
    const bool is_accepted = executable && describe(executable);
    abele_executable_release(executable);
    free(file);
    return is_accepted;
}
