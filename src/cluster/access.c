/* The host's reads and writes. What is read goes to every rank, so that predicates agree and all copies of
 * the host code see the same results. What is written comes from rank 0, so it does not matter if they
 * disagree. */
#include "base/pages.h"
#include "cluster/backend.h"
#include "cluster/fragments.h"

typedef struct ab_shared_access {
    const ab_view *view;
    ab_fragments fragments[2]; /* parallel to the cluster's owners */
} shared_access;

ab_access *ab_cluster_plan_access(ab_backend *backend, const ab_view *view)
{
    ab_cluster *self = (ab_cluster *)backend;
    shared_access *access = AB_ARENA_NEW(&self->arena, shared_access, 1);
    access->view = view;
    for (size_t size = 0; size < AB_COUNT_OF(self->owners) && self->owners[size].members; size++) {
        const ab_fragments fragments =
            ab_fragments_of(view, &self->owners[size], &self->shapes, &self->arena);
        for (size_t p = 0; p < fragments.count; p++)
            self->fragment_bytes = AB_MAX(self->fragment_bytes, fragments.items[p].bytes);
        access->fragments[size] = fragments;
    }
    AB_PUSH(&self->accesses, access);
    return (ab_access *)access;
}

static ab_fragments fragments_in(const ab_cluster *self, const shared_access *access, ab_range team)
{
    return access->fragments[team.count - self->smallest_team];
}

bool ab_cluster_bind_accesses(ab_cluster *self)
{
    for (size_t a = 0; a < self->accesses.count; a++) {
        const ab_fragments fragments = fragments_in(self, self->accesses.items[a], self->team);
        for (ab_fragment *fragment = fragments.items; fragment < fragments.items + fragments.count;
             fragment++) {
            if (fragment->member != self->local.member)
                continue;
            fragment->access = self->host->plan_access(self->host, &fragment->view);
            if (!fragment->access)
                return false;
        }
    }
    self->fragment =
        ab_pages_reserve(self->fragment_bytes, AB_PAGES_SPARSE, "a piece of a host read or write");
    return self->fragment != NULL;
}

/* Ranks are in step within a run, but the host's own access is a call of its own. Its view is a handle's. */
static void enter(const ab_cluster *self, const ab_step *step, const ab_view *view, bool is_write)
{
    if (!step) {
        const ab_host_handle *handle =
            (const ab_host_handle *)((const char *)view - offsetof(ab_host_handle, view));
        ab_world_enter("%s engine %zu's tensor '%s'", is_write ? "wrote" : "read", self->number,
                       handle->name);
    }
    self->world->position++;
}

void ab_cluster_read(ab_backend *backend, const ab_step *step, ab_access *planned, size_t replica, void *to)
{
    const ab_cluster *self = (ab_cluster *)backend;
    const shared_access *access = (shared_access *)planned;
    const ab_range team = ab_cluster_team(self, replica);
    const ab_fragments fragments = fragments_in(self, access, team);
    enter(self, step, access->view, false);
    for (const ab_fragment *fragment = fragments.items; fragment < fragments.items + fragments.count;
         fragment++) {
        const size_t owner = team.first + fragment->member;
        if (owner == self->world->rank)
            self->host->read(self->host, NULL, fragment->access, replica - self->replicas.first,
                             self->fragment);
        self->world->transport->broadcast(self->fragment, fragment->bytes, owner);
        ab_fragment_unpack(fragment, to, self->fragment);
    }
    if (!step)
        ab_world_leave();
}

void ab_cluster_write(ab_backend *backend, const ab_step *step, ab_access *planned, size_t replica,
                      const void *from)
{
    const ab_cluster *self = (ab_cluster *)backend;
    const shared_access *access = (shared_access *)planned;
    const ab_range team = ab_cluster_team(self, replica);
    const ab_fragments fragments = fragments_in(self, access, team);
    const size_t rank = self->world->rank;
    enter(self, step, access->view, true);
    for (const ab_fragment *fragment = fragments.items; fragment < fragments.items + fragments.count;
         fragment++) {
        /* Every rank has worked out the same result of a collective. */
        const size_t owner = team.first + fragment->member,
                     source = step && step->kind == AB_STEP_COLLECTIVE ? owner : 0;
        if (rank == source)
            ab_fragment_pack(fragment, self->fragment, from);
        if (owner != source && (rank == source || rank == owner))
            self->world->transport->pass(&(ab_message){rank == source ? owner : source, rank == source,
                                                       self->fragment, fragment->bytes},
                                         1);
        if (rank == owner)
            self->host->write(self->host, NULL, fragment->access, replica - self->replicas.first,
                              self->fragment);
    }
    if (!step)
        ab_world_leave();
}

void ab_cluster_read_own(const ab_cluster *self, ab_access *planned, size_t replica, void *to)
{
    const ab_fragments fragments = fragments_in(self, (shared_access *)planned, self->team);
    for (const ab_fragment *fragment = fragments.items; fragment < fragments.items + fragments.count;
         fragment++) {
        self->host->read(self->host, NULL, fragment->access, replica - self->replicas.first, self->fragment);
        ab_fragment_unpack(fragment, to, self->fragment);
    }
}

void ab_cluster_write_own(const ab_cluster *self, ab_access *planned, size_t replica, const void *from)
{
    const ab_fragments fragments = fragments_in(self, (shared_access *)planned, self->team);
    for (const ab_fragment *fragment = fragments.items; fragment < fragments.items + fragments.count;
         fragment++) {
        ab_fragment_pack(fragment, self->fragment, from);
        self->host->write(self->host, NULL, fragment->access, replica - self->replicas.first, self->fragment);
    }
}
