/* A target's parameters. The struct holds no pointers to anything that is freed, so it is copied by value. */
#ifndef AB_EXECUTABLE_TARGET_H
#define AB_EXECUTABLE_TARGET_H

#include "base/archive.h"

#include <abele/target.h>

#define AB_TARGET_PARAMETERS (ABELE_TARGET_SYNC_CYCLES + 1)

struct abele_target {
    const char *architecture;
    uint64_t values[AB_TARGET_PARAMETERS]; /* by abele_target_parameter */
};

/* The target of a subgraph of `tiles` tiles, which are spread over `ipus` IPUs. */
abele_target ab_target_part(const abele_target *whole, size_t ipus, size_t tiles);

void ab_target_archive(ab_archive *archive, abele_target *target);

#endif
