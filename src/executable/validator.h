/* What the files that validate an executable share, and the checks of its views.
 *
 * Each check returns NULL, or a phrase that says what is wrong with its object. Enumerations, ranks of blocks
 * and single counts are already in range, and arrays have their stated lengths: reading the file sees to
 * that. */
#ifndef AB_EXECUTABLE_VALIDATOR_H
#define AB_EXECUTABLE_VALIDATOR_H

#include "executable/executable.h"
#include "tensor/cover.h"

typedef const char *ab_flaw;

typedef struct ab_validator {
    const abele_executable *executable;
    size_t tiles;
    ab_cover_point cover_point;
    uint64_t total_bytes;
    bool has_random_state;
    ab_arena phrases;
} ab_validator;

#define AB_REQUIRE(condition, phrase)                                                                        \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return (phrase);                                                                                 \
    } while (0)

#define AB_CHECK(call)                                                                                       \
    do {                                                                                                     \
        const ab_flaw fault_ = (call);                                                                       \
        if (fault_)                                                                                          \
            return fault_;                                                                                   \
    } while (0)

ab_flaw ab_validate_shape(size_t rank, const size_t *extents, size_t count);
ab_flaw ab_validate_view(const ab_validator *self, const ab_view *view);

/* Checks the block's elements, which are of `type`, and takes their number from `*unclaimed`. */
ab_flaw ab_validate_elements(const ab_validator *self, const ab_block *block, abele_type type,
                             size_t *unclaimed);

/* Whether all of the block's places, or its elements, are within [0, limit). */
bool ab_block_is_within(const ab_block *block, bool places, size_t limit);

/* Whether the view has so many elements, of the size of that type. */
bool ab_view_holds(const ab_view *view, abele_type type, size_t count);

#endif
