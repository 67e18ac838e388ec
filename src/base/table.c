#include "base/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FUNCTION(key, bytes, hash) ((hash) = (unsigned)XXH3_64bits((key), (bytes)))
#define uthash_malloc(bytes) ab_alloc(1, (bytes))
#include <uthash.h>

typedef struct ab_table_entry {
    UT_hash_handle hh;
    size_t value;
    char key[];
} ab_table_entry;

static ab_table_entry *find(const ab_table *table, const void *key, size_t key_bytes)
{
    ab_table_entry *entry;
    HASH_FIND(hh, table->entries, key, key_bytes, entry);
    return entry;
}

size_t ab_table_get(const ab_table *table, const void *key, size_t key_bytes)
{
    const ab_table_entry *entry = find(table, key, key_bytes);
    return entry ? entry->value : AB_ABSENT;
}

size_t *ab_table_slot(ab_table *table, const void *key, size_t key_bytes)
{
    ab_table_entry *entry = find(table, key, key_bytes);
    if (!entry) {
        entry = ab_arena_alloc(&table->arena, 1, sizeof *entry + key_bytes);
        entry->value = AB_ABSENT;
        memcpy(entry->key, key, key_bytes);
        HASH_ADD_KEYPTR(hh, table->entries, entry->key, key_bytes, entry);
    }
    return &entry->value;
}

void ab_table_free(ab_table *table)
{
    HASH_CLEAR(hh, table->entries);
    ab_arena_free(&table->arena);
}
