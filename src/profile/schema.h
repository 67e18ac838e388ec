/* docs/profile-format.md as tables. */
#ifndef AB_PROFILE_SCHEMA_H
#define AB_PROFILE_SCHEMA_H

#include "profile/document.h"

typedef enum ab_value_kind {
    AB_VALUE_COUNT,
    AB_VALUE_REAL,
    AB_VALUE_TEXT,
    AB_VALUE_FLAG,
    AB_VALUE_TILE,
    AB_VALUE_INDEX,
    AB_VALUE_OBJECT,
    AB_VALUE_SERIES,
    AB_VALUE_BLOCK
} ab_value_kind;

enum {
    AB_OR_NULL = 1,
    AB_AS_LIST = 2,
    AB_AS_COLUMN = AB_AS_LIST | 4, /* as long as the object's other columns */
    AB_OPTIONAL = 8                /* not in every profile of this version */
};

/* A list of rules ends with one that has no key. */
typedef struct ab_rule {
    const char *key;
    ab_value_kind kind;
    unsigned form;
    const char *list;              /* that an INDEX is into */
    const struct ab_rule *members; /* of an OBJECT */
} ab_rule;

extern const ab_rule ab_profile_schema[];

#endif
