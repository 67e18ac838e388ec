/* Executables put together step by step, for tests of analyses that never run them. */
#ifndef TESTS_HAND_BUILT_H
#define TESTS_HAND_BUILT_H

#include "support/support.h"

#include "executable/footprint.h"
#include "executable/tree.h"

uint32_t hand_variable(abele_executable *executable, abele_type type, size_t count);

/* `count` consecutive elements, or all of a variable. */
ab_view hand_range(abele_executable *executable, uint32_t variable, int64_t first, size_t count);
ab_view hand_whole(abele_executable *executable, uint32_t variable);

/* A rectangle of a variable whose rows are `pitch` long. */
ab_view hand_rectangle(abele_executable *executable, uint32_t variable, int64_t first, int64_t pitch,
                       int64_t rows, int64_t columns);

typedef struct hand_access {
    ab_view view;
    ab_use use;
} hand_access;

/* A kernel that reads, updates or overwrites each view. */
size_t hand_kernel(abele_executable *executable, size_t count, const hand_access *accesses);
#define HAND_KERNEL(executable, ...) hand_kernel(executable, ABELE_LIST(hand_access, __VA_ARGS__))

/* A step of any other kind with one view, which may be NULL. */
size_t hand_step(abele_executable *executable, ab_step_kind kind, uint64_t number, const ab_view *view,
                 size_t child_count, const size_t *children);
#define HAND_SEQUENCE(executable, ...) ab_step_add_sequence(executable, "", ABELE_LIST(size_t, __VA_ARGS__))

/* A few variables of HAND_ROWS x HAND_COLUMNS elements, which fit in the bits of a word together, and a few
 * programs with all kinds of control flow, shared steps, and perhaps a host read. */
enum { HAND_VARIABLES = 5, HAND_ROWS = 3, HAND_COLUMNS = 4, HAND_ELEMENTS = HAND_ROWS * HAND_COLUMNS };
abele_executable *hand_random_executable(generator *random);

/* A part of one of those variables, or all of it; and the bits that stand for a block's elements. */
ab_view hand_random_view(abele_executable *executable, generator *random, uint32_t variable);
uint64_t hand_bits(const ab_block *block);

/* The elements that a step itself uses in each way. */
typedef struct hand_footprint {
    uint64_t of[AB_USE_DISCARD + 1];
} hand_footprint;

hand_footprint hand_footprint_of(const abele_executable *executable, size_t step);
uint64_t hand_host_reads(const abele_executable *executable);

#endif
