/* What `abele launch` and the process that it starts tell each other. */
#ifndef AB_MPI_LAUNCH_H
#define AB_MPI_LAUNCH_H

/* Environment variables, which the process that joins the job removes, so that its children do not join. */
#define AB_LAUNCH_LIBRARY "ABELE_LAUNCH_LIBRARY" /* libabele_mpi.so, which is also first in LD_PRELOAD */
#define AB_LAUNCH_FOLDER "ABELE_LAUNCH_FOLDER"
#define AB_LAUNCH_SHOW_ALL "ABELE_LAUNCH_SHOW_ALL"
#define AB_LAUNCH_TRAFFIC "ABELE_LAUNCH_TRAFFIC"

/* This one stays, so that the children know that `abele launch` was not forgotten. */
#define AB_LAUNCH_USED "ABELE_LAUNCH_USED"

/* Files in the folder. */
#define AB_LAUNCH_JOINED "joined"
#define AB_LAUNCH_EXITING "exiting" /* the program itself chose to end */
#define AB_LAUNCH_LEFT "left"       /* the process ended together with the others, and as rank 0 did */
#define AB_LAUNCH_STDERR "stderr"   /* what a rank other than 0 has written there */

#endif
