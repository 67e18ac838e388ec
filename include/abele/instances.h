/* Instances: the copies of a program that `abele launch --all-ranks` runs, one on each rank.
 *
 * Any other process is the only instance, and the calls below are right for that too. */
#ifndef ABELE_INSTANCES_H
#define ABELE_INSTANCES_H

#include <abele/type.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_instance {
    size_t struct_size;  /* sizeof(abele_instance), set by the caller */
    bool is_launched;    /* with --all-ranks */
    size_t index, count; /* of instances */
    size_t local_index;  /* among those on this machine */

    /* From the options of `abele launch`: the job's replicas, and those that this instance is to feed. */
    size_t replicas, first_replica, local_replicas;
    size_t ipus_per_replica;
} abele_instance;

/* Fills in the rest of `instance`. */
ABELE_API bool abele_instance_describe(abele_instance *instance);

/* Each instance must make each of the calls below. Calls match by `name`, and those of one name in order, so
 * threads that use different names may call at once. */

ABELE_API bool abele_instances_wait(const char *name);

/* Gives every instance the bytes of instance `root`. */
ABELE_API bool abele_instances_broadcast(const char *name, void *data, size_t bytes, size_t root);

/* `all` receives the `bytes` of each instance, in order. If `own` is NULL, this one's are already there. */
ABELE_API bool abele_instances_gather(const char *name, const void *own, void *all, size_t bytes);

/* Replaces `count` numbers by their sums over the instances, which are added in order. */
ABELE_API bool abele_instances_sum(const char *name, void *data, abele_type type, size_t count);

ABELE_END_DECLARATIONS

#endif
