#include "codelet/input_writes.h"

#include "codelet/entry.h"
#include "codelet/reach.h"

#define ALIAS "abele-const-check"

static const char usual_inputs[] = "abele_inputs_are_const = false";
static const char const_inputs[] = "abele_inputs_are_const = true";

/* One compiler message can hide another, so a few rounds may be needed. */
enum { MAX_ROUNDS = 4 };

/* The words that name an integer wide enough for an address, the source's own aliases included. */
static const char *wide_integers(const ab_scan *scan)
{
    const char *names =
        "long size_t ssize_t ptrdiff_t abele_int64_t abele_uint64_t intmax_t uintmax_t int_fast* "
        "uint_fast* int_least64_t uint_least64_t __int128 __int128_t __uint128_t";
    for (size_t i = 0; i + 1 < scan->tokens.count; i++) {
        if (!ab_token_is(scan, i, "typedef using"))
            continue;
        bool is_wide = false;
        size_t end = i + 1;
        for (; end < scan->tokens.count && !ab_token_is(scan, end, "; {"); end++)
            is_wide |= ab_token_is(scan, end, names);
        const ab_token *name = &scan->tokens.items[ab_token_is(scan, i + 2, "=") ? i + 1 : end - 1];
        if (is_wide && name->kind == AB_TOKEN_WORD)
            names = ab_arena_format(scan->workspace->arena, "%s %.*s", names, (int)name->length, name->text);
    }
    return names;
}

static bool is_cast_to_one_of(const ab_scan *scan, size_t i, const char *integers)
{
    if (!ab_token_is(scan, i, integers))
        return false;
    size_t before = i - 1, after = i + 1;
    while (ab_token_is(scan, before, "std : const unsigned signed long"))
        before--;
    while (ab_token_is(scan, after, "const unsigned int long"))
        after++;
    return ab_token_is(scan, after, "(") ||
           (ab_token_is(scan, before, "(") && ab_token_is(scan, after, ")") &&
            !ab_token_is(scan, before - 1, "sizeof"));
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
static bool sheds_const(const ab_scan *scan, size_t i, const char *integers)
{
    const ab_token *token = &scan->tokens.items[i];
    if (token->kind == AB_TOKEN_PRAGMA)
        return memmem(token->text, token->length, "cast-qual", strlen("cast-qual")) ||
               memmem(token->text, token->length, "system_header", strlen("system_header"));
    return ab_token_is(scan, i,
                       "const_cast uintptr_t intptr_t bit_cast __builtin_bit_cast __builtin_assume_aligned "
                       "va_arg __builtin_va_arg bsearch") ||
           is_union_with_pointer(scan, i) || copies_to_variable(scan, i) ||
           (token->body != AB_ABSENT && is_cast_to_one_of(scan, i, integers));
}

static bool is_marked(const ab_scan *scan, size_t body)
{
    return scan->tokens.items[body].replacement != NULL;
}

static void mark_function(ab_scan *scan, size_t body)
{
    ab_scan_replace(scan, body, scan->tokens.items[body].partner, "{ abele_marks_input_write(); }");
}

/* Code often casts an Input to float2 * and only reads it; carrying const through the cast shows that.
 * What takes the cast's place does not compile to or from an integer. */
static void keep_const_in_cast(ab_scan *scan, size_t keyword)
{
    size_t open = keyword;
    while (open < scan->tokens.count && !ab_token_is(scan, open, "("))
        open++;
    if (open > keyword + 2 && *scan->tokens.items[open - 2].text != '&')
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

/* The same for `(float2 *)operand`. Where the operand's end is not plain, `&*` before it at least refuses an
 * integer. A wrong guess at the syntax fails to compile, which is safe. */
static void keep_const_in_c_cast(ab_scan *scan, size_t open)
{
    ab_token *tokens = scan->tokens.items;
    const size_t close = tokens[open].partner;
    size_t star = close - 1;
    while (ab_token_is(scan, star, "const __restrict __restrict__"))
        star--;
    const bool follows_name =
        tokens[open - 1].kind == AB_TOKEN_WORD && !ab_token_is(scan, open - 1, "return else do");
    if (star < open + 2 || *tokens[star].text != '*' || follows_name)
        return;
    const size_t end = ab_token_is(scan, open - 1, "= ( , return") ? operand_end(scan, close + 1) : AB_ABSENT;
    if (end != AB_ABSENT) {
        tokens[open].replacement = "abele_codelet::cast_keeping_const<";
        tokens[close].replacement = ">(";
        tokens[end + 1].replacement = ab_arena_format(scan->workspace->arena, ")%c", *tokens[end + 1].text);
    } else if (!ab_token_is(scan, close + 1, "& { ; , )")) {
        tokens[close].replacement = ")&*";
    }
}

/* Returns false if something suspect is outside every function. */
static bool mark_suspects(ab_scan *scan)
{
    const char *integers = wide_integers(scan);
    for (size_t i = 0; i < scan->tokens.count; i++) {
        const ab_token *token = &scan->tokens.items[i];
        if (token->replacement)
            continue;
        if (ab_token_is(scan, i, "reinterpret_cast") && token->body != AB_ABSENT)
            keep_const_in_cast(scan, i);
        else if (ab_token_is(scan, i, "(") && token->body != AB_ABSENT)
            keep_const_in_c_cast(scan, i);
        else if (sheds_const(scan, i, integers) &&
                 (token->body == AB_ABSENT || token->kind == AB_TOKEN_PRAGMA))
            return false;
        else if (sheds_const(scan, i, integers))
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

static ab_reach_graph *graph_of(ab_arena *arena, const char *object)
{
    return ab_reach_graph_create(arena, &(ab_words){&object, 1, 1});
}

static bool reaches_marker(ab_arena *arena, ab_reach_graph *graph, const char *entry)
{
    const ab_reach reach = ab_reach_from(graph, entry);
    /* A global may hold a pointer to any function. */
    const ab_words suspects = reach.has_globals ? ab_reach_symbols(graph, arena).undefined : reach.externals;
    return ab_words_have(&suspects, "abele_marks_input_write") ||
           ab_words_have(&suspects, "abele_marks_no_compute");
}

/* `probes` compiled, with const Inputs, to `object`. That is evidence about the code that will run only if
 * const chose no other overload, specialisation or branch, and then it has changed no instruction. */
static bool acquit(ab_compilation *compilation, const char *probes, const char *object,
                   ab_codelet_types *types)
{
    ab_arena *arena = compilation->workspace->arena;
    const char *usual_object = ab_compile(compilation, AB_COMPILE_TO_TRY,
                                          ab_arena_replace(arena, probes, const_inputs, usual_inputs));
    if (!usual_object)
        return compilation->messages != NULL;
    ab_reach_graph *checked = graph_of(arena, object), *usual = graph_of(arena, usual_object);
    for (size_t i = 0; checked && usual && i < types->count; i++) {
        const char *entry = ab_entry_symbol(arena, &types->items[i]);
        if (!reaches_marker(arena, checked, entry) && ab_reach_same_code(checked, usual, entry))
            types->items[i].public.traits &= ~(unsigned)AB_TRAIT_WRITES_INPUTS;
    }
    ab_reach_graph_destroy(checked);
    ab_reach_graph_destroy(usual);
    return checked && usual;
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
        ab_scan_text(compilation.workspace, ab_arena_replace(arena, text, usual_inputs, const_inputs));
    if (!mark_suspects(&scan))
        return true;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        const char *probes = ab_entries_append(arena, ab_scan_write(&scan, ALIAS), types,
                                               (ab_entry_request){.is_probe = true});
        const char *object = ab_compile(&compilation, AB_COMPILE_TO_CHECK, probes);
        if (object)
            return acquit(&compilation, probes, object, types);
        if (!compilation.messages)
            return false;
        if (!mark_failures(&scan, compilation.messages))
            break;
    }
    return true;
}
