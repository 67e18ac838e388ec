/* The works and ports of a part, planned for its host back end. */
#ifndef AB_CLUSTER_SCRIPT_H
#define AB_CLUSTER_SCRIPT_H

#include "cluster/part.h"
#include "cluster/world.h"
#include "runtime/backend.h"

/* A send or a receive. */
typedef struct ab_parcel {
    const ab_step *step;
    ab_access *access;
    size_t offset; /* in an exchange's room, in bytes */
} ab_parcel;

typedef struct ab_cue {
    ab_part_role role;
    uint64_t number; /* how often a plain one runs its cues, or the member that is heard */
    ab_work *work;

    size_t count; /* of the cues in a plain one, or the parcels of an exchange or a port */
    struct ab_cue *cues;
    ab_parcel *parcels;

    /* Of an exchange. Each message begins with a word that says whether its sender has stopped. */
    size_t message_count;
    ab_message *messages;
    ab_sent sent;

    /* Of standing data. Its messages carry these flags alone, and after them is room for one for each parcel.
     */
    bool *is_fresh;

    /* Of a work or a port: the flags of the parcels that it may change. */
    size_t spoiled_count;
    bool **spoiled;
} ab_cue;

typedef struct ab_script {
    ab_cue *works, *ports;
    AB_ARRAY(ab_cue *) standing;
    char *room; /* for the messages of any one exchange */
    size_t room_bytes;
    ab_arena arena;
} ab_script;

/* The team's member 0 is rank `first_rank`. The host back end is then to be prepared. */
ab_script *ab_script_create(const ab_part *part, ab_backend *host, size_t first_rank);

/* NULL is ignored. */
void ab_script_destroy(ab_script *script);

#endif
