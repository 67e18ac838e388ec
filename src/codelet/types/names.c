#include "codelet/types/names.h"

#include "base/text.h"
#include "codelet/words.h"

static const char integer_words[] = "signed unsigned char short int long";

static const struct {
    const char *names, *meaning;
} aliases[] = {
    {"int8_t", "signed char"},    {"uint8_t", "unsigned char"},
    {"int16_t", "short"},         {"uint16_t rptsize_t", "unsigned short"},
    {"int32_t ptrdiff_t", "int"}, {"uint32_t size_t", "unsigned int"},
    {"int64_t", "long long"},     {"uint64_t", "unsigned long long"},
    {"_Float16 __fp16", "half"},
};

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (ab_is_word_letter(text[length]))
        length++;
    return length;
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Reads words such as `long unsigned int`, in any order. Returns NULL if there are none. */
static const char *read_integer_type(const char **text)
{
    size_t words = 0, longs = 0;
    bool is_signed = false, is_unsigned = false, is_char = false, is_short = false;
    for (size_t length; ab_is_among(*text, length = word_length(*text), integer_words); words++) {
        longs += ab_starts_with(*text, "long");
        is_signed |= ab_starts_with(*text, "signed");
        is_unsigned |= ab_starts_with(*text, "unsigned");
        is_char |= ab_starts_with(*text, "char");
        is_short |= ab_starts_with(*text, "short");
        *text = skip_space(*text + length);
    }
    if (!words)
        return NULL;
    if (is_char)
        return is_unsigned ? "unsigned char" : is_signed ? "signed char" : "char";
    if (is_short)
        return is_unsigned ? "unsigned short" : "short";
    if (longs > 1)
        return is_unsigned ? "unsigned long long" : "long long";
    return is_unsigned ? "unsigned int" : "int";
}

/* Writes a character literal as the number that it is. */
static const char *write_character(FILE *out, const char *text)
{
    static const char escapes[] = "abtnvfr"; /* from 7 up */
    const char *end = text + 2;
    long value = (unsigned char)text[1];
    if (text[1] == '\\' && text[2]) {
        const char *named = strchr(escapes, text[2]);
        value = named ? 7 + (named - escapes) : text[2];
        end = text + 3;
        if (text[2] == 'x' || (text[2] >= '0' && text[2] <= '7'))
            value = strtol(text + 2 + (text[2] == 'x'), (char **)&end, text[2] == 'x' ? 16 : 8);
    }
    fprintf(out, "%d", (signed char)value);
    return end + (*end == '\'');
}

static void write_word(FILE *out, const char *word, size_t length)
{
    for (size_t i = 0; i < AB_COUNT_OF(aliases); i++)
        if (ab_is_among(word, length, aliases[i].names)) {
            fputs(aliases[i].meaning, out);
            return;
        }
    if (*word >= '0' && *word <= '9')
        fprintf(out, "%llu", strtoull(word, NULL, 0));
    else
        fwrite(word, 1, length, out);
}

/* The end of a cast such as `(unsigned char)` at `text`, or NULL. */
static const char *skip_integer_cast(const char *text)
{
    if (*text != '(')
        return NULL;
    text = skip_space(text + 1);
    return read_integer_type(&text) && *text == ')' ? text + 1 : NULL;
}

static void write_tokens(FILE *out, const char *text)
{
    bool after_word = false, after_scope = false;
    while (*(text = skip_space(text))) {
        const size_t length = word_length(text);
        const char *cast_end = skip_integer_cast(text);
        if (length && after_word)
            fputc(' ', out);
        const char *integer = read_integer_type(&text);
        if (integer) {
            fputs(integer, out);
        } else if (ab_starts_with(text, "std::") || ab_starts_with(text, "poplar::half")) {
            text = strchr(text, ':') + 2;
            after_word = false;
            continue;
        } else if (length) {
            write_word(out, text, length);
            text += length;
        } else if (cast_end) {
            text = cast_end;
        } else if (ab_starts_with(text, "::")) {
            fputs(after_word || after_scope ? "::" : "", out);
            text += 2;
        } else if (*text == '\'' && text[1]) {
            text = write_character(out, text);
        } else {
            fputc(*text++, out);
        }
        after_word = length > 0;
        after_scope = text[-1] == '>';
    }
}

/* Each compiler has its own long name for float2 and the rest. */
static const char *shorten_vectors(ab_arena *arena, const char *name)
{
    /* Unsigned types come first, as the other names are parts of theirs. */
    static const char *const elements[][2] = {{"unsigned char", "uchar"},
                                              {"unsigned short", "ushort"},
                                              {"unsigned int", "uint"},
                                              {"long long", "longlong"},
                                              {"char", "char"},
                                              {"short", "short"},
                                              {"int", "int"},
                                              {"half", "half"},
                                              {"float", "float"}};
    for (size_t i = 0; i < AB_COUNT_OF(elements); i++)
        for (int lanes = 2; lanes <= 8 && strstr(name, "vector"); lanes *= 2) {
            const char *element = elements[i][0];
            const ab_phrase alias = ab_phrase_of("%s%d", elements[i][1], lanes);
            const ab_phrase spellings[] = {
                ab_phrase_of("abele_codelet::vector<%s,%d>", element, lanes),
                ab_phrase_of("%s __attribute__((ext_vector_type(%d)))", element, lanes),
                ab_phrase_of("__vector(%d)%s", lanes, element)};
            for (size_t j = 0; j < AB_COUNT_OF(spellings); j++)
                name = ab_arena_replace(arena, name, spellings[j].text, alias.text);
        }
    return name;
}

const char *ab_canonical_name(ab_arena *arena, const char *name)
{
    ab_text text;
    write_tokens(ab_text_open(&text), name);
    return shorten_vectors(arena, ab_arena_adopt(arena, ab_text_close(&text)));
}
