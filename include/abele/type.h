/* Element types, and conversion between them on the host. */
#ifndef ABELE_TYPE_H
#define ABELE_TYPE_H

#include <abele/common.h>

ABELE_BEGIN_DECLARATIONS

typedef enum abele_type {
    ABELE_NO_TYPE,
    ABELE_BOOL,
    ABELE_CHAR, /* signed, as on the IPU, but a different type from ABELE_INT8, as in C */
    ABELE_INT8,
    ABELE_UINT8,
    ABELE_INT16,
    ABELE_UINT16,
    ABELE_INT32,
    ABELE_UINT32,
    ABELE_INT64,
    ABELE_UINT64,
    ABELE_QUARTER, /* FP8, whose values depend on metadata: see quarter.h */
    ABELE_HALF,    /* IEEE binary16 */
    ABELE_FLOAT,
    ABELE_DOUBLE /* an IPU has no such type */
} abele_type;

/* Bytes per element; 0 if `type` is not a type. */
ABELE_API size_t abele_type_size(abele_type type);

/* The type as a codelet spells it: "float", "unsigned short". */
ABELE_API const char *abele_type_name(abele_type type);

/* Converts `count` elements as a C cast would. Rounding to half is to nearest even, and floating values
 * beyond an integer type's range saturate. Fails for ABELE_QUARTER unless both types are that. */
ABELE_API bool abele_type_convert(abele_type to_type, void *to, abele_type from_type, const void *from,
                                  size_t count);

ABELE_END_DECLARATIONS

#endif
