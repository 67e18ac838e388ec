/* Each member reduces one share of the elements, taking the replicas in order, and the shares are then passed
 * round. So a rank sends about twice its input, however large the group. */
#include "cluster/collective.h"

#include "cluster/world.h"
#include "runtime/collective.h"

typedef struct group {
    size_t members, own_rank;
    size_t ranks[ABELE_MAX_IPUS];
    size_t bytes, share; /* of one input, and of one member's share of it */
    AB_ARRAY(ab_message) messages;
} group;

static size_t share_begin(const group *self, size_t member)
{
    return AB_MIN(member * self->share, self->bytes);
}

static size_t share_bytes(const group *self, size_t member)
{
    return share_begin(self, member + 1) - share_begin(self, member);
}

static void add_message(group *self, size_t from, size_t to, char *data, size_t bytes)
{
    const size_t sender = self->ranks[from], receiver = self->ranks[to];
    if (sender != receiver && (sender == self->own_rank || receiver == self->own_rank))
        AB_PUSH(&self->messages, (ab_message){sender == self->own_rank ? receiver : sender,
                                              sender == self->own_rank, data, bytes});
}

/* The members of one rank are consecutive, and it needs the bytes only once. */
static void add_messages_to_all(group *self, size_t from, char *data, size_t bytes)
{
    for (size_t to = 0; to < self->members; to++)
        if (to == 0 || self->ranks[to] != self->ranks[to - 1])
            add_message(self, from, to, data, bytes);
}

static void pass(group *self, unsigned tag)
{
    ab_pass(self->messages.items, self->messages.count, tag);
    self->messages.count = 0;
}

void ab_collect_among_ranks(const ab_port *ports, size_t first, const size_t *ranks, size_t first_own,
                            unsigned tag, char *staging)
{
    const abele_collective *how = ports->step->collective;
    const ab_view *input = ports->view;
    const size_t size = abele_type_size(input->type);
    group self = {how->members, ab_world_get()->rank, .bytes = ab_view_bytes(input),
                  .share = ab_divide_up(input->count, how->members) * size};
    for (size_t member = 0; member < self.members; member++)
        self.ranks[member] = ranks[first + member * how->stride];

    const bool needs_all = how->kind == ABELE_ALL_GATHER || how->kind == ABELE_ASSERT_EQUAL;
    for (size_t from = 0; from < self.members; from++) {
        char *staged = staging + from * self.bytes;
        if (self.ranks[from] == self.own_rank)
            ab_port_read(&ports[0], first + from * how->stride - first_own, staged);
        if (needs_all)
            add_messages_to_all(&self, from, staged, self.bytes);
        for (size_t to = 0; to < self.members && !needs_all; to++)
            add_message(&self, from, to, staged + share_begin(&self, to), share_bytes(&self, to));
    }
    pass(&self, tag);

    char *result = staging + self.members * self.bytes;
    for (size_t member = 0;
         member < self.members && (how->kind == ABELE_ALL_REDUCE || how->kind == ABELE_REDUCE_SCATTER);
         member++) {
        const size_t begin = share_begin(&self, member), bytes = share_bytes(&self, member);
        if (self.ranks[member] == self.own_rank)
            ab_collective_reduce_step(ports->step, bytes / size, staging + begin, self.bytes, result + begin);
        if (how->kind == ABELE_ALL_REDUCE)
            add_messages_to_all(&self, member, result + begin, bytes);
    }
    pass(&self, tag);
    free(self.messages.items);

    for (size_t member = 0; member < self.members && how->kind != ABELE_ASSERT_EQUAL; member++)
        if (self.ranks[member] == self.own_rank)
            ab_port_write(&ports[1], first + member * how->stride - first_own,
                          ab_collective_output(how, input, member, staging));
}
