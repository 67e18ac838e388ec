/* A rank's part of an executable. It is an ordinary executable, with only the variables, or pieces of them,
 * that the rank touches, so the optimiser and the host back end take it as it is.
 *
 * Its tree has the shape of the whole one's, which is what tells the optimiser what is live. But no flow runs
 * it: rank 0 runs the whole one's, and has each rank run its `works` and copy its `ports`. Every message is a
 * send or a receive. A step's `index` says what it means to runner.c. */
#ifndef AB_CLUSTER_PART_H
#define AB_CLUSTER_PART_H

#include "base/table.h"
#include "executable/executable.h"

typedef enum ab_part_role {
    AB_ROLE_PLAIN,    /* a sequence or a repeat like any other */
    AB_ROLE_STRETCH,  /* a repeat of a sequence of work, which is one stretch of the flow's outline */
    AB_ROLE_PRINTING, /* the same, of which the output goes to member 0 */
    AB_ROLE_HEARING,  /* an empty sequence: member 0 takes the output of member `number` */
    AB_ROLE_EXCHANGE, /* a sequence of sends and then receives, each for member `number`, in order of that */
    AB_ROLE_STANDING  /* the same for standing.h, with a variable to each, as the first side of an If */
} ab_part_role;

typedef AB_ARRAY(size_t) ab_numbers;

typedef struct ab_part {
    abele_executable *executable; /* the part holds a reference */

    /* Steps. Those of `ports` are sequences with a send or a receive for each of the rank's fragments
     * (ports.h), whose `number` is the fragment's first place. */
    ab_numbers works, ports;

    ab_numbers origins; /* for each step, the whole executable's that it serves, or AB_ABSENT */
} ab_part;

/* A zeroed part may be freed too. */
void ab_part_free(ab_part *part);

/* Makes the executable one of `replicas` replicas, each like those it had. */
void ab_set_replica_count(abele_executable *executable, size_t replicas);

#endif
