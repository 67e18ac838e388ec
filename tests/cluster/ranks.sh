#!/bin/bash
# usage: ranks.sh MPIRUN RANKS COMMAND...
# Runs a job that must end in time. Its ranks give way to other tests while they wait.
export LSAN_OPTIONS=suppressions=$(dirname "$(realpath "$0")")/open_mpi.supp:print_suppressions=0
exec timeout --kill-after 5 "${RANKS_TIMEOUT:-300}" "$1" --bind-to none --mca mpi_yield_when_idle 0 \
  --mca odls_base_sigkill_timeout 0 -n "${@:2}"
