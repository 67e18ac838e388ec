/* Loops that sweep a grid and then copy each time level over the one before it. */
#ifndef TESTS_ROTATING_LOOP_H
#define TESTS_ROTATING_LOOP_H

#include "support/support.h"

enum {
    LOOP_HAS_THREE_LEVELS = 1 << 0,
    LOOP_HAS_TWO_FIELDS = 1 << 1, /* the second, of two levels, reads the first's new values */
    LOOP_HAS_BLOCKS = 1 << 2,     /* each a variable, with halos that are copied */
    LOOP_COPIES_CELLS = 1 << 3,   /* and not borders or halos */
    LOOP_COPIES_BY_BLOCK = 1 << 4,
    LOOP_HAS_BARE_HEAD = 1 << 5,  /* the newest level has no border or halos, so only cells are copied */
    LOOP_WRITES_RIM = 1 << 6,     /* vertices of blocks do */
    LOOP_IS_TURNED = 1 << 7,      /* the body begins at any of its steps */
    LOOP_HAS_INTRUDERS = 1 << 8,  /* small steps of any kind, anywhere */
    LOOP_HAS_SOURCE = 1 << 9,     /* a cell of the newest level is added to */
    LOOP_HAS_BARE_TAIL = 1 << 10, /* as for the head, if there are three levels */
    LOOP_USUAL = (1 << 11) - 1,

    LOOP_IS_LONG = 1 << 11, /* in steps */
    LOOP_CHANGES_MASK = 1 << 12,
    LOOP_MAY_FAIL = 1 << 13,
    LOOP_READS_STALE = 1 << 14,   /* it sums the newest level before the sweep */
    LOOP_READS_RIMS = 1 << 15,    /* and this, after it */
    LOOP_COPIES_UNLIKE = 1 << 16, /* all of the older level, but only the cells of the newest */
    LOOP_READS_HALF_COPIED = 1 << 17,
    LOOP_IS_SHUFFLED = 1 << 18,
    LOOP_IS_SHORT = 1 << 19,
    LOOP_MAPS_IN_PLACE = 1 << 20, /* a map overwrites the present level, which it reads shifted */
    LOOP_TRAIT_COUNT = 21
};

/* `sweep` is a type of codelets/relax.c, or NULL for a map. */
abele_executable *rotating_loop_create(const char *sweep, unsigned traits, uint64_t seed);

#endif
