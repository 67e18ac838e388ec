/* Codelet flags, which begin with a dash, and engine options as JSON. */
#include "fuzz/fuzz.h"

#include "codelet/toolchain/options.h"
#include "engine/options.h"
#include "executable/executable.h"

#include <abele/binding.h>

void fuzz_make_seeds(void)
{
    fuzz_add_text(
        "-O0 -g -I \"a b/../c\" -isystem/./d -include e.h -DN=\"x y\" -U M --target=ipu2,cpu -x c++ "
        "-std=c++17 -Wall -fwrapv -fno-rtti");
    fuzz_add_text("{\"abele.mode\": \"model\", \"abele.threads\": \"0x2\", \"abele.specialise\": false}");
    fuzz_add_text("{\"opt.x\": 1.5, \"abele.thread\": 3, \"autoReport.all\": \"false\"}");
}

static bool read_flags(const char *text)
{
    ab_arena arena = {0};
    ab_words flags = {0};
    ab_options options;
    ab_words_split(&arena, &flags, text, " \t\r\n");
    const bool is_accepted = ab_options_parse(&arena, flags.count, flags.items, &options);
    for (size_t i = 0; is_accepted && i < options.directories.count; i++)
        FUZZ_REQUIRE(options.directories.items[i][0] == '/' && !strstr(options.directories.items[i], "/../"));
    ab_arena_free(&arena);
    return is_accepted;
}

static bool read_engine_options(const char *text)
{
    abele_option *given = NULL;
    const ptrdiff_t count = abele_json_read_options(text, &given);
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = (size_t)count, .options = given};
    abele_executable *executable = ab_executable_create();
    ab_engine_options options;
    const bool is_accepted = count >= 0 && ab_engine_options_read(&options, executable, &settings);
    abele_executable_release(executable);
    abele_free(given);
    return is_accepted;
}

bool fuzz_one(const char *data, size_t size)
{
    return data[0] == '-' ? read_flags(data) : read_engine_options(data);
}
