/* A number for each element of each variable, in each replica. Each variable's lie in order,
 * whatever tiles the elements are on and whatever shares their memory. */
#ifndef AB_CHECK_MARKS_H
#define AB_CHECK_MARKS_H

#include "executable/executable.h"

#include <string.h>

typedef uint32_t ab_mark;

typedef struct ab_marks {
    ab_mark *pages;
    size_t *offsets; /* of each variable in a replica's part */
    size_t part, replicas;
} ab_marks;

/* All are zero at first. */
bool ab_marks_create(ab_marks *marks, const abele_executable *executable, size_t replicas);
void ab_marks_free(ab_marks *marks);

/* Between a view's elements and an array of its places. */
void ab_marks_gather(const ab_marks *marks, size_t replica, const ab_view *view, ab_mark *to);
void ab_marks_scatter(const ab_marks *marks, size_t replica, const ab_view *view, const ab_mark *from);

void ab_marks_fill(const ab_marks *marks, size_t replica, const ab_block *block, ab_mark value);
void ab_marks_move(const ab_marks *marks, size_t replica, const ab_move *move);

/* The index of the first mark that is not zero, or `count`. */
size_t ab_marks_first(const ab_mark *marks, size_t count);

/* Whether all the bytes equal the first. */
static inline bool ab_is_uniform(const void *bytes, size_t count)
{
    return count < 2 || memcmp(bytes, (const char *)bytes + 1, count - 1) == 0;
}

#endif
