/* A hash table from bytes to numbers. */
#ifndef AB_BASE_TABLE_H
#define AB_BASE_TABLE_H

#include "base/arena.h"

/* A zeroed table is empty. Keys are copied. */
typedef struct ab_table {
    struct ab_table_entry *entries;
    ab_arena arena;
} ab_table;

#define AB_ABSENT SIZE_MAX

/* The value for a key, or AB_ABSENT. */
size_t ab_table_get(const ab_table *table, const void *key, size_t key_bytes);

/* Where the value for a key is kept; a new key's value is AB_ABSENT. The place never moves. */
size_t *ab_table_slot(ab_table *table, const void *key, size_t key_bytes);

void ab_table_free(ab_table *table);

#endif
