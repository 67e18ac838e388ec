/* Hazards: where one piece of work writes an element that another touches, so that their order matters. */
#ifndef AB_EXECUTABLE_HAZARDS_H
#define AB_EXECUTABLE_HAZARDS_H

#include "executable/footprint.h"
#include "tensor/region.h"

/* What the block in question does to what the recorded work does. */
typedef enum ab_hazard_kind {
    AB_HAZARD_NONE,
    AB_HAZARD_READS_WRITTEN,
    AB_HAZARD_WRITES_READ,
    AB_HAZARD_WRITES_WRITTEN
} ab_hazard_kind;

/* Regions, of which all but the newest few are in indexes. */
typedef struct ab_growing_index {
    ab_regions regions;
    AB_ARRAY(struct ab_indexed_run) runs;
} ab_growing_index;

/* The footprints of some work. It may grow between questions, at a logarithmic cost. Zeroed, it is empty. */
typedef struct ab_hazards {
    ab_arena arena;
    ab_growing_index reads, writes;
} ab_hazards;

/* `owner` is the caller's number for the work. A discard touches nothing, so it is in no hazard. */
void ab_hazards_record(ab_hazards *hazards, const ab_block *block, ab_use use, size_t owner);
void ab_hazards_free(ab_hazards *hazards);

/* Returns false to stop the search. */
typedef bool ab_hazard_visitor(void *context, ab_hazard_kind kind, const ab_region *recorded);

/* Visits each recorded region with an owner of at least `least_owner` that makes a hazard with this use of
 * the block. Returns false if it was stopped, as it is at the first if `visit` is NULL. */
bool ab_hazards_search(ab_hazards *hazards, const ab_block *block, ab_use use, size_t least_owner,
                       ab_hazard_visitor *visit, void *context);

#endif
