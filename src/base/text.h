/* Building text, and words for messages. */
#ifndef AB_BASE_TEXT_H
#define AB_BASE_TEXT_H

#include "base/memory.h"

#include <stdio.h>

/* Text written with stdio. It must stay where it is until it is closed. */
typedef struct ab_text {
    FILE *file;
    char *data;
    size_t size;
} ab_text;

FILE *ab_text_open(ab_text *text);

/* Returns the text, for the caller to free; `text->size` is then its length. */
char *ab_text_close(ab_text *text);

/* A copy of `text`, for the caller to free, in which each byte that is not UTF-8 has become a question mark.
 */
char *ab_valid_utf8(const char *text);

/* A few words by value, so that they can be made in an argument list. Longer text is cut short. */
typedef struct ab_phrase {
    char text[256];
} ab_phrase;

ab_phrase ab_phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A copy of `text` that cannot steer a terminal, for the caller to free: it is UTF-8, and control characters
 * have become question marks. The second is the same as a phrase, on one line. */
char *ab_plain_text(const char *text, bool keeps_lines);
ab_phrase ab_plain_phrase(const char *text);

/* "{4, 6}" */
ab_phrase ab_shape_phrase(size_t rank, const size_t *shape);

/* Finds, among names offered one at a time, the nearest to a name that was not found. Best is one that
 * differs only in case, namespaces or template arguments, then one that begins with it, and then one with at
 * most a third of its letters changed. */
typedef struct ab_suggestion {
    const char *wanted; /* set this, and zero the rest */
    const char *nearest;
    size_t distance;
} ab_suggestion;

void ab_suggestion_offer(ab_suggestion *suggestion, const char *name);

/* "; did you mean 'x'?", or nothing if no name was near. */
ab_phrase ab_suggestion_phrase(const ab_suggestion *suggestion);

#endif
