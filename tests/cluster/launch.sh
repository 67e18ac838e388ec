#!/bin/bash
# usage: launch.sh host|failures|memory MPIRUN ABELE SCENARIOS STANDARD_LIBRARY
# What a user of `abele launch` sees. SCENARIOS is scenarios.c, in which it is rank 2 that goes wrong.
set -u
group=$1 mpirun=$2 abele=$3 scenarios=$4 standard_library=$5
ranks=$(dirname "$(realpath "$0")")/ranks.sh
work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT
cd "$work" && mkdir tmp || exit 1
export RANKS_TIMEOUT=60 TMPDIR=$work/tmp ABELE_THREADS=1

fail() {
  echo "FAILED: $*"
  tail -n 30 out err
  exit 1
}

# launch RANKS ARGUMENT...: leaves the job's output in `out` and `err`.
launch() { "$ranks" "$mpirun" "$1" "$abele" launch "${@:2}" >out 2>err; }

# as_alone RANKS SCENARIO: the job prints, and leaves in its folder, just what one process does.
as_alone() {
  rm -rf alone job && mkdir alone job && seq 50000 >input
  for folder in alone job; do mkdir $folder/folder && touch $folder/stale && echo "an old file, longer than its update" >$folder/old; done
  (cd alone && "$scenarios" "$2" <../input >out 2>err) || fail "$2 in one process"
  (cd job && launch "$1" "$scenarios" "$2" <../input) || { cd job && fail "$2 on $1 ranks"; }
  diff -r alone job || fail "$2 on $1 ranks differs from one process"
}

# ends RANKS SCENARIO WORDS...: the job fails, in time, and says each of the words once.
ends() {
  launch "$1" "$scenarios" "$2" </dev/null
  local status=$?
  [ $status != 0 ] && [ $status != 124 ] || fail "$2 ended with status $status"
  for words in "${@:3}"; do
    [ "$(grep -cF -- "$words" err)" = 1 ] || fail "$2 did not say '$words' once"
  done
}

# meanwhile COMMAND...: for a job that mostly waits. It has folders of its own.
waiting=()
meanwhile() {
  (mkdir "job${#waiting[@]}" && cd "job${#waiting[@]}" && TMPDIR=$PWD "$@") &
  waiting+=($!)
}

child_reads() { (sleep 2 && echo late) | launch 2 "$scenarios" child-reads || fail "a child that reads the input"; }

host() {
  meanwhile child_reads
  as_alone 4 ordinary
  scenarios=$standard_library as_alone 2 files
  ABELE_TEST_BTL=self,tcp as_alone 3 ordinary
  as_alone 4 vertices-print
  as_alone 2 returns-false
  grep -q "returned false" job/err || fail "there was no warning to pass on"
  for scenario in mpi-first mpi-later; do
    launch 2 "$scenarios" $scenario </dev/null || fail $scenario
    [ "$(sort out)" = $'rank 0 agrees\nrank 1 agrees' ] || fail "$scenario did not print on each rank"
  done

  # The input need never end. A profile is written once, and holds rank 0's times.
  mkfifo endless && exec 3<>endless
  ABELE_PROFILE=profile launch 4 "$scenarios" plain <endless || fail "with a profile"
  [ "$(find profile -name profile.json | wc -l)" = 1 ] && grep -q Turn profile/profile.json || fail "the profile"

  # From an installation with an awkward path, and through a wrapper.
  mkdir -p "my é/lib" && cp -a "$(dirname "$abele")"/../lib/libabele{.so*,_mpi.so} "my é/lib"
  # clang leaves a sanitizer's runtime to the program, so a sanitized library cannot be preloaded into a wrapper.
  wrapper=env
  if grep -qa __asan_init "my é/lib/libabele_mpi.so"; then wrapper=; fi
  LD_LIBRARY_PATH="$work/my é/lib" launch 2 --all-ranks $wrapper "$scenarios" plain </dev/null || fail --all-ranks
  [ "$(grep -c '^sum' out)" = 2 ] || fail "--all-ranks did not print twice"

  # Without abele launch.
  "$ranks" "$mpirun" 2 "$standard_library" plain </dev/null >out 2>err || fail "mpirun alone"
  [ "$(grep -c 'mpirun started 2 copies' err)" = 1 ] || fail "mpirun alone did not warn once"
  OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 "$scenarios" plain >out 2>err && [ ! -s err ] ||
    fail "a program with MPI of its own was warned"

  # Without mpirun, which would clear up after it.
  "$abele" launch ./absent >out 2>err
  [ $? = 127 ] && grep -q "cannot run './absent'" err || fail "a program that is not there"
  [ -z "$(find tmp -name 'abele-rank-*')" ] || fail "a rank's folder was left behind"
}

failures() {
  meanwhile ends 3 exits-within-mpi "rank 2 exited with status 7, and some other rank has not"
  meanwhile ends 3 callback-exits "rank 2 exited, and some other rank has not"
  meanwhile ends 3 callback-fails "rank 2 failed (the fetch callback of stream 'out' failed)"
  meanwhile ends 3 exits "last words" "rank 2 exited with status 7, and some other rank has not"
  meanwhile ends 3 crashes "abele: rank 2 "
  ends 5 plain "there are 5 ranks, but the graph has 4 IPUs"
  ABELE_MODE=model ends 2 plain "model mode needs all tiles in one process"
  ends 2 threads "while another of its threads uses an engine"
  ends 3 other-values "rank 2 built a different graph from rank 0: its constants or initial values differ"
  ends 3 other-program "rank 2 built a different graph from rank 0: its programs"
  ends 3 other-call "rank 2 read engine 0's tensor 'firsts', but rank 0 ran program 0 of engine 0"
  ends 3 exits-early "rank 2 exited, but rank 0 made engine 0"
  ends 3 vanishes "rank 2 exited with status 0, but without waiting"
  ends 3 killed "rank 2 was killed by signal 9"
  ends 3 doubts "wrong result" "rank 2 exited with status 1" "engines use rank 0's data"
  scenarios=$standard_library ends 3 throws "the same on every rank" "was killed by signal 6"
  ! grep -q "Process received signal\|rank 0's data" err || fail "an exception on all ranks was not told plainly"
  ABELE_FALSE_IS_ERROR=true ends 2 returns-false \
    "rank 1 failed: a vertex of type Turn returned false"
}

# The largest peak in the table of --traffic, in MiB.
peak() { awk '$1 ~ /^[0-9]+$/ && $NF > most { most = $NF } END { printf "%d", most }' err; }

memory() {
  launch 1 --traffic "$scenarios" large </dev/null || fail "one rank"
  local whole=$(peak) sum=$(cat out)
  ABELE_MEMORY_LIMIT=$((whole / 8))M launch 4 "$scenarios" large </dev/null && fail "a part too large was accepted"
  grep -q "part of the graph's data needs" err || fail "a part too large was not explained"
  ABELE_MEMORY_LIMIT=$((whole / 2))M launch 4 --traffic "$scenarios" large </dev/null || fail "four ranks"
  echo "peak memory: $whole MiB on one rank, $(peak) MiB on each of four"
  [ "$(cat out)" = "$sum" ] || fail "the sums differ"
  [ "$(peak)" -gt 0 ] && [ $(($(peak) * 100)) -lt $((whole * 40)) ] || fail "a rank has 40% of the memory, or more"

  grep -q "^rank  *rounds " err || fail "the table has no column of rounds"

  # Three turns, in each of which a rank sends one cell to one neighbour.
  [ "$(awk '$2 == 3 && $3 == 1 && $4 == 3 && $5 == 12' err | wc -l)" = 4 ] || fail "the traffic is not minimal"
}

"$group"
for job in "${waiting[@]}"; do wait "$job" || exit 1; done
