#include "codelet/words.h"

#include "base/file.h"
#include "base/text.h"

#include <stdarg.h>

void *ab_room_for_one(ab_arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (items && count < *capacity)
        return items;
    *capacity = 2 * count + 4;
    void *larger = ab_arena_alloc(arena, *capacity, size);
    return items ? memcpy(larger, items, count * size) : larger;
}

void ab_words_add_array(ab_arena *arena, ab_words *words, size_t count, const char *const *items)
{
    for (size_t i = 0; i < count; i++)
        AB_APPEND(arena, words, items[i]);
}

void ab_words_split(ab_arena *arena, ab_words *words, const char *text, const char *separators)
{
    char *end = text ? ab_arena_alloc(arena, strlen(text) + 1, 1) : NULL;
    for (; text && *(text += strspn(text, separators)); end++) {
        AB_APPEND(arena, words, end);
        /* The quotes of -DNAME="text" belong to the macro. */
        const bool keeps_quotes = ab_starts_with(text, "-D");
        for (bool quoted = false; *text && (quoted || !strchr(separators, *text)); text++) {
            quoted ^= *text == '"';
            if (*text != '"' || keeps_quotes)
                *end++ = *text;
        }
    }
}

bool ab_words_have(const ab_words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (ab_same(words->items[i], word))
            return true;
    return false;
}

void ab_words_archive(ab_archive *archive, ab_words *words)
{
    AB_ARCHIVE_ARRAY(archive, words->items, words->count);
    for (size_t i = 0; i < words->count; i++)
        ab_archive_string(archive, &words->items[i]);
}

char *ab_arena_format(ab_arena *arena, const char *format, ...)
{
    ab_text text;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(ab_text_open(&text), format, arguments);
    va_end(arguments);
    return ab_arena_adopt(arena, ab_text_close(&text));
}

char *ab_arena_slice(ab_arena *arena, const char *text, size_t length)
{
    return memcpy(ab_arena_alloc(arena, length + 1, 1), text, length);
}

char *ab_arena_replace(ab_arena *arena, const char *text, const char *from, const char *to)
{
    ab_text result;
    FILE *out = ab_text_open(&result);
    for (const char *match; (match = strstr(text, from)); text = match + strlen(from)) {
        fwrite(text, 1, (size_t)(match - text), out);
        fputs(to, out);
    }
    fputs(text, out);
    return ab_arena_adopt(arena, ab_text_close(&result));
}

char *ab_arena_adopt(ab_arena *arena, char *text)
{
    char *copy = ab_arena_slice(arena, text, strlen(text));
    free(text);
    return copy;
}

bool ab_is_among(const char *word, size_t length, const char *list)
{
    for (size_t size; (size = strcspn(list, " ")) > 0; list += size + (list[size] == ' ')) {
        const bool is_prefix = size > 1 && list[size - 1] == '*';
        if ((is_prefix ? length >= size - 1 : length == size) && memcmp(word, list, size - is_prefix) == 0)
            return true;
    }
    return false;
}

ab_bytes ab_bytes_copy(ab_arena *arena, ab_bytes bytes)
{
    return (ab_bytes){ab_arena_slice(arena, bytes.size ? bytes.data : "", bytes.size), bytes.size};
}

void ab_bytes_archive(ab_archive *archive, ab_bytes *bytes)
{
    AB_ARCHIVE(archive, bytes->size, SIZE_MAX);
    AB_ARCHIVE_SET(archive, bytes->data, ab_archive_bytes(archive, bytes->data, bytes->size));
}

bool ab_bytes_read(ab_arena *arena, const char *path, ab_bytes *bytes)
{
    char *data = ab_file_read(path, &bytes->size);
    if (!data)
        return false;
    bytes->data = ab_arena_slice(arena, data, bytes->size);
    free(data);
    return true;
}
