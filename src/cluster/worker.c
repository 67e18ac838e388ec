#include "cluster/worker.h"

#include "cluster/box_kernel.h"
#include "cluster/command.h"
#include "cluster/shipping.h"
#include "cluster/world.h"

#include <pthread.h>
#include <string.h>

static void *serve_engine(void *given_tag)
{
    const unsigned tag = *(unsigned *)given_tag;
    free(given_tag);
    ab_runner *runner;
    ab_outcome_send(0, tag, ab_receive_part(tag, &runner));
    for (ab_command command;; ab_command_serve(runner, &command)) {
        ab_receive_idly(0, tag, &command, sizeof command);
        if (command.kind == AB_COMMAND_DESTROY)
            break;
    }
    ab_runner_destroy(runner);
    ab_outcome_send(0, tag, true);
    return NULL;
}

void ab_worker_serve(void)
{
    ab_box_kernel_register();
    ab_outcomes_carry_warnings();
    for (;;) {
        unsigned tag;
        ab_receive_idly(0, AB_TAG_JOB, &tag, sizeof tag);
        if (tag == AB_TAG_JOB)
            return;
        pthread_t thread;
        const int failure = pthread_create(&thread, NULL, serve_engine, ab_duplicate(&tag, sizeof tag));
        if (failure)
            ab_world_end("rank %zu cannot start a thread for another engine: %s", ab_world_get()->rank,
                         strerror(failure));
        pthread_detach(thread);
    }
}
