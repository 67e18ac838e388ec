/* The names of vertex types, which may be any text. */
#include "fuzz/fuzz.h"

#include "base/text.h"
#include "codelet/types/names.h"

void fuzz_make_seeds(void)
{
    fuzz_add_text("::ns::Sum<std::uint32_t, long long unsigned int, 0x10u, (unsigned char)3, poplar::half>");
    fuzz_add_text("Map<'a', '\\n', '\\x7f', '\\012', signed char, short, _Float16, true>::Inner<size_t>");
    fuzz_add_text(
        "V<abele_codelet::vector<float, 2>, __vector(4) half, int __attribute__((ext_vector_type(2)))>");
}

bool fuzz_one(const char *data, size_t size)
{
    ab_arena arena = {0};
    const char *name = ab_canonical_name(&arena, data);
    FUZZ_REQUIRE(strlen(name) <= 5 * size);
    ab_suggestion suggestion = {.wanted = data};
    ab_suggestion_offer(&suggestion, name);
    ab_suggestion_phrase(&suggestion);
    free(ab_valid_utf8(data));
    ab_arena_free(&arena);
    return true;
}
