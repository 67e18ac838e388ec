#include "codelet/analysis/casts.h"

#include "base/text.h"

#define VECTORS                                                                                              \
    "half2 half4 half8 float2 float4 char2 char4 uchar2 uchar4 short2 short4 ushort2 ushort4 int2 int4 "     \
    "uint2 uint4 long2 long4 longlong2 longlong4"

#define ATTRIBUTE "ext_vector_type"

#define AMBIGUOUS                                                                                            \
    "a cast of an integer keeps its bits in one of the IPU's vectors, but fills the lanes of an " ATTRIBUTE  \
    " that this source declares, and this type could be either; use __builtin_bit_cast, or list the lanes "  \
    "in braces"

#define REFUSAL(message) " _Pragma(\"GCC error \\\"" message "\\\"\") "

typedef struct insertion {
    const char *at, *text;
    size_t order;
} insertion;

typedef struct editor {
    ab_arena *arena;
    const ab_scan *scan;
    bool is_c;
    ab_words own_names, own_shapes; /* of the extended vectors that the source declares */
    AB_ARRAY(insertion) insertions;
} editor;

/* ---- Sources that need no tree ---- */

/* Whether the name of a vector only declares a variable, a pointer or a literal, or is being declared itself.
 */
static bool is_plain_use(const ab_scan *scan, size_t at)
{
    if (ab_token_is(scan, at + 1, "__attribute__") && ab_token_is(scan, at + 4, ATTRIBUTE))
        return true;
    for (size_t i = at; i < scan->tokens.count && !ab_token_is(scan, i, "; { }"); i--)
        if (ab_token_is(scan, i, "typedef using"))
            return false;
    while (ab_token_is(scan, at + 1, "const volatile __attribute__"))
        at = ab_token_is(scan, at + 1, "__attribute__") && at + 2 < scan->tokens.count
                 ? scan->tokens.items[at + 2].partner
                 : at + 1;
    return !ab_token_is(scan, at + 1, "( ) > , typedef");
}

bool ab_may_need_syntax(const ab_scan *scan)
{
    for (size_t i = 0; i < scan->system_headers.count; i++) /* a library's tokens are not scanned */
        if (!ab_is_listed(scan->system_headers.items[i],
                          "/usr/include/* /usr/lib/* /usr/bin/* /lib/* /bin/*"))
            return true;
    for (size_t i = 0; i < scan->tokens.count; i++)
        if (ab_token_is(scan, i, VECTORS) && !is_plain_use(scan, i))
            return true;
    /* Otherwise a vector's type can only be deduced from a value, or be that of a condition. */
    return ab_scan_mentions(scan,
                            VECTORS " ipu __builtin_ipu_f* __builtin_ipu_urand_f16 __builtin_ipu_gina") &&
           ab_scan_mentions(
               scan, "? template decltype typeof* __typeof* __decltype remove_* decay* iterator_traits");
}

/* ---- Types ---- */

/* The sizes that a number may have, as a set of bits. A long has 32 bits on an IPU, but is also this system's
 * int64_t. */
typedef struct number {
    const char *name;
    unsigned sizes;
    bool is_integer;
} number;

static number number_named(const char *name)
{
    static const number numbers[] = {
        {"char", 1, true},      {"signed char", 1, true},        {"unsigned char", 1, true},
        {"short", 2, true},     {"unsigned short", 2, true},     {"char16_t", 2, true},
        {"int", 4, true},       {"unsigned int", 4, true},       {"char32_t", 4, true},
        {"wchar_t", 4, true},   {"long", 4 | 8, true},           {"unsigned long", 4 | 8, true},
        {"long long", 8, true}, {"unsigned long long", 8, true}, {"__fp16", 2, false},
        {"float", 4, false}};
    for (size_t i = 0; i < AB_COUNT_OF(numbers); i++)
        if (ab_same(ab_is_listed(name, "half abele_half") ? "__fp16" : name, numbers[i].name))
            return numbers[i];
    return (number){name, 0, false};
}

typedef struct vector {
    const char *shape; /* the same however it is spelt; NULL for a type that is no extended vector */
    size_t size;       /* 0 if its elements are not those of any of Abele's */
} vector;

static vector vector_named(ab_arena *arena, const char *name)
{
    static const char attribute[] = " __attribute__((" ATTRIBUTE "(";
    const char *end = strstr(name, attribute);
    if (!end)
        return (vector){0};
    const number element = number_named(ab_arena_slice(arena, name, (size_t)(end - name)));
    const size_t lanes = strtoul(end + sizeof attribute - 1, NULL, 10);
    return (vector){ab_arena_format(arena, "%s %zu", element.name, lanes), element.sizes * lanes};
}

static const char *last_word(ab_arena *arena, const char *begin, const char *end)
{
    const char *word = end;
    while (word > begin && ab_is_word_letter(word[-1]))
        word--;
    return ab_arena_slice(arena, word, (size_t)(end - word));
}

/* A typedef's range may end before its attribute. */
static void note_if_own_vector(editor *self, const ab_syntax_node *alias)
{
    const vector type = vector_named(self->arena, ab_type_of_node(self->arena, alias).meant);
    const char *quote = memmem(alias->line.data, alias->line.size, " '", 2);
    if (type.shape && quote &&
        memmem(alias->first, strcspn(alias->first, ";"), ATTRIBUTE, strlen(ATTRIBUTE))) {
        AB_APPEND(self->arena, &self->own_names, last_word(self->arena, alias->line.data, quote));
        AB_APPEND(self->arena, &self->own_shapes, type.shape);
    }
}

static bool names_an_ipu_vector(const editor *self)
{
    ab_words names = {0};
    ab_words_split(self->arena, &names, VECTORS, " ");
    for (size_t i = 0; i < names.count; i++)
        if (!ab_words_have(&self->own_names, names.items[i]) && ab_scan_mentions(self->scan, names.items[i]))
            return true;
    return false;
}

typedef enum owner { OWNER_IPU, OWNER_SOURCE, OWNER_EITHER } owner;

/* To clang, the source's vector and Abele's of the same shape are one type, so only a name tells them apart.
 */
static owner owner_of(const editor *self, ab_node_type type)
{
    if (!ab_words_have(&self->own_shapes, vector_named(self->arena, type.meant).shape))
        return OWNER_IPU;
    const char *name = last_word(self->arena, type.written, strchr(type.written, 0));
    return ab_words_have(&self->own_names, name) || !names_an_ipu_vector(self) ? OWNER_SOURCE
           : ab_is_listed(name, VECTORS)                                       ? OWNER_IPU
                                                                               : OWNER_EITHER;
}

/* ---- Edits ---- */

/* Each instantiation of a template asks for the same edit. */
static bool is_edited(const editor *self, const char *at, const char *text)
{
    for (size_t i = 0; i < self->insertions.count; i++)
        if (self->insertions.items[i].at == at && ab_same(self->insertions.items[i].text, text))
            return true;
    return false;
}

static void insert(editor *self, const char *at, const char *text)
{
    if (!is_edited(self, at, text))
        AB_APPEND(self->arena, &self->insertions, (insertion){at, text, self->insertions.count});
}

/* The type as the cast spells it, on one line: `(TYPE)x`, `static_cast<TYPE>(x)` or `TYPE(x)`. */
static const char *spelling(ab_arena *arena, const ab_syntax_node *cast, const char *operand)
{
    const char *brackets = ab_node_is(cast, "CStyleCastExpr")      ? "()"
                           : ab_node_is(cast, "CXXStaticCastExpr") ? "<>"
                                                                   : NULL;
    ab_text text;
    FILE *out = ab_text_open(&text);
    for (const char *at = cast->first; at < operand; at++) {
        fputc(*at == '\n' ? ' ' : *at, out);
        if (ab_starts_with(at, "\n#"))
            at = strchrnul(at + 1, '\n') - 1;
    }
    char *whole = ab_arena_adopt(arena, ab_text_close(&text)),
         *end = strrchr(whole, brackets ? brackets[1] : '(');
    if (end)
        *end = 0;
    const char *open = brackets ? strchr(whole, brackets[0]) : NULL;
    return open ? open + 1 : whole;
}

/* In C the operand goes by way of a GCC vector, so that a constant stays one. In C++ one cast may stand for
 * many, and abele_codelet::cast_to decides for each. */
static void keep_bits(editor *self, const ab_syntax_node *cast, const ab_syntax_node *operand, size_t size)
{
    ab_arena *arena = self->arena;
    if (self->is_c) {
        insert(self, operand->first,
               ab_arena_format(arena, "(char __attribute__((vector_size(%zu))))(%s)", size,
                               size == 2   ? "short"
                               : size == 4 ? "int"
                                           : "long long"));
        return;
    }
    const char *type =
        ab_arena_format(arena, "::abele_codelet::cast_to<%s>", spelling(arena, cast, operand->first));
    if (ab_node_is(cast, "CStyleCastExpr")) {
        insert(self, operand->first, ab_arena_format(arena, "(%s)", type));
        return;
    }
    /* The operand of the one may have a comma, and that of the other may be a pack. */
    insert(self, operand->first,
           ab_arena_format(arena, ab_node_is(cast, "CXXStaticCastExpr") ? "((%s)(" : "(%s(", type));
    insert(self, cast->last, "))");
}

/* The conversions that make up a cast come between it and its operand. */
static void edit_cast(editor *self, const ab_syntax_node *cast, const ab_syntax_node *end)
{
    const ab_syntax_node *operand = cast;
    bool fills_lanes = false;
    do
        fills_lanes |= ab_node_says(operand++, "<VectorSplat>");
    while (operand < end && ab_node_says(operand, " part_of_explicit_cast"));
    if (!fills_lanes || operand == end ||
        (ab_node_is(operand, "IntegerLiteral") && ab_node_says(operand, "' 0")))
        return;

    const ab_node_type to = ab_type_of_node(self->arena, cast);
    const char *from_name = ab_type_of_node(self->arena, operand).meant;
    const number from = number_named(self->is_c && ab_starts_with(from_name, "enum ") ? "int" : from_name);
    const size_t size = vector_named(self->arena, to.meant).size;
    if (!from.is_integer || (size != 2 && size != 4 && size != 8) || !(from.sizes & size))
        return;
    const owner whose = owner_of(self, to);
    if (whose == OWNER_IPU)
        keep_bits(self, cast, operand, size);
    else if (whose == OWNER_EITHER)
        insert(self, operand->first, REFUSAL(AMBIGUOUS));
}

static void edit_choice(editor *self, const ab_syntax_node *choice)
{
    const ab_syntax_node *condition = choice + 1;
    const ab_node_type type = ab_type_of_node(self->arena, condition);
    if (!vector_named(self->arena, type.meant).shape || owner_of(self, type) == OWNER_SOURCE)
        return;
    if (ab_node_is(choice, "BinaryConditionalOperator")) {
        insert(self, condition->first, REFUSAL("a vector's ?: needs its middle operand; write a ? a : b"));
        return;
    }
    const char *mark = strchr(condition->last + 2 * ab_starts_with(condition->last, "'?"), '?');
    if (mark && !is_edited(self, mark, ")")) {
        AB_APPEND(self->arena, &self->insertions,
                  (insertion){condition->first, " !!(", self->insertions.count});
        insert(self, mark, ")");
    }
}

/* At one place, an outer node's text comes first. */
static int compare_insertions(const void *a, const void *b)
{
    const insertion *x = a, *y = b;
    return x->at != y->at ? (x->at > y->at) - (x->at < y->at) : (x->order > y->order) - (x->order < y->order);
}

const char *ab_rewrite_casts(const ab_scan *scan, const char *text, const ab_syntax *syntax, bool is_c)
{
    editor self = {.arena = scan->workspace->arena, .scan = scan, .is_c = is_c};
    for (size_t i = 0; i + 1 < syntax->count; i++)
        if (ab_node_is(&syntax->items[i], "TypedefDecl TypeAliasDecl"))
            note_if_own_vector(&self, &syntax->items[i]);
    for (size_t i = 0; i + 1 < syntax->count; i++) {
        const ab_syntax_node *node = &syntax->items[i];
        if (ab_node_is(node, "CStyleCastExpr CXXFunctionalCastExpr CXXStaticCastExpr"))
            edit_cast(&self, node, syntax->items + syntax->count);
        else if (ab_node_is(node, "ConditionalOperator BinaryConditionalOperator"))
            edit_choice(&self, node);
    }
    if (!self.insertions.count)
        return text;

    qsort(self.insertions.items, self.insertions.count, sizeof(insertion), compare_insertions);
    ab_text edited;
    FILE *out = ab_text_open(&edited);
    for (size_t i = 0; i < self.insertions.count; text = self.insertions.items[i++].at) {
        fwrite(text, 1, (size_t)(self.insertions.items[i].at - text), out);
        fputs(self.insertions.items[i].text, out);
    }
    fputs(text, out);
    return ab_arena_adopt(self.arena, ab_text_close(&edited));
}
