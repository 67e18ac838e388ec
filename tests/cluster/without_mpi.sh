#!/bin/bash
# usage: without_mpi.sh ABELE
# Where Abele was built without MPI, `abele launch` says so.
said=$("$1" launch true 2>&1) && exit 1
[[ $said == *"built without MPI"*libopenmpi-dev* ]]
