#include "codelet/input_writes.h"

#include "codelet/entry.h"
#include "codelet/reach.h"

#define ALIAS "abele-const-check"

/* One compiler message can hide another, so a few rounds may be needed. */
enum { MAX_ROUNDS = 4 };

static bool is_cast_to_wide_integer(const ab_scan *scan, size_t i)
{
    if (!ab_token_is(scan, i, "long size_t ssize_t ptrdiff_t abele_int64_t abele_uint64_t"))
        return false;
    size_t before = i - 1, after = i + 1;
    while (ab_token_is(scan, before, "std : const unsigned signed long"))
        before--;
    while (ab_token_is(scan, after, "const unsigned int long"))
        after++;
    return ab_token_is(scan, after, "(") ||
           (ab_token_is(scan, before, "(") && ab_token_is(scan, after, ")") &&
            !ab_token_is(scan, before - 1, "sizeof")) ||
           (ab_token_is(scan, before - 1, "reinterpret_cast") && ab_token_is(scan, after, ">"));
}

static bool is_union_with_pointer(const ab_scan *scan, size_t i)
{
    const size_t brace = ab_token_is(scan, i + 1, "{") ? i + 1 : i + 2;
    if (!ab_token_is(scan, i, "union") || !ab_token_is(scan, brace, "{"))
        return false;
    for (size_t j = brace; j < scan->tokens.items[brace].partner; j++)
        if (*scan->tokens.items[j].text == '*')
            return true;
    return false;
}

/* memcpy(&writable, &pointer, ...) */
static bool copies_to_variable(const ab_scan *scan, size_t i)
{
    if (!ab_token_is(scan, i, "memcpy memmove __builtin_memcpy") || !ab_token_is(scan, i + 2, "&") ||
        !ab_token_is(scan, i + 4, ","))
        return false;
    const ab_token *tokens = scan->tokens.items, *name = &tokens[i + 3];
    for (size_t j = 1; j < i; j++)
        if (*tokens[j - 1].text == '*' && tokens[j].length == name->length &&
            memcmp(tokens[j].text, name->text, name->length) == 0)
            return true;
    return false;
}

/* Whether the token may take const off a pointer without the compiler's saying so. */
static bool sheds_const(const ab_scan *scan, size_t i)
{
    const ab_token *token = &scan->tokens.items[i];
    if (token->kind == AB_TOKEN_PRAGMA)
        return memmem(token->text, token->length, "cast-qual", strlen("cast-qual")) ||
               memmem(token->text, token->length, "system_header", strlen("system_header"));
    return ab_token_is(scan, i,
                       "const_cast uintptr_t intptr_t bit_cast __builtin_bit_cast __builtin_assume_aligned "
                       "va_arg __builtin_va_arg bsearch") ||
           is_union_with_pointer(scan, i) || copies_to_variable(scan, i) ||
           (token->body != AB_ABSENT && is_cast_to_wide_integer(scan, i));
}

static bool is_marked(const ab_scan *scan, size_t body)
{
    return scan->tokens.items[body].replacement != NULL;
}

static void mark_function(ab_scan *scan, size_t body)
{
    ab_scan_replace(scan, body, scan->tokens.items[body].partner, "{ abele_marks_input_write(); }");
}

/* Code often casts an Input to float2 * and only reads it; carrying const through the cast shows that. */
static void keep_const_in_cast(ab_scan *scan, size_t keyword)
{
    size_t open = keyword;
    while (open < scan->tokens.count && !ab_token_is(scan, open, "("))
        open++;
    if (open > keyword + 2 && *scan->tokens.items[open - 2].text == '*')
        ab_scan_replace(scan, keyword, keyword, "abele_codelet::cast_keeping_const");
}

/* The last token of an operand such as `&in[y].data()` or `(p + 1)` that begins at `i`, or AB_ABSENT. */
static size_t operand_end(const ab_scan *scan, size_t i)
{
    const ab_token *tokens = scan->tokens.items;
    i += ab_token_is(scan, i, "&");
    if (i >= scan->tokens.count || (tokens[i].kind != AB_TOKEN_WORD && !ab_token_is(scan, i, "(")))
        return AB_ABSENT;
    for (i = tokens[i].partner; i + 3 < scan->tokens.count;) {
        if (ab_token_is(scan, i + 1, "[ ("))
            i = tokens[i + 1].partner;
        else if (ab_token_is(scan, i + 1, "."))
            i += 2;
        else if (ab_token_is(scan, i + 1, "-") && ab_token_is(scan, i + 2, ">"))
            i += 3;
        else
            return ab_token_is(scan, i + 1, "; , )") && !tokens[i + 1].replacement ? i : AB_ABSENT;
    }
    return AB_ABSENT;
}

/* The same for `(float2 *)operand`. A wrong guess at the syntax fails to compile, which is safe. */
static void keep_const_in_c_cast(ab_scan *scan, size_t open)
{
    ab_token *tokens = scan->tokens.items;
    const size_t close = tokens[open].partner;
    if (close < open + 3 || *tokens[close - 1].text != '*' || !ab_token_is(scan, open - 1, "= ( , return"))
        return;
    const size_t end = operand_end(scan, close + 1);
    if (end != AB_ABSENT) {
        tokens[open].replacement = "abele_codelet::cast_keeping_const<";
        tokens[close].replacement = ">(";
        tokens[end + 1].replacement = ab_arena_format(scan->workspace->arena, ")%c", *tokens[end + 1].text);
    }
}

/* Returns false if something suspect is outside every function. */
static bool mark_suspects(ab_scan *scan)
{
    for (size_t i = 0; i < scan->tokens.count; i++) {
        const ab_token *token = &scan->tokens.items[i];
        if (token->replacement)
            continue;
        if (ab_token_is(scan, i, "reinterpret_cast") && token->body != AB_ABSENT)
            keep_const_in_cast(scan, i);
        else if (ab_token_is(scan, i, "(") && token->body != AB_ABSENT)
            keep_const_in_c_cast(scan, i);
        else if (sheds_const(scan, i) && (token->body == AB_ABSENT || token->kind == AB_TOKEN_PRAGMA))
            return false;
        else if (sheds_const(scan, i))
            mark_function(scan, token->body);
    }
    return true;
}

static bool mark_line(ab_scan *scan, size_t line)
{
    bool marked = false;
    for (size_t i = 0; i < scan->tokens.count && scan->tokens.items[i].line <= line; i++) {
        const ab_token *token = &scan->tokens.items[i];
        if (token->line == line && token->body != AB_ABSENT && !is_marked(scan, token->body)) {
            mark_function(scan, token->body);
            marked = true;
        }
    }
    return marked;
}

/* Marks the function that each error is in, or for one in a system header, those that lead there.
 * Returns whether that changed anything. */
static bool mark_failures(ab_scan *scan, const char *messages)
{
    ab_words lines = {0};
    ab_words_split(scan->workspace->arena, &lines,
                   ab_arena_replace(scan->workspace->arena, messages, "\"", ""), "\n");
    bool marked = false;
    for (int pass = 0; pass < 2 && !marked; pass++)
        for (size_t i = 0; i < lines.count; i++) {
            const char *line = lines.items[i];
            if (ab_starts_with(line, ALIAS ":") &&
                (pass == 0 ? strstr(line, " error: ") != NULL
                           : strstr(line, "required from") || strstr(line, "requested here")))
                marked |= mark_line(scan, strtoul(line + sizeof ALIAS, NULL, 10));
        }
    return marked;
}

static bool acquit(ab_arena *arena, const char *object, ab_codelet_types *types)
{
    ab_reach_graph *graph = ab_reach_graph_create(arena, &(ab_words){&object, 1, 1});
    if (!graph)
        return false;
    for (size_t i = 0; i < types->count; i++) {
        const ab_reach reach = ab_reach_from(graph, ab_entry_symbol(arena, &types->items[i]));
        /* A global may hold a pointer to any function. */
        const ab_words suspects =
            reach.has_globals ? ab_reach_symbols(graph, arena).undefined : reach.externals;
        if (!ab_words_have(&suspects, "abele_marks_input_write") &&
            !ab_words_have(&suspects, "abele_marks_no_compute"))
            types->items[i].public.traits &= ~(unsigned)AB_TRAIT_WRITES_INPUTS;
    }
    ab_reach_graph_destroy(graph);
    return true;
}

static bool suspect_all(ab_codelet_types *types)
{
    bool any = false;
    for (size_t i = 0; i < types->count; i++) {
        ab_codelet_type *type = &types->items[i];
        for (size_t j = 0; j < type->public.field_count; j++)
            type->lends_inputs |= type->public.fields[j].role == ABELE_INPUT;
        type->public.traits |= type->lends_inputs ? AB_TRAIT_WRITES_INPUTS : 0;
        any |= type->lends_inputs;
    }
    return any;
}

bool ab_find_input_writes(ab_compilation compilation, const char *text, ab_codelet_types *types)
{
    ab_arena *arena = compilation.workspace->arena;
    if (!suspect_all(types))
        return true;
    ab_scan scan =
        ab_scan_text(compilation.workspace, ab_arena_replace(arena, text, "abele_inputs_are_const = false",
                                                             "abele_inputs_are_const = true"));
    if (!mark_suspects(&scan))
        return true;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        const char *probes = ab_entries_append(arena, ab_scan_write(&scan, ALIAS), types,
                                               (ab_entry_request){.is_probe = true});
        const char *object = ab_compile(&compilation, AB_COMPILE_TO_CHECK, probes);
        if (object)
            return acquit(arena, object, types);
        if (!compilation.messages)
            return false;
        if (!mark_failures(&scan, compilation.messages))
            break;
    }
    return true;
}
