/* What a checked build calls before each memory access. abele-ir puts in the calls.
 *
 * Fields lie in one region, which is followed by its shadow: a byte for each byte. An access that its shadow
 * allows costs a comparison and a load, and all others go to the checker. */
#ifndef ABELE_CODELET_HOOKS_H
#define ABELE_CODELET_HOOKS_H

/* As codelet/checked.h has these. */
typedef struct abele_hooks {
    uintptr_t region;
    size_t bytes;
    void (*access)(uintptr_t address, size_t bytes, unsigned kind, const void *caller);
    void (*variable)(size_t offset, size_t bytes, unsigned kind, const void *caller);
    void (*unset)(uintptr_t address, size_t bytes, const char *name);
    void (*subscript)(uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row, const void *caller);
} abele_hooks;

enum {
    ABELE_SHADOW_READABLE = 1,
    ABELE_SHADOW_WRITABLE = 2,
    ABELE_SHADOW_FRESH = 4,
    ABELE_UNSET_BYTE = 0xfb
};

#ifdef __cplusplus
extern "C" {
#endif

/* Zero while the library's constructors run. */
__attribute__((weak)) abele_hooks abele_hooks_attached;

__attribute__((visibility("hidden"))) extern char __ehdr_start[], _end[];

#define ABELE_CALLER __builtin_return_address(0)
#define ABELE_IS_IN(address, object) ((address) - (uintptr_t) & (object) < sizeof(object))

/* The builtins' context is always there. */
ABELE_HOOK void abele_hook_unusual(const void *pointer, size_t bytes, size_t kind, const void *caller)
{
    const uintptr_t address = (uintptr_t)pointer, offset = address - (uintptr_t)__ehdr_start;
    if (!abele_hooks_attached.access || bytes == 0)
        return;
    const size_t library_bytes = (uintptr_t)_end - (uintptr_t)__ehdr_start;
    if (offset < library_bytes && bytes <= library_bytes - offset)
        abele_hooks_attached.variable(offset, bytes, (unsigned)kind, caller);
    else if (address - abele_hooks_attached.region < abele_hooks_attached.bytes ||
             !(ABELE_IS_IN(address, abele_tile_context) || ABELE_IS_IN(address, abele_accumulators)))
        abele_hooks_attached.access(address, bytes, (unsigned)kind, caller);
}

ABELE_HOOK void abele_hook_subscript(const void *data, uint32_t size, ptrdiff_t index, bool is_row)
{
    if (abele_hooks_attached.subscript)
        abele_hooks_attached.subscript((uintptr_t)data, size, index, is_row, ABELE_CALLER);
}

ABELE_HOOK void abele_hook_range(const void *address, size_t bytes, size_t kind)
{
    abele_hook_unusual(address, bytes, kind, ABELE_CALLER);
}

/* A local comes to exist, with no value. */
ABELE_HOOK void abele_hook_unset(void *address, size_t bytes, const char *name)
{
    __builtin_memset(address, ABELE_UNSET_BYTE, bytes);
    if (abele_hooks_attached.unset)
        abele_hooks_attached.unset((uintptr_t)address, bytes, name);
}

/* A read of what is known to be a local. */
ABELE_HOOK void abele_hook_local(const unsigned char *address, size_t bytes, size_t kind)
{
    if (*address == ABELE_UNSET_BYTE)
        abele_hook_unusual(address, bytes, kind, ABELE_CALLER);
}

/* An access is one word or two. (word)-1 / 255 has the lowest bit of each byte. */
#define ABELE_SIZED_HOOK(name, word, count, allowed, marked)                                                 \
    ABELE_HOOK void name(const void *address, size_t bytes, size_t kind)                                     \
    {                                                                                                        \
        typedef word __attribute__((aligned(1))) unaligned;                                                  \
        const word wanted = (word)-1 / 255 * (allowed), marks = (word)-1 / 255 * (marked);                   \
        unaligned *shadow = (unaligned *)((uintptr_t)address + abele_hooks_attached.bytes);                  \
        if ((uintptr_t)address - abele_hooks_attached.region >= abele_hooks_attached.bytes ||                \
            (shadow[0] & shadow[count - 1] & wanted) != wanted) {                                            \
            abele_hook_unusual(address, bytes, kind, ABELE_CALLER);                                          \
        } else if (marks) {                                                                                  \
            shadow[0] |= marks;                                                                              \
            shadow[count - 1] |= marks;                                                                      \
        }                                                                                                    \
    }
#define ABELE_SIZED_HOOKS(bytes, word, count)                                                                \
    ABELE_SIZED_HOOK(abele_hook_read##bytes, word, count, ABELE_SHADOW_READABLE, 0)                          \
    ABELE_SIZED_HOOK(abele_hook_write##bytes, word, count, ABELE_SHADOW_WRITABLE,                            \
                     ABELE_SHADOW_READABLE | ABELE_SHADOW_FRESH)
ABELE_SIZED_HOOKS(1, uint8_t, 1)
ABELE_SIZED_HOOKS(2, uint16_t, 1)
ABELE_SIZED_HOOKS(4, uint32_t, 1)
ABELE_SIZED_HOOKS(8, uint64_t, 1)
ABELE_SIZED_HOOKS(16, uint64_t, 2)

#ifdef __cplusplus
}
#endif

#endif
