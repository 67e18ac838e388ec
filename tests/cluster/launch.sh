#!/bin/bash
# usage: launch.sh one_host|all_hosts|failures|memory|namespaces MPIRUN ABELE FOLDER
# What a user of `abele launch` sees. FOLDER has the programs that are built here.
set -u
group=$1 mpirun=$2 abele=$3 built=$4
scenarios=$built/cluster_scenarios

# That group makes its networks in a namespace of its own, which ends with it.
if [ "$group" = namespaces ] && [ -z "${IN_NAMESPACE:-}" ]; then
  command -v ip >/dev/null && unshare --net --uts true 2>/dev/null ||
    { echo "skipped: making network namespaces needs root and iproute2" && exit 77; }
  IN_NAMESPACE=1 exec unshare --net --uts "$0" "$@"
fi

ranks=$(dirname "$(realpath "$0")")/ranks.sh
work=$(mktemp -d) holder=
trap '[ -z "$holder" ] || kill $holder; wait; rm -rf "$work"' EXIT
cd "$work" && mkdir tmp || exit 1
export TMPDIR=$work/tmp ABELE_THREADS=1
placement=() flags=()

fail() {
  echo "FAILED: $*"
  tail -n 30 out err
  exit 1
}

# launch RANKS ARGUMENT...: leaves the job's output in `out` and `err`.
launch() { "$ranks" "$mpirun" "$1" "${placement[@]}" "$abele" launch "${flags[@]}" "${@:2}" >out 2>err; }

# as_alone RANKS COMMAND...: the job prints, and leaves in its folder, just what one process does.
as_alone() {
  rm -rf alone job && mkdir alone job && seq 50000 >input
  (cd alone && "${@:2}" <../input >out 2>err) || { cd alone && fail "${*:2} in one process"; }
  (cd job && launch "$@" <../input) || { cd job && fail "${*:2} on $1 ranks"; }
  diff -r -I '^mpirun: Forwarding signal' alone job || fail "${*:2} on $1 ranks differs from one process"
}

# said STATUS WORDS...: the job has failed, and said each of the words once. Over TCP, a rank that finds its
# connection broken may have the job ended before that.
said() {
  [ "$1" != 0 ] && [ "$1" != 124 ] || fail "the job ended with status $1"
  ! grep -q 'btl_tcp' err || return 0
  for words in "${@:2}"; do
    [ "$(grep -cF -- "$words" err)" = 1 ] || fail "the job did not say '$words' once"
  done
}

# ends RANKS SCENARIO WORDS...
ends() {
  launch "$1" "$scenarios" "$2" </dev/null
  said $? "${@:3}"
}

# deadlocks RANKS SCENARIO: any number of ranks may be the first to notice.
deadlocks() {
  ends "$1" "$2"
  grep -q "the ranks are waiting for each other" err || fail "$2 was not explained"
}

parent_of() { awk '$1 == "PPid:" { print $2 }' "/proc/$1/status"; }

# in_background RANKS SCENARIO: sets `job`.
in_background() {
  : >out 2>err
  launch "$1" "$scenarios" "$2" </dev/null &
  job=$!
}

# await COMMAND...: until it succeeds, for as long as the job lasts.
await() {
  until "$@"; do
    kill -0 $job 2>/dev/null || fail "the job ended before: $*"
    sleep 0.05
  done
}

has_begun() { host=$(awk '/^running as/ { print $3 }' out) && [ -n "$host" ]; }
launcher() { parent_of "$(parent_of "$host")"; }
children_of() { grep -slx "PPid:.$1" /proc/[0-9]*/status | cut -d/ -f3; }
await_host() { while grep -qs '^State:.[RSDT]' "/proc/$host/status"; do sleep 0.05; done; }

# interrupted RANKS: the host is, in an endless run.
interrupted() {
  in_background "$1" for-ever
  await has_begun
  kill -INT "$host"
  wait $job
  said $? "rank 0 was killed by signal 2"
}

# mpirun soon follows its SIGTERM with a SIGKILL, so this shell stands in for it to hear what rank 0 says.
launcher_interrupted() {
  in_background 2 for-ever
  await has_begun
  kill -INT "$(launcher)"
  wait $job
  said $?
  await_host

  ! is_sanitized || return 0 # a sanitized library cannot be preloaded into a shell
  : >out
  "$abele" launch sh -c 'echo "running as $$" && exec sleep infinity' >out 2>err &
  job=$!
  await has_begun
  kill -TERM $job
  wait $job
  said $? "it was interrupted"
}

# meanwhile COMMAND...: for a job that mostly waits. It has folders of its own.
waiting=()
meanwhile() {
  (mkdir "job${#waiting[@]}" && cd "job${#waiting[@]}" && TMPDIR=$PWD "$@") &
  waiting+=($!)
}

is_sanitized() { grep -qa '__[at]san_init' "$scenarios"; }

# A thread that spins, or only yields, never adds to its voluntary switches.
switches() { awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "$1/status"; }
has_slept() { [ "$(switches "$1")" -gt "$2" ]; }

# Of a worker's own threads, one waits for engines and one for commands.
workers_rest() {
  in_background 2 idles
  await has_begun
  local worker=$(for rank in $(children_of "$(launcher)"); do children_of "$rank"; done | grep -vx "$host")
  [ -n "$worker" ] || fail "there is no worker"
  for thread in $(grep -L '^abele:' /proc/$worker/task/*/comm); do
    await has_slept "${thread%/comm}" $(($(switches "${thread%/comm}") + 20))
  done
  touch go-on
  wait $job || fail idles
}

# The thread calls only after the circle of waits has been found.
late_thread() {
  in_background 2 late-thread
  await grep -q "warning: unless another thread is yet to call" err
  touch go-on
  wait $job || fail "a job that a second thread would have released was ended"
}

one_host() {
  meanwhile workers_rest
  LOGS_BEGINNING=1 as_alone 4 "$scenarios" ordinary
  grep -q "returned false" job/err || fail "there was no warning to pass on"
  grep -q "element 7 is unlucky" job/out || fail "there was no error to pass on"
  ABELE_TEST_BTL=self,tcp as_alone 3 "$scenarios" ordinary
  as_alone 3 "$scenarios" globals
  as_alone 1 "$scenarios" engines
  as_alone 9 "$scenarios" plain # more ranks than tiles
  ABELE_MODE=model as_alone 2 "$scenarios" plain

  # A profile is written once.
  ABELE_PROFILE=profile launch 4 "$scenarios" plain </dev/null || fail "with a profile"
  [ "$(find profile -name profile.json | wc -l)" = 1 ] && grep -q Turn profile/profile.json || fail "the profile"

  # clang leaves a sanitizer's runtime to the program, so a sanitized library cannot be preloaded into another.
  if ! is_sanitized; then
    as_alone 2 "$built/cluster_opener" "$built/libcluster_ring.so"
    mkdir -p "my é/lib" && cp -a "$(dirname "$abele")"/../lib/libabele{.so*,_mpi.so} "my é/lib"
    LD_LIBRARY_PATH="$work/my é/lib" as_alone 2 env "$scenarios" plain
    LD_LIBRARY_PATH="$work/my é/lib" as_alone 2 "$built/cluster_opener" "$built/libcluster_ring.so"
  fi

  # Without abele launch, and without mpirun.
  "$ranks" "$mpirun" 2 "$built/cluster_popdist" 1 </dev/null >out 2>err || fail "mpirun alone"
  [ "$(grep -c 'mpirun started 2 copies' err)" = 1 ] || fail "mpirun alone did not warn once"
  OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 "$scenarios" plain >out 2>err && [ ! -s err ] ||
    fail "a program with MPI of its own was warned"
  "$abele" launch ./absent >out 2>err
  [ $? = 127 ] && grep -q "cannot run './absent'" err || fail "a program that is not there"
}

all_hosts() {
  flags=(--all-ranks)
  meanwhile ends 2 exits-within-mpi "rank 1 exited with status 7"
  meanwhile ends 2 exits-early "rank 1 exited while rank 0 was waiting for it"
  meanwhile ends 2 callback-fails "rank 1 failed (the fetch callback of stream 'in' failed)"
  meanwhile ends 2 other-call "but rank 0 ran program 0 of engine 0"
  meanwhile deadlocks 3 lone-collective
  meanwhile deadlocks 2 other-collective
  meanwhile launch 3 "$scenarios" latecomers
  meanwhile late_thread
  launch 2 "$scenarios" other-graph </dev/null && fail "different graphs were accepted"
  grep -q "rank 1 built a different graph from rank 0: its variables" err || fail "different graphs were not explained"

  # Every rank sees what one process would, since engines take rank 0's data.
  "$scenarios" engines >alone 2>/dev/null && launch 3 "$scenarios" engines </dev/null || fail engines
  [ "$(sort out)" = "$(sort alone alone alone)" ] || fail "the hosts did not each print what one process does"
  launch 2 "$scenarios" mpi </dev/null && [ "$(sort out)" = $'rank 0 agrees\nrank 1 agrees' ] || fail "MPI of its own"

  launch 3 --replicas 4 "$built/cluster_popdist" 4 </dev/null || fail PopDist
  [ "$(sort out | tr '\n' ,)" = "instance 0 has 2,instance 1 has 1,instance 2 has 1," ] || fail "PopDist's replicas"
  "$built/cluster_popdist" 1 >out 2>err || fail "PopDist in one process"
}

# dying RANKS: the last rank has the vertex that dies.
dying() {
  meanwhile ends "$1" killed "rank $(($1 - 1)) was killed by signal 9"
  meanwhile ends "$1" exits-in-a-run "rank 0 exited with status 7"
  meanwhile interrupted "$1"
}

failures() {
  dying 3
  meanwhile launcher_interrupted
  meanwhile ends 2 vanishes "rank 0 exited with status 0, but without waiting"
  ends 3 crashes "abele: rank 2 "
  grep -q "^abele: .*Turn" err || fail "the vertex that crashed was not named"
  ends 2 callback-exits "rank 0 exited with status 7"
  ends 2 mpi "abele launch --all-ranks"
  ABELE_FALSE_IS_ERROR=true ends 2 returns-false "a vertex of type Turn returned false" "rank 0 exited with status 1"
}

# The largest peak in the table of --traffic, in MiB.
peak() { awk '$1 ~ /^[0-9]+$/ && $NF > most { most = $NF } END { printf "%d", most }' err; }

memory() {
  launch 1 --traffic "$scenarios" large </dev/null || fail "one rank"
  local whole=$(peak) sum=$(cat out)
  ABELE_MEMORY_LIMIT=$((whole / 8))M ends 4 large "the graph's data"
  ABELE_MEMORY_LIMIT=$((whole / 2))M launch 4 --traffic "$scenarios" large </dev/null || fail "four ranks"
  echo "peak memory: $whole MiB on one rank, $(peak) MiB on each of four"
  [ "$(cat out)" = "$sum" ] || fail "the sums differ"
  [ "$(peak)" -gt 0 ] && [ $(($(peak) * 100)) -lt $((whole * 40)) ] || fail "a rank has 40% of the memory, or more"

  # Three turns, in each of which a rank sends one cell to one neighbour.
  [ "$(awk '$2 == 3 && $3 == 1 && $4 == 3 && $5 == 12' err | wc -l)" = 4 ] || fail "the traffic is not minimal"
}

# Two machines, each with a name and a network of its own, and a cable between them.
namespaces() {
  unshare --net --uts sleep infinity &
  holder=$!
  until [ "$(readlink /proc/$holder/ns/uts)" != "$(readlink /proc/self/ns/uts)" ]; do sleep 0.01; done
  local far="nsenter --target $holder --net --uts"
  ip link add cable type veth peer name cable netns $holder || { echo "skipped: this kernel has no veth" && exit 77; }
  local plug='ip link set lo up && ip link set cable up && ip address add $1/24 dev cable && hostname $0'
  sh -c "$plug" near 10.0.0.1 && $far sh -c "$plug" far 10.0.0.2 || exit 1
  printf '#!/bin/sh\nshift\nexec %s sh -c "$*"\n' "$far" >agent && chmod +x agent
  printf '#!/bin/sh\nexec mpirun --allow-run-as-root --mca pml ob1 --mca btl self,tcp "$@"\n' >across && chmod +x across
  mpirun=$work/across
  placement=(--host near,10.0.0.2 --mca plm_rsh_agent "$work/agent" -x ABELE_THREADS -x LSAN_OPTIONS)
  dying 2
  as_alone 2 "$scenarios" ordinary
  "$mpirun" -n 2 "${placement[@]}" readlink /proc/self/ns/net </dev/null >out 2>err && [ "$(sort -u out | wc -l)" = 2 ] ||
    fail "the ranks share a network"
}

"$group"
for job in "${waiting[@]}"; do wait "$job" || exit 1; done
