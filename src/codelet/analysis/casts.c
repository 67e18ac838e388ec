#include "codelet/analysis/casts.h"

#include "base/text.h"

/* Those that are as small as an integer. */
#define VECTORS "half2 half4 float2 char2 char4 uchar2 uchar4 short2 short4 ushort2 ushort4 int2 uint2"

#define TYPE_WORDS                                                                                           \
    "void bool _Bool char short int long signed unsigned half float double const volatile struct"

static const char *word_at(const ab_scan *scan, size_t i)
{
    return ab_arena_slice(scan->workspace->arena, scan->tokens.items[i].text, scan->tokens.items[i].length);
}

static bool is_word(const ab_scan *scan, size_t i)
{
    return i < scan->tokens.count && scan->tokens.items[i].kind == AB_TOKEN_WORD;
}

/* In a list, a star would stand for any ending. */
static bool is_sign(const ab_scan *scan, size_t i, const char *signs)
{
    return i < scan->tokens.count && scan->tokens.items[i].kind == AB_TOKEN_SIGN &&
           strchr(signs, *scan->tokens.items[i].text);
}

static size_t after_group(const ab_scan *scan, size_t i)
{
    return scan->tokens.items[i].partner + 1;
}

/* ---- Names ---- */

/* The token that `typedef VECTOR NAME;` or `using NAME = VECTOR;` declares, or AB_ABSENT. */
static size_t alias_of(const ab_scan *scan, size_t vector)
{
    const size_t before = vector - 1 - ab_token_is(scan, vector - 1, "const");
    if (ab_token_is(scan, before, "typedef") && is_word(scan, vector + 1) &&
        ab_token_is(scan, vector + 2, "; __attribute__"))
        return vector + 1;
    return is_sign(scan, before, "=") && ab_token_is(scan, before - 2, "using") &&
                   is_sign(scan, vector + 1, ";")
               ? before - 1
               : AB_ABSENT;
}

static bool declares_variable(const ab_scan *scan, size_t i)
{
    if (ab_token_is(scan, i - 1, "using") || ab_token_is(scan, i - 2, "typedef") ||
        ab_token_is(scan, i - 3, "typedef"))
        return false;
    return is_sign(scan, i + 1, "=") ||
           (is_sign(scan, i + 1, ",);[") &&
            (is_sign(scan, i - 1, "*&") ||
             (is_word(scan, i - 1) && !ab_token_is(scan, i - 1, "const volatile"))));
}

static bool declares_class(const ab_scan *scan, size_t i)
{
    return ab_token_is(scan, i - 1, "struct class union typename");
}

/* A function, say, as in `float int2(int n)`. */
static bool declares_other(const ab_scan *scan, size_t i)
{
    return declares_variable(scan, i) || declares_class(scan, i) ||
           (is_sign(scan, i + 1, "(") && is_word(scan, i - 1) &&
            !ab_token_is(scan, i - 1, "return operator else"));
}

/* Whether the word at `at` passes the test anywhere. */
static bool anywhere(const ab_scan *scan, size_t at, bool (*test)(const ab_scan *, size_t))
{
    const ab_token *word = &scan->tokens.items[at];
    for (size_t i = 0; i < scan->tokens.count; i++)
        if (scan->tokens.items[i].length == word->length &&
            memcmp(scan->tokens.items[i].text, word->text, word->length) == 0 && test(scan, i))
            return true;
    return false;
}

/* ---- (half2)bits ---- */

/* The token before the name of a type, and before any `const ::` in front of that. */
static size_t before_type(const ab_scan *scan, size_t i)
{
    i -= is_sign(scan, i - 1, ":") && is_sign(scan, i - 2, ":") ? 3 : 1;
    return i - ab_token_is(scan, i, "const");
}

static bool is_cast(const ab_scan *scan, size_t i)
{
    const size_t open = before_type(scan, i);
    if (!is_sign(scan, open, "(") || !is_sign(scan, i + 1, ")"))
        return false;
    if (is_word(scan, open - 1) && !ab_token_is(scan, open - 1, "return"))
        return false; /* a call, a declaration, a condition or sizeof */
    if (is_word(scan, i + 2))
        return !ab_token_is(scan, i + 2,
                            "const volatile noexcept throw override final mutable constexpr requires "
                            "try asm __asm* __attribute* __restrict* and or xor");
    if (is_sign(scan, i + 2, "-") && is_sign(scan, i + 3, ">"))
        return false; /* the parameter of a lambda or an operator */
    return is_sign(scan, i + 2, "(~") ||
           (is_sign(scan, i + 2, "*+-") && !anywhere(scan, i, declares_variable));
}

/* Whether the brackets at `open` hold a type, as far as that shows without the declarations. */
static bool holds_type(const ab_scan *scan, size_t open)
{
    const size_t next = after_group(scan, open);
    const ab_token *last = &scan->tokens.items[next - 2];
    return is_word(scan, next) || is_sign(scan, next, "~!") ||
           ab_token_is(scan, open + 1, TYPE_WORDS " " VECTORS) || is_sign(scan, next - 2, "*") ||
           (next == open + 3 && last->length > 2 && memcmp(last->text + last->length - 2, "_t", 2) == 0);
}

/* The token after the operand of a cast in C, which begins at `i`. */
static size_t after_operand(const ab_scan *scan, size_t i)
{
    while (is_sign(scan, i, "+-~!*&") || ab_token_is(scan, i, "__extension__") ||
           (ab_token_is(scan, i, "sizeof") && !is_sign(scan, i + 1, "(")) ||
           (is_sign(scan, i, "(") && holds_type(scan, i)))
        i = after_group(scan, i);
    for (i = i < scan->tokens.count ? after_group(scan, i) : i; i < scan->tokens.count;) {
        const char *text = scan->tokens.items[i].text;
        const char *before = scan->tokens.items[i - 1].text;
        const bool is_exponent =
            is_sign(scan, i, "+-") && strchr("eEpP", text[-1]) &&
            (strchr("0123456789", *before) ||
             (before[-1] == '.' && strchr("0123456789", *scan->tokens.items[i - 3].text)));
        if (is_sign(scan, i, "([{.") || is_word(scan, i) || is_exponent)
            i = after_group(scan, i);
        else if (ab_starts_with(text, "->") || ab_starts_with(text, "++") || ab_starts_with(text, "--"))
            i += 2;
        else
            break;
    }
    return AB_MIN(i, scan->tokens.count);
}

static const char *one_line(const ab_scan *scan, size_t begin, size_t end)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    for (const ab_token *token = scan->tokens.items + begin; token < scan->tokens.items + end; token++)
        if (token->kind != AB_TOKEN_PRAGMA)
            fprintf(out, "%s%.*s", token[-1].text + token[-1].length == token->text ? "" : " ",
                    (int)token->length, token->text);
    return ab_arena_adopt(scan->workspace->arena, ab_text_close(&text));
}

/* C has no conversion functions, so the operand's type chooses two more casts: to an integer of the vector's
 * size and then to a GCC vector, or both to the vector itself. A constant stays one. A long has 32 bits on an
 * IPU, and is also this system's int64_t. */
static const char *casts_in_c(const ab_scan *scan, size_t i)
{
    ab_arena *arena = scan->workspace->arena;
    static const char pattern[] =
        ")(__typeof__(__builtin_choose_expr(@K, *(char __attribute__((vector_size(sizeof(@V)))) *)0, *(@V "
        "*)0)))"
        "(__typeof__(__builtin_choose_expr(@K, __builtin_choose_expr(sizeof(@V) == 8, 0ull, "
        "__builtin_choose_expr(sizeof(@V) == 4, 0u, (short)0)), *(@V *)0))";
    static const char keeps_bits[] =
        "(__builtin_classify_type(*(@V *)0) == __builtin_classify_type(*(abele_int2 *)0) && (sizeof(@V) & "
        "_Generic((@X), short: 2, unsigned short: 2, int: 4, unsigned: 4, long: 4 | 8, unsigned long: 4 | 8, "
        "long long: 8, unsigned long long: 8, default: 0)) != 0)";
    const char *text =
        ab_arena_replace(arena, ab_arena_replace(arena, pattern, "@K", keeps_bits), "@V", word_at(scan, i));
    return ab_arena_replace(arena, text, "@X", one_line(scan, i + 2, after_operand(scan, i + 2)));
}

/* ---- half2(bits), and static_cast<half2>(bits) ---- */

/* The same tokens may begin a declarator, as in `half2 (*pointer)[4]`, or the type of a function. */
static bool is_conversion(const ab_scan *scan, size_t i)
{
    if (!is_sign(scan, i + 1, "(") ||
        !(is_sign(scan, i - 1, "=(,?:+-*/{[") || ab_token_is(scan, i - 1, "return")) ||
        ab_token_is(scan, i - 3, "using") || (is_sign(scan, i - 1, ":") && is_sign(scan, i - 2, ":")))
        return false;
    const size_t close = scan->tokens.items[i + 1].partner;
    if (close <= i + 2 || is_sign(scan, close + 1, "(={") ||
        (is_sign(scan, i + 2, "*&") && is_sign(scan, close + 1, "[")) ||
        (is_sign(scan, i - 1, "{") && is_sign(scan, close + 1, ";")) ||
        (ab_token_is(scan, i + 2, TYPE_WORDS " " VECTORS) && !is_sign(scan, i + 3, "({")) ||
        is_sign(scan, i + 2, "{") || (is_sign(scan, close - 1, ".") && is_sign(scan, close - 2, ".")))
        return false;
    for (size_t at = i + 2; at < close; at = after_group(scan, at))
        if (is_sign(scan, at, ","))
            return false;
    return !anywhere(scan, i, declares_other);
}

static bool is_static_cast(const ab_scan *scan, size_t i)
{
    return ab_token_is(scan, before_type(scan, i) - 1, "static_cast") && is_sign(scan, i + 1, ">") &&
           is_sign(scan, i + 2, "(");
}

void ab_rewrite_casts(ab_scan *scan, bool is_c)
{
    ab_arena *arena = scan->workspace->arena;
    const char *vectors = VECTORS;
    for (size_t i = 0; i < scan->tokens.count; i++) {
        if (!is_word(scan, i) || scan->tokens.items[i].replacement || !ab_token_is(scan, i, vectors))
            continue;
        const size_t alias = alias_of(scan, i);
        const char *name = word_at(scan, i);
        if (alias != AB_ABSENT) {
            if (!anywhere(scan, alias, declares_other))
                vectors = ab_arena_format(arena, "%s %s", vectors, word_at(scan, alias));
        } else if (is_cast(scan, i)) {
            ab_scan_insert_after(scan, i,
                                 is_c ? casts_in_c(scan, i)
                                      : ab_arena_format(arena, ")(::abele_codelet::cast_to<%s>", name));
        } else if (!is_c && (is_conversion(scan, i) || is_static_cast(scan, i))) {
            const size_t open = i + 1 + is_sign(scan, i + 1, ">");
            ab_scan_insert_after(scan, open, ab_arena_format(arena, "(::abele_codelet::cast_to<%s>)(", name));
            ab_scan_insert_after(scan, scan->tokens.items[open].partner, ")");
        }
    }
}
