/* A view as the host sees it, cut into fragments: each is some of one member's elements, packed, and small
 * enough to go through a buffer that stays in cache. */
#ifndef AB_CLUSTER_FRAGMENTS_H
#define AB_CLUSTER_FRAGMENTS_H

#include "cluster/owners.h"
#include "runtime/backend.h"
#include "runtime/copy.h"

typedef struct ab_fragment {
    size_t member, bytes;
    ab_view view;                 /* the elements, at their places in the fragment */
    const ab_copy *unpack, *pack; /* to and from the whole view in row-major memory; one for each block */
    ab_access *access;            /* for the owner's host back end to fill in */
} ab_fragment;

typedef struct ab_fragments {
    size_t count;
    ab_fragment *items;
} ab_fragments;

ab_fragments ab_fragments_of(const ab_view *view, const ab_owners *owners, ab_copy_shapes *shapes,
                             ab_arena *arena);

void ab_fragment_unpack(const ab_fragment *fragment, void *whole, const void *packed);
void ab_fragment_pack(const ab_fragment *fragment, void *packed, const void *whole);

#endif
