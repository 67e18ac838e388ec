#include "base/arena.h"

#include <stdatomic.h>
#include <string.h>

/* Chunks double between these sizes, so small graphs stay small and large ones allocate rarely. */
enum { FIRST_CHUNK = 4 << 10, LARGEST_CHUNK = 1 << 20, ALIGNMENT = 16 };

/* Shareable items of this size have a chunk to themselves. */
enum { SHARED_FROM = 4 << 10 };

typedef struct ab_arena_chunk {
    struct ab_arena_chunk *older;
    struct ab_arena_chunk *borrowed; /* another arena's, which this one keeps alive; or NULL */
    atomic_size_t borrowers;
    _Alignas(ALIGNMENT) char bytes[];
} ab_arena_chunk;

static char *add_chunk(ab_arena *arena, size_t bytes)
{
    ab_arena_chunk *chunk = ab_alloc(1, sizeof *chunk + bytes);
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->total += bytes;
    return chunk->bytes;
}

void *ab_arena_alloc(ab_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return ab_alloc(count, size); /* reports the size and aborts */
    bytes = ab_round_up(AB_MAX(bytes, 1), ALIGNMENT);

    if (bytes > arena->room) {
        const size_t usual = AB_MIN(AB_MAX(arena->total, FIRST_CHUNK), LARGEST_CHUNK);
        if (bytes > usual / 4)
            return add_chunk(arena, bytes);
        arena->next = add_chunk(arena, usual);
        arena->room = usual;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->room -= bytes;
    return memory;
}

void *ab_arena_alloc_aligned(ab_arena *arena, size_t bytes, size_t alignment)
{
    char *memory = ab_arena_alloc(arena, 1, bytes + (alignment > ALIGNMENT ? alignment - ALIGNMENT : 0));
    return memory + (-(uintptr_t)memory & (alignment - 1));
}

void *ab_arena_copy(ab_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = ab_arena_alloc(arena, count, size);
    return count && size ? memcpy(copy, items, count * size) : copy;
}

void *ab_arena_alloc_shareable(ab_arena *arena, size_t bytes)
{
    return bytes < SHARED_FROM || bytes > PTRDIFF_MAX ? ab_arena_alloc(arena, bytes, 1)
                                                      : add_chunk(arena, ab_round_up(bytes, ALIGNMENT));
}

const void *ab_arena_share(ab_arena *arena, const void *shareable, size_t bytes)
{
    if (bytes < SHARED_FROM)
        return ab_arena_copy(arena, shareable, bytes, 1);
    add_chunk(arena, 0);
    arena->chunks->borrowed = (ab_arena_chunk *)((const char *)shareable - offsetof(ab_arena_chunk, bytes));
    atomic_fetch_add(&arena->chunks->borrowed->borrowers, 1);
    return shareable;
}

const char *ab_arena_strdup(ab_arena *arena, const char *text)
{
    return text && *text ? ab_arena_copy(arena, text, strlen(text) + 1, 1) : "";
}

static void release(ab_arena_chunk *chunk)
{
    if (chunk && atomic_fetch_sub(&chunk->borrowers, 1) == 0)
        free(chunk);
}

void ab_arena_free(ab_arena *arena)
{
    while (arena->chunks) {
        ab_arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->older;
        release(chunk->borrowed);
        release(chunk);
    }
    *arena = (ab_arena){0};
}
