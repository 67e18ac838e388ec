#include "codelet/rewrite.h"

#include "base/text.h"

typedef struct rewriter {
    ab_arena *arena;
    ab_scan *scan;
    ab_token *tokens;
    ab_rewritten *result;
    bool is_c, has_exact_types;
    ab_words hardware_builtins;
} rewriter;

/* The contents of adjacent string literals from `*index` on, which moves past them. */
static const char *join_strings(const rewriter *r, size_t *index)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    for (; *index < r->scan->tokens.count && r->tokens[*index].kind == AB_TOKEN_STRING; ++*index) {
        const ab_token *token = &r->tokens[*index];
        const size_t margin = *token->text == '"' ? 1 : 2; /* "..." or R"(...)" */
        if (token->length >= 3 * margin - 1)
            fwrite(token->text + 2 * margin - 1, 1, token->length - 3 * margin + 1, out);
    }
    const char *joined = ab_arena_adopt(r->arena, ab_text_close(&text));
    return ab_arena_replace(r->arena, ab_arena_replace(r->arena, joined, "\\n", " "), "\\t", " ");
}

static bool does_nothing(const rewriter *r, const char *instructions)
{
    ab_words words = {0};
    ab_words_split(r->arena, &words, instructions, " \t\r\n;{}");
    for (size_t i = 0; i < words.count; i++)
        if (!ab_is_listed(words.items[i], "nop fnop"))
            return false;
    return true;
}

/* Code beside assembly casts pointers to 32 bits and the like, so the last resort is to lose all of it. */
static void abandon_function(rewriter *r, size_t index, const char *marker_call)
{
    const size_t body = r->tokens[index].body;
    if (r->has_exact_types && body != AB_ABSENT && r->tokens[body].partner > body + 1)
        ab_scan_replace(r->scan, body + 1, r->tokens[body].partner - 1, marker_call);
}

static void rewrite_assembly(rewriter *r, size_t keyword)
{
    size_t open = keyword + 1;
    while (ab_token_is(r->scan, open, "volatile __volatile __volatile__ inline goto"))
        open++;
    if (!ab_token_is(r->scan, open, "("))
        return;
    const size_t close = r->tokens[open].partner;
    size_t operands = open + 1;
    const bool is_harmless = does_nothing(r, join_strings(r, &operands));
    bool names_registers = false;
    for (size_t i = operands; i < close; i++)
        names_registers |= ab_token_is(r->scan, i, "\"$*");

    if (r->tokens[keyword].body == AB_ABSENT) {
        /* After a declarator, it only names a symbol. */
        if (keyword == 0 || ab_token_is(r->scan, keyword - 1, "; { }") ||
            r->tokens[keyword - 1].kind == AB_TOKEN_PRAGMA) {
            ab_scan_replace(r->scan, keyword, close, "");
            r->result->has_outer_assembly = true;
        }
    } else if (is_harmless && !names_registers) {
        ab_scan_replace(r->scan, open + 1, operands - 1, "\"\"");
    } else {
        ab_scan_replace(r->scan, keyword, close, "abele_marks_assembly()");
        abandon_function(r, keyword, "abele_marks_assembly();");
    }
}

static void note_builtin(rewriter *r, size_t index)
{
    const char *name = ab_arena_slice(r->arena, r->tokens[index].text, r->tokens[index].length);
    const char *call = ab_arena_format(r->arena, " %s(", name);
    if (memmem(r->scan->text, (size_t)(r->tokens[0].text - r->scan->text), call, strlen(call)))
        return; /* the prelude declares it */
    if (!ab_words_have(&r->hardware_builtins, name))
        AB_APPEND(r->arena, &r->hardware_builtins, name);
    abandon_function(r, index, ab_arena_format(r->arena, "%s(); __builtin_trap();", name));
}

static void insert_after(rewriter *r, ab_token *token, const char *text)
{
    token->replacement = token->replacement
                             ? ab_arena_format(r->arena, "%s%s", token->replacement, text)
                             : ab_arena_format(r->arena, "%.*s%s", (int)token->length, token->text, text);
}

static void declare_hardware_builtins(rewriter *r)
{
    ab_token *first = r->tokens;
    for (size_t i = 0; i < r->hardware_builtins.count; i++) {
        while (first->kind == AB_TOKEN_PRAGMA)
            first++;
        insert_after(r, first, "");
        first->replacement = ab_arena_format(
            r->arena, r->is_c ? "int %s(); %s" : "extern \"C\" abele_codelet::hardware_value %s(...); %s",
            r->hardware_builtins.items[i], first->replacement);
    }
}

/* `index` is at the `poplar` of poplar::constraint("...", ...). */
static void rewrite_constraint(rewriter *r, size_t index)
{
    const size_t open = index + 4, close = r->tokens[open].partner;
    size_t brace = close;
    while (brace < r->scan->tokens.count && !ab_token_is(r->scan, brace, "{ ;"))
        brace++;
    for (size_t i = open + 1; i < close && ab_token_is(r->scan, brace, "{"); i++) {
        insert_after(r, &r->tokens[brace],
                     ab_arena_format(r->arena,
                                     " __attribute__((unused)) static char " AB_CONSTRAINT_MEMBER "%zu;",
                                     r->result->constraints.count));
        AB_APPEND(r->arena, &r->result->constraints, join_strings(r, &i));
    }
    /* gcc 12 takes only one pair of attribute brackets after `class`. */
    const bool is_alone = ab_token_is(r->scan, index - 1, "[") && r->tokens[index - 1].partner == close + 1 &&
                          ab_token_is(r->scan, index - 2, "[");
    ab_scan_replace(r->scan, is_alone ? index - 2 : index, is_alone ? r->tokens[index - 2].partner : close,
                    "");
}

/* Sources define float2 and the like for targets that lack them. Here they exist already. */
static void drop_vector_typedef(rewriter *r, size_t keyword)
{
    bool is_vector = false, is_ours = false;
    size_t end = keyword;
    for (; end < r->scan->tokens.count && !ab_token_is(r->scan, end, "; {"); end++) {
        is_vector |=
            ab_token_is(r->scan, end, "vector_size __vector_size__ ext_vector_type __ext_vector_type__");
        is_ours |= ab_token_is(r->scan, end,
                               "float2 float4 half2 half4 half8 char2 char4 uchar2 uchar4 short2 short4 "
                               "ushort2 ushort4 int2 int4 uint2 uint4 long2 long4 longlong2");
    }
    if (is_vector && is_ours && ab_token_is(r->scan, end, ";"))
        ab_scan_replace(r->scan, keyword, end, "");
}

static void rewrite_pragma(rewriter *r, size_t index)
{
    const ab_token *token = &r->tokens[index];
    ab_words words = {0};
    ab_words_split(r->arena, &words, ab_arena_slice(r->arena, token->text, token->length), "# \t(");
    if ((words.count > 1 && ab_is_listed(words.items[1], "unroll nounroll")) ||
        (words.count > 2 && ab_same(words.items[1], "clang") && ab_same(words.items[2], "loop")))
        ab_scan_replace(r->scan, index, index, "");
}

static void rewrite_cpp_token(rewriter *r, size_t i)
{
    const ab_scan *scan = r->scan;
    ab_token *token = &r->tokens[i];
    if (ab_token_is(scan, i, "poplar") && ab_token_is(scan, i + 3, "constraint") &&
        ab_token_is(scan, i + 4, "("))
        rewrite_constraint(r, i);
    else if (ab_token_is(scan, i, r->has_exact_types ? "int64_t uint64_t size_t" : "int64_t uint64_t"))
        token->replacement = ab_arena_format(r->arena, "abele_%.*s", (int)token->length, token->text);
    else if (token->is_global && ab_token_is(scan, i, "typedef using"))
        drop_vector_typedef(r, i);
}

static void rewrite_token(rewriter *r, size_t i)
{
    const ab_scan *scan = r->scan;
    if (r->tokens[i].kind == AB_TOKEN_PRAGMA)
        rewrite_pragma(r, i);
    else if (ab_token_is(scan, i, "asm __asm __asm__"))
        rewrite_assembly(r, i);
    else if (ab_token_is(scan, i, "__builtin_ipu_*"))
        note_builtin(r, i);
    else if (ab_token_is(scan, i, "target __target__") && ab_token_is(scan, i + 1, "(") &&
             ab_token_is(scan, i + 2, "\"supervisor\" \"worker\" \"both\""))
        ab_scan_replace(r->scan, ab_token_is(scan, i - 3, "gnu") ? i - 3 : i, r->tokens[i + 1].partner, "");
    else if (ab_token_is(scan, i, "ext_vector_type __ext_vector_type__"))
        r->result->needs_clang = true;
    else if (!r->is_c)
        rewrite_cpp_token(r, i);
}

void ab_rewrite_text(const ab_compilation *compilation, const char *text, ab_rewritten *result)
{
    *result = (ab_rewritten){.scan = ab_scan_text(compilation->workspace, text)};
    rewriter r = {.arena = compilation->workspace->arena,
                  .scan = &result->scan,
                  .tokens = result->scan.tokens.items,
                  .result = result,
                  .is_c = compilation->source->is_c,
                  .has_exact_types = compilation->dialect & AB_DIALECT_EXACT_TYPES};
    for (size_t i = 0; i < r.scan->tokens.count; i++)
        if (!r.tokens[i].replacement)
            rewrite_token(&r, i);
    declare_hardware_builtins(&r);
    result->needs_clang &= !compilation->is_clang;
    result->text = ab_scan_write(r.scan, NULL);
}

bool ab_rewrite(ab_compilation *compilation, size_t workers, ab_rewritten *result)
{
    const char *text = ab_preprocess(compilation, workers);
    if (text)
        ab_rewrite_text(compilation, text, result);
    return text != NULL;
}
