/* A view as the host sees it, cut into parcels: each is some of one member's elements, packed, and small
 * enough to go through a buffer that stays in cache. */
#ifndef AB_CLUSTER_PARCELS_H
#define AB_CLUSTER_PARCELS_H

#include "cluster/owners.h"
#include "runtime/backend.h"
#include "runtime/copy.h"

typedef struct ab_parcel {
    size_t member, bytes;
    ab_view view;               /* the elements, at their places in the parcel */
    const ab_copy *open, *fill; /* to and from the whole view in row-major memory; one for each block */
    ab_access *access;          /* for the owner's host back end to fill in */
} ab_parcel;

typedef struct ab_parcels {
    size_t count;
    ab_parcel *items;
} ab_parcels;

ab_parcels ab_parcels_of(const ab_view *view, const ab_owners *owners, ab_copy_shapes *shapes,
                         ab_arena *arena);

void ab_parcel_open(const ab_parcel *parcel, void *whole, const void *packed);
void ab_parcel_fill(const ab_parcel *parcel, void *packed, const void *whole);

#endif
