/* The scanner and rewriter of preprocessed codelets. The first byte chooses the language and the width of
 * size_t. What follows a form feed is the dump of a syntax tree. */
#include "fuzz/fuzz.h"

#include "codelet/analysis/casts.h"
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
    fuzz_add_text(
        "0# 1 \"<abele>/a.h\" 3\n# 1 \"a.cpp\"\ntypedef short own __attribute__((ext_vector_type(2)));\n"
        "f((half2)n, static_cast<T>(1), c ? a : b);\n\f"
        "|-TypedefDecl 0x1 <line:3:1, col:15> col:15 own 'short __attribute__((ext_vector_type(2)))'\n"
        "|-CStyleCastExpr 0x2 <line:4:3, col:10> 'half2':'half __attribute__((ext_vector_type(2)))' <NoOp>\n"
        "| `-ImplicitCastExpr 0x3 <col:10> 'half2' <VectorSplat> part_of_explicit_cast\n"
        "|   `-DeclRefExpr 0x4 <col:10> 'X<'a'>::t':'const int' lvalue Var 0x5 'n' '(lambda at line:1:1)'\n"
        "|-CXXStaticCastExpr 0x6 <col:13, col:29> 'short __attribute__((ext_vector_type(2)))' <VectorSplat>\n"
        "| `-IntegerLiteral 0x7 <col:28> 'int' 1\n`-ConditionalOperator 0x8 <col:32, col:40> 'int2'\n"
        "  |-DeclRefExpr 0x9 <col:32> 'int2':'int __attribute__((ext_vector_type(2)))'\n  `-A <<invalid "
        "sloc>>");
}

bool fuzz_one(const char *data, size_t size)
{
    ab_arena arena = {0};
    ab_workspace workspace = {.arena = &arena, .directory = "/w", .headers = "/headers", .tree = "/w/tree"};
    const ab_rewriting how = {.is_c = data[0] & 1, .narrows_sizes = data[0] & 2};
    FUZZ_REQUIRE(ab_rewrite(&workspace, data + (size > 0), how).text);

    const char *dump = strchr(data, '\f');
    if (dump && dump > data) {
        const char *text = ab_arena_slice(&arena, data + 1, (size_t)(dump - data - 1));
        const ab_scan scan = ab_scan_text(&workspace, text);
        const ab_syntax syntax = ab_syntax_read(&arena, text, dump + 1);
        FUZZ_REQUIRE(!ab_may_need_syntax(&scan) || ab_syntax_question(&arena, text));
        FUZZ_REQUIRE(strlen(ab_rewrite_casts(&scan, text, &syntax, how.is_c)) >= strlen(text));
    }
    ab_arena_free(&arena);
    return true;
}
