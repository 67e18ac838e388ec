#include "cluster/addresses.h"

#include <stdio.h>
#include <string.h>

/* A pointer may lie a little outside its array, so that indices can count from 1, or back from the end. */
enum { MARGIN = 4096 };

/* Linux puts a program's memory below this, and the kernel's pages, which hold none of its data, above. */
static const uint64_t user_limit = (uint64_t)1 << 56;

/* An inaccessible mapping of this size is a sanitizer's gap, in which two small numbers side by side would
 * lie. */
static const uint64_t least_gap = (uint64_t)1 << 40;

static void read_mappings(ab_address_space *space)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL, *rest;
    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        const uint64_t begin = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (end < user_limit && (end - begin < least_gap || strncmp(rest, " ---", 4) != 0))
            AB_PUSH(space, (ab_mapping){begin - AB_MIN(begin, MARGIN), end + MARGIN});
    }
    free(line);
    if (maps)
        fclose(maps);
    if (space->count == 0)
        AB_PUSH(space, (ab_mapping){0, user_limit});
}

static int compare_with_mapping(const void *key, const void *item)
{
    const uint64_t number = *(const uint64_t *)key;
    const ab_mapping *mapping = item;
    return (number >= mapping->end) - (number < mapping->begin);
}

bool ab_may_be_address(ab_address_space *space, uint64_t number)
{
    if (number < MARGIN || number >= user_limit)
        return false;
    if (space->count == 0)
        read_mappings(space);
    return bsearch(&number, space->items, space->count, sizeof *space->items, compare_with_mapping) != NULL;
}

bool ab_may_hold_address(ab_address_space *space, abele_type type, size_t count, const void *values)
{
    const size_t size = abele_type_size(type);
    for (size_t at = 0; at + sizeof(uint64_t) <= count * size; at += size) {
        uint64_t bits;
        double real;
        memcpy(&bits, (const char *)values + at, sizeof bits);
        memcpy(&real, &bits, sizeof real);
        if (ab_may_be_address(space, bits) ||
            (type == ABELE_DOUBLE && real > 0 && real < (double)user_limit &&
             ab_may_be_address(space, (uint64_t)real)))
            return true;
    }
    return false;
}
