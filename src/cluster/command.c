#include "cluster/command.h"

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "cluster/collective.h"
#include "cluster/ports.h"
#include "cluster/world.h"
#include "runtime/collective.h"

#include <abele/binding.h>
#include <inttypes.h>
#include <string.h>

/* ---- Outcomes: nothing if all is well, and otherwise a code and then strings, the message first ---- */

static AB_ARRAY(char) warnings; /* under the process's lock */

static void keep_warning(const char *text)
{
    ab_process_lock();
    for (size_t c = 0; c <= strlen(text); c++)
        AB_PUSH(&warnings, text[c]);
    ab_process_unlock();
}

void ab_outcomes_carry_warnings(void)
{
    ab_log_divert_warnings(keep_warning);
}

void ab_outcome_send(size_t rank, unsigned tag, bool succeeded)
{
    ab_process_lock();
    char *kept = warnings.items;
    const size_t kept_bytes = warnings.count;
    warnings = (__typeof__(warnings)){0};
    ab_process_unlock();
    if (succeeded && !kept) {
        ab_send_sized(rank, tag, NULL, 0);
        return;
    }
    abele_error error = {ABELE_OK, ""};
    if (!succeeded && abele_error_take(&error) && rank != 0)
        ab_error_restore(&error);
    const size_t error_bytes = offsetof(abele_error, message) + strlen(error.message) + 1;
    char *outcome = memcpy(ab_alloc(error_bytes + kept_bytes, 1), &error, error_bytes);
    if (kept)
        memcpy(outcome + error_bytes, kept, kept_bytes);
    ab_send_sized(rank, tag, outcome, error_bytes + kept_bytes);
    free(outcome);
    free(kept);
}

bool ab_outcome_receive(size_t rank, unsigned tag, abele_error *error)
{
    size_t bytes;
    char *outcome = ab_receive_sized(rank, tag, &bytes);
    error->code = ABELE_OK;
    if (bytes) {
        size_t at = offsetof(abele_error, message);
        at += strlen(outcome + at) + 1;
        memcpy(error, outcome, at);
        for (; at < bytes; at += strlen(outcome + at) + 1)
            abele_warn_once("%s", outcome + at);
    }
    free(outcome);
    return error->code == ABELE_OK;
}

/* ---- Commands ---- */

static ab_ranks teams_of(ab_replicas replicas, const ab_terms *terms)
{
    ab_ranks ranks = 0;
    AB_EACH_REPLICA (replica, replicas)
        ranks |= ab_range_bits(ab_team_of(replica, terms->replicas, terms->ranks));
    return ranks;
}

/* The members of a team hold equal runs of each buffer's rows. */
ab_ranks ab_command_ranks(const ab_command *command, const ab_terms *terms, const ab_remote_buffer *buffers)
{
    const ab_range team = ab_team_of(command->replica, terms->replicas, terms->ranks);
    ab_replicas group = 0;
    switch (command->kind) {
    case AB_COMMAND_RUN:
        return teams_of(command->replicas, terms);
    case AB_COMMAND_COPY:
    case AB_COMMAND_COPY_ROWS:
        return ab_range_bits(team);
    case AB_COMMAND_COLLECT:
        for (size_t member = 0; member < command->collective.members; member++)
            group |= ab_replica_bit(command->replica + member * command->collective.stride);
        return teams_of(group, terms);
    case AB_COMMAND_COPY_ROW:
        return (ab_ranks)1 << (team.first +
                               command->row / ab_divide_up(buffers[command->index].rows, team.count));
    case AB_COMMAND_RESET:
    case AB_COMMAND_SEND_TIMES:
    case AB_COMMAND_DESTROY:
        return ab_range_bits((ab_range){0, terms->ranks});
    default:
        return 0;
    }
}

ab_phrase ab_command_phrase(const ab_command *command)
{
    const uint64_t engine = command->engine;
    switch (command->kind) {
    case AB_COMMAND_CREATE:
        return ab_phrase_of("made engine %" PRIu64, engine);
    case AB_COMMAND_BEGIN_RUN:
        return ab_phrase_of("ran program %" PRIu64 " of engine %" PRIu64, command->index, engine);
    case AB_COMMAND_END_RUN:
        return ab_phrase_of("%s a run of engine %" PRIu64, command->flag ? "finished" : "failed in", engine);
    case AB_COMMAND_RESET:
        return ab_phrase_of("reset engine %" PRIu64, engine);
    case AB_COMMAND_COPY:
        return ab_phrase_of("%s view %" PRIu64 " of engine %" PRIu64, command->flag ? "wrote" : "read",
                            command->index, engine);
    case AB_COMMAND_COPY_ROW:
        return ab_phrase_of("%s row %" PRIu64 " of a remote buffer of engine %" PRIu64,
                            command->flag ? "wrote" : "read", command->row, engine);
    default:
        return ab_phrase_of("went on with a run of engine %" PRIu64, engine);
    }
}

/* For a rank that has whole replicas. */
static bool do_step(ab_runner *runner, const ab_command *command)
{
    ab_view views[2];
    ab_port ports[2];
    const ab_step step = {command->kind == AB_COMMAND_COLLECT ? AB_STEP_COLLECTIVE
                          : command->flag                     ? AB_STEP_LOAD_ROWS
                                                              : AB_STEP_STORE_ROWS,
                          .number = command->kind == AB_COMMAND_COLLECT ? command->index : 0, .view_count = 2,
                          .views = views, .collective = &command->collective};
    for (size_t p = 0; p < 2; p++) {
        views[p] = (ab_view){(abele_type)command->ports[p].type, .count = command->ports[p].count};
        ports[p] = ab_runner_port(runner, command->ports[p].number, &step, &views[p]);
    }
    if (command->kind == AB_COMMAND_COPY_ROWS)
        return ab_remote_copy(&runner->remote_buffers[command->index], ports, command->replica,
                              ab_runner_staging(runner, ab_remote_staging_bytes(&step)));
    size_t ranks[ABELE_MAX_IPUS];
    for (size_t replica = 0; replica < runner->terms.replicas; replica++)
        ranks[replica] = ab_team_of(replica, runner->terms.replicas, runner->terms.ranks).first;
    ab_collect_among_ranks(ports, command->replica, ranks, 0, runner->tag,
                           ab_runner_staging(runner, ab_collective_staging_bytes(&step)));
    return true;
}

bool ab_command_do(ab_runner *runner, const ab_command *command)
{
    return command->kind == AB_COMMAND_RESET ? ab_runner_reset(runner)
           : command->kind == AB_COMMAND_RUN
               ? ab_runner_run(runner, command->index, command->replicas, command->flag)
               : do_step(runner, command);
}

static void serve_fragments(ab_runner *runner, const ab_command *command)
{
    for (size_t f = 0; f < ab_runner_fragment_count(runner, command->index); f++) {
        const size_t bytes = ab_runner_fragment_bytes(runner, command->index, f);
        char *data = ab_runner_staging(runner, AB_FRAGMENT_BYTES);
        if (command->flag)
            ab_receive(0, runner->tag, data, bytes);
        ab_runner_copy_fragment(runner, command->index, f, command->replica, data, command->flag);
        if (!command->flag)
            ab_send(0, runner->tag, data, bytes);
    }
}

static void serve_row(const ab_runner *runner, const ab_command *command)
{
    const ab_remote_memory *memory = &runner->remote_buffers[command->index];
    void *row = ab_remote_row(memory, command->replica, command->row, ABELE_UNKNOWN_SIZE);
    ab_pass(&(ab_message){0, !command->flag, row, memory->row_bytes}, 1, runner->tag);
}

static void serve_times(ab_runner *runner)
{
    size_t count;
    ab_measurement *times = ab_runner_take_times(runner, &count);
    ab_send_sized(0, runner->tag, times, count * sizeof *times);
    free(times);
}

void ab_command_serve(ab_runner *runner, const ab_command *command)
{
    if (!runner ||
        !(ab_command_ranks(command, &runner->terms, runner->part.executable->remote_buffers.items) >>
              (runner->team.first + runner->member) &
          1))
        return;
    if (command->kind == AB_COMMAND_COPY) {
        serve_fragments(runner, command);
    } else if (command->kind == AB_COMMAND_COPY_ROW) {
        serve_row(runner, command);
    } else if (command->kind == AB_COMMAND_SEND_TIMES) {
        serve_times(runner);
    } else {
        const bool succeeded = ab_command_do(runner, command);
        if (command->kind == AB_COMMAND_RUN && command->flag && runner->member == 0)
            ab_send_sized(0, runner->tag, NULL, 0); /* the end of what the team prints */
        if (command->kind != AB_COMMAND_COLLECT)
            ab_outcome_send(0, runner->tag, succeeded);
    }
}
