#include "base/stack.h"

#include "base/error.h"

#include <pthread.h>

/* Above what the hungriest walk takes for a level, and what the work at its leaves does. Without
 * optimisation, and more so with a sanitizer, frames are larger. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__ || !defined __OPTIMIZE__
enum { BYTES_PER_LEVEL = 2048 };
#else
enum { BYTES_PER_LEVEL = 768 };
#endif
enum { BYTES_FOR_LEAVES = 48 << 10, FEW_LEVELS = 16 };

static size_t bytes_left(void)
{
    static _Thread_local struct {
        bool is_known;
        void *lowest;
        size_t size;
    } stack;
    pthread_attr_t attributes;
    if (!stack.is_known && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack.lowest, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    stack.is_known = true;
    const size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.lowest;
    return left < stack.size ? left : SIZE_MAX; /* a coroutine has a stack of its own */
}

bool ab_stack_allows(size_t levels, const char *what)
{
    const size_t needed = BYTES_FOR_LEAVES + levels * BYTES_PER_LEVEL;
    return levels <= FEW_LEVELS || bytes_left() >= needed ||
           ab_fail(
               ABELE_ERROR_OVERFLOW,
               "%s that nests %zu deep needs %zu KiB of stack, and this thread has %zu KiB left; give the "
               "thread a larger stack, or nest less",
               what, levels, needed >> 10, bytes_left() >> 10);
}

bool ab_stack_allows_deeper(size_t depth, const char *what)
{
    return depth <= FEW_LEVELS || bytes_left() >= BYTES_FOR_LEAVES ||
           ab_fail(ABELE_ERROR_OVERFLOW,
                   "%s nests more than the %zu levels that this thread has the stack for; give the thread a "
                   "larger stack, or nest less",
                   what, depth - 1);
}
