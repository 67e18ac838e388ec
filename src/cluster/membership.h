/* Joining the job that `abele launch` started, when the library is loaded, and leaving it at exit. */
#ifndef AB_CLUSTER_MEMBERSHIP_H
#define AB_CLUSTER_MEMBERSHIP_H

/* For a process under mpirun with no MPI of its own, whose user has probably forgotten `abele launch`. */
void ab_warn_if_not_launched(void);

#endif
