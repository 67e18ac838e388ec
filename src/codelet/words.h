/* Strings and lists that live in an arena. */
#ifndef AB_CODELET_WORDS_H
#define AB_CODELET_WORDS_H

#include "base/archive.h"

#include <string.h>

/* Appends to an AB_ARRAY whose items live in `arena`. */
#define AB_APPEND(arena, array, ...)                                                                         \
    ((array)->items = ab_room_for_one((arena), (array)->items, (array)->count, &(array)->capacity,           \
                                      sizeof *(array)->items),                                               \
     (void)((array)->items[(array)->count++] = (__VA_ARGS__)))
void *ab_room_for_one(ab_arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

typedef AB_ARRAY(const char *) ab_words;

/* Appends strings, without copying them. */
#define ab_words_add(arena, words, ...)                                                                      \
    ab_words_add_array((arena), (words), ABELE_LIST(const char *, __VA_ARGS__))
void ab_words_add_array(ab_arena *arena, ab_words *words, size_t count, const char *const *items);

/* Appends the parts of `text`, which may be NULL, between `separators`. Quotes keep a part together. */
void ab_words_split(ab_arena *arena, ab_words *words, const char *text, const char *separators);

bool ab_words_have(const ab_words *words, const char *word);
void ab_words_archive(ab_archive *archive, ab_words *words);

char *ab_arena_format(ab_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

/* The first `length` bytes of `text`, as a string. */
char *ab_arena_slice(ab_arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));

/* A copy of `text` with `to` for each `from`. */
char *ab_arena_replace(ab_arena *arena, const char *text, const char *from, const char *to);

/* Moves a string from the heap into the arena. */
char *ab_arena_adopt(ab_arena *arena, char *text) __attribute__((returns_nonnull));

/* Whether `word` is one of the space-separated words of `list`. A word there that ends in * is a prefix. */
bool ab_is_among(const char *word, size_t length, const char *list);

static inline bool ab_is_listed(const char *word, const char *list)
{
    return ab_is_among(word, strlen(word), list);
}

static inline bool ab_same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool ab_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Letters of identifiers and numbers, in any locale. */
static inline bool ab_is_word_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || (unsigned char)c >= 0x80;
}

typedef struct ab_bytes {
    const char *data;
    size_t size;
} ab_bytes;

static inline ab_bytes ab_bytes_of(const char *text)
{
    return (ab_bytes){text, strlen(text)};
}

ab_bytes ab_bytes_copy(ab_arena *arena, ab_bytes bytes);
void ab_bytes_archive(ab_archive *archive, ab_bytes *bytes);

/* Reads a file into the arena, with a zero byte after it. */
bool ab_bytes_read(ab_arena *arena, const char *path, ab_bytes *bytes);

#endif
