#include "cluster/addresses.h"

#include <math.h>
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

ab_likeness ab_likeness_of(ab_address_space *space, uint64_t number)
{
    if (number < MARGIN || number >= user_limit)
        return AB_NO_ADDRESS;
    if (space->count == 0)
        read_mappings(space);
    return bsearch(&number, space->items, space->count, sizeof *space->items, compare_with_mapping)
               ? AB_MAPPED
               : AB_UNMAPPED;
}

ab_likeness ab_likeness_at(ab_address_space *space, abele_type type, const void *at)
{
    uint64_t bits;
    double real;
    memcpy(&bits, at, sizeof bits);
    memcpy(&real, at, sizeof real);
    const bool is_whole =
        type == ABELE_DOUBLE && real >= 1 && real < (double)user_limit && real == floor(real);
    return ab_likeness_of(space, is_whole ? (uint64_t)real : bits);
}
