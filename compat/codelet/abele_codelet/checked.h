/* The first thing that a codelet reads when it is built for checking (docs/checking.md). hooks.h is the last
 * of the prelude, and defines what this declares. */
#ifndef ABELE_CODELET_CHECKED_H
#define ABELE_CODELET_CHECKED_H

#include <abele/vertex.h>

/* Every source of a module defines the hooks. Each finds its caller from its return address. */
#define ABELE_HOOK __attribute__((weak, noinline, nomerge, not_tail_called))

#ifdef __cplusplus
extern "C" {
#endif

/* `data` and `size` are those of a vector, a row or a field of rows, and `index` is not below `size`. */
ABELE_HOOK __attribute__((cold)) void abele_hook_subscript(const void *data, uint32_t size, ptrdiff_t index,
                                                           bool is_row);

#ifdef __cplusplus
}
#endif

#define ABELE_CHECK_SUBSCRIPT(data, size, index, is_row)                                                     \
    (__builtin_expect((size_t)(index) >= (size), 0) ? abele_hook_subscript(data, size, index, is_row)        \
                                                    : (void)0)

#ifndef __cplusplus

static inline ptrdiff_t abele_checked_row(const void *data, uint32_t size, ptrdiff_t y)
{
    ABELE_CHECK_SUBSCRIPT(data, size, y, true);
    return y;
}

/* As in abele/vertex.h, these evaluate `y` at most once. */
#undef ABELE_ROW
#undef ABELE_ROW_SIZE
#define ABELE_ROW_NUMBER(field, y) abele_checked_row((field).data, (field).size, (ptrdiff_t)(y))
#define ABELE_ROW(field, y)                                                                                  \
    ((field).data + ((field).table ? (field).table[ABELE_ROW_NUMBER(field, y)].offset                        \
                                   : ABELE_ROW_NUMBER(field, y) * (field).stride))
#define ABELE_ROW_SIZE(field, y)                                                                             \
    ((field).table ? (field).table[ABELE_ROW_NUMBER(field, y)].size : (field).row_size)

#endif

#endif
