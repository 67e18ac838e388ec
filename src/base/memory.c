#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory, size_t count, size_t size)
{
    if (!memory) {
        fprintf(stderr, "abele: out of memory for %zu items of %zu bytes\n", count, size);
        abort();
    }
    return memory;
}

void *ab_alloc(size_t count, size_t size)
{
    return checked(calloc(AB_MAX(count, 1), AB_MAX(size, 1)), count, size);
}

void *ab_alloc_aligned(size_t bytes)
{
    const size_t rounded = ab_round_up(AB_MAX(bytes, 1), AB_CACHE_LINE);
    return memset(checked(aligned_alloc(AB_CACHE_LINE, rounded), bytes, 1), 0, rounded);
}

void *ab_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, AB_MAX(count, 1), AB_MAX(size, 1)), count, size);
}

void *ab_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = AB_MAX(needed, *capacity * 2);
    return ab_resize(items, *capacity, size);
}

void *ab_duplicate(const void *data, size_t bytes)
{
    void *copy = ab_resize(NULL, bytes, 1);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

char *ab_strdup(const char *text)
{
    return ab_duplicate(text, strlen(text) + 1);
}

char *ab_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text, strlen(format), 1);
}

void abele_free(void *memory)
{
    free(memory);
}
