/* The scanner and rewriter of preprocessed codelets. The first byte chooses the language and the width of
 * size_t. */
#include "fuzz/fuzz.h"

#include "codelet/analysis/rewrite.h"

void fuzz_make_seeds(void)
{
    fuzz_add_text(
        "0# 1 \"a.cpp\"\n# 1 \"/headers/prelude.h\" 1\nint __builtin_ipu_min(int);\n# 2 \"a.cpp\" 2\n"
        "# 1 \"/w/tree/my \\303\\\"own.h\" 1\ntypedef float float2 __attribute__((vector_size(8)));\n"
        "# 1 \"/usr/x.h\" 1 3 4\n}\n# 3 \"a.cpp\" 2\nnamespace n { template <int N> class "
        "[[poplar::constraint(\"elem(*a) \" \"!= elem(*b)\", R\"(x)\")]] V : Vertex {\n"
        "  __attribute__((target(\"supervisor\"))) bool compute() { uint64_t n = 1'000 + '\\'';\n"
        "#pragma clang loop unroll(full)\n  return __builtin_ipu_min(__builtin_ipu_put(n)); } }; }\n");
    fuzz_add_text(
        "2#pragma unroll\nasm(\".text\");\nextern \"C\" { [[gnu::target(\"worker\")]] void f(size_t x) {\n"
        "  asm volatile(\"nop\\n\\t{ nop; fnop }\" ::: \"memory\"); __asm__(u8R\"a(ld32)a\" : \"$m0\"); } }\n"
        "using half4 = half __attribute__((ext_vector_type(4))); int operator<(A, A) { __builtin_ipu_a(); }");
    fuzz_add_text("1int g asm(\"h\"); static int f(void) { asm goto(\"br\"); return __builtin_ipu_get(1); }");
    fuzz_add_text("0# 1 \"a marker that does not end on its line\\\nint x;\n");
}

bool fuzz_one(const char *data, size_t size)
{
    ab_arena arena = {0};
    ab_workspace workspace = {.arena = &arena, .directory = "/w", .headers = "/headers", .tree = "/w/tree"};
    const ab_rewriting how = {.is_c = data[0] & 1, .narrows_sizes = data[0] & 2};
    FUZZ_REQUIRE(ab_rewrite(&workspace, data + (size > 0), how).text);
    ab_arena_free(&arena);
    return true;
}
