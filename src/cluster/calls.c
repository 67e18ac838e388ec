/* With workers, each engine has a tag of its own, and its lock keeps its calls apart. With a host on every
 * rank, all engines share one tag and one lock, so that hosts that part ways find that out. */
#include "cluster/backend.h"

#include "base/error.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t hosts_lock = PTHREAD_MUTEX_INITIALIZER;

static void follow(ab_cluster *self, const ab_command *own)
{
    ab_command led;
    ab_receive_idly(0, self->tag, &led, sizeof led);
    if (memcmp(&led, own, sizeof led) == 0) {
        ab_command_serve(self->runner, own);
        return;
    }
    if (own->kind == AB_COMMAND_END_RUN && !own->flag)
        ab_world_end("rank %zu failed (%s), but rank 0 %s", self->world.rank, ab_error_message(),
                     ab_command_phrase(&led).text);
    if (led.kind == AB_COMMAND_END_RUN && !led.flag) /* it has yet to report the cause */
        sleep(1);
    ab_world_end(
        "rank %zu %s, but rank 0 %s; every rank must make the same calls on its engines, so let nothing "
        "that differs between them, such as the time or the order of threads, choose the calls",
        self->world.rank, ab_command_phrase(own).text, ab_command_phrase(&led).text);
}

bool ab_cluster_begin(ab_cluster *self, ab_command *command, ab_ranks ranks)
{
    const ab_world *world = &self->world;
    command->engine = self->number;
    if (world->has_all_hosts)
        pthread_mutex_lock(&hosts_lock);
    if (world->rank != 0) {
        follow(self, command);
        return false;
    }
    for (size_t rank = 1; rank < (world->has_all_hosts ? world->ranks : self->terms.ranks); rank++)
        if (world->has_all_hosts || ranks >> rank & 1)
            ab_send(rank, self->tag, command, sizeof *command);
    return true;
}

void ab_cluster_end(const ab_cluster *self)
{
    if (self->world.has_all_hosts)
        pthread_mutex_unlock(&hosts_lock);
}

void ab_cluster_share(const ab_cluster *self, void *data, size_t bytes)
{
    if (self->world.rank != 0)
        ab_receive(0, self->tag, data, bytes);
    for (size_t rank = 1; self->world.has_all_hosts && self->world.rank == 0 && rank < self->world.ranks;
         rank++)
        ab_send(rank, self->tag, data, bytes);
}

bool ab_cluster_conclude(const ab_cluster *self, ab_ranks ranks, bool succeeded, bool is_named)
{
    abele_error error;
    if (self->world.rank != 0) {
        succeeded = ab_outcome_receive(0, self->tag, &error);
        ab_error_restore(&error);
        return succeeded;
    }
    AB_EACH_REPLICA (rank, ranks & ~(ab_ranks)1)
        if (!ab_outcome_receive(rank, self->tag, &error) && succeeded) {
            succeeded = false;
            abele_error_raise(error.code, "%s%s",
                              is_named ? ab_phrase_of("rank %zu: ", (size_t)rank).text : "", error.message);
        }
    for (size_t rank = 1; self->world.has_all_hosts && rank < self->world.ranks; rank++)
        ab_outcome_send(rank, self->tag, succeeded);
    return succeeded;
}

static void print_for(const ab_cluster *self, size_t rank)
{
    for (size_t bytes = 1; bytes > 0;) {
        char *text = ab_receive_sized(rank, self->tag, &bytes);
        fwrite(text, 1, bytes, stdout);
        free(text);
    }
}

bool ab_cluster_call(ab_cluster *self, ab_command command)
{
    const ab_ranks ranks = ab_cluster_ranks_of(self, &command);
    bool succeeded =
        !ab_cluster_begin(self, &command, ranks) || !(ranks & 1) || ab_command_do(self->runner, &command);
    if (command.kind == AB_COMMAND_RUN && command.flag && !(ranks & 1))
        print_for(self, ab_first_replica(ranks));
    if (command.kind != AB_COMMAND_COLLECT)
        succeeded = ab_cluster_conclude(self, ranks, succeeded, false);
    ab_cluster_end(self);
    return succeeded;
}
