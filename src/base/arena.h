/* Many small objects that die together. A zeroed arena is empty. Nothing in it ever moves. */
#ifndef AB_BASE_ARENA_H
#define AB_BASE_ARENA_H

#include "base/memory.h"

typedef struct ab_arena {
    struct ab_arena_chunk *chunks;
    char *next;
    size_t room;  /* bytes left at `next` */
    size_t total; /* bytes in all chunks */
} ab_arena;

/* `count` zeroed items, aligned to 16 bytes. Never fails. */
void *ab_arena_alloc(ab_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define AB_ARENA_NEW(arena, type, count) ((type *)ab_arena_alloc((arena), (count), sizeof(type)))

/* Zeroed bytes at a multiple of `alignment`, a power of two. */
void *ab_arena_alloc_aligned(ab_arena *arena, size_t bytes, size_t alignment)
    __attribute__((returns_nonnull));

void *ab_arena_copy(ab_arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
#define AB_ARENA_COPY(arena, items, count) ab_arena_copy((arena), (items), (count), sizeof *(items))

/* Zeroed bytes that, once they are filled and will not change again, other arenas can share. */
void *ab_arena_alloc_shareable(ab_arena *arena, size_t bytes) __attribute__((returns_nonnull));

/* All of those bytes, for as long as `arena` lives. Only few are copied. The arenas may be freed in any
 * order, on any threads. */
const void *ab_arena_share(ab_arena *arena, const void *shareable, size_t bytes)
    __attribute__((returns_nonnull));

/* A copy of `text`; "" for NULL. */
const char *ab_arena_strdup(ab_arena *arena, const char *text) __attribute__((returns_nonnull));

/* Frees everything and leaves the arena empty. */
void ab_arena_free(ab_arena *arena);

#endif
