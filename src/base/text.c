#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

FILE *ab_text_open(ab_text *text)
{
    *text = (ab_text){0};
    text->file = open_memstream(&text->data, &text->size);
    if (!text->file) {
        perror("abele: out of memory for text");
        abort();
    }
    return text->file;
}

char *ab_text_close(ab_text *text)
{
    if (fclose(text->file) != 0 || !text->data) {
        perror("abele: out of memory for text");
        abort();
    }
    return text->data;
}

char *ab_valid_utf8(const char *text)
{
    char *valid = ab_strdup(text), *next = valid;
    size_t left = strlen(valid);
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    while (left) {
        wchar_t decoded[256];
        char *out = (char *)decoded;
        if (iconv(decoder, &next, &left, &out, &(size_t){sizeof decoded}) == (size_t)-1 && errno != E2BIG) {
            *next++ = '?';
            left--;
        }
    }
    iconv_close(decoder);
    return valid;
}

ab_phrase ab_phrase_of(const char *format, ...)
{
    ab_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

char *ab_plain_text(const char *text, bool keeps_lines)
{
    char *plain = ab_valid_utf8(text), *out = plain;
    for (const unsigned char *next = (const unsigned char *)plain; *next; next++) {
        const bool is_c1 = next[0] == 0xC2 && next[1] < 0xA0;
        const bool is_control = is_c1 || *next == 0x7F || (*next < ' ' && !(keeps_lines && *next == '\n'));
        *out++ = (char)(is_control ? '?' : *next);
        next += is_c1;
    }
    *out = '\0';
    return plain;
}

ab_phrase ab_plain_phrase(const char *text)
{
    char *plain = ab_plain_text(ab_phrase_of("%s", text).text, false);
    const ab_phrase phrase = ab_phrase_of("%s", plain);
    free(plain);
    return phrase;
}

ab_phrase ab_shape_phrase(size_t rank, const size_t *shape)
{
    ab_phrase list = {""};
    for (size_t dim = 0; dim < rank; dim++)
        list = ab_phrase_of("%s%s%zu", list.text, dim ? ", " : "", shape[dim]);
    return ab_phrase_of("{%s}", list.text);
}

/* Only this much of a name is compared. */
enum { LONGEST = 255 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many insertions, deletions, replacements and swaps of neighbours turn one name into the other. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST);
    size_t rows[3][LONGEST + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *last = rows[(i + 2) % 3], *earlier = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            const size_t insert_or_delete = AB_MIN(last[j], row[j - 1]) + 1;
            row[j] = AB_MIN(insert_or_delete, last[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = AB_MIN(row[j], earlier[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* A name without its namespaces and template arguments. */
static ab_phrase stem_of(const char *name)
{
    const char *end = name + strcspn(name, "<"), *begin = end;
    while (begin > name && begin[-1] != ':')
        begin--;
    return ab_phrase_of("%.*s", (int)(end - begin), begin);
}

void ab_suggestion_offer(ab_suggestion *suggestion, const char *name)
{
    enum { SAME_STEM, LONGER, MISSPELT };
    const char *wanted = suggestion->wanted;
    const size_t length = strnlen(wanted, LONGEST), edits = edit_distance(wanted, name);
    const size_t kind = strcasecmp(stem_of(wanted).text, stem_of(name).text) == 0 ? SAME_STEM
                        : length && strncasecmp(wanted, name, length) == 0        ? LONGER
                                                                                  : MISSPELT;
    const size_t distance = kind * (LONGEST + 1) + edits;
    if ((kind != MISSPELT || edits <= (length + 2) / 3) &&
        (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

ab_phrase ab_suggestion_phrase(const ab_suggestion *suggestion)
{
    return suggestion->nearest ? ab_phrase_of("; did you mean '%s'?", suggestion->nearest) : (ab_phrase){""};
}
