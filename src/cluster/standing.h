/* Standing data: what a work fetches but never writes, such as weights.
 *
 * It is fetched before the work and outside its loop, and only if its owner has written the variable since it
 * last sent it. Nothing else can make a ghost stale, since what is written to one also reaches its owner. */
#ifndef AB_CLUSTER_STANDING_H
#define AB_CLUSTER_STANDING_H

#include "cluster/script.h"
#include "cluster/share.h"

/* ---- Dividing ---- */

/* Finds, for each of the whole executable's variables, whether it is to stand in the stretch. The caller
 * frees the result. Fails if a kernel is missing or refuses its step. */
bool *ab_find_standing(ab_team *team, const ab_stretch *stretch);

static inline bool ab_is_standing(const ab_team *team, const bool *stands, const ab_transfer *fetch)
{
    return fetch->move.source.variable < team->whole->variables.count && stands[fetch->move.source.variable];
}

/* Puts the fetches before each member's latest work, and empties the list. */
void ab_add_standing_fetches(ab_team *team, ab_transfers *fetches);

/* ---- Running ---- */

/* Finds the parcels that each work and port spoils, once they are planned. */
void ab_standing_link(ab_script *script, const ab_part *part);

/* Before the work is run, or the port is written. */
void ab_standing_spoil(const ab_cue *cue);

void ab_standing_reset(const ab_script *script);

/* Performs a cue of AB_ROLE_STANDING, for a rank that has part of one replica. */
void ab_standing_refresh(const ab_cue *cue, char *room, ab_backend *host, unsigned tag);

#endif
