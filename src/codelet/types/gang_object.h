/* Where a gang's object keeps its numbers. After the plain object comes a uint32_t for each lane, which is 1
 * if the lane is present, and then an array over the lanes for each number that differs by lane. */
#ifndef AB_CODELET_TYPES_GANG_OBJECT_H
#define AB_CODELET_TYPES_GANG_OBJECT_H

#include "codelet/gang.h"

/* A size, a stride or a state scalar. */
typedef struct ab_gang_member {
    ab_gang_number number;
    size_t offset, bytes; /* in the plain object */
    size_t lanes_offset;  /* of its array, if it is per lane */
} ab_gang_member;

typedef struct ab_gang_members {
    ab_gang_member items[3];
    size_t count;
} ab_gang_members;

size_t ab_gang_presence_offset(const ab_vertex_type *type);

/* The numbers of a field. To go through the fields in order, begin with `*end` at 0; it is moved past each
 * array. */
ab_gang_members ab_gang_members_of(const ab_vertex_type *type, const ab_gang_shape *shape, size_t field,
                                   size_t *end);

#endif
