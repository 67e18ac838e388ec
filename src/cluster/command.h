/* What rank 0 asks of the other ranks of an engine, and what they do about it. */
#ifndef AB_CLUSTER_COMMAND_H
#define AB_CLUSTER_COMMAND_H

#include "base/text.h"
#include "cluster/runner.h"

#include <abele/error.h>

/* Those marked * are answered with an outcome, by each rank that has a part in them. */
typedef enum ab_command_kind {
    AB_COMMAND_CREATE,    /* for hosts, which only check it */
    AB_COMMAND_BEGIN_RUN, /* likewise; of program `index` */
    AB_COMMAND_END_RUN,   /* likewise; `flag` if it succeeded */
    AB_COMMAND_RESET,     /* * */
    AB_COMMAND_RUN,       /* * work `index` in the set `replicas`; `flag` if prints are relayed */
    AB_COMMAND_COPY,      /* the fragments of port `index` in `replica`; `flag` if they are written */
    AB_COMMAND_COLLECT,   /* `collective` on `ports`, for the group that begins at `replica`; `index` is its
                             step's `number` */
    AB_COMMAND_COPY_ROWS, /* * between `ports` and remote buffer `index` in `replica`; `flag` if they are
                             loaded */
    AB_COMMAND_COPY_ROW,  /* `row` of remote buffer `index` in `replica`; `flag` if it is written */
    AB_COMMAND_SEND_TIMES,
    AB_COMMAND_DESTROY /* * for workers */
} ab_command_kind;

/* It has no padding. */
typedef struct ab_command {
    uint64_t kind, engine;
    uint64_t index, flag, replica, replicas, row;
    struct {
        uint64_t number, type, count;
    } ports[2];
    abele_collective collective;
} ab_command;

/* The ranks that may have a part in the command. */
ab_ranks ab_command_ranks(const ab_command *command, const ab_terms *terms, const ab_remote_buffer *buffers);

/* Completes "rank 1 ...". */
ab_phrase ab_command_phrase(const ab_command *command);

/* Does this rank's part in a reset, a run, a collective or a copy of rows. */
bool ab_command_do(ab_runner *runner, const ab_command *command);

/* For a rank other than 0: does its part in any command, if it has one, and answers. */
void ab_command_serve(ab_runner *runner, const ab_command *command);

/* Sends whether something succeeded, with the error record if not, which only rank 0 keeps. */
void ab_outcome_send(size_t rank, unsigned tag, bool succeeded);
bool ab_outcome_receive(size_t rank, unsigned tag, abele_error *error);

/* Makes this process's warnings go with its outcomes, to be given by their receiver. */
void ab_outcomes_carry_warnings(void);

#endif
