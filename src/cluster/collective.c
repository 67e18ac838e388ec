/* Collectives between replicas that each lie on one rank.
 *
 * MPI's reductions combine in any order, which only integers allow. For the rest, each member is sent its
 * share of every input and reduces that in order, so the traffic is that of a ring all-reduce and the bits
 * are those of one process. Whatever is left to the flow is gathered with MPI's broadcast. */
#include "runtime/collective.h"
#include "cluster/backend.h"

#include <string.h>

/* The staging holds each member's input, and then the result. */
typedef struct group {
    const ab_cluster *cluster;
    const ab_step *step;
    ab_access *from, *to;
    size_t first, members;           /* the first replica */
    ab_range own;                    /* members */
    size_t size, bytes, share_bytes; /* of an element, of an input, and of one member's share of it */
    char *inputs, *result;
} group;

typedef AB_ARRAY(ab_message) message_list;

static size_t replica_of(const group *self, size_t member)
{
    return self->first + member * self->step->collective->stride;
}

static size_t rank_of(const group *self, size_t member)
{
    return ab_cluster_team(self->cluster, replica_of(self, member)).first;
}

/* The members from this one on that are on its rank. */
static ab_range members_with(const group *self, size_t member)
{
    ab_range together = {member, 0};
    while (member + together.count < self->members &&
           rank_of(self, member + together.count) == rank_of(self, member))
        together.count++;
    return together;
}

/* In bytes of an input. */
static ab_range shares_of(const group *self, ab_range members)
{
    const size_t first = AB_MIN(members.first * self->share_bytes, self->bytes);
    return (ab_range){first, AB_MIN(members.count * self->share_bytes, self->bytes - first)};
}

static void add_message(message_list *list, size_t peer, bool is_sent, char *data, ab_range bytes)
{
    AB_PUSH(list, (ab_message){peer, is_sent, data + bytes.first, bytes.count});
}

/* Gives each rank its members' shares of all the inputs; or else everyone's shares of the result. */
static void swap_shares(const group *self, bool of_result)
{
    message_list list = {0};
    const ab_range own = shares_of(self, self->own);
    for (ab_range other = members_with(self, 0); other.count;
         other = members_with(self, other.first + other.count)) {
        const size_t peer = rank_of(self, other.first);
        if (other.first == self->own.first)
            continue;
        if (of_result) {
            add_message(&list, peer, true, self->result, own);
            add_message(&list, peer, false, self->result, shares_of(self, other));
            continue;
        }
        for (size_t m = 0; m < self->own.count; m++)
            add_message(&list, peer, true, self->inputs + (self->own.first + m) * self->bytes,
                        shares_of(self, other));
        for (size_t m = 0; m < other.count; m++)
            add_message(&list, peer, false, self->inputs + (other.first + m) * self->bytes, own);
    }
    self->cluster->world->transport->pass(list.items, list.count);
    free(list.items);
}

/* Returns false unless MPI's own reduction gives the same bits, and all ranks can take part in it. */
static bool reduce_by_mpi(const group *self)
{
    const abele_collective *collective = self->step->collective;
    const abele_type type = self->step->views->type;
    const bool is_signed = type == ABELE_INT32 || type == ABELE_INT64;
    ab_combination how;
    if (collective->reduction == ABELE_REDUCE_ADD)
        how = AB_SUM;
    else if (collective->reduction == ABELE_REDUCE_MIN && is_signed)
        how = AB_SIGNED_MINIMUM;
    else if (collective->reduction == ABELE_REDUCE_MAX && is_signed)
        how = AB_SIGNED_MAXIMUM;
    else
        return false;
    if (collective->kind != ABELE_ALL_REDUCE || self->members != self->cluster->executable->replica_count ||
        !(is_signed || type == ABELE_UINT32 || type == ABELE_UINT64))
        return false;

    abele_collective among_own = *collective;
    among_own.members = self->own.count;
    const size_t count = self->bytes / self->size;
    ab_collective_reduce(&among_own, type, count, self->inputs + self->own.first * self->bytes, self->bytes,
                         self->result);
    self->cluster->world->transport->combine(self->result, count, self->size, how);
    return true;
}

static void reduce_in_order(const group *self)
{
    const abele_collective *collective = self->step->collective;
    const ab_range own = shares_of(self, self->own);
    swap_shares(self, false);
    ab_collective_reduce(collective, self->step->views->type, own.count / self->size,
                         self->inputs + own.first, self->bytes, self->result + own.first);
    memset(self->result + self->bytes, 0, self->members * self->share_bytes - self->bytes);
    if (collective->kind == ABELE_ALL_REDUCE)
        swap_shares(self, true);
}

static void run_group(const group *self)
{
    const abele_collective_kind kind = self->step->collective->kind;
    const size_t end = self->own.first + self->own.count, share = self->share_bytes;
    for (size_t member = self->own.first; member < end; member++)
        ab_cluster_read_own(self->cluster, self->from, replica_of(self, member),
                            self->inputs + member * self->bytes);
    if (kind == ABELE_ALL_TO_ALL)
        swap_shares(self, false);
    else if (!reduce_by_mpi(self))
        reduce_in_order(self);

    for (size_t member = self->own.first; member < end; member++) {
        for (size_t other = 0; kind == ABELE_ALL_TO_ALL && other < self->members; other++)
            memcpy(self->result + other * share, self->inputs + other * self->bytes + member * share, share);
        ab_cluster_write_own(self->cluster, self->to, replica_of(self, member),
                             self->result + (kind == ABELE_REDUCE_SCATTER ? member * share : 0));
    }
}

bool ab_cluster_collect(ab_backend *backend, const ab_step *step, ab_access *from, ab_access *to,
                        size_t first, char *staging)
{
    const ab_cluster *cluster = (ab_cluster *)backend;
    const abele_collective *collective = step->collective;
    if (cluster->world->ranks > cluster->executable->replica_count || collective->kind == ABELE_ALL_GATHER)
        return false;

    const size_t size = abele_type_size(step->views->type), bytes = step->views->count * size;
    group self = {.cluster = cluster,
                  .step = step,
                  .from = from,
                  .to = to,
                  .first = first,
                  .members = collective->members,
                  .size = size,
                  .bytes = bytes,
                  .share_bytes = ab_divide_up(step->views->count, collective->members) * size,
                  .inputs = staging,
                  .result = staging + collective->members * bytes};
    cluster->world->position++;
    for (size_t member = 0; member < self.members && !self.own.count; member++)
        if (rank_of(&self, member) == cluster->world->rank)
            self.own = members_with(&self, member);
    if (self.own.count)
        run_group(&self);
    return true;
}
