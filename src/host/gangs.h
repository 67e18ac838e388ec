/* Binding the gangs that the optimiser has formed (optimise/families.h), and building the code for their
 * lanes.
 *
 * Every member is bound as a plain vertex too. Gangs run as their members until the lanes are built, for good
 * if there is no compiler, and wherever that is measured to be faster (calls.h). */
#ifndef AB_HOST_GANGS_H
#define AB_HOST_GANGS_H

#include "host/vertices.h"

/* It gives gangs of one shape one callee, whichever sets they are in. */
typedef struct ab_gang_binder ab_gang_binder;

ab_gang_binder *ab_gang_binder_create(ab_host *host);

/* Adds a build for each type that has gangs, and frees the binder. */
void ab_gang_binder_finish(ab_gang_binder *binder);

/* Counts a set's gangs, and marks their members. */
size_t ab_gangs_find(const ab_gang_binder *binder, size_t set, bool *is_member);

/* Binds that many gangs, and that many members, which get no callee. */
void ab_gangs_bind(ab_gang_binder *binder, size_t set, ab_bound_vertex *gangs, ab_bound_vertex *members);

/* Writes a zeroed gang object as it is at load. Its members' must have been written. */
void ab_gang_write_object(const ab_host *host, const ab_bound_vertex *gang, size_t replica);

#endif
