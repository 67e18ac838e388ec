#!/bin/bash
# usage: ranks.sh MPIRUN RANKS COMMAND...
# Runs a job, and ends one that hangs before ctest would leave it behind.
# Ranks yield their cores while they wait, and so give way to other tests.
export LSAN_OPTIONS=suppressions=$(dirname "$(realpath "$0")")/open_mpi.supp:print_suppressions=0
exec timeout --kill-after 5 580 "$1" --bind-to none --mca odls_base_sigkill_timeout 0 \
  --mca mpi_yield_when_idle 1 -n "${@:2}"
