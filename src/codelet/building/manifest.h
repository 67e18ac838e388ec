/* A manifest is the cache's record of which files a build read, so that the next can tell without starting
 * the preprocessor that it would get the same. */
#ifndef AB_CODELET_BUILDING_MANIFEST_H
#define AB_CODELET_BUILDING_MANIFEST_H

#include "codelet/toolchain/source.h"

#include <time.h>

typedef struct ab_manifest {
    ab_sources sources; /* with the user's headers */
    ab_words system_headers;
    bool lacks_headers; /* the preprocessor failed for one of a source's builds, so it cannot be kept */
    ab_bytes warnings;
    ab_digest linked;        /* the key of what was built */
    ab_digest system, names; /* set by ab_manifest_put */
} ab_manifest;

typedef struct ab_manifest_query {
    ab_arena *arena;
    ab_digest key;
    const bool *is_stored; /* for each source: none of its files are read from disk */
    struct timespec time;
} ab_manifest_query;

/* Call it before building `sources`. `how` covers all else that the build depends on. */
ab_manifest_query ab_manifest_ask(ab_arena *arena, const ab_sources *sources, ab_digest how);

/* Whether there is a manifest, and the files are still as it says. */
bool ab_manifest_get(const ab_manifest_query *query, ab_manifest *manifest);
void ab_manifest_put(const ab_manifest_query *query, ab_manifest *manifest);

#endif
