#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdarg.h>
#include <string.h>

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

ab_phrase ab_shape_phrase(size_t rank, const size_t *shape)
{
    ab_phrase list = {""};
    for (size_t dim = 0; dim < rank; dim++)
        list = ab_phrase_of("%s%s%zu", list.text, dim ? ", " : "", shape[dim]);
    return ab_phrase_of("{%s}", list.text);
}

/* Levenshtein's distance, ignoring case, between the starts of two names. */
static size_t edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 255 };
    const size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            const size_t replace = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            const size_t insert_or_delete = AB_MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = AB_MIN(replace, insert_or_delete);
        }
    }
    return row[b_length];
}

void ab_suggestion_offer(ab_suggestion *suggestion, const char *name)
{
    const size_t distance = edit_distance(suggestion->wanted, name);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

ab_phrase ab_suggestion_phrase(const ab_suggestion *suggestion)
{
    return suggestion->nearest ? ab_phrase_of("; did you mean '%s'?", suggestion->nearest) : (ab_phrase){""};
}
