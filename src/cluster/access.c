/* Data between the host and the ranks: views, collectives and the rows of remote buffers. */
#include "cluster/backend.h"

#include "base/pages.h"
#include "cluster/cluster.h"
#include "runtime/copy.h"

#include <string.h>

/* ---- Views ---- */

typedef struct copying {
    ab_cluster *cluster;
    const ab_command *command;
    size_t first_rank;
    size_t size;          /* of an element */
    size_t own_fragments; /* so far */
} copying;

static void copy_fragment(copying *self, const ab_fragment *fragment, char *places)
{
    ab_runner *runner = self->cluster->runner;
    const ab_command *command = self->command;
    const size_t rank = self->first_rank + fragment->member;
    char *packed = fragment->block_count ? ab_runner_staging(runner, AB_FRAGMENT_BYTES) : places;
    for (size_t b = 0; b < fragment->block_count && command->flag; b++)
        ab_gather_block(&fragment->blocks[b], self->size, packed, places);
    if (rank == 0)
        ab_runner_copy_fragment(runner, command->index, self->own_fragments++, command->replica, packed,
                                command->flag);
    else
        ab_pass(&(ab_message){rank, command->flag, packed, fragment->count * self->size}, 1, runner->tag);
    for (size_t b = 0; b < fragment->block_count && !command->flag; b++)
        ab_scatter_block(&fragment->blocks[b], self->size, places, packed);
}

static void copy_view(ab_cluster *self, const ab_cluster_port *port, size_t replica, char *data,
                      bool is_write)
{
    const ab_range team = ab_cluster_team(self, replica);
    const ab_port_map *map = self->world.rank == 0
                                 ? &self->maps[ab_cluster_team_kind(self, team)][port->number]
                                 : &(ab_port_map){0};
    ab_command command = {AB_COMMAND_COPY, .index = port->number, .flag = is_write, .replica = replica};
    ab_cluster_begin(self, &command, map->members << team.first);
    copying copied = {self, &command, team.first, .size = abele_type_size(port->view->type)};
    for (size_t f = 0; f < map->fragment_count; f++)
        copy_fragment(&copied, &map->fragments[f], data + map->fragments[f].first * copied.size);
    if (!is_write)
        ab_cluster_share(self, data, ab_view_bytes(port->view));
    ab_cluster_end(self);
}

void ab_cluster_read(ab_backend *backend, const ab_step *step, ab_access *access, size_t replica, void *to)
{
    (void)step;
    copy_view((ab_cluster *)backend, (ab_cluster_port *)access, replica, to, false);
}

void ab_cluster_write(ab_backend *backend, const ab_step *step, ab_access *access, size_t replica,
                      const void *from)
{
    (void)step;
    copy_view((ab_cluster *)backend, (ab_cluster_port *)access, replica, (char *)from, true);
}

/* ---- Steps that ranks with whole replicas do without rank 0 ---- */

static ab_command command_on(ab_command_kind kind, const ab_port *ports, size_t replica)
{
    ab_command command = {kind, .replica = replica};
    for (size_t p = 0; p < 2; p++) {
        command.ports[p].number = ((ab_cluster_port *)ports[p].access)->number;
        command.ports[p].type = ports[p].view->type;
        command.ports[p].count = ports[p].view->count;
    }
    return command;
}

bool ab_cluster_collect(const ab_port *ports, size_t first, char *staging)
{
    (void)staging;
    ab_cluster *self = (ab_cluster *)ports->backend;
    ab_command command = command_on(AB_COMMAND_COLLECT, ports, first);
    command.index = ports->step->number;
    command.collective = *ports->step->collective;
    return self->terms.ranks <= self->terms.replicas && command.collective.kind != ABELE_ASSERT_EQUAL &&
           ab_cluster_call(self, command);
}

/* ---- Rows ---- */

void ab_cluster_copy_row(ab_backend *backend, size_t buffer, size_t replica, size_t row, void *data,
                         bool is_write)
{
    ab_cluster *self = (ab_cluster *)backend;
    const ab_remote_buffer *declared = &self->executable->remote_buffers.items[buffer];
    const size_t bytes = declared->count * abele_type_size(declared->type);
    ab_command command = {AB_COMMAND_COPY_ROW, .index = buffer, .flag = is_write, .replica = replica,
                          .row = row};
    const ab_ranks holder = ab_cluster_ranks_of(self, &command);
    const bool leads = ab_cluster_begin(self, &command, holder);
    if (leads && holder == 1) {
        void *own = ab_remote_row(&self->runner->remote_buffers[buffer], replica, row, bytes);
        memcpy(is_write ? own : data, is_write ? data : own, bytes);
    } else if (leads) {
        ab_pass(&(ab_message){ab_first_replica(holder), is_write, data, bytes}, 1, self->tag);
    }
    if (!is_write)
        ab_cluster_share(self, data, bytes);
    ab_cluster_end(self);
}

/* In a team, the rows go by way of rank 0. */
bool ab_cluster_copy_rows(const ab_remote_memory *memory, const ab_port *ports, size_t replica, char *staging)
{
    ab_cluster *self = (ab_cluster *)ports->backend;
    const bool is_load = ports->step->kind == AB_STEP_LOAD_ROWS;
    if (ab_cluster_team(self, replica).count == 1) {
        ab_command command = command_on(AB_COMMAND_COPY_ROWS, ports, replica);
        command.index = ports->step->index;
        command.flag = is_load;
        return ab_cluster_call(self, command);
    }
    const size_t bytes = ab_view_bytes(ports->view);
    char *data = ab_remote_stage_rows(memory, ports, replica, staging)
                     ? ab_pages_reserve(bytes, AB_PAGES_DENSE, "the rows of a remote buffer")
                     : NULL;
    if (!data)
        return false;
    if (!is_load)
        ab_port_read(ports, replica, data);
    for (size_t r = 0; r * memory->row_bytes < bytes; r++)
        ab_cluster_copy_row(&self->backend, ports->step->index, replica,
                            ports[1].view->count ? (size_t)((int64_t *)staging)[r] : r,
                            data + r * memory->row_bytes, !is_load);
    if (is_load)
        ab_port_write(ports, replica, data);
    ab_pages_release(data, bytes);
    return true;
}
