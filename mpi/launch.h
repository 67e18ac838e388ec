/* What `abele launch` and the process that it starts tell each other. */
#ifndef AB_MPI_LAUNCH_H
#define AB_MPI_LAUNCH_H

/* Environment variables, which the process that joins the job removes, so that its children do not join. */
#define AB_LAUNCH_LIBRARY "ABELE_LAUNCH_LIBRARY"   /* libabele_mpi.so, which is also first in LD_PRELOAD */
#define AB_LAUNCH_PROGRESS "ABELE_LAUNCH_PROGRESS" /* a file, to which the process adds the marks below */
#define AB_LAUNCH_WORKER "ABELE_LAUNCH_WORKER"     /* this rank does not run the program */
#define AB_LAUNCH_ALL_RANKS "ABELE_LAUNCH_ALL_RANKS"
#define AB_LAUNCH_TRAFFIC "ABELE_LAUNCH_TRAFFIC"
#define AB_LAUNCH_REPLICAS "ABELE_LAUNCH_REPLICAS"
#define AB_LAUNCH_IPUS "ABELE_LAUNCH_IPUS" /* of one replica */

/* This one stays, so that the children know that `abele launch` was not forgotten. */
#define AB_LAUNCH_USED "ABELE_LAUNCH_USED"

enum {
    AB_LAUNCH_JOINED = 'j',
    AB_LAUNCH_LEFT = 'l' /* the process ended together with the others */
};

#endif
