/* What a checked build calls before each memory access. The names are those of the thread sanitizer, whose
 * instrumentation is borrowed; its runtime is not.
 *
 * Fields lie in one region, which is followed by its shadow: a byte for each byte. An access that its shadow
 * allows costs a comparison and a load, and all others go to the checker. */
#ifndef ABELE_CODELET_HOOKS_H
#define ABELE_CODELET_HOOKS_H

/* As ab_hooks and the AB_SHADOW_ bits have it. */
typedef struct abele_hooks {
    uintptr_t region;
    size_t bytes;
    void (*access)(uintptr_t address, size_t bytes, bool is_write, const void *caller);
    void (*subscript)(uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row, const void *caller);
} abele_hooks;

enum { ABELE_SHADOW_READABLE = 1, ABELE_SHADOW_WRITABLE = 2, ABELE_SHADOW_FRESH = 4 };

#ifdef __cplusplus
extern "C" {
#endif

/* Zero while the library's constructors run. */
__attribute__((weak, visibility("hidden"))) abele_hooks abele_attached_hooks;

__attribute__((visibility("hidden"))) extern char __ehdr_start[], _end[];
void *__real_memcpy(void *to, const void *from, size_t bytes);
void *__real_memmove(void *to, const void *from, size_t bytes);
void *__real_memset(void *to, int value, size_t bytes);

__attribute__((weak, visibility("default"), no_sanitize("thread"))) abele_hooks *abele_hooks_address(void)
{
    return &abele_attached_hooks;
}

/* The library's own constants, globals and context are always there. */
ABELE_HOOK void abele_unusual_access(const void *pointer, size_t bytes, bool is_write, const void *caller)
{
    const uintptr_t address = (uintptr_t)pointer;
    if (address - (uintptr_t)__ehdr_start < (uintptr_t)_end - (uintptr_t)__ehdr_start ||
        !abele_attached_hooks.access || bytes == 0)
        return;
    if (address - abele_attached_hooks.region >= abele_attached_hooks.bytes &&
        (address - (uintptr_t)&abele_tile_context < sizeof abele_tile_context ||
         address - (uintptr_t)&abele_accumulators < sizeof abele_accumulators ||
         pointer == &abele_worker_context))
        return;
    abele_attached_hooks.access(address, bytes, is_write, caller);
}

#define ABELE_CALLER __builtin_return_address(0)

ABELE_HOOK void abele_bad_subscript(const void *data, uint32_t size, ptrdiff_t index, bool is_row)
{
    if (abele_attached_hooks.subscript)
        abele_attached_hooks.subscript((uintptr_t)data, size, index, is_row, ABELE_CALLER);
}

/* An access is one word or two. (word)-1 / 255 has the lowest bit of each byte. */
#define ABELE_ACCESS_HOOKS(read, write, word, count)                                                         \
    ABELE_HOOK void read(void *address)                                                                      \
    {                                                                                                        \
        typedef word __attribute__((aligned(1))) unaligned;                                                  \
        const word wanted = (word)-1 / 255 * ABELE_SHADOW_READABLE;                                          \
        const unaligned *shadow = (const unaligned *)((uintptr_t)address + abele_attached_hooks.bytes);      \
        if (__builtin_expect((uintptr_t)address - abele_attached_hooks.region >= abele_attached_hooks.bytes, \
                             0) ||                                                                           \
            __builtin_expect((shadow[0] & shadow[count - 1] & wanted) != wanted, 0))                         \
            abele_unusual_access(address, count * sizeof(word), false, ABELE_CALLER);                        \
    }                                                                                                        \
    ABELE_HOOK void write(void *address)                                                                     \
    {                                                                                                        \
        typedef word __attribute__((aligned(1))) unaligned;                                                  \
        const word wanted = (word)-1 / 255 * ABELE_SHADOW_WRITABLE;                                          \
        const word marks = (word)-1 / 255 * (ABELE_SHADOW_READABLE | ABELE_SHADOW_FRESH);                    \
        unaligned *shadow = (unaligned *)((uintptr_t)address + abele_attached_hooks.bytes);                  \
        if (__builtin_expect((uintptr_t)address - abele_attached_hooks.region >= abele_attached_hooks.bytes, \
                             0) ||                                                                           \
            __builtin_expect((shadow[0] & shadow[count - 1] & wanted) != wanted, 0)) {                       \
            abele_unusual_access(address, count * sizeof(word), true, ABELE_CALLER);                         \
            return;                                                                                          \
        }                                                                                                    \
        shadow[0] |= marks;                                                                                  \
        shadow[count - 1] |= marks;                                                                          \
    }
#define ABELE_SIZED_HOOKS(bytes, word, count)                                                                \
    ABELE_ACCESS_HOOKS(__tsan_read##bytes, __tsan_write##bytes, word, count)                                 \
    ABELE_ACCESS_HOOKS(__tsan_unaligned_read##bytes, __tsan_unaligned_write##bytes, word, count)
ABELE_SIZED_HOOKS(1, uint8_t, 1)
ABELE_SIZED_HOOKS(2, uint16_t, 1)
ABELE_SIZED_HOOKS(4, uint32_t, 1)
ABELE_SIZED_HOOKS(8, uint64_t, 1)
ABELE_SIZED_HOOKS(16, uint64_t, 2)

ABELE_HOOK void __tsan_read_range(void *address, ptrdiff_t bytes)
{
    abele_unusual_access(address, (size_t)bytes, false, ABELE_CALLER);
}

ABELE_HOOK void __tsan_write_range(void *address, ptrdiff_t bytes)
{
    abele_unusual_access(address, (size_t)bytes, true, ABELE_CALLER);
}

#define ABELE_COPY_HOOK(name, function)                                                                      \
    ABELE_HOOK void *name(void *to, const void *from, size_t bytes)                                          \
    {                                                                                                        \
        abele_unusual_access(from, bytes, false, ABELE_CALLER);                                              \
        abele_unusual_access(to, bytes, true, ABELE_CALLER);                                                 \
        return function(to, from, bytes);                                                                    \
    }
#define ABELE_FILL_HOOK(name)                                                                                \
    ABELE_HOOK void *name(void *to, int value, size_t bytes)                                                 \
    {                                                                                                        \
        abele_unusual_access(to, bytes, true, ABELE_CALLER);                                                 \
        return __real_memset(to, value, bytes);                                                              \
    }
ABELE_COPY_HOOK(__wrap_memcpy, __real_memcpy)
ABELE_COPY_HOOK(__tsan_memcpy, __real_memcpy)
ABELE_COPY_HOOK(__wrap_memmove, __real_memmove)
ABELE_COPY_HOOK(__tsan_memmove, __real_memmove)
ABELE_FILL_HOOK(__wrap_memset)
ABELE_FILL_HOOK(__tsan_memset)

/* The maths functions that give results through pointers. */
#define ABELE_SPLIT_HOOK(name, real, part)                                                                   \
    real __real_##name(real x, part *result);                                                                \
    ABELE_HOOK real __wrap_##name(real x, part *result)                                                      \
    {                                                                                                        \
        abele_unusual_access(result, sizeof *result, true, ABELE_CALLER);                                    \
        return __real_##name(x, result);                                                                     \
    }
#define ABELE_SINCOS_HOOK(name, real)                                                                        \
    void __real_##name(real x, real *sine, real *cosine);                                                    \
    ABELE_HOOK void __wrap_##name(real x, real *sine, real *cosine)                                          \
    {                                                                                                        \
        real results[2];                                                                                     \
        __real_##name(x, &results[0], &results[1]);                                                          \
        abele_unusual_access(sine, sizeof *sine, true, ABELE_CALLER);                                        \
        *sine = results[0];                                                                                  \
        abele_unusual_access(cosine, sizeof *cosine, true, ABELE_CALLER);                                    \
        *cosine = results[1];                                                                                \
    }
ABELE_SPLIT_HOOK(modf, double, double)
ABELE_SPLIT_HOOK(modff, float, float)
ABELE_SPLIT_HOOK(frexp, double, int)
ABELE_SPLIT_HOOK(frexpf, float, int)
ABELE_SINCOS_HOOK(sincos, double)
ABELE_SINCOS_HOOK(sincosf, float)

ABELE_HOOK void __tsan_init(void) {}

/* Objects with virtual functions are never in fields. */
ABELE_HOOK void __tsan_vptr_read(void *address)
{
    (void)address;
}
ABELE_HOOK void __tsan_vptr_update(void *address, void *table)
{
    (void)address, (void)table;
}

/* gcc replaces atomic operations with calls, and clang is told not to. They are done, but not checked. */
#ifndef __clang__
#define ABELE_ATOMIC_HOOK(bits, name, builtin)                                                               \
    ABELE_HOOK uint##bits##_t __tsan_atomic##bits##_##name(volatile void *at, uint##bits##_t value,          \
                                                           int order)                                        \
    {                                                                                                        \
        return builtin((volatile uint##bits##_t *)at, value, order);                                         \
    }
#define ABELE_SWAP_HOOK(bits, strength)                                                                      \
    ABELE_HOOK bool __tsan_atomic##bits##_compare_exchange_##strength(                                       \
        volatile void *at, void *expected, uint##bits##_t value, int order, int otherwise)                   \
    {                                                                                                        \
        return __atomic_compare_exchange_n((volatile uint##bits##_t *)at, (uint##bits##_t *)expected, value, \
                                           false, order, otherwise);                                         \
    }
#define ABELE_ATOMIC_HOOKS(bits)                                                                             \
    ABELE_HOOK uint##bits##_t __tsan_atomic##bits##_load(const volatile void *at, int order)                 \
    {                                                                                                        \
        return __atomic_load_n((const volatile uint##bits##_t *)at, order);                                  \
    }                                                                                                        \
    ABELE_HOOK void __tsan_atomic##bits##_store(volatile void *at, uint##bits##_t value, int order)          \
    {                                                                                                        \
        __atomic_store_n((volatile uint##bits##_t *)at, value, order);                                       \
    }                                                                                                        \
    ABELE_ATOMIC_HOOK(bits, exchange, __atomic_exchange_n)                                                   \
    ABELE_ATOMIC_HOOK(bits, fetch_add, __atomic_fetch_add)                                                   \
    ABELE_ATOMIC_HOOK(bits, fetch_sub, __atomic_fetch_sub)                                                   \
    ABELE_ATOMIC_HOOK(bits, fetch_and, __atomic_fetch_and)                                                   \
    ABELE_ATOMIC_HOOK(bits, fetch_or, __atomic_fetch_or)                                                     \
    ABELE_ATOMIC_HOOK(bits, fetch_xor, __atomic_fetch_xor)                                                   \
    ABELE_ATOMIC_HOOK(bits, fetch_nand, __atomic_fetch_nand)                                                 \
    ABELE_SWAP_HOOK(bits, strong)                                                                            \
    ABELE_SWAP_HOOK(bits, weak)
ABELE_ATOMIC_HOOKS(8)
ABELE_ATOMIC_HOOKS(16)
ABELE_ATOMIC_HOOKS(32)
ABELE_ATOMIC_HOOKS(64)

ABELE_HOOK void __tsan_atomic_thread_fence(int order)
{
    __atomic_thread_fence(order);
}
ABELE_HOOK void __tsan_atomic_signal_fence(int order)
{
    __atomic_signal_fence(order);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
