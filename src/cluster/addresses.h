/* Telling whether numbers may be addresses in this process. */
#ifndef AB_CLUSTER_ADDRESSES_H
#define AB_CLUSTER_ADDRESSES_H

#include "base/memory.h"

#include <abele/type.h>

typedef struct ab_mapping {
    uint64_t begin, end;
} ab_mapping;

/* The process's mappings when it is first asked. Begin with it zeroed, and free its `items`. */
typedef AB_ARRAY(ab_mapping) ab_address_space;

/* True in or near a mapping, and for any number if the system does not tell of those. */
bool ab_may_be_address(ab_address_space *space, uint64_t number);

/* Whether any eight bytes that begin at an element may be one, or a double may have one as its value. */
bool ab_may_hold_address(ab_address_space *space, abele_type type, size_t count, const void *values);

#endif
