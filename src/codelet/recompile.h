/* Building a module's sources again with other entry points, through the cache. */
#ifndef AB_CODELET_RECOMPILE_H
#define AB_CODELET_RECOMPILE_H

#include "codelet/build.h"

#include <stdio.h>

typedef struct ab_recompilation {
    const ab_module *module;
    ab_arena *arena; /* for the result */
    bool is_checked; /* see checked.h */
    ab_words exports;
    ab_digest key; /* of whatever else the entry points depend on */

    /* Appends the entry points of one source to its preprocessed text. */
    void (*write_entries)(FILE *out, const struct ab_recompilation *request, size_t source);
    const void *context;
} ab_recompilation;

bool ab_recompile(const ab_recompilation *request, ab_bytes *shared_object);

#endif
