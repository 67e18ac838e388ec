/* What the operators that take indices at run time share. */
#ifndef AB_OPS_INDICES_H
#define AB_OPS_INDICES_H

#include "ops/common.h"

static inline bool ab_is_index_type(abele_type type)
{
    return type >= ABELE_CHAR && type <= ABELE_UINT64;
}

/* The index that lies `offset` elements into an array of such a type. One above INT64_MAX comes out negative.
 */
static inline int64_t ab_index_at(const abele_array *array, ptrdiff_t offset)
{
    switch (array->type) {
    case ABELE_UINT32:
        return ((const uint32_t *)array->data)[offset];
    case ABELE_INT32:
        return ((const int32_t *)array->data)[offset];
    case ABELE_UINT16:
        return ((const uint16_t *)array->data)[offset];
    case ABELE_INT16:
        return ((const int16_t *)array->data)[offset];
    case ABELE_UINT8:
        return ((const uint8_t *)array->data)[offset];
    case ABELE_CHAR:
    case ABELE_INT8:
        return (int64_t)((const int8_t *)array->data)[offset];
    default:
        return ((const int64_t *)array->data)[offset];
    }
}

#endif
