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

typedef enum ab_likeness {
    AB_NO_ADDRESS, /* in any process, as with 0 and -1 */
    AB_UNMAPPED,
    AB_MAPPED /* in or near a mapping, or the system does not tell of those */
} ab_likeness;

ab_likeness ab_likeness_of(ab_address_space *space, uint64_t number);

/* Of the eight bytes at `at`, or of their value if they are a whole double. */
ab_likeness ab_likeness_at(ab_address_space *space, abele_type type, const void *at);

#endif
