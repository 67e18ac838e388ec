/* Allocation for bookkeeping. It never fails: out of memory, it prints the size and aborts.
 * Storage whose size the user chose comes from pages.h instead. Everything here is freed with free(). */
#ifndef AB_BASE_MEMORY_H
#define AB_BASE_MEMORY_H

#include <abele/common.h>
#include <stdlib.h>

#define AB_CACHE_LINE 64
#define AB_COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define AB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define AB_MAX(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1, for comparison functions. */
#define AB_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline size_t ab_divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline size_t ab_round_up(size_t value, size_t multiple)
{
    return ab_divide_up(value, multiple) * multiple;
}

/* `count` zeroed items. */
void *ab_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
#define AB_NEW(type, count) ((type *)ab_alloc((count), sizeof(type)))

/* Zeroed bytes that begin a cache line. */
void *ab_alloc_aligned(size_t bytes) __attribute__((returns_nonnull));

/* Like realloc; new bytes are not cleared. */
void *ab_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

void *ab_duplicate(const void *data, size_t bytes) __attribute__((returns_nonnull));
char *ab_strdup(const char *text) __attribute__((returns_nonnull));
char *ab_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* A growing array. Zeroed it is empty; free its `items`. Growing moves them. */
#define AB_ARRAY(type)                                                                                       \
    struct {                                                                                                 \
        __typeof__(type) *items;                                                                             \
        size_t count, capacity;                                                                              \
    }

/* Returns `items` with room for `needed` of them. */
void *ab_grow(void *items, size_t *capacity, size_t needed, size_t size) __attribute__((returns_nonnull));

#define AB_RESERVE(array, needed)                                                                            \
    ((array)->items = ab_grow((array)->items, &(array)->capacity, (needed), sizeof *(array)->items))

/* Appends a value, which must not depend on the array's `count`. */
#define AB_PUSH(array, ...)                                                                                  \
    ((array)->count == (array)->capacity ? (void)AB_RESERVE(array, (array)->count + 1) : (void)0,            \
     (void)((array)->items[(array)->count++] = (__VA_ARGS__)))

/* Sorts `count` items; unlike qsort it accepts NULL for none. */
#define AB_SORT(items, count, compare)                                                                       \
    ((count) > 1 ? qsort((items), (count), sizeof *(items), (compare)) : (void)0)

#endif
