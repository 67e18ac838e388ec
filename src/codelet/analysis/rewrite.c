#include "codelet/analysis/rewrite.h"

#include "base/text.h"

typedef struct rewriter {
    ab_arena *arena;
    ab_scan *scan;
    ab_token *tokens;
    ab_rewritten *result;
    ab_rewriting how;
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

static void rewrite_assembly(rewriter *r, size_t keyword)
{
    size_t open = keyword + 1;
    while (ab_token_is(r->scan, open, "volatile __volatile __volatile__ inline goto"))
        open++;
    if (!ab_token_is(r->scan, open, "("))
        return;
    const size_t close = r->tokens[open].partner;
    size_t operands = open + 1;
    const char *instructions = join_strings(r, &operands);
    bool names_registers = false;
    for (size_t i = operands; i < close; i++)
        names_registers |= ab_token_is(r->scan, i, "\"$*");

    const bool begins_statement = keyword == 0 || ab_token_is(r->scan, keyword - 1, "; { } else do") ||
                                  r->tokens[keyword - 1].kind == AB_TOKEN_PRAGMA;
    if (r->tokens[keyword].body == AB_ABSENT) {
        if (begins_statement) { /* after a declarator, it only names a symbol */
            ab_scan_replace(r->scan, keyword, close, "");
            r->result->outer_assembly =
                ab_arena_format(r->arena, "%s%s\n", r->result->outer_assembly, instructions);
        }
    } else if (!begins_statement && r->tokens[keyword - 1].kind == AB_TOKEN_WORD) {
        ab_scan_replace(r->scan, keyword, close, ""); /* it chooses a variable's register */
    } else if (does_nothing(r, instructions) && !names_registers) {
        ab_scan_replace(r->scan, open + 1, operands - 1, "\"\"");
    } else {
        ab_scan_replace(r->scan, keyword, close, "abele_marks_assembly()");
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
}

static void declare_hardware_builtins(rewriter *r)
{
    ab_token *first = r->tokens;
    for (size_t i = 0; i < r->hardware_builtins.count; i++) {
        while (first->kind == AB_TOKEN_PRAGMA)
            first++;
        ab_scan_insert_after(r->scan, (size_t)(first - r->tokens), "");
        first->replacement = ab_arena_format(
            r->arena, r->how.is_c ? "int %s(); %s" : "extern \"C\" abele_codelet::hardware_value %s(...); %s",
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
        ab_scan_insert_after(
            r->scan, brace,
            ab_arena_format(r->arena, " __attribute__((unused)) static char " AB_CONSTRAINT_MEMBER "%zu;",
                            r->result->constraints.count));
        AB_APPEND(r->arena, &r->result->constraints, join_strings(r, &i));
    }
    ab_scan_replace(r->scan, index, close, "");
}

static void rewrite_token(rewriter *r, size_t i)
{
    const ab_scan *scan = r->scan;
    ab_token *token = &r->tokens[i];
    if (ab_token_is(scan, i, "asm __asm __asm__"))
        rewrite_assembly(r, i);
    else if (ab_token_is(scan, i, "__builtin_ipu_*"))
        note_builtin(r, i);
    else if (r->how.is_c)
        return;
    else if (ab_token_is(scan, i, "poplar") && ab_token_is(scan, i + 3, "constraint") &&
             ab_token_is(scan, i + 4, "("))
        rewrite_constraint(r, i);
    else if (ab_token_is(scan, i, r->how.narrows_sizes ? "int64_t uint64_t size_t" : "int64_t uint64_t"))
        token->replacement = ab_arena_format(r->arena, "abele_%.*s", (int)token->length, token->text);
}

/* Blanks the line by which Abele's headers give this name to a type, if there is one. */
static void withdraw_name(const rewriter *r, char *text, const ab_token *name)
{
    static const char head[] = "\ntypedef abele_";
    const char *tail = ab_arena_format(r->arena, " %.*s;", (int)name->length, name->text);
    for (char *line = text; (line = strstr(line, head)); line++) {
        const size_t length = sizeof head - 1 + strcspn(line + sizeof head - 1, " ");
        if (ab_starts_with(line + length, tail))
            memset(line + 1, ' ', length + strlen(tail) - 1);
    }
}

/* Off the IPU, sources bring a float2 or a half of their own. */
static void withdraw_declared_names(const rewriter *r, char *text)
{
    const ab_scan *scan = r->scan;
    bool is_typedef = false;
    for (size_t i = 0; i < scan->tokens.count; i++) {
        is_typedef = ab_token_is(scan, i, "typedef") || (is_typedef && !ab_token_is(scan, i, ";"));
        if (ab_token_is(
                scan, i,
                "half* float* char* uchar* short* ushort* int* uint* long* quarter2 quarter4 quarter8") &&
            (ab_token_is(scan, i - 1, "using struct class union") ||
             (is_typedef && ab_token_is(scan, i + 1, "; __attribute__") &&
              !ab_token_is(scan, i - 1, "typedef"))))
            withdraw_name(r, text, &r->tokens[i]);
        if (i == 0 || r->tokens[i - 1].kind != AB_TOKEN_STRING) /* extern "C" { opens no scope */
            i = r->tokens[i].partner;
    }
}

/* They are reached by name, or as overloads for half and the vectors. */
static void omit_unused_builtins(const rewriter *r, char *text)
{
    char *begin = strstr(text, "\n#pragma abele begin builtins"),
         *end = begin ? strstr(begin, "\n#pragma abele end builtins") : NULL;
    if (end && !strstr(end, "__builtin_ipu_") && !strstr(end, "namespace ipu") && !strstr(end, "lanewise") &&
        !ab_scan_mentions(r->scan, "ipu half* float2 float4 abele_half* abele_float* __fp16 _Float16 "
                                   "ext_vector_type __ext_vector_type__"))
        memmove(begin, end, strlen(end) + 1);
}

static void omit_unused_metadata(const rewriter *r, char *text)
{
    char *begin = strstr(text, "\n#pragma abele begin metadata"),
         *end = begin ? strstr(begin, "\n#pragma abele end metadata") : NULL;
    if (end && !ab_scan_mentions(r->scan, "getMetadata"))
        memmove(begin, end, strlen(end) + 1);
}

ab_rewritten ab_rewrite(ab_workspace *workspace, const char *text, ab_rewriting how)
{
    ab_rewritten result = {.scan = ab_scan_text(workspace, text), .outer_assembly = ""};
    rewriter r = {workspace->arena, &result.scan, result.scan.tokens.items, &result, how, {0}};
    for (size_t i = 0; i < r.scan->tokens.count; i++)
        if (!r.tokens[i].replacement)
            rewrite_token(&r, i);
    declare_hardware_builtins(&r);
    char *written = ab_scan_write(r.scan);
    withdraw_declared_names(&r, written);
    omit_unused_builtins(&r, written);
    omit_unused_metadata(&r, written);
    result.text = written;
    return result;
}
