/* Patches: small two-dimensional parts of strided arrays, which a kernel moves to and from its scratch. */
#ifndef AB_OPS_PATCH_H
#define AB_OPS_PATCH_H

#include "ops/common.h"

typedef struct ab_patch {
    char *data;
    abele_type type;
    ptrdiff_t line_stride, stride; /* between lines and along them, in elements */
} ab_patch;

/* Copies `lines` lines of `length` elements, and converts them. The patches do not overlap. */
void ab_patch_copy(ab_patch to, ab_patch from, size_t lines, size_t length);

#endif
