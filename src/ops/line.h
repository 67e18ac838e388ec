/* Copying one strided line of elements to another, for the loops that inline it. */
#ifndef AB_OPS_LINE_H
#define AB_OPS_LINE_H

#include <stddef.h>
#include <string.h>

/* A shorter line is copied faster in place than by a call. */
#define AB_LEAST_MEMCPY_BYTES 32

/* Strides are in elements, and the lines do not overlap. `bytes`, the size of an element, is a constant. */
__attribute__((always_inline)) static inline void ab_copy_line(void *restrict to, ptrdiff_t to_stride,
                                                               const void *restrict from,
                                                               ptrdiff_t from_stride, size_t count,
                                                               size_t bytes)
{
    if (to_stride == 1 && from_stride == 1 && count * bytes >= AB_LEAST_MEMCPY_BYTES) {
        memcpy(to, from, count * bytes);
    } else if (to_stride == 1 && from_stride == 0) {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            memcpy((char *)to + i * bytes, from, bytes);
    } else {
        for (ptrdiff_t i = 0, size = (ptrdiff_t)bytes; i < (ptrdiff_t)count; i++)
            memcpy((char *)to + i * to_stride * size, (const char *)from + i * from_stride * size, bytes);
    }
}

#endif
